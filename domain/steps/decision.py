"""What a step does now. Each of its notifications is still checked before every attempt, like any other."""

from dataclasses import dataclass
from datetime import datetime

from domain.steps.local_time import LocalTime
from domain.steps.states import Ending


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    event_id: int
    # 0 is the event itself, and its follow-ups count from 1.
    number: int
    # False for the last step that only marks when nobody has answered.
    sends: bool = True
    due_at: datetime
    deadline: datetime
    action_deadline: datetime | None = None
    has_started: bool = False
    is_withdrawn: bool = False
    is_paused: bool = False
    is_superseded: bool = False
    # It escalates an alert that is acknowledged or silenced.
    is_held: bool = False
    action_is_open: bool = True
    # Everyone in the step before has declined, or certainly cannot be reached.
    has_nobody_to_wait_for: bool = False
    # No choice would close the action, and everyone who was asked has answered.
    is_answered: bool = False

    local_time: LocalTime | None = None
    # It is part-way through its recipients, in a pass that began then.
    pass_began_at: datetime | None = None
    # People may join who are not waiting yet.
    has_audiences: bool = False
    has_follow_ups: bool = False


@dataclass(frozen=True, slots=True)
class Expand:
    """Make the next notifications. For a local time, only in these zones, each of which has its moment."""

    zones: dict[str, datetime] | None = None


@dataclass(frozen=True, slots=True)
class Wait:
    # None leaves it to whatever happens to the event next.
    until: datetime | None


@dataclass(frozen=True, slots=True)
class Finish:
    """This step ends, and the next one counts from now."""

    ending: Ending


@dataclass(frozen=True, slots=True)
class Stop:
    """This step ends, and all after it."""

    ending: Ending


Decision = Expand | Wait | Finish | Stop


def decide_step(step: Step, now: datetime) -> Decision:
    if step.is_withdrawn:
        return Stop(Ending.WITHDRAWN)
    return _first(step, now) if step.number == 0 else _follow_up(step, now)


def after_pass(step: Step, waiting_zones: list[str], *, has_notified: bool, now: datetime) -> Wait | Finish:
    """For a local time, once a pass has been through all recipients and has left those in these zones waiting."""
    assert step.local_time is not None
    if turn := step.local_time.next_turn(waiting_zones, step.pass_began_at or now):
        return Wait(turn)
    # Someone may yet join or move further west, but follow-ups should not wait for that.
    stays_open = (step.has_audiences or waiting_zones) and not (step.has_follow_ups and has_notified)
    last_turn = step.local_time.last_turn
    return Wait(last_turn) if stays_open and (step.pass_began_at or now) < last_turn else Finish(Ending.DONE)


def _first(step: Step, now: datetime) -> Decision:
    """One that is closed, superseded or late is expanded all the same, so that each person has a reason on record."""
    if step.is_paused:
        return Wait(step.deadline) if now < step.deadline else Stop(Ending.DEADLINE_PASSED)
    if not step.has_started and now < step.due_at:
        return Wait(step.due_at)
    return Expand(step.local_time.turns(step.pass_began_at or now) if step.local_time else None)


def _follow_up(step: Step, now: datetime) -> Decision:
    if not step.action_is_open:
        return Stop(Ending.ACTION_UNAVAILABLE)
    if step.is_superseded:
        return Stop(Ending.SUPERSEDED)
    if step.is_held:
        return Wait(step.deadline) if now < step.deadline else Stop(Ending.ALERT_HANDLED)
    has_expired = step.action_deadline is not None and now >= step.action_deadline
    if has_expired and step.sends:
        return Finish(Ending.ACTION_EXPIRED)
    if step.is_paused and not has_expired:
        return Wait(step.action_deadline)
    if not (step.has_started or step.has_nobody_to_wait_for or has_expired) and now < step.due_at:
        return Wait(min(step.due_at, step.action_deadline or step.due_at))
    if step.sends:
        return Expand()
    return Finish(Ending.ANSWERED if step.is_answered else Ending.UNANSWERED)
