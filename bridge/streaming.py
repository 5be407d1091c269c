"""Keeps a turn's messages in step with its text."""

import asyncio
from datetime import datetime

from bridge.clock import to_the_end
from bridge.line import plain
from bridge.live import LiveTurn
from bridge.pacer import Urgency
from db.bridge.failures import Failure
from domain.bridge import answer as answers
from domain.bridge.answer import AnswerLayout, Write
from domain.bridge.cadence import Cadence, retry_wait
from domain.bridge.turn import closing
from domain.delivery import Result
from domain.message import Message
from domain.states import Outcome, Reason

# Rendering more than this would hold up the other chats.
_RENDERED_IN_PLACE = 12_000


class Streamer:
    def __init__(self, live: LiveTurn) -> None:
        self._live, self._clock = live, live.context.clock
        self._cadence = Cadence()
        self._written_at: datetime | None = None
        self._failed_sends = 0
        self._as_plain = False
        # How long the text was when a draft could not be sent. That same draft is not tried again.
        self._given_up_at: int | None = None

    async def run(self) -> None:
        live = self._live
        while not live.turn.answer.done:
            await self._until_due()
            # The text is read only once the slot has come, so a long queue makes edits rarer and not staler.
            async with live.context.pacer.slot(live.line.chat.chat_id, self._urgency):
                self._written_at = self._clock.now()
                wait = await to_the_end(self._write())
            if wait:
                await self._clock.sleep(wait)
        if stranded := live.turn.answer.stranded:
            tidied = Message(answers.unmarked(stranded, live.turn.text), edits=stranded.message_id)
            async with live.context.pacer.slot(live.line.chat.chat_id, lambda: Urgency.DRAFT):
                await live.line.attempt(live.turn.topic, tidied)

    def _urgency(self) -> Urgency:
        turn = self._live.turn
        if turn.ended is not None:
            return Urgency.ANSWER
        return Urgency.DRAFT if turn.answer.shown else Urgency.FIRST_DRAFT

    async def _until_due(self) -> None:
        while (wait := self._time_left()) is None or wait > 0:
            self._live.text_changed.clear()
            await self._clock.wait(self._live.text_changed, wait)

    def _time_left(self) -> float | None:
        turn = self._live.turn
        if turn.ended is not None or self._failed_sends or self._as_plain:
            return 0
        if len(turn.text) == self._given_up_at or not answers.has_news(turn.answer, turn.text):
            return None
        if self._written_at is None:
            return 0
        pause = self._cadence.pause(new_characters=len(turn.text) - turn.answer.shown, appending=turn.answer.appending)
        return None if pause is None else pause - self._clock.since(self._written_at)

    async def _write(self) -> float | None:
        """At most one request. Gives the time to wait before the next."""
        turn = self._live.turn
        facts = turn.answer, turn.text, closing(turn)
        short = len(turn.text) - turn.answer.sealed <= _RENDERED_IN_PLACE
        write = answers.next_write(*facts) if short else await asyncio.to_thread(answers.next_write, *facts)
        if isinstance(write, AnswerLayout):
            self._live.update_answer(write)
            self._failed_sends, self._as_plain = 0, False
            return None
        message = Message(plain(write.text) if self._as_plain else write.text, edits=write.edits)
        if write.edits is None:
            self._live.update_answer(answers.while_sending(turn.answer, write))
            await self._live.save()
        result = await self._live.line.attempt(turn.topic, message)

        self._as_plain = result.reason is Reason.FORMATTING_REFUSED and bool(message.text.entities)
        if self._as_plain:
            self._live.update_answer(turn.answer)
            if write.edits is None:
                await self._live.save()
            return None
        self._cadence = self._cadence.after(result, edit=write.edits is not None)
        if write.edits is None:
            return await self._after_send(turn.answer, write, result)
        return self._after_edit(turn.answer, write, result)

    def _after_edit(self, before: AnswerLayout, write: Write, result: Result) -> float | None:
        if result.outcome is Outcome.SENT:
            self._live.update_answer(answers.after_write(before, write, write.edits))
            return None
        if self._cadence.gives_up_editing:
            self._live.update_answer(answers.without_edits(before, write))
            return None
        return retry_wait(result, self._cadence.failed_edits, edit=True)

    async def _after_send(self, before: AnswerLayout, write: Write, result: Result) -> float | None:
        wait = retry_wait(result, self._failed_sends + 1, edit=False)
        self._failed_sends = 0 if wait is None else self._failed_sends + 1
        failure = None
        if wait is not None:
            self._live.update_answer(before)
        elif result.outcome is Outcome.FAILED and not self._is_last_chance(before, write):
            # Nothing arrived and nothing is lost: a later draft, or the finished answer, has this text too.
            self._live.update_answer(before)
            self._cadence, self._given_up_at = self._cadence.after_failed_draft(), len(self._live.turn.text)
        else:
            self._live.update_answer(answers.after_write(before, write, result.message_id))
            failure = None if result.outcome is Outcome.SENT else Failure("answer", result, write.number)
        await self._live.save(failure)
        return wait

    def _is_last_chance(self, before: AnswerLayout, write: Write) -> bool:
        return write.round.final or (before.unfinished is not None and self._live.turn.ended is not None)
