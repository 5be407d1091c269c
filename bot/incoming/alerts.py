"""/alerts, and the buttons under an alert."""

from dataclasses import replace

from bot.incoming.chat_context import ChatContext
from db.alerts import handling, in_chat
from db.delivery.facts import read_events
from db.messages import answers
from domain.alerts import wording
from domain.alerts.buttons import SILENCES, Verb, button, read_press
from domain.messages.message import Message
from domain.text.formatted import Text


def show(chat: ChatContext, _: str) -> None:
    chat.reply(_page(chat, 0))


def press(chat: ChatContext, data: str, message_id: int) -> str | None:
    """Returns the short notice to show the person who pressed."""
    words, (verb, number) = chat.user_words(), read_press(data) or (None, 0)
    if verb is Verb.PAGE:
        chat.reply(replace(_page(chat, number), edits=message_id))
        return None
    pressed = in_chat.pressed(chat.conn, chat.bot, data, chat.chat_id, message_id)
    if verb is None or pressed is None:
        return words.gettext("This button no longer works.")
    if not pressed.is_on_record:
        answers.note_copy(chat.conn, pressed.delivery_id, chat.chat_id, chat.thread_id, message_id, chat.now)
    if not (open_ones := [each for each in pressed.alerts if not each.resolved_at]):
        return words.gettext("This has already resolved.")
    # The alerts of one message are of one kind, which names their answerers.
    if not chat.is_private and not answers.may_answer(chat.conn, open_ones[0].event_id, chat.user_id):
        return words.gettext("This is for someone else to answer.")
    ids, author = [each.id for each in open_ones], handling.Author(chat.actor, chat.user_name)
    match verb:
        case Verb.ACKNOWLEDGE if handling.acknowledge(chat.conn, ids, author):
            return words.gettext("Acknowledged")
        case Verb.ACKNOWLEDGE:
            return words.gettext("This has already been acknowledged.")
        case Verb.UNACKNOWLEDGE | Verb.UNSILENCE:
            (handling.unacknowledge if verb is Verb.UNACKNOWLEDGE else handling.unsilence)(chat.conn, ids, author)
            return words.gettext("Undone")
        case _ if handling.silence(chat.conn, ids, SILENCES[verb], author):
            return words.gettext("Silenced")
        case _:
            return words.gettext("This is already silenced for longer.")


def _page(chat: ChatContext, start: int) -> Message:
    words, alerts = chat.words(), wording.by_need(in_chat.open_in(chat.conn, chat.bot, chat.chat_id))
    if not alerts:
        return Message(Text(words.gettext("No alert is open.")))
    start = start if start < len(alerts) else 0
    listed, end = alerts[start : start + wording.LISTED], start + wording.LISTED
    events = read_events(chat.conn, [each.event_id for each in listed])
    turns = [button("‹", Verb.PAGE, max(start - wording.LISTED, 0))] * (start > 0)
    turns += [button(words.gettext("and {count} more", count=len(alerts) - end) + " ›", Verb.PAGE, end)] * (
        end < len(alerts)
    )
    text = wording.counts(alerts, words) + "\n\n" + wording.lines(listed, events)
    return Message(text, (tuple(turns),) if turns else ())
