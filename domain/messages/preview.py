"""What a chat shows of a delivery, from its messages and the record of what has become of them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from domain.content.attachments import Attachment, MediaType
from domain.content.composition import Progress
from domain.gateway.call import Relay
from domain.gateway.markup import unformatted
from domain.gateway.rescue import rescued
from domain.json_values import list_at, objects_at, parsed
from domain.messages.call_summary import details, heading
from domain.messages.message import Button, Keyboard, Message
from domain.messages.revisions import revised
from domain.messages.sent import Notice, Presence, SentMessage
from domain.text.formatted import Entity, Text, cleaned, italic, join
from domain.text.tags import from_tags
from domain.text.words import Words

_LANGUAGE_OF_CODE = re.compile(r'<code class="[^"<>]*">')


class Standing(Enum):
    AS_SENT = auto()
    EDITED = auto()
    # An edit may or may not have been applied.
    IN_DOUBT = auto()
    REPLACED = auto()
    DELETED = auto()
    UNCONFIRMED = auto()


@dataclass(frozen=True, slots=True)
class Shown:
    message: Message
    standing: Standing
    # The message as it read before an edit.
    before: Message | None = None


def shown(
    parts: Sequence[Message], sent: Mapping[int, SentMessage], *, confirmed: int, words: Callable[[Notice], Text]
) -> list[Shown]:
    """`sent` is by part, and lacks those that got no id, as a mail does. `words` says a notice."""

    def one(part: int, message: Message) -> Shown:
        record = sent.get(part)
        if record is None:
            return Shown(message, Standing.AS_SENT if part < confirmed else Standing.UNCONFIRMED)
        if record.state is Presence.DELETED:
            return Shown(message, Standing.DELETED)
        if record.notice is Notice.UNKNOWN:
            return Shown(message, Standing.IN_DOUBT)
        if record.state is Presence.REPLACED:
            return Shown(message, Standing.REPLACED)
        if record.notice is None:
            return Shown(message, Standing.AS_SENT)
        edit = revised(message, record.form, record.notice, words(record.notice))
        # An edit names no files, and leaves them where they are.
        return Shown(replace(edit, attachments=message.attachments), Standing.EDITED, before=message)

    return [one(part, message) for part, message in enumerate(parts)]


def relayed(relay: Relay, progress: Progress, words: Words, *, max_parts: int) -> list[Message]:
    """The messages of a call of the gateway, as far as it had to be rescued."""
    return [
        replace(_message(each.relay), attachments=(), document=each.document) if each.document else _message(each.relay)
        for each in rescued(relay, progress, words, max_parts=max_parts)
        if each.relay
    ]


def _message(relay: Relay) -> Message:
    own = [_text(dict(relay.params), relay.traits.text)] if relay.traits.text else []
    texts = [each for each in (*own, *(_text(item, "caption") for item in relay.items)) if each.text]
    sources = (str(item.get("media")) for item in relay.items)
    files = tuple(_file(relay, each.type, source) for each, source in zip(relay.media, sources, strict=True))
    lines = (italic(heading(relay)), *(cleaned(Text(each)) for each in details(relay)), join(texts, "\n\n"))
    return Message(join((each for each in lines if each.text), "\n"), _keyboard(relay), attachments=files)


def _text(fields: Mapping[str, Any], name: str) -> Text:
    """Markdown keeps its marks, since only Telegram parses that dialect."""
    text, mode = str(fields.get(name) or ""), str(fields.get("parse_mode") or "").strip().lower()
    if mode == "html":
        # The plain words are the safer reading wherever the tags go beyond those of templates.
        formatted, plain = from_tags(_LANGUAGE_OF_CODE.sub("<code>", text)), unformatted(text, mode)
        return cleaned(formatted) if formatted.text.count("<") == plain.count("<") else Text(plain)
    if mode:
        return Text(unformatted(text, mode))
    given = fields.get("entities" if name == "text" else "caption_entities")
    ranges = tuple(
        Entity(str(each.get("type")), each["offset"], each["length"], str(each.get("url") or "") or None)
        for each in objects_at(parsed(given) if isinstance(given, str) else given)
        if isinstance(each.get("offset"), int) and isinstance(each.get("length"), int)
    )
    return cleaned(Text(text, ranges))


def _keyboard(relay: Relay) -> Keyboard:
    return tuple(
        tuple(Button(str(each.get("text")), str(each.get("url") or "") or None) for each in objects_at(row))
        for row in list_at(parsed(relay.get("reply_markup")), "inline_keyboard")
    )


def _file(relay: Relay, media: MediaType, reference: str) -> Attachment:
    if uploaded := dict(relay.files).get(reference.removeprefix("attach://")):
        return replace(uploaded, type=media)
    return Attachment(place=0, type=media, url=reference if "://" in reference else None)
