"""What a worker is given when it starts."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from actors.catalog import Catalog
from actors.live_check import Checker
from actors.preparing import Preparer
from actors.senders import Sender
from domain.pace import Rates


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    name: str
    catalog: Catalog
    preparer: Preparer
    senders: Mapping[str, Sender]
    rates: Rates
    lease: timedelta
    checker: Checker | None
    # For a command that stands in for a worker. Its settings may not be the service's, so it decides on no others.
    only: frozenset[int] | None
