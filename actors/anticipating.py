"""Where each delivery has a text of its own, has the next ones rendered before a claim asks for them.

A claim that misses a text has read that delivery's facts in vain.
"""

from collections.abc import Sequence

from actors.preparing import Preparer
from db import facts
from db.connection import Conn

# Fewer texts than this at once are a broadcast's few versions, or a trickle.
_MANY = 4
_MOST_AHEAD = 256
# At a time. Outcomes wait meanwhile.
_LEAST, _MOST = 32, 64


class Anticipation:
    def __init__(self, preparer: Preparer, slots: int) -> None:
        self._preparer, self._renderer = preparer, preparer.renderer
        self._reach = min(slots + _LEAST, _MOST_AHEAD)
        self._is_worthwhile = False
        self._covered: set[int] = set()

    @property
    def ahead(self) -> int:
        """How many deliveries beyond its own a claim should name."""
        return self._reach if self._is_worthwhile else 0

    def due(self, upcoming: Sequence[int]) -> list[int]:
        """Those to render now, given what the last claim named and missed."""
        has_missed = len(self._renderer.wanted) >= _MANY
        self._is_worthwhile |= has_missed
        if upcoming:
            self._covered.intersection_update(upcoming)
        fresh = [each for each in upcoming if each not in self._covered]
        return fresh[:_MOST] if len(fresh) >= min(_LEAST, len(upcoming)) else []

    def want(self, conn: Conn, ids: Sequence[int]) -> None:
        before = len(self._renderer.wanted)
        for reader in facts.readers(conn, ids):
            self._preparer.anticipate(reader)
        self._covered.update(ids)
        self._is_worthwhile = len(self._renderer.wanted) - before >= _MANY
