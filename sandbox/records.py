"""What the sandbox remembers for a test to inspect."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(slots=True)
class Request:
    """One call to the Bot API. `status` is None until an HTTP answer is given, which may be never."""

    method: str
    params: Json
    chat_id: int | None
    at: float
    status: int | None = None
    description: str | None = None


@dataclass(frozen=True, slots=True)
class Document:
    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """A message at one moment: an edit makes a new value. A document's caption is its `text`."""

    message_id: int
    text: str
    at: float
    entities: list[Json] = field(default_factory=list)
    buttons: list[list[Json]] = field(default_factory=list)
    silent: bool = False
    thread_id: int | None = None
    document: Document | None = None
    edits: int = 0
    edited_at: float | None = None
    editable: bool = True
    from_bot: bool = True
