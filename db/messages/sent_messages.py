"""The record of sent messages: each confirmed part of a delivery or of the bridge's work, and its present state."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime

from db.core.connection import Conn, Row, read_as, scalar, to_json
from db.core.writes import Write
from domain.messages.sent import Form, Notice, SentMessage
from domain.senders.routes import NO_DELIVERY

# A column for the message `m` of the event `e`, which a storm's message does not have.
ALERTS = """CASE WHEN m.has_button AND (e.alert_id IS NOT NULL OR e.id IS NULL)
                 THEN tellwell.alerts_in(m.delivery_id, m.message_id) END AS alerts"""


@dataclass(slots=True, kw_only=True)
class Part:
    delivery_id: int
    part: int = 0
    address: str
    thread_id: int | None
    message_id: int
    album: list[int] | None = None
    form: Form | None = None
    notice: Notice | None = None
    # Set only on a notification's last part, which has its action's buttons.
    event_id: int | None = None
    # When to check whether the message needs revising, if that is before its action's deadline.
    check_at: datetime | None = None
    # False for an item of a digest, which shares its message with others.
    is_own: bool = True
    shows: str | None = None


def from_row(row: Row) -> SentMessage:
    return read_as(SentMessage, row | {"delivery_id": row["delivery_id"] or NO_DELIVERY, "album": row["album"] or ()})


def adding(sender: str, parts: Collection[Part]) -> Write:
    """Of two copies in one chat, the first that was confirmed stays on record."""
    return Write(
        """
        INSERT INTO tellwell.sent_messages AS old (delivery_id, part, sender, address, thread_id, message_id, album,
                                                   form, notice, has_button, check_at, can_edit, can_delete, shows,
                                                   to_pin)
        SELECT DISTINCT ON (delivery_id, part)
               delivery_id, part, %s, address, thread_id, message_id, album,
               form, notice, num_nonnulls(e.action_url, e.choices, shows) > 0,
               least(check_at, CASE WHEN e.pin THEN e.published_at
                                    WHEN num_nonnulls(e.action_url, e.choices) > 0 THEN e.action_deadline END),
               is_own, is_own, shows, e.pin IS TRUE
          FROM json_to_recordset(%s::json) AS new (
                   delivery_id bigint, part integer, address text, thread_id integer, message_id bigint, album bigint[],
                   form text, notice text, event_id bigint, check_at timestamptz, is_own boolean, shows text)
          LEFT JOIN tellwell.events AS e ON e.id = new.event_id
            ON CONFLICT (delivery_id, part) DO UPDATE
           SET (address, thread_id, message_id, album, form, notice, has_button, check_at, can_edit, shows, to_pin) = (
                   excluded.address, excluded.thread_id, excluded.message_id, excluded.album, excluded.form,
                   excluded.notice, excluded.has_button, excluded.check_at, excluded.can_edit, excluded.shows,
                   excluded.to_pin)
         WHERE old.state = 'stands' AND (old.address <> excluded.address OR old.has_button <> excluded.has_button
                                         OR old.can_edit <> excluded.can_edit OR old.notice = 'unknown')
        """,
        [sender, to_json(parts)],
    )


def keep_copies_elsewhere(conn: Conn, delivery_id: int, address: str) -> None:
    """For a delivery that begins again in another chat. What it left in the former one can still be recalled."""
    conn.execute(
        """
        UPDATE tellwell.sent_messages
           SET part = (SELECT least(min(part), 0) FROM tellwell.sent_messages WHERE delivery_id = %(id)s) - 1 - part
         WHERE delivery_id = %(id)s AND part >= 0 AND address <> %(address)s
        """,
        {"id": delivery_id, "address": address},
    )


def edited_by(conn: Conn, delivery_id: int) -> SentMessage | None:
    """The message that the delivery's latest edit or deletion was of."""
    query = """
        SELECT m.* FROM tellwell.deliveries AS d
          JOIN tellwell.sent_messages AS m ON (m.delivery_id, m.part) = (d.message_of, coalesce(d.message_part, 0))
         WHERE d.id = %s
    """
    row = conn.execute(query, [delivery_id]).fetchone()
    return from_row(row) if row else None


def save(conn: Conn, sent: SentMessage, *, check_at: datetime | None = None) -> None:
    conn.execute(
        """
        UPDATE tellwell.sent_messages
           SET form = %(form)s, notice = %(notice)s, state = %(state)s, can_edit = %(can_edit)s,
               can_delete = %(can_delete)s, shows = %(shows)s, to_pin = %(to_pin)s,
               check_at = least(check_at, %(check_at)s)
         WHERE delivery_id = %(delivery_id)s AND part = %(part)s
        """,
        asdict(sent) | {"check_at": check_at},
    )


def last_of_series(conn: Conn, sender: str, notification_id: int | None) -> SentMessage | None:
    """The sender's newest message of the same series to the same recipient.

    None if that went in several parts, or if it may have arrived and its id is not known.
    """
    row = conn.execute(
        """
        SELECT newest.* FROM tellwell.inbox AS own CROSS JOIN LATERAL (
               SELECT m.*, d.parts_total,
                      (SELECT protect FROM tellwell.events WHERE id = d.event_id) IS TRUE AS is_protected
                 FROM tellwell.inbox AS i
                 JOIN tellwell.deliveries AS d ON d.inbox_id = i.id AND d.sender = %s
                 LEFT JOIN tellwell.sent_messages AS m ON m.delivery_id = d.id AND m.part = 0
                WHERE i.recipient_id = own.recipient_id AND i.series = own.series
                  AND (m.part IS NOT NULL OR (d.operation = 'send' AND d.doubts > 0))
                ORDER BY i.version_at DESC, i.id DESC LIMIT 1) AS newest
         WHERE own.id = %s AND newest.parts_total = 1 AND newest.part IS NOT NULL
        """,
        [sender, notification_id],
    ).fetchone()
    return from_row(row) if row else None


def put(conn: Conn, sender: str, sent: SentMessage) -> None:
    """Adds or updates a message that has a subject."""
    conn.execute(
        """
        INSERT INTO tellwell.sent_messages (subject, part, sender, address, thread_id, message_id, has_button,
                                            notice, state, can_edit)
        VALUES (%(subject)s, %(part)s, %(sender)s, %(address)s, %(thread_id)s, %(message_id)s, %(has_button)s,
                %(notice)s, %(state)s, %(can_edit)s)
            ON CONFLICT (subject, message_id) WHERE subject IS NOT NULL
            DO UPDATE SET notice = excluded.notice, state = excluded.state, can_edit = excluded.can_edit
        """,
        asdict(sent) | {"sender": sender},
    )


def with_subjects(conn: Conn, sender: str) -> list[SentMessage]:
    query = "SELECT * FROM tellwell.sent_messages WHERE subject IS NOT NULL AND sender = %s"
    return [from_row(row) for row in conn.execute(query, [sender])]


def topic_of(conn: Conn, sender: str, address: str, message_id: int) -> int | None:
    """Of a message that has a subject."""
    query = """
        SELECT thread_id FROM tellwell.sent_messages
         WHERE subject IS NOT NULL AND (sender, address, message_id) = (%s, %s, %s)
    """
    topic: int | None = scalar(conn, query, [sender, address, message_id])
    return topic


def forget(conn: Conn, subject: str) -> None:
    conn.execute("DELETE FROM tellwell.sent_messages WHERE subject = %s", [subject])
