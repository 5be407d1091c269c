"""Where a step stands. A step is an event whose notifications a worker makes when their time has come."""

from enum import StrEnum


class Ending(StrEnum):
    """They are stored, so a value never changes."""

    DONE = "done"
    UNANSWERED = "unanswered"
    ANSWERED = "answered"
    WITHDRAWN = "withdrawn"
    SUPERSEDED = "superseded"
    ACTION_UNAVAILABLE = "action_unavailable"
    ACTION_EXPIRED = "action_expired"
    DEADLINE_PASSED = "deadline_passed"
    SCHEDULE_CHANGED = "schedule_changed"
    ALERT_HANDLED = "alert_handled"
    INTERNAL_ERROR = "internal_error"


STEP_STATES: dict[str, str] = {
    "waiting": "It is waiting for its time. A follow-up starts sooner if all before it decline or cannot be reached.",
    "paused": "It is waiting for the event to be resumed.",
    "expanding": "Its notifications are being made.",
    "awaiting_local_time": "Each person gets it when their own clock shows its time.",
    Ending.DONE: "Its notifications have been made.",
    Ending.UNANSWERED: "The action was still open, and the application was told so.",
    Ending.ANSWERED: "Everyone had answered, so there was nothing to report.",
    Ending.WITHDRAWN: "It was stopped, because the event was withdrawn.",
    Ending.SUPERSEDED: "It was stopped, because a newer event about the same thing replaced this one.",
    Ending.ACTION_UNAVAILABLE: "It was stopped, because the action was taken or closed, or the alert resolved.",
    Ending.ACTION_EXPIRED: "It did not start, because the time to act had run out.",
    Ending.DEADLINE_PASSED: "It was stopped, because the event was still paused at its deadline.",
    Ending.SCHEDULE_CHANGED: "It was stopped, because its schedule was changed or deleted.",
    Ending.ALERT_HANDLED: "It does not start while its alert is acknowledged or silenced.",
    Ending.INTERNAL_ERROR: "It was stopped, because Tellwell met an error of its own.",
}
