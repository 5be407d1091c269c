"""The line with which a message that arrives after a later one says when it was written."""

from dataclasses import replace
from datetime import datetime

from domain.delivery.facts import Person
from domain.gateway.call import Relay
from domain.gateway.markup import appended
from domain.gateway.methods import SEND_ALBUM
from domain.messages.message import Message
from domain.messages.sent import NOTICE_ROOM, Form, form_of
from domain.text.dates import format_when
from domain.text.formatted import Text, italic
from domain.text.splitting import MAX_CAPTION_UNITS, MAX_UNITS
from domain.text.words import Words


def dated(message: Message, written_at: datetime, person: Person, words: Words, *, plain: bool) -> Message:
    """The message as it is, if the line does not fit."""
    when = format_when(written_at, timezone=person.timezone, locale=person.locale)
    line = words.gettext("Written {when}", when=when)
    if message.relay is not None:
        return replace(message, relay=_relayed(message.relay, line))
    text = message.text + "\n\n" + (Text(line) if plain else italic(line))
    room = (MAX_UNITS if form_of(message) is Form.TEXT else MAX_CAPTION_UNITS) - NOTICE_ROOM * bool(message.buttons)
    return replace(message, text=text) if text.units <= room else message


def _relayed(call: Relay, line: str) -> Relay:
    # A caption given to a copy would replace the one that it has.
    if (name := call.traits.text) and (call.get(name) or call.traits.file):
        room = MAX_UNITS if name == "text" else MAX_CAPTION_UNITS
        return call.changed(**{name: appended(dict(call.params), name, line, room)})
    if call.method != SEND_ALBUM or not (items := call.items):
        return call
    # Telegram shows an album's caption only while a single item has one.
    item = next((each for each in items if each.get("caption")), items[0])
    item["caption"] = appended(item, "caption", line, MAX_CAPTION_UNITS)
    return call.changed(media=items)
