"""Stores the rows of an import, without undoing a person's "no"."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import PydanticSerializationError

from db.core import calls
from db.core.connection import Conn, column, one, scalar, to_json
from db.recipients import erasure
from db.steps import imported_members
from db.steps.imported_members import Filled
from domain.recipients.consent import Standing, without_undoing
from domain.senders.routes import DEFAULT_BOT

# The fields that differ from one person to the next. Rows that agree in all others are checked as one.
_ADDRESSES = ("chat_id", "thread_id", "email")
# Limits PostgreSQL's memory, since it holds a whole batch there before storing it.
_ROWS_AT_ONCE = 100_000


@dataclass(slots=True)
class Row:
    line: int
    id: str
    fields: Mapping[str, Any]
    audiences: Sequence[str] = ()


@dataclass(slots=True)
class Outcome:
    """An import's results, by line number. If there is any fault, the caller must roll back."""

    faults: dict[int, str] = field(default_factory=dict)
    kept_their_no: list[int] = field(default_factory=list)
    stayed_erased: list[int] = field(default_factory=list)
    audiences: list[Filled] = field(default_factory=list)


def store(conn: Conn, rows: Sequence[Row], *, actor: str, override: bool, audiences: Sequence[str] = ()) -> Outcome:
    """In the caller's transaction. Each id may be given once. Every row joins `audiences`, besides its own."""
    outcome = Outcome()
    rows = [row for row in rows if _is_storable(row, outcome)]
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        _store_batch(conn, rows[start : start + _ROWS_AT_ONCE], outcome, actor=actor, override=override)
    outcome.kept_their_no.sort()
    outcome.stayed_erased.sort()
    _fill_audiences(conn, rows, audiences, outcome)
    return outcome


def _fill_audiences(conn: Conn, rows: Sequence[Row], for_all: Sequence[str], outcome: Outcome) -> None:
    erased = set(outcome.stayed_erased)
    own: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        for name in row.audiences:
            own[name].append(row)
    members: dict[str, Sequence[Row]] = dict.fromkeys(for_all, rows)
    members |= {name: theirs for name, theirs in own.items() if name not in members}
    created, problems = imported_members.create_missing(conn, members)
    for name, problem in problems.items():
        if name in for_all:
            raise calls.Refusal("--audience", problem)
        for row in members[name]:
            outcome.faults.setdefault(row.line, f"audiences: {problem}")
    if not outcome.faults:
        for name in sorted(members):
            ids = [row.id for row in members[name] if row.line not in erased]
            outcome.audiences.append(imported_members.add(conn, name, ids, created=name in created))


def _store_batch(conn: Conn, rows: Sequence[Row], outcome: Outcome, *, actor: str, override: bool) -> None:
    # A recipient that another transaction creates meanwhile may already have opted out, so their row is checked again.
    while rows:
        present = _lock(conn, [row.id for row in rows])
        _stage(conn, rows if override else _respecting_each_no(conn, rows, present, outcome), present, outcome)
        result = one(conn, "SELECT * FROM tellwell.import_recipients(%s)", [actor])
        outcome.faults |= {int(line): fault for line, fault in result["faults"].items()}
        late = set(result["late"])
        rows = [row for row in rows if row.line in late]


def last_change(conn: Conn) -> int:
    return int(scalar(conn, "SELECT coalesce(max(id), 0) FROM tellwell.recipient_changes"))


def changes_since(conn: Conn, last: int, recipients: Sequence[str], *, actor: str) -> dict[str, calls.Json]:
    """For each whose settings this actor has changed: the fields, each with `from` and `to`."""
    query = """
        SELECT recipient_id, changes FROM tellwell.recipient_changes
         WHERE id > %s AND actor = %s AND recipient_id = ANY (%s) ORDER BY id
    """
    return {row["recipient_id"]: row["changes"] for row in conn.execute(query, [last, actor, recipients])}


def _is_storable(row: Row, outcome: Outcome) -> bool:
    """Checks only what looking the person up needs. The rest of the row is checked when it is staged."""
    try:
        calls.storable(row.id, "id")
        if "bot" in row.fields:
            calls.storable(row.fields["bot"], "bot")
    except calls.Refusal as refusal:
        outcome.faults[row.line] = str(refusal)
        return False
    return True


def _lock(conn: Conn, ids: Sequence[str]) -> set[str]:
    """Locks and returns the recipients that exist, so that no opt-out is missed.

    The order of locking avoids deadlocks between imports.
    """
    query = """
        SELECT id FROM tellwell.recipients WHERE id = ANY (ARRAY(SELECT json_array_elements_text(%s::json)))
         ORDER BY id FOR NO KEY UPDATE
    """
    return set(column(conn, query, [to_json(ids)]))


def _respecting_each_no(conn: Conn, rows: Sequence[Row], present: Collection[str], outcome: Outcome) -> list[Row]:
    standings = _standings(conn, {row.id: row.fields.get("bot") or DEFAULT_BOT for row in rows if row.id in present})
    erased = erasure.erased_among(conn, [row.id for row in rows if row.id not in standings])
    allowed = []
    for row in rows:
        if row.id in erased:
            outcome.stayed_erased.append(row.line)
        elif row.id in standings and (kept := without_undoing(row.fields, standings[row.id])) != row.fields:
            outcome.kept_their_no.append(row.line)
            allowed.append(Row(row.line, row.id, kept))
        else:
            allowed.append(row)
    return allowed


def _standings(conn: Conn, bots: Mapping[str, str]) -> dict[str, Standing]:
    """`bots` says whose chat each one's row gives. Someone who has never been given a setting has no standing."""
    rows = conn.execute(
        """
        SELECT r.id, r.preference, r.permitted, r.muted, r.ignored_organizers,
               ARRAY(SELECT field FROM (VALUES ('chat_id', given.bot, given.bot), ('email', 'email', 'default'))
                                       AS kinds (field, sender, bot)
                      WHERE NOT EXISTS (SELECT FROM tellwell.addresses AS a
                                         WHERE a.recipient_id = r.id AND a.sender = kinds.sender OFFSET 0)
                        AND EXISTS (SELECT FROM tellwell.recipient_changes
                                     WHERE recipient_id = r.id AND changes ? field
                                       AND coalesce(changes -> field ->> 'bot', 'default') = kinds.bot OFFSET 0))
                   AS removed
          FROM json_each_text(%s::json) AS given (id, bot)
         CROSS JOIN LATERAL (SELECT * FROM tellwell.recipients WHERE id = given.id OFFSET 0) AS r
         WHERE EXISTS (SELECT FROM tellwell.recipient_changes WHERE recipient_id = r.id OFFSET 0)
        """,
        [to_json(bots)],
    )
    return {row["id"]: Standing(row, row["removed"]) for row in rows.fetchall()}


def _stage(conn: Conn, rows: Sequence[Row], present: Collection[str], outcome: Outcome) -> None:
    encode = _settings_encoder()
    with conn.cursor().copy("COPY tellwell.import_rows (line, id, is_new, addresses, settings) FROM STDIN") as copy:
        for row in rows:
            settings = dict(row.fields)
            addresses = {name: settings.pop(name) for name in _ADDRESSES if name in settings}
            try:
                calls.storable(addresses.get("email"), "email")
                copy.write_row((row.line, row.id, row.id not in present, to_json(addresses), encode(settings)))
            except calls.Refusal as refusal:
                outcome.faults[row.line] = str(refusal)


def _settings_encoder() -> Callable[[Mapping[str, Any]], str]:
    """`calls.body_json`, which looks at every value, but only once for settings that are alike."""
    known: dict[str, str] = {}

    def encode(settings: Mapping[str, Any]) -> str:
        try:
            key = to_json(settings)
        except PydanticSerializationError:
            return calls.body_json(settings)
        if key not in known:
            known[key] = calls.body_json(settings)
        return known[key]

    return encode
