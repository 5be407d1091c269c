"""Presses on choices. None of this takes a sender's lock, so a broadcast cannot keep a person waiting."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from db.core.connection import Conn, id_array, scalar, to_json
from db.senders.registry import BY_INDEX_ONLY


@dataclass(frozen=True, slots=True)
class Offer:
    """What a bot has sent to one chat for a notification."""

    delivery_id: int
    # The part of each message that has its buttons, by the message's id.
    parts: dict[int, int]
    has_unconfirmed: bool


@dataclass(frozen=True, slots=True)
class Given:
    delivery_id: int
    choice: str
    # Who answered for a group, as its members see them.
    name: str | None
    actor: str


def take_turns(conn: Conn, notification_ids: Iterable[int]) -> None:
    """Until the transaction ends, their recipients answer nowhere else: a press and a link cannot both count."""
    # The settings last too, since each statement that follows would take longer to plan than to run.
    query = f"""
        SELECT {BY_INDEX_ONLY}, ARRAY(
            SELECT pg_advisory_xact_lock(2115084200, lock)::text FROM (
                SELECT DISTINCT hashtext(recipient_id) FROM unnest(%s::bigint[]) AS wanted (id),
                       LATERAL (SELECT recipient_id FROM tellwell.inbox WHERE id = wanted.id OFFSET 0) AS i
                 ORDER BY 1) AS in_order (lock))
    """
    conn.execute(query, [id_array(list(notification_ids))])


def offers(conn: Conn, bot: str, pressed: Mapping[int, int]) -> dict[int, Offer]:
    """`pressed` has a notification's id for each chat. A chat that is no longer its recipient's is left out."""
    take_turns(conn, pressed.values())
    rows = conn.execute(
        """
        SELECT d.id, pressed.chat,
               (SELECT json_object_agg(message_id, part ORDER BY part) FROM tellwell.sent_messages
                 WHERE delivery_id = d.id AND address = pressed.chat AND has_button) AS parts,
               tellwell.may_stand_unconfirmed(d.whole, pressed.chat) AS has_unconfirmed
          FROM json_each_text(%(pressed)s::json) AS pressed (chat, notification)
         -- OFFSET 0 keeps this a lookup by notification, whatever the statistics say.
         CROSS JOIN LATERAL (SELECT deliveries AS whole, id, purpose, sender, recipient_id FROM tellwell.deliveries
                              WHERE inbox_id = pressed.notification::bigint OFFSET 0) AS d
         WHERE d.purpose = 'notification' AND d.sender = %(bot)s
           AND tellwell.current_address(d.sender, pressed.chat) = (
               SELECT tellwell.current_address(d.sender, address) FROM tellwell.address_of(d.recipient_id, d.sender))
        """,
        {"bot": bot, "pressed": to_json(pressed)},
    )
    return {
        int(row["chat"]): Offer(
            row["id"], {int(message): part for message, part in (row["parts"] or {}).items()}, row["has_unconfirmed"]
        )
        for row in rows
    }


def close_action(conn: Conn, action_id: str, event_id: int) -> bool:
    """False if somebody else has in the meantime, or the offer has passed on."""
    return bool(scalar(conn, "SELECT tellwell.close_action(%s, %s)", [action_id, event_id]))


def may_answer(conn: Conn, event_id: int, user_id: int) -> bool:
    """Whether this user of Telegram is one of the event's answerers, if it names any."""
    query = """
        SELECT answerers IS NULL OR EXISTS (
                   SELECT FROM unnest(answerers) AS id, unnest(tellwell.bot_names()) AS bot,
                          tellwell.address_of(id, bot) AS own WHERE own.address = %s)
          FROM tellwell.events WHERE id = %s
    """
    return bool(scalar(conn, query, [str(user_id), event_id]))


def record(conn: Conn, given: Sequence[Given], now: datetime) -> None:
    conn.execute(
        """
        WITH given AS (
            SELECT new.*, d.inbox_id, d.recipient_id, e.key, e.action_id, e.has_steps
              FROM json_to_recordset(%(given)s::json) AS new (delivery_id bigint, choice text, name text, actor text),
                   LATERAL (SELECT * FROM tellwell.deliveries WHERE id = new.delivery_id OFFSET 0) AS d,
                   LATERAL (SELECT * FROM tellwell.events WHERE id = d.event_id OFFSET 0) AS e
        ), answered AS (
            INSERT INTO tellwell.answers SELECT inbox_id, action_id, choice, %(now)s, actor, name FROM given
        )
        SELECT tellwell.note_change('action.answered', jsonb_build_object(
                   'id', inbox_id, 'recipient', recipient_id, 'choice', choice, 'by', actor,
                   'action_id', action_id, 'event_key', key)),
               CASE WHEN has_steps THEN tellwell.spread_answer(inbox_id, key, recipient_id) END
          FROM given
        """,
        {"given": to_json(given), "now": now},
    )


def note_copy(conn: Conn, delivery_id: int, chat_id: int, thread_id: int | None, message_id: int, now: datetime) -> int:
    """Puts a message that was never confirmed on record, so that it can be edited. Returns its part.

    That is the delivery's last, unless another copy has taken it.
    """
    query = """
        INSERT INTO tellwell.sent_messages (delivery_id, part, sender, address, thread_id, message_id, has_button,
                                            check_at)
        SELECT id, CASE WHEN %s THEN parts_total - 1
                        ELSE (SELECT least(min(part), 0) - 1 FROM tellwell.sent_messages WHERE delivery_id = d.id) END,
               sender, %s, %s, %s, true, %s
          FROM tellwell.deliveries AS d WHERE id = %s
            ON CONFLICT DO NOTHING
        RETURNING part
    """
    copy = [str(chat_id), thread_id, message_id, now, delivery_id]
    part: int | None = scalar(conn, query, [True, *copy])
    return int(scalar(conn, query, [False, *copy])) if part is None else part
