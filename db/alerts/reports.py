"""Stores what a key's tool reports."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from db.core import calls
from db.core.calls import Refusal
from db.core.connection import Conn, id_array, scalar, to_json
from db.senders import registry
from domain.alerts.occurrences import (
    STRAGGLERS_COME_FOR,
    Occurrence,
    Remember,
    Repeat,
    Resolve,
    Ring,
    latest_of_each,
    meaning,
)
from domain.alerts.report import Report, event_of
from domain.keys.key import Key

_KNOWN = """
    SELECT a.* FROM unnest(%(fingerprints)s::text[], %(starts)s::timestamptz[]) AS wanted (fingerprint, started_at),
           LATERAL (SELECT fingerprint, id, started_at, resolved_at FROM tellwell.alerts
                     WHERE key_name = %(key)s AND fingerprint = wanted.fingerprint COLLATE "C"
                       AND (resolved_at IS NULL OR resolved_at > %(since)s OR started_at = wanted.started_at)
                    OFFSET 0) AS a
     ORDER BY a.id
"""
_WITHOUT_RINGING = """
    WITH repeated AS (UPDATE tellwell.alerts SET reported_at = %(now)s WHERE id = ANY (%(repeated)s::bigint[]))
    INSERT INTO tellwell.alerts (key_name, fingerprint, started_at, reported_at, resolved_at)
    SELECT %(key)s, each ->> 0, (each ->> 1)::timestamptz, %(now)s, %(now)s
      FROM json_array_elements(%(over)s::json) AS each
"""


def lock(conn: Conn, key_names: Sequence[str]) -> datetime:
    """For the rest of the caller's transaction. Returns the time."""
    now: datetime = scalar(conn, f"SELECT tellwell.lock_alerts(%s) FROM {registry.HOLDING_OFF_ERASURE}", [key_names])
    return now


def require_recipients(key: Key) -> None:
    if not key.recipients:
        raise Refusal("Authorization", "this key names nobody to tell. Make one with tellwell keys add --to", 403)


def apply(conn: Conn, key: Key, reports: Sequence[Report], now: datetime) -> None:
    """The caller holds the key's lock."""
    require_recipients(key)
    reports, actor = latest_of_each(reports, now), key.actor
    known = defaultdict(list)
    wanted = {"fingerprints": [each.fingerprint for each in reports], "starts": [each.started_at for each in reports]}
    for row in conn.execute(_KNOWN, wanted | {"key": key.name, "since": now - STRAGGLERS_COME_FOR}):
        known[row.pop("fingerprint")].append(Occurrence(**row))
    rings, resolved, replaced, repeated, over = [], [], [], [], []
    for report in reports:
        started_at = report.started_at or now
        match meaning(report, known[report.fingerprint], now):
            case Ring(ends):
                event = event_of(report, key, token=secrets.token_hex(8), now=now)
                rings.append({"fingerprint": report.fingerprint, "started_at": started_at, "event": event})
                replaced += [ends] if ends else []
            case Resolve(id):
                resolved.append(id)
            case Repeat(id):
                repeated.append(id)
            case Remember():
                over.append((report.fingerprint, started_at))
    resolve(conn, resolved, now, tells=True, actor=actor)
    resolve(conn, replaced, now, tells=False, actor=actor)
    if repeated or over:
        values = {"key": key.name, "now": now, "repeated": id_array(repeated), "over": to_json(over)}
        conn.execute(_WITHOUT_RINGING, values)
    if rings:
        with calls.refusals():
            conn.execute("SELECT tellwell.ring_alerts(%s, %s::jsonb, %s)", [key.name, to_json(rings), now])


def resolve(conn: Conn, ids: Sequence[int], now: datetime, *, tells: bool, actor: str) -> None:
    if ids:
        conn.execute("SELECT tellwell.resolve_alerts(%s::bigint[], %s, %s, %s)", [id_array(ids), tells, actor, now])
