"""Where an event stands as a whole, and what staff can still do to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from domain.states import Recall

_MAY_REMAIN = {Recall.STAYS, Recall.UNKNOWN, Recall.FILE_STAYS}


class Control(StrEnum):
    """What can be done to a broadcast. Each value is the action's name in the audit trail."""

    PAUSE = "pause_event"
    RESUME = "resume_event"
    WITHDRAW = "withdraw_event"
    RECALL = "recall_event"


class Phase(StrEnum):
    SCHEDULED = "scheduled"
    UNDER_WAY = "under_way"
    PAUSED = "paused"
    FINISHED = "finished"
    WITHDRAWN = "withdrawn"
    BEING_RECALLED = "being_recalled"
    RECALLED = "recalled"
    PARTLY_RECALLED = "partly_recalled"
    RECALL_FAILED = "recall_failed"
    # Too many notifications to look at them all.
    RECALL_ASKED = "recall_asked"


@dataclass(frozen=True, slots=True, kw_only=True)
class Broadcast:
    id: int
    key: str
    kind: str
    # Its notifications, with those of its follow-ups and those that its audiences are still to get.
    total: int
    # How many of them are still to be made, pending or being sent.
    waiting: int
    # How many of them are for someone who has an earlier one.
    repeats: int = 0
    has_open_steps: bool = False
    published_at: datetime
    due_at: datetime
    deadline: datetime
    paused_at: datetime | None = None
    withdrawn_at: datetime | None = None
    recalled_at: datetime | None = None

    @property
    def recipients(self) -> int:
        return self.total - self.repeats

    @property
    def is_open(self) -> bool:
        return self.waiting > 0 or self.has_open_steps

    def phase(self, now: datetime, recalls: Mapping[str, int] | None = None) -> Phase:
        """`recalls` counts the outcomes of a recall, for all of its notifications or for some."""
        if self.recalled_at:
            return self._after_recall(recalls or {})
        if self.withdrawn_at:
            return Phase.WITHDRAWN
        if not self.is_open:
            return Phase.FINISHED
        if self.paused_at:
            return Phase.PAUSED
        return Phase.SCHEDULED if now < self.due_at else Phase.UNDER_WAY

    def _after_recall(self, recalls: Mapping[str, int]) -> Phase:
        if Recall.PENDING in recalls:
            return Phase.BEING_RECALLED
        if sum(recalls.values()) < self.total:
            return Phase.RECALL_ASKED
        if recalls.keys() - {Recall.NOT_SENT} == {Recall.STAYS}:
            return Phase.RECALL_FAILED
        return Phase.PARTLY_RECALLED if recalls.keys() & _MAY_REMAIN else Phase.RECALLED

    def allows(self, control: Control) -> bool:
        """Allows only a control that would change something. Withdrawing a finished event still retires its buttons."""
        if self.withdrawn_at:
            return control is Control.RECALL and not self.recalled_at
        if control is Control.PAUSE:
            return not self.paused_at and self.is_open
        return control is not Control.RESUME or self.paused_at is not None
