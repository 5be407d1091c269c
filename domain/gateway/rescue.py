"""Turns a relayed call that Telegram refused, for its formatting, length, buttons or files, into ones that it takes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from domain.content.composition import Progress, missing_note
from domain.content.plan import Offered, plan
from domain.gateway.call import Relay
from domain.gateway.markup import appended, plain_field
from domain.gateway.methods import SEND_ALBUM, SEND_DOCUMENT, SEND_MESSAGE, STORED
from domain.json_values import at, list_at, objects_at, parsed
from domain.messages.message import Message
from domain.text.characters import is_visible
from domain.text.formatted import Text
from domain.text.splitting import MAX_CAPTION_UNITS, MAX_UNITS, lead
from domain.text.urls import usable_url
from domain.text.words import Words

Json = dict[str, Any]

_FORMATTING: Json = dict.fromkeys(("parse_mode", "entities", "caption_entities"))
_CAPTION = ("caption", "parse_mode", "caption_entities")
# Only the first message of several is the reply, and makes the sound.
_FOLLOWING: Json = dict.fromkeys(("reply_parameters", "reply_to_message_id", "message_effect_id"))
_FOLLOWING["disable_notification"] = True
# What any message may have, whatever it holds.
_ENVELOPE = {
    *("chat_id", "message_thread_id", "direct_messages_topic_id", "business_connection_id", "reply_markup"),
    *("protect_content", "allow_paid_broadcast", "allow_sending_without_reply", *_FOLLOWING),
}


def as_given(relay: Relay) -> Message:
    return Message(Text(""), relay=relay)


def rescued(
    relay: Relay, progress: Progress, words: Words, *, max_parts: int, is_a_button_refused: bool = False
) -> list[Message]:
    """Words that cannot go with a file, or have lost theirs, follow as a text."""
    rest: list[str] = []
    if progress.plain:
        relay, rest = _in_plain(relay, is_a_button_refused=is_a_button_refused)
    if not relay.traits.posts:
        return [as_given(relay)]
    if relay.method == SEND_MESSAGE:
        return _texts(relay, relay.get("text"), max_parts) or [as_given(relay)]
    requests = _with_files_that_can_go(relay, progress) if progress.as_documents or progress.left_out else [relay]
    after = _as(SEND_MESSAGE, relay)
    if lost := [item for place, item in enumerate(_captioned(relay)) if place in progress.left_out]:
        note = missing_note(len(lost), words)
        if not requests and not rest and len(lost) == 1:
            [item] = lost
            formatting = {"parse_mode": item.get("parse_mode"), "entities": item.get("caption_entities")}
            return [as_given(after.changed(text=appended(item, "caption", note, MAX_UNITS), **formatting))]
        rest = [*(plain_field(item, "caption") for item in lost), *rest, note]
    if requests:
        after = after.changed(**_FOLLOWING, reply_markup=None)
    texts = _texts(after, "\n\n".join(filter(None, rest)), max_parts)
    return [as_given(replace(each, has_rest=len(requests) + len(texts) > 1)) for each in requests] + texts


def _in_plain(relay: Relay, *, is_a_button_refused: bool) -> tuple[Relay, list[str]]:
    """The call without formatting and without buttons that cannot work, and the words that do not fit into it."""
    relay, links = _without_bad_buttons(relay, is_refused=is_a_button_refused)
    name, posts, rest = relay.traits.text, relay.traits.posts, []

    def fitted(text: str, room: int) -> str | None:
        if Text(text).units <= room or relay.method == SEND_MESSAGE:
            return text or None
        rest.append(text)
        # An edit cannot add a message.
        return None if posts else lead(Text(text), room).text

    bare = relay.changed(**_FORMATTING)
    if name and relay.get(name):
        text = "\n\n".join([plain_field(dict(relay.params), name), *links])
        return bare.changed(**{name: fitted(text, MAX_UNITS if name == "text" else MAX_CAPTION_UNITS)}), rest
    if relay.items and not relay.traits.file:
        items = [
            item | _FORMATTING | {"caption": fitted(plain_field(item, "caption"), MAX_CAPTION_UNITS)}
            for item in relay.items
        ]
        items = list(map(_given, items))
        bare = bare.changed(media=items if posts else items[0])
    return bare, rest + links


def _without_bad_buttons(relay: Relay, *, is_refused: bool) -> tuple[Relay, list[str]]:
    """And the addresses of those buttons, written out."""
    markup = parsed(relay.get("reply_markup"))
    rows = [objects_at(row) for row in list_at(markup, "inline_keyboard")]
    links = [each for row in rows for each in row if _url_of(each)]
    # If none looks wrong to us, Telegram knows better.
    bad = [each for each in links if not _can_work(each)] or (links if is_refused else [])
    kept = [good for row in rows if (good := [each for each in row if each not in bad])]
    written_out = [f"{each.get('text')}: {_url_of(each)}" for each in bad]
    return relay.changed(reply_markup=markup | {"inline_keyboard": kept}) if bad else relay, written_out


def _url_of(button: Json) -> str:
    return str(button.get("url") or at(button, "web_app", "url") or at(button, "login_url", "url") or "")


def _can_work(button: Json) -> bool:
    url = _url_of(button).lower()
    return url.startswith(("tg:", "ton:")) or (usable_url(url) and ("url" in button or url.startswith("https:")))


def _with_files_that_can_go(relay: Relay, progress: Progress) -> list[Relay]:
    """Documents do not mix with photos, so a photo that goes as one has a request of its own."""
    items = {place: item for place, item in enumerate(_captioned(relay)) if place not in progress.left_out}
    documents = {place: items.pop(place) | {"type": "document"} for place in progress.as_documents if place in items}
    requests = [_sending(relay, each) for each in (items, documents) if each]
    return requests[:1] + [each.changed(**_FOLLOWING) for each in requests[1:]]


def _sending(relay: Relay, items: Mapping[int, Json]) -> Relay:
    sources = {value for item in items.values() for value in item.values() if isinstance(value, str)}
    files = tuple((field, file) for field, file in relay.files if f"attach://{field}" in sources)
    first, *others = items.values()
    single = STORED.get(f"send{first.get('type')}".replace("_", ""))
    if others or single is None or single.file is None:
        call = _as(SEND_ALBUM, relay).changed(media=list(items.values()))
    else:
        own = {name: value for name, value in first.items() if name not in ("type", "media")}
        call = _as(single.name, relay).changed(**own | {single.file: first.get("media")})
    return replace(call, files=files, places=tuple(items))


def _captioned(relay: Relay) -> list[Json]:
    own = {name: relay.get(name) for name in _CAPTION if relay.traits.file and relay.get(name)}
    return [item | own for item in relay.items]


def _as(method: str, relay: Relay) -> Relay:
    return Relay(method, tuple(each for each in relay.params if each[0] in _ENVELOPE))


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _texts(relay: Relay, text: str, max_parts: int) -> list[Message]:
    """The last part has the buttons."""
    if not is_visible(text):
        return []
    laid_out = plan(Text(text), Offered(), plain=True, max_parts=max_parts)
    if laid_out.document is not None:
        as_file = replace(relay, method=SEND_DOCUMENT).changed(text=None, caption=laid_out.last.text.text)
        return [Message(Text(""), document=laid_out.document, relay=as_file)]
    parts = [relay.changed(text=laid_out.message(part).text.text) for part in range(laid_out.total)]
    parts[1:] = [each.changed(**_FOLLOWING) for each in parts[1:]]
    parts[:-1] = [each.changed(reply_markup=None) for each in parts[:-1]]
    return list(map(as_given, parts))
