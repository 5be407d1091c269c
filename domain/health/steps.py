"""Steps and schedules that are not doing their work."""

from datetime import timedelta

from domain.health.facts import Snapshot
from domain.health.problem import Problem

_OVERDUE_AFTER = timedelta(minutes=2)


def of_steps(seen: Snapshot) -> Problem | None:
    """With no worker at all, that is the problem."""
    if not seen.workers or seen.steps_due_since is None or seen.now - seen.steps_due_since < _OVERDUE_AFTER:
        return None
    return Problem.of(
        "steps_overdue",
        "A follow-up, a schedule or an event to an audience is overdue, and no worker has taken it up.",
        "Read the workers' log, and restart them. An application's open transaction that has changed the event or the "
        "schedule holds it up too, until that ends.",
        since=seen.steps_due_since,
    )


def of_schedules(seen: Snapshot) -> Problem | None:
    if not seen.failing_schedules:
        return None
    (name, error), others = seen.failing_schedules[0], len(seen.failing_schedules) - 1
    more = f" Also failing: {', '.join(each for each, _ in seen.failing_schedules[1:])}." if others else ""
    return Problem.of(
        "schedule_failing",
        f"The schedule {name} could not publish its event: {error.removesuffix('.')}.{more}",
        "Mend what that names, and this ends at the next occurrence. Putting the schedule again, or deleting it, ends "
        "it at once. The occurrence that failed is not sent.",
    )
