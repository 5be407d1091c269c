"""How far the webhook has got through the log, and which worker is posting."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from db.core import calls
from db.core.connection import Conn, id_array, scalar
from db.delivery.history import audit
from domain.changes.order import URGENT_AUTHOR, URGENT_TYPES, Waiting, in_posting_order
from domain.changes.webhook import LEASE, Failure, retry_delay
from domain.health.facts import WebhookHealth

_URGENT = (sorted(URGENT_TYPES), URGENT_AUTHOR)
_PAGE = 100


@dataclass(frozen=True, slots=True)
class Turn:
    """One worker's right to post."""

    lease: UUID
    failures: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Backlog:
    count: int
    failures: int
    retry_at: datetime | None
    # The few changes that are posted next.
    first: list[Waiting]


def announce(conn: Conn, fingerprint: str) -> None:
    """Records that a worker has a webhook. A new webhook starts a minute back, since the API may have started first."""
    conn.execute(
        """
        INSERT INTO tellwell.webhook AS w (fingerprint, seen_at, posted_through)
        SELECT %s, now, least(last_place, tellwell.place_at(now - interval '1 minute'))
          FROM tellwell.change_log, tellwell.now() AS now
            ON CONFLICT (only_row) DO UPDATE
           SET seen_at = excluded.seen_at, fingerprint = excluded.fingerprint,
               retry_at = CASE WHEN w.fingerprint = excluded.fingerprint THEN w.retry_at END
         -- Without this limit, workers with different settings (during a deploy) would reset each other's retry delay
         -- every second.
         WHERE w.seen_at <= excluded.seen_at - interval '10 seconds'
        """,
        [fingerprint],
    )


def take_turn(conn: Conn) -> Turn | None:
    """None unless something is due and no other worker is posting."""
    row = conn.execute(
        """
        UPDATE tellwell.webhook SET lease = gen_random_uuid(), lease_until = now + %s
          FROM tellwell.change_log, tellwell.now() AS now
         WHERE posted_through < last_place AND (greatest(lease_until, retry_at) > now) IS NOT TRUE
        RETURNING lease, failures
        """,
        [LEASE],
    ).fetchone()
    return None if row is None else Turn(**row)


def next_in_line(conn: Conn) -> list[Waiting]:
    rows = conn.execute("SELECT * FROM tellwell.changes_to_post(%s::integer, %s, %s)", [_PAGE, *_URGENT])
    # Beyond a page, a recipient's earlier changes may be missing, which their urgent one must not pass.
    return in_posting_order(Waiting(**row) for row in rows)[:_PAGE]


def advance(conn: Conn, turn: Turn, done: Iterable[int]) -> Turn | None:
    """Records the places of the changes that are posted, and renews the lease. None if it has been lost."""
    query = "SELECT tellwell.advance_webhook(%s, %s, %s::bigint[], %s, %s)"
    failures = scalar(conn, query, [turn.lease, LEASE, id_array(done), *_URGENT])
    return None if failures is None else Turn(turn.lease, failures)


def record_failure(conn: Conn, turn: Turn, place: int, failure: Failure) -> timedelta:
    """Returns how long the next try waits."""
    delay = retry_delay(failure, failures=turn.failures + 1)
    conn.execute(
        """
        UPDATE tellwell.webhook
           SET failures = failures + 1, failing_since = coalesce(failing_since, now), retry_at = now + %(delay)s,
               failed_place = %(place)s, last_status = %(status)s, last_error = %(error)s
          FROM tellwell.now() AS now WHERE lease = %(lease)s
        """,
        {"place": place, "delay": delay, "status": failure.status, "error": failure.error, "lease": turn.lease},
    )
    return delay


def end_turn(conn: Conn, turn: Turn) -> None:
    conn.execute("UPDATE tellwell.webhook SET lease = NULL, lease_until = NULL WHERE lease = %s", [turn.lease])


def skip(conn: Conn, change_id: str, *, actor: str) -> None:
    """Goes on after the change that the receiver refuses. It stays in the log."""
    query = """
        UPDATE tellwell.webhook SET lease = NULL, lease_until = NULL FROM tellwell.change_log AS log
         WHERE tellwell.change_id(log.name, failed_place) = %s RETURNING failed_place
    """
    with conn.transaction():
        if (place := scalar(conn, query, [calls.storable(change_id, "id")])) is None:
            raise calls.Refusal("id", "is not the change that the webhook fails on. `tellwell doctor` names it", 409)
        conn.execute("INSERT INTO tellwell.posted_ahead VALUES (%s) ON CONFLICT DO NOTHING", [place])
        conn.execute("SELECT tellwell.end_webhook_failure()")
        audit(conn, actor, "skip_change", change=change_id)


def retry_now(conn: Conn, change_id: str, *, actor: str) -> bool:
    """Ends the wait before the next try. False, with nothing recorded, unless that very change is waiting for one."""
    query = """
        UPDATE tellwell.webhook SET retry_at = NULL FROM tellwell.change_log AS log
         WHERE tellwell.change_id(log.name, failed_place) = %s AND retry_at > tellwell.now()
    """
    with conn.transaction():
        if not conn.execute(query, [change_id]).rowcount:
            return False
        audit(conn, actor, "retry_webhook", change=change_id)
    return True


def backlog(conn: Conn) -> Backlog | None:
    """The changes that are yet to be posted, including those that no worker has moved into the log."""
    row = conn.execute("SELECT posted_through, failures, retry_at FROM tellwell.webhook").fetchone()
    if row is None:
        return None
    counting = """
        SELECT (SELECT count(*) FROM tellwell.changes WHERE place > %(posted_through)s)
             - (SELECT count(*) FROM tellwell.posted_ahead JOIN tellwell.changes USING (place)
                 WHERE place > %(posted_through)s)
             + (SELECT count(*) FROM tellwell.new_changes) AS count
    """
    [counted], first = conn.execute(counting, row, prepare=False).fetchall(), next_in_line(conn)[:10]
    return Backlog(count=counted["count"], failures=row["failures"], retry_at=row["retry_at"], first=first)


def forget(conn: Conn, *, unseen_since: datetime) -> None:
    """A webhook that was taken out of the settings must not keep the log from being pruned for ever."""
    query = """
        WITH gone AS (DELETE FROM tellwell.webhook WHERE seen_at < %s RETURNING true)
        DELETE FROM tellwell.posted_ahead WHERE EXISTS (SELECT FROM gone)
    """
    conn.execute(query, [unseen_since])


def health(conn: Conn) -> WebhookHealth | None:
    """None unless the workers have a webhook, or the last that ran had one."""
    row = conn.execute(
        """
        SELECT (SELECT to_timestamp(place / 1000000) FROM tellwell.unposted_changes ORDER BY place LIMIT 1)
                   AS unposted_since,
               failing_since, tellwell.change_id(log.name, failed_place) AS failed_id, last_status, last_error
          FROM tellwell.webhook AS w, tellwell.change_log AS log
         WHERE w.seen_at > coalesce((SELECT max(seen_at) FROM tellwell.workers), (SELECT noted_at FROM tellwell.watch),
                                    w.seen_at) - interval '1 minute'
        """,
        prepare=False,
    ).fetchone()
    return None if row is None else WebhookHealth(**row)
