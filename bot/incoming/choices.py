"""A press on one of an event's choices."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.incoming.chat_context import ChatContext
from db.core import broker
from db.delivery import facts
from db.messages import answers, revisions
from domain.content.choices import Chosen, could_be_its_message, read_button_data
from domain.content.composition import label_of
from domain.delivery.facts import Facts
from domain.messages.answering import GONE, NOT_OURS, NOT_THEIRS, refusal
from domain.messages.revisions import Revision, urgency
from domain.messages.sent import Notice
from domain.senders.routes import is_chat_address
from domain.states import Operation
from domain.text.words import words as words_in


class Press(NamedTuple):
    chat: ChatContext
    data: str
    message_id: int


def press(chat: ChatContext, data: str, message_id: int) -> str:
    """Returns the short notice to show the person who pressed."""
    return press_all([Press(chat, data, message_id)])[0]


def press_all(presses: Sequence[Press]) -> list[str]:
    """For presses in different chats of one bot, in one transaction. They share their reads and their writes."""
    conn, bot, now = presses[0].chat.conn, presses[0].chat.bot, presses[0].chat.now
    named = {each.chat.chat_id: found for each in presses if (found := read_button_data(each.data))}
    offers = answers.offers(conn, bot, {chat_id: found[1] for chat_id, found in named.items()})
    candidates = {each.delivery.id: each for each in facts.read(conn, [each.delivery_id for each in offers.values()])}
    events = facts.read_events(conn, {each.row["event_id"] for each in candidates.values()})
    given, edits, closed = list[answers.Given](), list[revisions.Order](), set[str]()

    def notice_for(chat: ChatContext, message_id: int) -> str:
        offer = offers.get(chat.chat_id)
        if not offer or not could_be_its_message(
            message_id, confirmed=offer.parts, has_unconfirmed=offer.has_unconfirmed
        ):
            return chat.user_words().gettext(NOT_OURS)
        candidate, place = candidates[offer.delivery_id], named[chat.chat_id][0]
        # No rule about a press depends on the kind, so the kinds are not read.
        known, event = candidate.facts({}), events[event_id := candidate.row["event_id"]]
        is_own_chat = chat.is_private and not is_chat_address(known.delivery.recipient_id or "")
        words = words_in(known.person.locale, chat.settings.languages) if is_own_chat else chat.user_words()
        if event.action and event.action.id in closed:
            known = replace(known, action_available=False)
        if refused := refusal(known, event, place, words, now):
            return refused
        if not chat.is_private and not answers.may_answer(conn, event_id, chat.user_id):
            return words.gettext(NOT_THEIRS)
        assert event.action is not None
        assert event.action.id is not None
        choice = event.action.choices[place]
        if choice.closes:
            if not _wins(chat, event.action.id, event_id):
                return words.gettext(GONE)
            closed.add(event.action.id)
        chosen = Chosen(choice.id, None if chat.is_private else chat.user_name)
        given.append(answers.Given(offer.delivery_id, chosen.choice, chosen.name, chat.actor))
        edits.extend(_edits(chat, known, offer, message_id))
        return words.gettext("Your answer: {choice}", choice=label_of(chosen, event, words.locale))

    notices = [notice_for(each.chat, each.message_id) for each in presses]
    if given:
        answers.record(conn, given, now)
        revisions.queue(conn, edits, now)
        broker.nudge(conn, bot)
    return notices


def _wins(chat: ChatContext, action_id: str, event_id: int) -> bool:
    # An application's open transaction may have the action. Each press then waits for it, and others behind those.
    chat.conn.execute("SET LOCAL lock_timeout = '20ms'")
    won = answers.close_action(chat.conn, action_id, event_id)
    chat.conn.execute("SET LOCAL lock_timeout = '200ms'")
    return won


def _edits(chat: ChatContext, known: Facts, offer: answers.Offer, message_id: int) -> list[revisions.Order]:
    """To show the answer on the message that was pressed, and on any other copy that is known."""
    parts = list(offer.parts.values())
    if message_id not in offer.parts:
        copy = (offer.delivery_id, chat.chat_id, chat.thread_id, message_id)
        parts.append(answers.note_copy(chat.conn, *copy, chat.now))
    priority, tries = urgency(known, Revision(Operation.EDIT, Notice.ANSWERED))
    return [revisions.Order(offer.delivery_id, part, priority, tries) for part in parts]
