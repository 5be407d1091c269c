"""What the client raises. A database driver's own errors pass through unchanged."""


class TellwellError(Exception):
    """The base of all the others."""


class Refused(TellwellError):
    """The input was not accepted. Nothing was stored, and the caller's transaction is still usable."""

    def __init__(self, field: str, problem: str) -> None:
        # Both go into `args`, so that the error survives the pickling that task queues do.
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


class Invalid(Refused):
    """A value is missing, badly shaped or too large."""


class Forbidden(Refused):
    """The call is beyond the API key's scopes or limits."""


class NotFound(Refused):
    """There is no such recipient, event, action or notification."""


class Conflict(Refused):
    """The key belongs to an event with other content."""


class CursorTooOld(Refused):
    """Changes after the cursor have been pruned, so going on from it would miss them."""


class NotReady(Refused):
    """Tellwell cannot do this yet. The same call can succeed later."""


class Unauthorized(TellwellError):
    """The API did not accept the key."""


class Unavailable(TellwellError):
    """The API gave no answer, or failed. The call may have taken effect, and is safe to repeat."""


class UnexpectedAnswer(TellwellError):
    """Something answered, but not as Tellwell's API does. The URL is probably wrong."""


class BadSignature(TellwellError):
    """A live check did not come from Tellwell, or is too old."""


def refusal(status: int, field: str, message: str) -> Refused:
    family: dict[int, type[Refused]] = {403: Forbidden, 404: NotFound, 409: Conflict, 410: CursorTooOld, 503: NotReady}
    return family.get(status, Invalid)(field, message.removeprefix(f"{field}: "))
