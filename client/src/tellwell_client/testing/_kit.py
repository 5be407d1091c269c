"""The value of the fixture `tellwell_kit`."""

from datetime import datetime, timedelta
from typing import Any, Protocol

from tellwell_client._calls import Call
from tellwell_client._operations import about
from tellwell_client.testing._phone import Phone
from tellwell_client.testing._records import Event, Mail


class Backend(Protocol):
    """The service, or the recorder that stands in for it."""

    def published(self) -> list[dict[str, Any]]: ...

    def run(self, call: Call[Any]) -> Any: ...

    def ask(self, do: str, /, **given: object) -> Any: ...


class Kit:
    """`published` and `recipients` work anywhere. The rest needs the service to be installed."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._phones: dict[tuple[str, str], Phone] = {}

    def __repr__(self) -> str:
        return "tellwell_kit"

    def published(self, *, to: str | None = None, kind: str | None = None) -> list[Event]:
        """This test's events, oldest first. One whose transaction was rolled back is not among them."""
        events = map(Event.of, self._backend.published())
        return [each for each in events if to in (None, *each.recipients) and kind in (None, each.kind)]

    def recipients(self, kind: str | None = None) -> list[str]:
        """Everyone whom the `recipients` of an event name, or of an event of this kind, sorted."""
        return sorted({recipient for event in self.published(kind=kind) for recipient in event.recipients})

    def phone(self, recipient: str, *, bot: str = "default") -> Phone:
        """This person's phone, whether or not they have linked a chat."""
        if not isinstance(recipient, str):
            raise TypeError(f"A recipient's id is a string, not {type(recipient).__name__}.")
        return self._phones.setdefault((recipient, bot), Phone(self._backend.ask, recipient, bot))

    def link(self, recipient: str, *, bot: str = "default") -> Phone:
        """Make a link and open it. Gives the phone, cleared of the bot's greeting."""
        phone = self.phone(recipient, bot=bot)
        linking = about("POST", "/recipients/{id}/link", "make_link", {"bot": bot}, id=recipient)
        phone.open(self._backend.run(linking)["url"])
        phone.clear()
        return phone

    def mails(self, address: str) -> list[Mail]:
        """What has arrived in this mailbox, oldest first."""
        return [Mail(**each) for each in self._backend.ask("mails", address=address)]

    def deliver(self) -> None:
        """Send all that is due. Looking at a phone does so too."""
        self._backend.ask("deliver")

    @property
    def now(self) -> datetime:
        """Tellwell's time. It begins each test at the true time, and keeps running."""
        return datetime.fromisoformat(self._backend.ask("now"))

    def advance(self, **amount: float) -> None:
        """Move Tellwell's clock by `timedelta(**amount)`, sending what falls due on the way at its own time."""
        self._backend.ask("advance", seconds=timedelta(**amount).total_seconds())

    def move_to(self, moment: datetime) -> None:
        """As `advance`, to a time with a zone."""
        if moment.utcoffset() is None:
            raise ValueError("The time needs a zone.")
        self._backend.ask("move_to", moment=moment.isoformat())
