"""The one copy of a turn's state. Every change is a pure transition applied without an await, so none can race."""

import asyncio
from dataclasses import replace
from datetime import timedelta

from bridge.chat.chat_writer import Line
from bridge.chat.sent_messages import Place
from bridge.clock import to_the_end
from bridge.context import Context
from db.bridge import failures, turns
from db.bridge.failures import Failure
from db.core.connection import Conn
from domain.bridge.answer import AnswerLayout
from domain.bridge.cadence import HEARTBEAT, SAVE_INTERVAL
from domain.bridge.turn import AgentTurn, Phase


class TakenOver(Exception):
    """Another process has the turn now."""


class LiveTurn:
    def __init__(self, context: Context, line: Line, turn: AgentTurn, *, age: timedelta = timedelta(0)) -> None:
        self.context, self.line, self.turn = context, line, turn
        self.started_at = context.clock.now() - age
        # Set once the turn's state has been read from the runtime, or reading it has failed for now.
        self.attached = asyncio.Event()
        # The runtime has ended the turn, though its last events may still be on their way.
        self.over_there = False
        self.text_changed, self.cards_changed = asyncio.Event(), asyncio.Event()
        self.ended, self.delivered = asyncio.Event(), asyncio.Event()
        # Set while all the text that belongs above a card is in the chat.
        self.caught_up = asyncio.Event()
        self._saved, self._saved_at = turn, context.clock.now()
        self._saving = asyncio.Lock()
        self.update(turn)

    @property
    def is_running(self) -> bool:
        return self.turn.ended is None and not self.over_there

    @property
    def is_working(self) -> bool:
        return self.attached.is_set() and self.is_running and self.turn.phase is not Phase.WAITING

    @property
    def shown_cards(self) -> list[int]:
        return [index for index in range(len(self.turn.cards)) if self.context.standing.newest(self.card_place(index))]

    def card_place(self, index: int) -> Place:
        return Place(self.turn.key, index, has_button=True)

    def attach(self) -> None:
        if not self.attached.is_set():
            self.attached.set()
            self.line.stirred.set()

    def update(self, turn: AgentTurn) -> None:
        before, self.turn = self.turn, turn
        self.text_changed.set()
        if turn.next_break is None:
            self.caught_up.set()
        else:
            self.caught_up.clear()
        if turn.cards != before.cards or turn.phase is not before.phase:
            self.cards_changed.set()
        if before.phase is Phase.WAITING and turn.phase is Phase.RUNNING:
            self.line.stirred.set()
        if turn.ended is not None:
            self.ended.set()

    def update_answer(self, answer: AnswerLayout) -> None:
        self.update(replace(self.turn, answer=answer))

    async def save(self, failure: Failure | None = None) -> None:
        if failure is not None:
            self.line.warn(failure)
        await to_the_end(self.save_at_once(failure))

    async def keep_saving(self) -> None:
        clock = self.context.clock
        while True:
            await clock.sleep(SAVE_INTERVAL)
            if self.turn is not self._saved or clock.since(self._saved_at) >= HEARTBEAT:
                await self.save()

    async def forget(self) -> None:
        if await self.context.db(lambda conn: turns.finish(conn, self.turn.key, self.context.owner)):
            await self.context.standing.forget(self.turn.key)

    async def save_at_once(self, failure: Failure | None = None) -> None:
        """Unlike `save`, it can be cancelled."""
        async with self._saving:
            turn = self.turn

            def write(conn: Conn) -> bool:
                if failure is None:
                    return turns.save(conn, turn, self.context.owner)
                with conn.transaction():
                    failures.record(conn, self.line.conversation, failure)
                    return turns.save(conn, turn, self.context.owner)

            if not await self.context.db(write):
                raise TakenOver
            self._saved, self._saved_at = turn, self.context.clock.now()
