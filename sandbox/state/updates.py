"""A bot's queue of updates, and the one long poll that may wait on it."""

from collections import OrderedDict, deque
from concurrent.futures import Future

from sandbox.errors import Refusal
from sandbox.records import Json

FIRST_UPDATE_ID = 1000
MAX_UPDATES = 100_000
RETENTION_SECONDS = 24 * 3600
CALLBACK_RETENTION_SECONDS = 150
OFFSET_SLACK = 10
OPT_IN_TYPES = ("chat_member", "message_reaction", "message_reaction_count")
USUAL_TYPES = """
    message edited_message channel_post edited_channel_post inline_query chosen_inline_result callback_query
    shipping_query pre_checkout_query poll poll_answer my_chat_member chat_join_request chat_boost removed_chat_boost
    business_connection business_message edited_business_message deleted_business_messages purchased_paid_media
    managed_bot guest_message subscription stopped_message_generation
""".split()  # noqa: SIM905


class UpdateQueue:
    def __init__(self) -> None:
        self.allowed: list[str] = []
        self._next_id = FIRST_UPDATE_ID
        self._queue: deque[tuple[float, Json]] = deque(maxlen=MAX_UPDATES)
        self._past: OrderedDict[int, Json] = OrderedDict()
        self._replays: list[Json] = []
        self._poll: Future[Refusal | None] | None = None

    def allow(self, names: object) -> None:
        """Names count in any letter case. With no known one the default returns. What is no list changes nothing."""
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            known = (name for name in map(str.lower, names) if name in USUAL_TYPES or name in OPT_IN_TYPES)
            self.allowed = list(dict.fromkeys(known))

    def push(self, update: Json, now: float) -> int | None:
        """Queue an update and give its id, or None when `allowed_updates` filters it out for good."""
        kind = next((key for key in update if key != "update_id"), "")
        if kind not in self.allowed if self.allowed else kind in OPT_IN_TYPES:
            return None
        update_id: int = update.get("update_id", self._next_id)
        self._next_id = update_id + 1
        retention = CALLBACK_RETENTION_SECONDS if kind == "callback_query" else RETENTION_SECONDS
        self._past[update_id] = {"update_id": update_id, **update}
        self._queue.append((now + retention, self._past[update_id]))
        if len(self._past) > MAX_UPDATES:
            self._past.popitem(last=False)
        self.end_poll(None)
        return update_id

    def replay(self, update_id: int, new_id: bool, now: float) -> int | None:
        if update_id not in self._past:
            raise LookupError(f"There was no update {update_id}")
        if new_id:
            return self.push({key: value for key, value in self._past[update_id].items() if key != "update_id"}, now)
        # Apart from the queue, where the offset that confirmed it would drop it unseen.
        self._replays.append(self._past[update_id])
        self.end_poll(None)
        return update_id

    def hand_out(self, limit: int, now: float) -> list[Json]:
        batch = self.pending(now)[:limit]
        del self._replays[:limit]
        return batch

    def confirm(self, offset: int) -> None:
        if offset < 0:
            while len(self._queue) > -offset:
                self._queue.popleft()
        elif offset <= self._next_id + OFFSET_SLACK:
            while self._queue and self._queue[0][1]["update_id"] < offset:
                self._queue.popleft()

    def settle(self, update: Json) -> None:
        """A webhook has taken this one, whatever became of those before it."""
        if update in self._replays:
            self._replays.remove(update)
        elif entry := next((each for each in self._queue if each[1] is update), None):
            self._queue.remove(entry)

    def pending(self, now: float) -> list[Json]:
        return self._replays + [update for expires_at, update in self._queue if now < expires_at]

    def clear(self) -> None:
        self._queue.clear()
        self._replays.clear()

    def begin_poll(self) -> Future[Refusal | None]:
        """Resolves to None when an update comes, or to the refusal that ends the poll."""
        self._poll = Future()
        # Running futures ignore a caller's timeout, so resolving one can never race with a cancel.
        self._poll.set_running_or_notify_cancel()
        return self._poll

    def end_poll(self, refusal: Refusal | None) -> None:
        poll, self._poll = self._poll, None
        if poll is not None:
            poll.set_result(refusal)
