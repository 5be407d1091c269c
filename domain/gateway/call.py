"""A call of the Bot API that somebody else wrote, and that goes out with their own parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from domain.content.attachments import Attachment, MediaType
from domain.json_values import objects_at, parsed

SEND_MESSAGE, SEND_DOCUMENT, SEND_ALBUM = "sendMessage", "sendDocument", "sendMediaGroup"


@dataclass(frozen=True, slots=True)
class Relay:
    method: str
    params: tuple[tuple[str, str], ...]
    # The uploaded files, each with the name of its field in the request.
    files: tuple[tuple[str, Attachment], ...] = ()

    def get(self, name: str) -> str:
        return next((value for key, value in self.params if key == name), "")

    def changed(self, **values: str | None) -> "Relay":
        """None removes a parameter."""
        params = (dict(self.params) | values).items()
        return replace(self, params=tuple((name, value) for name, value in params if value is not None))

    @property
    def is_own_send(self) -> bool:
        """False for a message of a business account, which goes to that account's chat with the person."""
        return not self.get("business_connection_id")

    @property
    def names_another_chat(self) -> bool:
        """True if the call replies to a message in another chat. Telegram refuses either chat in the same words."""
        reply = parsed(self.get("reply_parameters"))
        return isinstance(reply, dict) and str(reply.get("chat_id") or "") not in ("", self.get("chat_id"))

    @property
    def items(self) -> list[dict[str, Any]]:
        """The items of an album, as far as they can be read."""
        return objects_at(parsed(self.get("media"))) if self.method == SEND_ALBUM else []


def relay_from_json(stored: Mapping[str, Any]) -> Relay:
    files = tuple(
        (
            each["field"],
            Attachment(place=place, type=MediaType.DOCUMENT, name=each["name"], file=each["file"], size=each["size"]),
        )
        for place, each in enumerate(stored["files"])
    )
    return Relay(stored["method"], tuple((name, value) for name, value in stored["params"]), files)
