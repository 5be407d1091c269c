"""Reads the state of the service as a whole, and of each sender."""

from dataclasses import fields, replace
from datetime import datetime

from db.changes import webhook
from db.core.connection import Conn, Row, one
from db.delivery.queue import QUEUED_SENDERS
from db.monitoring import call_counts, readings, workers
from db.senders import credentials, registry
from db.updates import stored_updates
from domain.health.facts import (
    SURGE_WINDOW,
    BridgeHealth,
    ChatQueue,
    CredentialHealth,
    ForwardedHealth,
    PollerHealth,
    SenderHealth,
    Snapshot,
)
from domain.senders.channels import channel_of
from domain.senders.holds import hold_of
from domain.senders.routes import DEFAULT_BOT, bridge_sender
from domain.states import Reason, State

# No join: PostgreSQL never analyses a table of one row, and takes it for thousands. It would then compile the query
# for their product, which takes 0.17 s each time.
_SERVICE = """
    SELECT paused_at, paused_by, tellwell.now() AS now,
           greatest((SELECT noted_at FROM tellwell.watch), (SELECT max(seen_at) FROM tellwell.workers))
               AS last_worker_at,
           (SELECT lost_since FROM tellwell.lineage), (SELECT restored_at FROM tellwell.lineage),
           (SELECT doubted FROM tellwell.lineage),
           -- A process with the wrong key stamps them every ten seconds.
           ARRAY(SELECT name FROM tellwell.bots WHERE unreadable_at > tellwell.now() - interval '30 s' ORDER BY name)
               AS unreadable_bots,
           -- An event can be published for a time that has passed.
           least((SELECT greatest(check_at, (SELECT published_at FROM tellwell.events WHERE id = event_id))
                    FROM tellwell.steps WHERE check_at IS NOT NULL ORDER BY check_at LIMIT 1),
                 (SELECT min(check_at) FROM tellwell.schedules)) AS steps_due_since,
           ARRAY(SELECT ARRAY[name COLLATE "default", last_error] FROM tellwell.schedules
                  WHERE last_error IS NOT NULL AND check_at IS NOT NULL ORDER BY name LIMIT 5) AS failing_schedules
      FROM tellwell.sending_pause
"""
_SENDERS = f"""
    SELECT s.*, c.fingerprint, c.bot_id, c.username, c.probed_at, c.probe_error, c.refused_at AS token_refused_at,
           CASE WHEN c.rejected_at > %(now)s - %(rejection_lasts)s THEN c.rejection END AS rejection, c.rejected_since,
           unhandled_since, last_request_at, unanswered_checks_since
      FROM tellwell.senders AS s
      LEFT JOIN {credentials.ALL_CURRENT} AS c ON c.sender = s.name
      LEFT JOIN tellwell.paces AS p ON p.sender = s.name
      LEFT JOIN (SELECT bot_id, min(received_at) AS unhandled_since FROM tellwell.updates
                  WHERE state = 'received' GROUP BY bot_id) AS u ON u.bot_id = c.bot_id
      LEFT JOIN (SELECT sender, min(greatest(not_before, created_at)) AS unanswered_checks_since
                   FROM tellwell.deliveries
                  WHERE state = 'pending' AND last_error LIKE 'check_unanswered%%'
                    AND reason IN ('awaiting_check', 'check_unanswered') GROUP BY sender) AS d ON d.sender = s.name
     WHERE NOT s.is_removed
     ORDER BY s.name <> 'default', s.channel <> 'telegram', s.name
"""
# For each sender with open deliveries: what has been due for longest, and the chat whose queue has waited longest.
_QUEUES = f"""
    WITH RECURSIVE {QUEUED_SENDERS}
    SELECT q.name, due.since AS due_since, due.id AS due_id, chat.*
      FROM (SELECT name FROM queued WHERE name IS NOT NULL) AS q
      LEFT JOIN LATERAL (
            SELECT head.* FROM generate_series(0, 9) AS level CROSS JOIN LATERAL (
                SELECT CASE WHEN listed THEN notification_id END AS id, greatest(check_at, created_at) AS since
                  FROM tellwell.deliveries WHERE sender = q.name AND priority = level AND check_at <= %(now)s
                 ORDER BY check_at LIMIT 1) AS head
             UNION ALL
            SELECT (SELECT CASE WHEN listed THEN notification_id END FROM tellwell.deliveries
                     WHERE waits_on = e.address AND sender = q.name ORDER BY priority, not_before, id LIMIT 1), ready_at
              FROM (SELECT address, ready_at FROM tellwell.endpoints
                     WHERE has_waiting AND sender = q.name AND ready_at <= %(now)s ORDER BY ready_at LIMIT 1) AS e
             ORDER BY since, id LIMIT 1) AS due ON true
      LEFT JOIN LATERAL (
            SELECT e.address, oldest.*, length, (e.held_until > %(now)s) IS TRUE AS is_held,
                   greatest(e.ready_at, %(now)s) + (length - 1) * tellwell.chat_interval(s, e.address) AS done_at
              FROM (SELECT waits_on, greatest(not_before, created_at) AS since,
                           CASE WHEN listed THEN notification_id END AS oldest_id
                      FROM tellwell.deliveries WHERE sender = q.name AND waits_on IS NOT NULL AND reason = 'chat_busy'
                     ORDER BY greatest(not_before, created_at) LIMIT 1) AS oldest
              JOIN tellwell.senders AS s ON s.name = q.name
              JOIN tellwell.endpoints AS e ON e.address = oldest.waits_on AND e.sender = q.name
             -- Counting stops at a day's worth for a private chat, so that it stays quick.
             CROSS JOIN LATERAL (SELECT count(*) FROM (
                   SELECT FROM tellwell.deliveries WHERE waits_on = e.address AND sender = q.name LIMIT 86400
             ) AS counted) AS queue (length) OFFSET 0) AS chat ON true
"""
_WAITING = """
    SELECT sender, count(*) FROM tellwell.deliveries
     WHERE state IN ('pending', 'sending') AND sender = ANY (%s) AND listed
       AND (state = 'sending' OR check_at <= %s OR waits_on IS NOT NULL
            OR reason IN ('retry_scheduled', 'behind_earlier'))
     GROUP BY sender
"""
_NO_QUEUE: Row = {"due_since": None, "due_id": None, "address": None}


def snapshot(conn: Conn, *, count_waiting: bool = True) -> Snapshot:
    """The number of statements does not depend on that of the senders.

    Counting what waits for a sender in trouble reads its whole queue. All else takes a bounded time.
    """
    service = one(conn, _SERVICE)
    now, served = service["now"], workers.senders_served(conn)
    queues = {row["name"]: row for row in conn.execute(_QUEUES, {"now": now}).fetchall()}
    rows = conn.execute(_SENDERS, {"now": now, "rejection_lasts": credentials.REJECTION_LASTS}).fetchall()
    rows = [row | queues.get(row["name"], _NO_QUEUE) for row in rows]
    pollers = {row["bot_id"]: row for row in conn.execute("SELECT * FROM tellwell.pollers ORDER BY bot_id").fetchall()}
    bridge_holds = {row["name"]: hold_of(registry.holds_of(row), now) for row in rows if not row["is_route"]}
    routed = [row for row in rows if row["is_route"]]
    found = [
        _sender(row, _poller(pollers.get(row["bot_id"]), now), now, is_served=row["name"] in served)
        for row in [row for row in routed if _is_in_use(row, served)] or routed[:1]
    ]
    if count_waiting and (troubled := [each.name for each in found if each.is_in_trouble]):
        waiting = {row["sender"]: row["count"] for row in conn.execute(_WAITING, [troubled, now])}
        found = [replace(each, waiting=waiting.get(each.name, 0)) if each.is_in_trouble else each for each in found]
    recent = readings.since(conn, now - SURGE_WINDOW).values()
    return Snapshot(
        **service,
        workers=workers.alive(conn),
        senders=found,
        webhook=webhook.health(conn),
        bridges=[
            BridgeHealth(_poller(row, now), bridge_holds.get(bridge_sender(bot_id)))
            for bot_id, row in pollers.items()
            if row["is_bridge"]
        ],
        dead_keys=call_counts.dead_keys(conn),
        recent_failures=sum(each.failures for each in recent),
        recent_confirmations=sum(each.confirmed for each in recent),
    )


def open_deliveries(conn: Conn) -> dict[tuple[State, Reason], int]:
    query = """
        SELECT state, reason, count(*) FROM tellwell.deliveries WHERE state IN ('pending', 'sending') GROUP BY 1, 2
    """
    return {(State(row["state"]), Reason(row["reason"])): row["count"] for row in conn.execute(query).fetchall()}


def _is_in_use(row: Row, served: set[str]) -> bool:
    """A bot stays until it is forgotten. Any other sender goes when the workers no longer have it."""
    if not channel_of(row["channel"]).has_bots:
        return row["name"] in served or not served
    return row["name"] != DEFAULT_BOT or row["fingerprint"] is not None or row["due_since"] is not None


def _poller(row: Row | None, now: datetime) -> PollerHealth:
    if row is None:
        return PollerHealth(polled_at=None, is_silent=True, trouble=None, is_stopped=True)
    polled_at = row["polled_at"]
    return PollerHealth(
        polled_at=polled_at,
        is_silent=polled_at is None or now - polled_at > stored_updates.SILENT_FOR,
        trouble=row["gave_up"] or row["error"],
        conflicts=row["conflicts"],
        conflict_at=row["conflict_at"],
        failing_since=row["failing_since"],
        is_stopped=row["holder"] is None or row["lease_until"] <= now,
    )


def _sender(row: Row, poller: PollerHealth, now: datetime, *, is_served: bool) -> SenderHealth:
    holds, is_bot = registry.holds_of(row), channel_of(row["channel"]).has_bots
    known = ("fingerprint", "bot_id", "username", "probed_at", "probe_error", "rejection", "rejected_since")
    return SenderHealth(
        name=row["name"],
        channel=row["channel"],
        is_served=is_served,
        holds=holds,
        hold=hold_of(holds, now, channel=row["channel"], token_refused_at=row["token_refused_at"]),
        due_since=row["due_since"],
        due_id=row["due_id"],
        chat_queue=ChatQueue(**{each.name: row[each.name] for each in fields(ChatQueue)}) if row["address"] else None,
        per_second=row["per_second"],
        last_request_at=row["last_request_at"],
        unanswered_checks_since=row["unanswered_checks_since"],
        poller=poller if is_bot and row["is_polled"] else None,
        forwarded=ForwardedHealth(row["unhandled_since"]) if is_bot and not row["is_polled"] else None,
        credential=CredentialHealth(**{name: row[name] for name in known}) if row["fingerprint"] else None,
    )
