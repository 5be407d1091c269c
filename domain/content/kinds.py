"""A kind's policy: how urgent it is, how long it stays useful, and what it may interrupt."""

import tomllib
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Any

from domain.text.locales import fallbacks
from domain.text.words import Words

RETRY_DELAYS = tuple(timedelta(seconds=seconds) for seconds in (30, 120, 600, 3600, 21600))


class CountedFrom(StrEnum):
    EVENT = "event"
    DUE = "due"


class OutsideHours(StrEnum):
    SEND = "send"
    WAIT = "wait"
    DIGEST = "digest"


class Unlinked(StrEnum):
    SKIP = "skip"
    WAIT = "wait"


@dataclass(frozen=True, slots=True)
class Cap:
    """The most notifications of a kind that one person gets in any such period."""

    count: int
    period: timedelta


@dataclass(frozen=True, slots=True, kw_only=True)
class Kind:
    name: str
    label: str
    # The kind whose policy it starts from, and whose templates it uses unless it has its own.
    like: str | None = None
    priority: int = 5
    # None: only the action's deadline ends it, so every event must bring one.
    lifetime: timedelta | None = timedelta(hours=24)
    counted_from: CountedFrom = CountedFrom.EVENT
    outside_hours: OutsideHours = OutsideHours.SEND
    obeys_ignored_organizers: bool = True
    retry_uncertain: bool = True
    retry_delays: tuple[timedelta, ...] = RETRY_DELAYS
    ordered: bool = False
    # Channels to try, in order, when the person cannot be reached.
    fallback: tuple[str, ...] = ()
    # The follow-ups of an event that names none, and who may press its choices in a group.
    then: tuple[dict[str, Any], ...] = ()
    answerers: tuple[str, ...] | None = None
    unlinked: Unlinked = Unlinked.SKIP
    # How long after a message those that follow it are gathered into one.
    batch: timedelta | None = None
    cap: Cap | None = None
    join_backlog: bool = False
    # Telegram charges for paid broadcasts, and allows them a far higher rate.
    paid_broadcast: bool = False
    button: str = "Open"
    data: dict[str, str] = field(default_factory=dict)
    # A deployment's own `label` and `button`, by locale in the spelling of `fallbacks`.
    translations: dict[str, dict[str, str]] = field(default_factory=dict)

    def label_in(self, words: Words) -> str:
        return self._own("label", words.locale) or words.pgettext("kind label", self.label)

    def button_in(self, words: Words) -> str:
        return self._own("button", words.locale) or words.pgettext("kind button", self.button)

    def _own(self, name: str, locale: str) -> str | None:
        return next(filter(None, (self.translations.get(each, {}).get(name) for each in fallbacks(locale))), None)


# The policy of Tellwell's own messages: digests, replies and the like.
HOUSEKEEPING = Kind(name="housekeeping", label="Housekeeping")


@cache
def built_in_names() -> frozenset[str]:
    return frozenset(tomllib.loads((files("domain") / "defaults" / "kinds.toml").read_text(encoding="utf-8")))
