"""Fills audiences from an import, in the caller's transaction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from db.core.calls import Refusal, call
from db.core.connection import Conn, column, one, to_json
from db.steps import audiences

# More is likelier to be the wrong column than a plan.
_MOST_NEW = 1000
_IDS_AT_ONCE = 100_000


@dataclass(frozen=True, slots=True)
class Filled:
    name: str
    created: bool
    added: int
    # Those who had left by themselves, and stay out.
    left: int


def create_missing(conn: Conn, names: Collection[str]) -> tuple[set[str], dict[str, str]]:
    """Returns the names that it has created, and the problem of each that it would not."""
    existing = set(column(conn, "SELECT name FROM tellwell.audiences")) if names else set()
    missing = [name for name in names if name not in existing]
    if len(missing) > _MOST_NEW:
        return set(), {missing[_MOST_NEW]: f"a file may create at most {_MOST_NEW:,} audiences"}
    spellings, problems = {_folded(name): name for name in existing}, {}
    for name in missing:
        # A second audience by a slip of the hand would silently miss all that goes to the first.
        if (other := spellings.setdefault(_folded(name), name)) != name:
            problems[name] = f"differs from the audience {other[:200]} only in case or spacing. Spell it the same"
            continue
        try:
            with conn.transaction():
                audiences.put(conn, name, {})
        except Refusal as refusal:
            problems[name] = f"a name {refusal.problem}"
    return set(missing) - problems.keys(), problems


def add(conn: Conn, name: str, ids: Sequence[str], *, created: bool) -> Filled:
    """The ids have been checked, and each is given once."""
    call(conn, "SELECT tellwell.hold_audience(%s)", name)
    query = "SELECT * FROM tellwell.add_members(%s, ARRAY(SELECT json_array_elements_text(%s::json)))"
    parts = [one(conn, query, [name, to_json(ids[at : at + _IDS_AT_ONCE])]) for at in range(0, len(ids), _IDS_AT_ONCE)]
    return Filled(name, created, sum(each["added"] for each in parts), sum(each["have_left"] for each in parts))


def _folded(name: str) -> str:
    return "".join(name.casefold().split())
