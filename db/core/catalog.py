"""Copies into tables what SQL must know of the code: kinds, valid names and explanations."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from itertools import product
from zoneinfo import available_timezones

from db.core.connection import Conn, Row, column, read_as, to_json
from domain.content.kinds import Kind, built_in_names
from domain.delivery.explanations import RECALLS, explain, explain_reason
from domain.recipients.timezones import OFFSETS
from domain.senders.routes import EMAIL, TELEGRAM
from domain.states import Reason, State
from domain.steps.states import STEP_STATES
from domain.text.locales import accepted_locales, fallbacks

_LOCK = 0x7E11_CA7A
# The fields of a kind whose columns have other names.
_COLUMNS = {"lifetime": "lifetime_seconds", "retry_delays": "retry_seconds", "then": "steps", "batch": "batch_seconds"}


def sync(conn: Conn, kinds: Iterable[Kind], *, drop_others: bool) -> None:
    """`drop_others` is for workers, which alone are sure to know every kind that can be rendered."""
    with conn.transaction():
        conn.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
        _sync_kinds(conn, list(kinds), drop_others=drop_others)
        _sync_names(conn)
        _sync_explanations(conn)


def read_kinds(conn: Conn) -> dict[str, Kind]:
    rows = conn.execute("SELECT * FROM tellwell.kinds ORDER BY priority, name").fetchall()
    return {row["name"]: read_as(Kind, row | {name: row[stored] for name, stored in _COLUMNS.items()}) for row in rows}


def kinds_in_use(conn: Conn, recipients: list[str], *, also: Iterable[str]) -> dict[str, Kind]:
    """The deployment's own, and the built-in ones that it has sent to anyone or lately published to these people."""
    query = """
        SELECT name FROM tellwell.kinds AS k,
               LATERAL (SELECT FROM tellwell.deliveries WHERE kind = k.name AND finished_at IS NOT NULL AND listed
                         ORDER BY state, notification_id LIMIT 1) AS sent
         UNION
        SELECT (SELECT kind FROM tellwell.events WHERE id = i.event_id) FROM unnest(%s::text[]) AS recipient,
               LATERAL (SELECT event_id FROM tellwell.inbox WHERE recipient_id = recipient
                         ORDER BY id DESC LIMIT 100) AS i
    """
    unused = built_in_names() - {*column(conn, query, [recipients]), *also}
    return {name: kind for name, kind in read_kinds(conn).items() if name not in unused}


def _sync_kinds(conn: Conn, kinds: list[Kind], *, drop_others: bool) -> None:
    rows = [
        asdict(kind)
        | {"lifetime": None, "lifetime_seconds": kind.lifetime and int(kind.lifetime.total_seconds())}
        | {"retry_seconds": [int(each.total_seconds()) for each in kind.retry_delays], "steps": kind.then}
        | {"batch_seconds": kind.batch and int(kind.batch.total_seconds())}
        | {"cap": kind.cap and {"count": kind.cap.count, "period": int(kind.cap.period.total_seconds())}}
        for kind in kinds
    ]
    conn.execute("DELETE FROM tellwell.kinds WHERE %s OR name = ANY (%s)", [drop_others, [kind.name for kind in kinds]])
    conn.execute(
        "INSERT INTO tellwell.kinds SELECT * FROM jsonb_populate_recordset(NULL::tellwell.kinds, %s::jsonb)",
        [to_json(rows)],
    )


def _sync_names(conn: Conn) -> None:
    conn.execute(
        """
        INSERT INTO tellwell.known_names AS old
        SELECT category, lower(translate(typed, '_', '-')), name, fallbacks
          FROM jsonb_to_recordset(%s::jsonb) AS given (category text, typed text, name text, fallbacks text[])
            ON CONFLICT (category, folded) DO UPDATE SET name = excluded.name, fallbacks = excluded.fallbacks
         WHERE (old.name, old.fallbacks) IS DISTINCT FROM (excluded.name, excluded.fallbacks)
        """,
        [_names()],
    )


@cache
def _names() -> str:
    """From Python's lists and not PostgreSQL's, because Python is what will have to understand them."""
    zones = {name: name for name in available_timezones() - {"localtime", "Factory"}}
    zones |= {offset: names[0] for offset, names in OFFSETS.items()}
    rows: list[Row] = [{"category": "timezone", "typed": typed, "name": name} for typed, name in zones.items()]
    rows += [
        {"category": "locale", "typed": name, "name": name, "fallbacks": fallbacks(name)} for name in accepted_locales()
    ]
    return to_json(rows)


def _sync_explanations(conn: Conn) -> None:
    rows: list[tuple[str, str, bool, str]] = [("recalled", each, True, words) for each, words in RECALLS.items()]
    rows += [("step", each, True, words) for each, words in STEP_STATES.items()]
    for reason, channel in product(Reason, (TELEGRAM, EMAIL)):
        rows += [(state, reason, channel == TELEGRAM, explain(state, reason, channel)) for state in State]
        rows.append(("attempt", reason, channel == TELEGRAM, explain_reason(reason, channel, past=True)))
    conn.execute(
        """
        INSERT INTO tellwell.explanations AS old (state, reason, over_telegram, explanation)
        SELECT each ->> 0, each ->> 1, (each ->> 2)::boolean, each ->> 3 FROM jsonb_array_elements(%s::jsonb) AS each
            ON CONFLICT (state, reason, over_telegram) DO UPDATE SET explanation = excluded.explanation
         WHERE old.explanation <> excluded.explanation
        """,
        [to_json(rows)],
    )
