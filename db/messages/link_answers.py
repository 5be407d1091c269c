"""Choices that are answered on a page, by a link from a mail or from the inbox."""

from dataclasses import dataclass

from db.core.connection import Conn, now, scalar
from db.delivery import facts
from db.messages import answers
from domain.messages.answering import GONE, NOT_OURS, NOT_THEIRS, refusal
from domain.text.words import Words


@dataclass(frozen=True, slots=True)
class Asked:
    """The notification as the inbox shows it, with either the label of a choice that is open, or what to say."""

    html: str = ""
    label: str | None = None
    notice: str | None = None


def answer(conn: Conn, notification_id: int, place: int, words: Words, *, by: str | None) -> Asked:
    """Without `by`, it only looks. The caller has a transaction open."""
    if by:
        answers.take_turns(conn, [notification_id])
    first = "SELECT min(id) FROM tellwell.deliveries WHERE inbox_id = %s AND purpose = 'notification'"
    if (delivery_id := scalar(conn, first, [notification_id])) is None:
        return Asked(notice=words.gettext(NOT_OURS))
    [candidate], at = facts.read(conn, [delivery_id]), now(conn)
    event = facts.read_event(conn, event_id := candidate.row["event_id"]).in_locale(words.locale)
    known = candidate.facts({})
    shown = "SELECT tellwell.inbox_entry(%(id)s, %(at)s, %(at)s) ->> 'html'"
    html = "" if known.withdrawn else scalar(conn, shown, {"id": notification_id, "at": at})
    if refused := refusal(known, event, place, words, at):
        return Asked(html, notice=refused)
    if not _may_answer(conn, event_id, known.delivery.recipient_id):
        return Asked(html, notice=words.gettext(NOT_THEIRS))
    assert event.action is not None
    assert event.action.id is not None
    choice = event.action.choices[place]
    if by is None:
        return Asked(html, label=choice.label)
    if choice.closes and not answers.close_action(conn, event.action.id, event_id):
        return Asked(html, notice=words.gettext(GONE))
    answers.record(conn, [answers.Given(delivery_id, choice.id, None, by)], at)
    # So that its message in the chat shows the answer, or is not sent at all.
    conn.execute(
        """
        INSERT INTO tellwell.rechecks (sender, delivery_id, cause, place)
        SELECT sender, id, 'event', 1 FROM tellwell.deliveries WHERE inbox_id = %s AND purpose = 'notification'
        """,
        [notification_id],
    )
    return Asked(html, notice=words.gettext("Your answer: {choice}", choice=choice.label))


def _may_answer(conn: Conn, event_id: int, recipient: str | None) -> bool:
    """A link cannot tell which member of a group has opened it."""
    query = """
        SELECT answerers IS NULL OR %(who)s = ANY (answerers) OR NOT EXISTS (
                   SELECT FROM tellwell.address_of(%(who)s, bot) WHERE address LIKE '-%%')
          FROM tellwell.events WHERE id = %(event)s
    """
    return bool(scalar(conn, query, {"event": event_id, "who": recipient}))
