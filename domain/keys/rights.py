"""Whether a key may make a call: the rule for scopes, limits and prefixes.

Lists cannot be refused, and are filtered. `tellwell.sees` in db/functions/keys.sql is this rule's twin for them.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from domain.keys.key import Key, Scope

LIMITS = ("bot", "kind", "recipients", "prefix")


class Sort(Enum):
    # An event's key, an action, a series, a batch, a schedule, a feed's subject, a file or a key's name.
    ID = auto()
    # One that an event goes to.
    AUDIENCE = auto()
    RECIPIENT = auto()
    BOT = auto()
    KIND = auto()
    # The name of the key that published an event.
    PUBLISHER = auto()


@dataclass(frozen=True, slots=True)
class Named:
    """What a call names, or reaches through what it names. A value of None stands for any, so no limit covers it."""

    field: str
    sort: Sort
    values: Collection[object]


@dataclass(frozen=True, slots=True)
class Need:
    """`scope` is None where any key will do."""

    scope: Scope | None
    # `send` will do too, for what the key has published.
    or_own: bool = False
    # The limits that the call can be held to. A key with any other is refused.
    keeps_to: tuple[str, ...] = ()


def limits_of(key: Key) -> dict[str, object]:
    return {limit: value for limit in LIMITS if (value := getattr(key, limit)) is not None}


def only_own(key: Key, need: Need) -> bool:
    return need.scope is not None and not key.has(need.scope)


def refusal(key: Key, need: Need, named: Iterable[Named] = ()) -> tuple[str, str] | None:
    """The field at fault and its problem, or None if the call may go on."""
    if only_own(key, need) and not (need.or_own and key.has(Scope.SEND)):
        return "Authorization", f"this call needs a key with the scope {need.scope}" + need.or_own * " or send"
    if beyond := [limit for limit in limits_of(key) if limit not in need.keeps_to]:
        return "Authorization", f"this call reaches beyond the key's {beyond[0]}"
    for each in named:
        if problem := _problem(key, need, each):
            return each.field, problem
    return None


def reach_of(key: Key) -> list[Named]:
    """All that a key can name. One that may name all of it may also make or revoke that key."""
    return [
        Named("name", Sort.ID, [key.name, key.prefix]),
        Named("name", Sort.BOT, [key.bot]),
        Named("name", Sort.KIND, [key.kind]),
        Named("name", Sort.RECIPIENT, key.recipients or [None]),
    ]


def _problem(key: Key, need: Need, named: Named) -> str | None:
    values = named.values
    match named.sort:
        case Sort.BOT if key.bot is not None and any(each != key.bot for each in values):
            return f"this key is limited to the bot {key.bot}"
        case Sort.KIND if key.kind is not None and any(each != key.kind for each in values):
            return f"this key is limited to the kind {key.kind}"
        case Sort.PUBLISHER if only_own(key, need) and any(each != key.name for each in values):
            return "this key did not publish it"
        case Sort.RECIPIENT if key.recipients is not None:
            allowed = set(key.recipients)
            if not all(isinstance(each, str) and each in allowed for each in values):
                return "this key is limited to other recipients"
        case Sort.RECIPIENT:
            # The prefix leaves "any recipient" to mean any that begins with it.
            return _outside(key.prefix, (each for each in values if each is not None))
        case Sort.AUDIENCE if key.recipients is not None and values:
            return "this key is limited to some recipients, and an audience can hold others"
        case Sort.ID | Sort.AUDIENCE:
            return _outside(key.prefix, values)
    return None


def _outside(prefix: str | None, values: Iterable[object]) -> str | None:
    if prefix is None or all(isinstance(each, str) and each.startswith(prefix) for each in values):
        return None
    return f"must begin with this key's prefix, {prefix}"
