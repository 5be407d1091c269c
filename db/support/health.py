"""Whether the service is well: its processes, its holds and its queue."""

from dataclasses import dataclass
from datetime import datetime

from db import credentials, updates, workers
from db.connection import Conn, Row, one, scalar
from db.support.paging import SIZE, Cursor, Page, id_before, page_of


@dataclass(frozen=True, slots=True, kw_only=True)
class Health:
    workers: int
    credential: Row | None
    poller: Row | None
    # `reason`, `since`, `held_until` and `paused_by`, each of which may be null.
    hold: Row
    set_aside: int
    last_set_aside_at: datetime | None

    @property
    def is_polling(self) -> bool:
        return bool(self.poller and self.poller["is_polling"])


def read(conn: Conn) -> Health:
    poller = conn.execute(
        """
        SELECT p.*, holder IS NOT NULL AND polled_at > tellwell.now() - %s AS is_polling
          FROM tellwell.pollers AS p JOIN tellwell.current_credential USING (bot_id)
        """,
        [updates.SILENT_FOR],
    ).fetchone()
    hold = one(
        conn,
        """
        SELECT hold.reason, hold.held_until, paused_by,
               CASE hold.reason WHEN 'sending_paused' THEN paused_at
                                WHEN 'token_refused' THEN (SELECT refused_at FROM tellwell.current_credential)
                                WHEN 'telegram_unreachable' THEN unreachable_since END AS since
          FROM tellwell.bot_hold AS hold, tellwell.dispatch
        """,
    )
    aside = one(conn, "SELECT count(*), max(received_at) AS latest FROM tellwell.updates WHERE state = 'set_aside'")
    return Health(
        workers=workers.alive(conn),
        credential=credentials.current(conn),
        poller=poller,
        hold=hold,
        set_aside=aside["count"],
        last_set_aside_at=aside["latest"],
    )


def set_aside(conn: Conn, after: Cursor | None = None) -> Page:
    """Without their payloads, which hold what people typed."""
    query = """
        SELECT id, update_id, type, chat_id, received_at, error FROM tellwell.updates
         WHERE state = 'set_aside' AND id < %s ORDER BY id DESC LIMIT %s
    """
    return page_of(conn.execute(query, [id_before(after), SIZE + 1]).fetchall(), "id")


def waiting(conn: Conn, now: datetime) -> list[Row]:
    """Open deliveries by reason, with the holds worked in as `tellwell.status_of` does."""
    return conn.execute(
        """
        SELECT CASE WHEN state = 'sending' THEN d.reason
                    WHEN chat.held_until > %(now)s THEN 'chat_held'
                    WHEN %(hold)s::text IS NOT NULL AND coalesce(d.check_at, chat.ready_at) <= %(now)s THEN %(hold)s
                    ELSE d.reason END AS reason,
               count(*), min(d.deadline) AS first_deadline
          FROM tellwell.deliveries AS d LEFT JOIN tellwell.chats AS chat ON chat.id = d.waits_on_chat
         WHERE state IN ('pending', 'sending') AND purpose NOT IN ('reply', 'button_removal')
         GROUP BY 1 ORDER BY 2 DESC, 1
        """,
        {"now": now, "hold": scalar(conn, "SELECT reason FROM tellwell.bot_hold")},
        prepare=False,
    ).fetchall()


def oldest_due(conn: Conn, now: datetime) -> Row | None:
    """Its `id`, and `since` when only a worker, the pace or a hold on the bot has kept it back."""
    return conn.execute(
        """
        SELECT id, since FROM (
            SELECT d.* FROM generate_series(0, 9) AS level CROSS JOIN LATERAL (
                SELECT id, greatest(check_at, created_at) AS since FROM tellwell.deliveries
                 WHERE priority = level AND check_at <= %(now)s AND purpose NOT IN ('reply', 'button_removal')
                 ORDER BY check_at, id LIMIT 1) AS d
             UNION ALL
            SELECT d.id, greatest(d.not_before, d.created_at, chat.held_until)
              FROM tellwell.chats AS chat JOIN tellwell.deliveries AS d ON d.waits_on_chat = chat.id
             WHERE chat.has_waiting AND purpose NOT IN ('reply', 'button_removal')
        ) AS due WHERE since <= %(now)s ORDER BY since, id LIMIT 1
        """,
        {"now": now},
    ).fetchone()
