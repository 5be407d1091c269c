"""Whether the service is well: its processes, its holds and its queue."""

from dataclasses import dataclass
from datetime import datetime

from db import credentials, health
from db.connection import Conn, Row, one
from db.support.paging import SIZE, Cursor, Page, id_before, page_of
from domain.health import SenderHealth, Snapshot
from domain.senders import TELEGRAM


@dataclass(frozen=True, slots=True, kw_only=True)
class SenderDetails:
    health: SenderHealth
    credential: Row | None
    poller: Row | None

    @property
    def is_polling(self) -> bool:
        is_heard = self.health.poller is not None and not self.health.poller.is_silent
        return bool(is_heard and self.poller and self.poller["holder"])


@dataclass(frozen=True, slots=True, kw_only=True)
class Health:
    seen: Snapshot
    senders: list[SenderDetails]
    set_aside: int
    last_set_aside_at: datetime | None

    @property
    def bots(self) -> list[SenderDetails]:
        return [each for each in self.senders if each.health.channel == TELEGRAM]


def read(conn: Conn) -> Health:
    seen = health.snapshot(conn)
    aside = one(conn, "SELECT count(*), max(received_at) AS latest FROM tellwell.updates WHERE state = 'set_aside'")
    senders = [_details(conn, each) for each in seen.senders]
    return Health(seen=seen, senders=senders, set_aside=aside["count"], last_set_aside_at=aside["latest"])


def _details(conn: Conn, sender: SenderHealth) -> SenderDetails:
    credential = credentials.current(conn, sender.name)
    query = "SELECT * FROM tellwell.pollers WHERE bot_id = %s"
    poller = conn.execute(query, [credential and credential["bot_id"]]).fetchone()
    return SenderDetails(health=sender, credential=credential, poller=poller)


def set_aside(conn: Conn, after: Cursor | None = None) -> Page:
    """Without their payloads, which hold what people typed."""
    query = """
        SELECT id, update_id, type, chat_id, received_at, error FROM tellwell.updates
         WHERE state = 'set_aside' AND id < %s ORDER BY id DESC LIMIT %s
    """
    return page_of(conn.execute(query, [id_before(after), SIZE + 1]).fetchall(), "id")


def waiting(conn: Conn, now: datetime) -> list[Row]:
    """Open deliveries by sender and reason, with the holds worked in as `tellwell.standing_of` does."""
    return conn.execute(
        """
        WITH holds AS MATERIALIZED (
            SELECT s.name, hold.reason FROM tellwell.senders AS s, tellwell.hold_of(s, %(now)s) AS hold
        )
        SELECT CASE WHEN state = 'sending' THEN d.reason
                    WHEN e.held_until > %(now)s THEN 'chat_held'
                    WHEN holds.reason IS NOT NULL AND coalesce(d.check_at, e.ready_at) <= %(now)s THEN holds.reason
                    ELSE d.reason END AS reason,
               d.sender, d.channel, count(*), min(d.deadline) AS first_deadline
          FROM tellwell.deliveries AS d LEFT JOIN holds ON holds.name = d.sender
          LEFT JOIN tellwell.endpoints AS e ON e.address = d.waits_on AND e.sender = d.sender
         WHERE state IN ('pending', 'sending') AND listed
         GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2
        """,
        {"now": now},
        prepare=False,
    ).fetchall()


def oldest_due(conn: Conn, now: datetime) -> Row | None:
    """Its `id`, and `since` when only a worker, the pace or a hold on its sender has kept it back."""
    return conn.execute(
        """
        SELECT notification_id AS id, since FROM (
            SELECT d.* FROM tellwell.senders AS s, generate_series(0, 9) AS level, LATERAL (
                SELECT notification_id, greatest(check_at, created_at) AS since FROM tellwell.deliveries
                 WHERE sender = s.name AND priority = level AND check_at <= %(now)s AND listed
                 ORDER BY check_at, id LIMIT 1) AS d
             UNION ALL
            SELECT d.notification_id, greatest(d.not_before, d.created_at, e.held_until)
              FROM tellwell.endpoints AS e
              JOIN tellwell.deliveries AS d ON d.waits_on = e.address AND d.sender = e.sender
             WHERE e.has_waiting AND listed
        ) AS due WHERE since <= %(now)s ORDER BY since, id LIMIT 1
        """,
        {"now": now},
    ).fetchone()
