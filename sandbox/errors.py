"""The ways in which the Bot API says no."""

from sandbox.records import Json

UNKNOWN_FILE = "Wrong file identifier/HTTP URL specified"
REWORDED = {
    "USER_IS_BLOCKED": (403, "Forbidden: bot was blocked by the user"),
    "WEBPAGE_CURL_FAILED": (400, "Bad Request: failed to get HTTP URL content"),
    "WEBPAGE_MEDIA_EMPTY": (400, "Bad Request: wrong type of the web page content"),
    UNKNOWN_FILE: (400, "Bad Request: wrong file identifier/HTTP URL specified"),
}


class Refusal(Exception):
    def __init__(self, status: int, description: str, parameters: Json | None = None) -> None:
        super().__init__(description)
        self.status = status
        self.description = description
        self.parameters = parameters

    def as_json(self) -> Json:
        body: Json = {"ok": False, "error_code": self.status, "description": self.description}
        if self.parameters:
            body["parameters"] = self.parameters
        return body


class BadRequest(Refusal):
    def __init__(self, reason: str, parameters: Json | None = None) -> None:
        super().__init__(400, f"Bad Request: {reason}", parameters)


class BadMarkup(BadRequest):
    def __init__(self, reason: str) -> None:
        super().__init__(f"can't parse entities: {reason}")


class Forbidden(Refusal):
    def __init__(self, reason: str) -> None:
        super().__init__(403, f"Forbidden: {reason}")


class Undelivered(Refusal):
    """A refusal by Telegram's data centre. The Bot API server rewords some, except inside an album's error."""

    def __init__(self, reason: str) -> None:
        super().__init__(*REWORDED.get(reason, (400, f"Bad Request: {reason}")))
        self.reason = reason


class Conflict(Refusal):
    def __init__(self, reason: str) -> None:
        super().__init__(409, f"Conflict: {reason}")


class TooManyRequests(Refusal):
    def __init__(self, seconds: int) -> None:
        super().__init__(429, f"Too Many Requests: retry after {seconds}", {"retry_after": seconds})
