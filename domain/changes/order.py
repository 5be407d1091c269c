"""The order in which changes are posted: what a person did goes ahead of what comes in thousands."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from domain.changes.types import chosen_types

# Whole families, although no person causes `action.unanswered` or `alert.resolved`. Urgent changes keep their order,
# and so do the changes of one action or one alert.
URGENT_TYPES = chosen_types("action.* alert.* audience.* message.* recipient.linked recipient.returned")
# A change of another type is urgent if this is its `by`. An import makes `recipient.changed` in thousands.
URGENT_AUTHOR = "person"


@dataclass(frozen=True, slots=True, kw_only=True)
class Waiting:
    """A change that is yet to be posted."""

    place: int
    is_urgent: bool
    has_failed: bool
    body: dict[str, Any]

    @property
    def recipient(self) -> str | None:
        recipient: str | None = self.body["data"].get("recipient")
        return recipient


def in_posting_order(changes: Iterable[Waiting]) -> list[Waiting]:
    """The change that failed, then the urgent ones, then the rest.

    An urgent change takes its recipient's earlier changes with it, so an answer never comes before its `sent`.
    """
    next_urgent: dict[str | None, int] = {}
    ranked = []
    for change in sorted(changes, key=lambda each: each.place, reverse=True):
        if change.is_urgent:
            next_urgent[change.recipient] = change.place
        ranked.append(((not change.has_failed, next_urgent.get(change.recipient, math.inf), change.place), change))
    return [change for _, change in sorted(ranked, key=lambda each: each[0])]
