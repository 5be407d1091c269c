"""A person's chat with a bot."""

from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs, urlsplit

import pytest

from tellwell_client.testing._records import Message


class Phone:
    """Whatever you ask or do, all that is due is sent first."""

    def __init__(self, ask: Callable[..., Any], recipient: str, bot: str) -> None:
        self._ask, self._who = ask, {"recipient": recipient, "bot": bot}
        self._cleared_through = 0

    def __repr__(self) -> str:
        return f"<Phone of {self._who['recipient']}>"

    @property
    def messages(self) -> list[Message]:
        """The bot's messages, oldest first."""
        seen = self._look()
        if reason := self._reason(seen):
            # pytest shows what a test printed only if it fails, which is when the reason is wanted.
            print(f"{self!r} {reason}")
        return [Message.of(each) for each in seen["messages"] if each["id"] > self._cleared_through]

    @property
    def texts(self) -> list[str]:
        return [message.text for message in self.messages]

    @property
    def last(self) -> Message:
        """The newest message. If there is none, the test fails with the reason."""
        __tracebackhide__ = True
        if not (messages := self.messages):
            pytest.fail(f"The phone of {self._who['recipient']} shows nothing. {self.why_nothing() or ''}")
        return messages[-1]

    def why_nothing(self) -> str | None:
        """Why the newest notification to this person has not been sent, as "reason: Explanation". None if it has."""
        return self._reason(self._look())

    def clear(self) -> None:
        """Leave the messages so far out of `messages`."""
        self._cleared_through = max([self._cleared_through, *(each["id"] for each in self._look()["messages"])])

    def open(self, link: str) -> None:
        """Open a link that `make_link` gave the application, and press Start."""
        __tracebackhide__ = True
        if not (tokens := parse_qs(urlsplit(link).query).get("start")):
            pytest.fail(f"This is not a link that starts a bot: {link!r}")
        self.type(f"/start {tokens[0]}")

    def type(self, text: str) -> None:
        self._act("type", text)

    def press(self, label: str, *, late: bool = False) -> str:
        """Press the newest button with this label, and give the notice. `late` also finds a retired button."""
        notice: str | None = self._act("press", label, None, None, late)
        return notice or ""

    def block(self) -> None:
        self._act("block")

    def unblock(self) -> None:
        self._act("unblock")

    def _act(self, action: str, *arguments: object) -> Any:
        return self._ask("act", **self._who, action=action, arguments=arguments)

    def _look(self) -> dict[str, Any]:
        seen: dict[str, Any] = self._ask("look", **self._who)
        return seen

    def _reason(self, seen: dict[str, Any]) -> str | None:
        if not seen["notifications"]:
            return f"not_published: Nothing was published to {self._who['recipient']}."
        newest = seen["notifications"][-1]
        if newest["state"] != "sent":
            return f"{newest['reason']}: {newest['explanation']}"
        return None if newest["channel"] == "telegram" else f"other_channel: It was sent by {newest['channel']}."
