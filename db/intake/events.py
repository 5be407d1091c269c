"""Stores a tool's events, withdrawals, alerts and pings, in its key's name."""

from collections import defaultdict
from collections.abc import Sequence
from typing import LiteralString

from db.alerts import heartbeats, reports
from db.core import calls
from db.core.batches import LOCK_PATIENCE
from db.core.calls import Json
from db.core.connection import Conn, brief_transaction, column, now
from domain.alerts.alertmanager import NotAlerts, read_reports
from domain.alerts.heartbeats import Ping
from domain.alerts.report import Report
from domain.intake.event import Withdraw, event_key, series_name
from domain.keys.key import Key

STORE_BATCH: LiteralString = "tellwell.publish_gathered(%s)"
# Apprise gives up after 4 s, and a tool that is told 503 before then can try again.
_AS_KEY = "SELECT set_config('tellwell.key_name', %s, true), set_config('lock_timeout', '2s', true)"
_AS_KEY_IN_A_BATCH = _AS_KEY.replace("2s", LOCK_PATIENCE)


def publish(conn: Conn, key: Key, event: Json) -> Json:
    with brief_transaction(conn):
        conn.execute(_AS_KEY, [key.name])
        return calls.publish(conn, event)


def report_alerts(conn: Conn, key: Key, body: Json) -> None:
    found = read_reports(body, now(conn))
    with brief_transaction(conn):
        conn.execute(_AS_KEY, [key.name])
        reports.apply(conn, key, found, reports.lock(conn, [key.name]))


def report_together(conn: Conn, posts: Sequence[tuple[Key, Json]]) -> list[bool] | None:
    """Posts that came at once, as in a storm. None if one is refused, and then none is stored."""
    keys, found, read_at = {key.name: key for key, _ in posts}, defaultdict[str, list[Report]](list), now(conn)
    try:
        for key, body in posts:
            found[key.name] += read_reports(body, read_at)
        with brief_transaction(conn):
            for name, key in keys.items():
                conn.execute(_AS_KEY_IN_A_BATCH, [name])
                reports.apply(conn, key, found[name], reports.lock(conn, [name]))
    except (NotAlerts, calls.Refusal):
        return None
    return [True] * len(posts)


def ping(conn: Conn, key: Key, given: Ping) -> None:
    with brief_transaction(conn):
        conn.execute(_AS_KEY, [key.name])
        heartbeats.ping(conn, key, given)


def withdraw(conn: Conn, key: Key, wanted: Withdraw) -> None:
    """All that this key has published in that series, or under that event key."""
    query = """
        SELECT key FROM tellwell.events WHERE key = %(event_key)s AND key_name = %(name)s
         UNION
        SELECT e.key FROM tellwell.inbox AS i JOIN tellwell.events AS e ON e.id = i.event_id
         WHERE i.recipient_id = ANY (%(people)s) AND i.series = %(series)s AND e.key_name = %(name)s
           AND e.recalled_at IS NULL
         ORDER BY 1
    """
    named = {
        "event_key": event_key(key, wanted.id),
        "series": series_name(key, wanted.series),
        "name": key.name,
        "people": list(key.recipients or ()),
    }
    with brief_transaction(conn):
        conn.execute(_AS_KEY, [key.name])
        for each in column(conn, query, named):
            calls.withdraw(conn, each, {"recall": wanted.recall})
