"""Tools that keep calling with a key or a token that opens nothing."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from domain.health.facts import DeadKey
from domain.health.problem import Problem

# Long enough to see a weekly job come again.
REMEMBERED_FOR = timedelta(days=8)
# One or two refusals in a row are somebody trying a key out, or calls that were under way as it was revoked.
_LEAST_CALLS, _LEAST_GAP = 3, timedelta(minutes=30)
_LEAST_QUIET = timedelta(minutes=15)
_MOST_NAMED = 5
_PLACES = {"api": "the API", "gateway": "the gateway"}


def of_dead_keys(offered: Sequence[DeadKey], now: datetime) -> Problem | None:
    in_use = [each for each in offered if _is_kept_up(each) and now < _over_at(each)]
    if not in_use:
        return None
    in_use.sort(key=lambda each: (each.name is None, each.bot is None, each.first_at))
    named, others = in_use[:_MOST_NAMED], max(len(in_use) - _MOST_NAMED, 0)
    who = "A tool keeps" if len(in_use) == 1 else "Tools keep"
    listed = "; ".join([*map(_seen, named), *([f"and {others} more"] if others else [])])
    over_at = max(map(_over_at, in_use)).astimezone(UTC)
    return Problem.of(
        "dead_key",
        f"{who} calling with a key or token that is refused, so what it sends is lost: {listed}.",
        f"Find what uses {' or '.join(dict.fromkeys(map(_title, named)))}. Switch it off, or give it a new key from "
        f"`tellwell keys add`. Without another such call, this ends at {over_at:%Y-%m-%d %H:%M} UTC, "
        "or when you run `tellwell keys dismiss`.",
        since=min(each.first_at for each in in_use),
    )


def _is_kept_up(key: DeadKey) -> bool:
    return key.calls >= _LEAST_CALLS or key.longest_gap >= _LEAST_GAP


def _over_at(key: DeadKey) -> datetime:
    """A nightly job is silent all day, and must not count as mended for that."""
    return key.last_at + min(max(2 * key.longest_gap, _LEAST_QUIET), REMEMBERED_FOR)


def _title(key: DeadKey) -> str:
    if key.name:
        return f"the revoked key {key.name}"
    return f"an old token of the bot {key.bot}" if key.bot else f"the unknown secret {key.fingerprint}"


def _seen(key: DeadKey) -> str:
    source = f" from {key.source}" if key.source else ""
    return f"{_title(key)}, {key.calls:,} times, last at {_PLACES[key.via]}{source}"
