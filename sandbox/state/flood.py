"""Flood control, as token buckets. Telegram publishes rough rates only; its real thresholds vary."""

import math
from dataclasses import dataclass

from sandbox.errors import TooManyRequests

# Epoch seconds lose this much to rounding, which must not refuse a sender that keeps exact pace.
ROUNDING = 1e-4
SPACED_UPLOAD_BYTES = 100_000
MAX_UPLOAD_BACKLOG_SECONDS = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    bot_per_second: float = 30
    chat_per_second: float = 1
    chat_burst: int = 3
    group_per_minute: float = 20


@dataclass(slots=True)
class Bucket:
    per_second: float
    size: float
    tokens: float
    filled_at: float

    def seconds_until_free(self, now: float) -> float:
        self.tokens = min(self.size, self.tokens + max(0.0, now - self.filled_at) * self.per_second)
        self.filled_at = now
        return (1 - self.tokens) / self.per_second


class FloodControl:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._bot = _full_bucket(limits.bot_per_second, limits.bot_per_second)
        self._chats: dict[int, list[Bucket]] = {}
        self._uploads_due: dict[int, float] = {}

    def admit(self, chat_id: int, now: float, messages: int = 1) -> None:
        """Spend from every allowance that applies, or refuse and spend none. An album may leave a debt."""
        buckets = self._chats.get(chat_id)
        if buckets is None:
            buckets = self._chats[chat_id] = self._buckets_for(chat_id)
        wait = max(bucket.seconds_until_free(now) for bucket in buckets) - ROUNDING
        if wait > 0:
            raise TooManyRequests(math.ceil(wait))
        for bucket in buckets:
            bucket.tokens -= messages

    def admit_upload(self, size: int, now: float) -> None:
        """Telegram spaces out uploads of equal size, whatever their chats, and refuses a long backlog."""
        if size <= SPACED_UPLOAD_BYTES:
            return
        due = self._uploads_due.get(size, 0)
        if due > now + MAX_UPLOAD_BACKLOG_SECONDS:
            raise TooManyRequests(60)
        self._uploads_due[size] = max(due + min(max(size / 1e7, 0.2), 0.9), now - 1)

    def _buckets_for(self, chat_id: int) -> list[Bucket]:
        limits = self._limits
        buckets = [self._bot, _full_bucket(limits.chat_per_second, limits.chat_burst)]
        if chat_id < 0:
            buckets.append(_full_bucket(limits.group_per_minute / 60, limits.group_per_minute))
        return buckets


def _full_bucket(per_second: float, size: float) -> Bucket:
    return Bucket(per_second, size=max(1, size), tokens=max(1, size), filled_at=0)
