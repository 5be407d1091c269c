"""Reads the state of the service as a whole, and of each sender."""

from datetime import datetime

from db import senders, updates, webhook, workers
from db.connection import Conn, Row, one
from domain.health import ForwardedHealth, PollerHealth, SenderHealth, Snapshot
from domain.holds import hold_of
from domain.senders import DEFAULT_BOT, TELEGRAM
from domain.states import Reason, State

_SENDERS = """
    SELECT s.*, c.fingerprint, c.refused_at AS token_refused_at, poller.polled_at,
           coalesce(poller.conflicts, 0) AS conflicts, poller.conflict_at,
           (SELECT min(received_at) FROM tellwell.updates
             WHERE state = 'received' AND bot_id = c.bot_id) AS unhandled_since,
           coalesce(poller.gave_up, poller.error,
                    CASE WHEN poller.holder IS NULL AND polled_at IS NOT NULL THEN 'it was stopped' END) AS trouble,
           (SELECT min(since) FROM (
                SELECT head.since FROM generate_series(0, 9) AS level CROSS JOIN LATERAL (
                    SELECT greatest(check_at, created_at) AS since FROM tellwell.deliveries
                     WHERE sender = s.name AND priority = level AND check_at <= %(now)s
                     ORDER BY check_at LIMIT 1) AS head
                UNION ALL
                SELECT min(ready_at) FROM tellwell.endpoints
                 WHERE has_waiting AND sender = s.name AND ready_at <= %(now)s
           ) AS heads) AS due_since,
           checks.since AS unanswered_checks_since
      FROM tellwell.senders AS s CROSS JOIN tellwell.current_credential(s.name) AS c
      LEFT JOIN tellwell.pollers AS poller ON poller.bot_id = c.bot_id
      LEFT JOIN (SELECT sender, min(greatest(not_before, created_at)) AS since FROM tellwell.deliveries
                  WHERE state = 'pending' AND reason IN ('awaiting_check', 'check_unanswered')
                    AND last_error LIKE 'check_unanswered%%' GROUP BY sender) AS checks ON checks.sender = s.name
     ORDER BY s.name <> 'default', s.channel <> 'telegram', s.name
"""


def snapshot(conn: Conn) -> Snapshot:
    pause = one(conn, "SELECT paused_at, paused_by, tellwell.now() AS now FROM tellwell.sending_pause")
    served = workers.senders_served(conn)
    rows = conn.execute(_SENDERS, pause).fetchall()
    in_use = [row for row in rows if _is_in_use(row, served)] or rows[:1]
    return Snapshot(
        **pause,
        workers=workers.alive(conn),
        senders=[_sender(row, pause["now"], is_served=row["name"] in served) for row in in_use],
        webhook=webhook.health(conn),
    )


def open_deliveries(conn: Conn) -> dict[tuple[State, Reason], int]:
    query = """
        SELECT state, reason, count(*) FROM tellwell.deliveries WHERE state IN ('pending', 'sending') GROUP BY 1, 2
    """
    return {(State(row["state"]), Reason(row["reason"])): row["count"] for row in conn.execute(query).fetchall()}


def _is_in_use(row: Row, served: set[str]) -> bool:
    """A bot stays until it is forgotten. Any other sender goes when the workers no longer have it."""
    if row["channel"] != TELEGRAM:
        return row["name"] in served or not served
    return row["name"] != DEFAULT_BOT or row["fingerprint"] is not None or row["due_since"] is not None


def _sender(row: Row, now: datetime, *, is_served: bool) -> SenderHealth:
    holds, polled_at = senders.holds_of(row), row["polled_at"]
    is_silent = polled_at is None or now - polled_at > updates.SILENT_FOR
    poller = PollerHealth(polled_at, is_silent, row["trouble"], row["conflicts"], row["conflict_at"])
    is_bot = row["channel"] == TELEGRAM
    return SenderHealth(
        name=row["name"],
        channel=row["channel"],
        is_served=is_served,
        holds=holds,
        hold=hold_of(holds, now, channel=row["channel"], token_refused_at=row["token_refused_at"]),
        due_since=row["due_since"],
        last_request_at=row["last_request_at"],
        unanswered_checks_since=row["unanswered_checks_since"],
        poller=poller if is_bot and row["is_polled"] else None,
        forwarded=ForwardedHealth(row["unhandled_since"]) if is_bot and not row["is_polled"] else None,
    )
