"""/snooze and its buttons."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.incoming import menu
from bot.incoming.chat_context import ChatContext
from db.recipients import people
from domain.messages.message import Message
from domain.recipients.snooze import LONGEST, snooze_end
from domain.text.formatted import Text


def run(chat: ChatContext, typed: str) -> None:
    if chat.may_choose():
        chat.reply(_snooze(chat, typed))


def end(chat: ChatContext, _: str) -> None:
    run(chat, "off")


def press(chat: ChatContext, data: str, message_id: int) -> str | None:
    if refusal := chat.refusal(chat.user_words()):
        return refusal
    chat.reply(replace(_snooze(chat, data.removeprefix(menu.SNOOZE)), edits=message_id))
    return None


def _snooze(chat: ChatContext, typed: str) -> Message:
    here, words, command = chat.occupants(), chat.words(), chat.command("snooze")
    zone = here.settings["timezone"] if here.recipients else "UTC"
    until = snooze_end(typed, chat.now, ZoneInfo(zone))

    def offer(problem: str = "") -> Message:
        return menu.snooze_offer(words, here.snoozed_until, zone, command, problem=problem)

    if until is None and typed.isascii() and typed.isdigit() and len(typed) <= 3 and int(typed):
        return menu.snooze_units(words, int(typed))
    if until is None:
        return offer(words.gettext("That is not a length of time, so nothing has changed.") if typed else "")
    if until - chat.now > LONGEST:
        return offer(words.gettext("That is too long, so nothing has changed."))
    chosen: datetime | None = until if until > chat.now else None
    people.set_snooze(chat.conn, here, chosen, actor=chat.actor)
    if chosen:
        return menu.snoozed(words, chosen, zone, command)
    return Message(Text(words.gettext("This chat is not snoozed any more. What was waiting for that comes now.")))
