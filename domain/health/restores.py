"""A database that has lately been restored."""

from datetime import UTC, timedelta

from domain.health.facts import Snapshot
from domain.health.problem import Problem

_TOLD_FOR = timedelta(minutes=15)


def of_restore(seen: Snapshot) -> Problem | None:
    if seen.restored_at is None or seen.lost_since is None or seen.now - seen.restored_at >= _TOLD_FOR:
        return None
    doubted = "1 waiting notification" if seen.doubted == 1 else f"{seen.doubted or 0:,} waiting notifications"
    return Problem.of(
        "database_restored",
        f"The database was restored, or a failover lost writes. What happened after "
        f"{seen.lost_since.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC may be missing, and {doubted} may have been sent "
        "already.",
        "Look through the console's Uncertain page. Repeat the erasures, revocations and changes of people's settings "
        "that were made since then. This notice ends after 15 minutes.",
        since=seen.restored_at,
    )
