"""Keeps a turn's messages in step with its text."""

import asyncio
from dataclasses import replace
from datetime import datetime
from itertools import count

from bridge.chat.sent_messages import Place
from bridge.chat.turn_state import LiveTurn
from bridge.clock import to_the_end
from bridge.pacer import Urgency
from db.bridge.failures import Failure
from domain.bridge import answer as answers
from domain.bridge.answer import AnswerLayout, Write
from domain.bridge.cadence import Cadence, notice_wait, redraft_wait, resend_wait, retry_wait
from domain.bridge.turn import closing
from domain.content.plan import in_plain
from domain.delivery import Result
from domain.messages.message import Message
from domain.messages.sent import SentMessage
from domain.states import PAUSES_CHAT, Outcome, Reason
from domain.text.formatted import Text, italic

# A longer text is rendered in a thread, so that it does not hold up the other chats.
_RENDERED_IN_PLACE = 12_000

GAP = "A message may be missing here. When the agent has finished, its whole answer comes as a file."
DOUBT = "Part of this answer may not have arrived."
WHOLE = "This file has the whole answer."
_FILE_NAME = "answer.md"


class AnswerStream:
    def __init__(self, live: LiveTurn) -> None:
        self._live, self._clock = live, live.context.clock
        self._cadence = Cadence()
        self._written_at: datetime | None = None
        self._failed_sends = 0
        self._as_plain = False
        # How long the text was when a draft could not be sent. That same draft is not tried again.
        self._given_up_at: int | None = None
        # The result of the latest send, if that was given up and the chat has not been told yet.
        self._lost: Result | None = None

    async def run(self) -> None:
        live = self._live
        while not live.turn.answer.done:
            await self._until_due()
            # The text is read only once the rate limit allows the request, so a long queue makes edits rarer but not
            # staler.
            async with live.line.slot(self._urgency):
                self._written_at = self._clock.now()
                wait = await to_the_end(self._write())
            if wait:
                await self._clock.sleep(wait)
            if self._lost is not None and not self._is_shut_out and not live.turn.answer.done:
                self._lost = None
                await live.line.deliver(Message(italic(GAP), silent=True))
        if (stranded := live.turn.answer.stranded) and (draft := self._editable(stranded.number)):
            async with live.line.slot(lambda: Urgency.DRAFT):
                await live.line.attempt(Message(answers.unmarked(stranded, live.turn.text)), draft)
        if answers.wants_file(live.turn.answer, live.turn.text) and not live.turn.filed and not self._is_shut_out:
            await self._send_whole()

    def _editable(self, number: int) -> SentMessage | None:
        sent = self._live.context.standing.newest(Place(self._live.turn.key, number))
        return sent if sent and sent.can_edit else None

    @property
    def _is_shut_out(self) -> bool:
        return self._lost is not None and self._lost.reason in PAUSES_CHAT

    async def _send_whole(self) -> None:
        live, turn = self._live, self._live.turn
        in_doubt = turn.answer.in_doubt

        async def note(result: Result) -> None:
            live.update(replace(live.turn, filed=True))
            part = turn.answer.sealed_parts + len(turn.answer.parts) + 1
            await live.save(None if result.outcome is Outcome.SENT else Failure("answer", result, part))

        whole = "\n\n".join(filter(None, (turn.text.strip("\n"), closing(turn)))) + "\n"
        with live.line.document(_FILE_NAME, whole) as document:
            caption = Text(f"{WHOLE} {DOUBT}" if in_doubt else WHOLE)
            message = Message(caption, silent=not in_doubt, attachments=(document,))
            result = await live.line.deliver(message, then=note, wanted=lambda: True)
        if in_doubt and result.outcome is not Outcome.SENT:
            await self._say_doubt()

    async def _say_doubt(self) -> None:
        for attempt in count(1):
            result = await self._live.line.deliver(Message(italic(DOUBT)))
            if (wait := notice_wait(result, attempt)) is None:
                return
            await self._clock.sleep(wait)

    @property
    def _is_awaited(self) -> bool:
        """The text is finished, or a card waits for it."""
        return self._live.turn.ended is not None or self._live.turn.next_break is not None

    def _urgency(self) -> Urgency:
        if self._is_awaited:
            return Urgency.ANSWER
        return (
            Urgency.DRAFT if self._live.turn.answer.parts or self._live.turn.answer.appending else Urgency.FIRST_DRAFT
        )

    async def _until_due(self) -> None:
        while (wait := self._time_left()) is None or wait > 0:
            self._live.text_changed.clear()
            await self._clock.wait(self._live.text_changed, wait)

    def _time_left(self) -> float | None:
        turn = self._live.turn
        if self._is_awaited or self._failed_sends or self._as_plain:
            return 0
        if len(turn.text) == self._given_up_at or not answers.has_news(turn.answer, turn.text):
            return None
        if self._written_at is None:
            return 0
        pause = self._cadence.pause(new_characters=len(turn.text) - turn.answer.shown, appending=turn.answer.appending)
        return None if pause is None else pause - self._clock.since(self._written_at)

    async def _write(self) -> float | None:
        """Makes at most one request, and returns the seconds to wait before the next."""
        turn = self._live.turn
        facts = turn.answer, turn.text, closing(turn), turn.next_break
        short = len(turn.text) - turn.answer.sealed <= _RENDERED_IN_PLACE
        write = answers.next_write(*facts) if short else await asyncio.to_thread(answers.next_write, *facts)
        if isinstance(write, AnswerLayout):
            self._live.update_answer(write)
            self._failed_sends, self._as_plain = 0, False
            return None
        shows = self._editable(write.number) if write.is_edit else Place(turn.key, write.number)
        if shows is None:
            self._live.update_answer(answers.without_edits(turn.answer, write))
            return None
        message = Message(write.text)
        if self._as_plain:
            message = in_plain(message)
        if not write.is_edit:
            self._live.update_answer(answers.while_sending(turn.answer, write))
            await self._live.save()
        result = await self._live.line.attempt(message, shows)

        self._as_plain = result.reason is Reason.FORMATTING_REFUSED and bool(message.text.entities)
        if self._as_plain:
            self._live.update_answer(turn.answer)
            if not write.is_edit:
                await self._live.save()
            return None
        self._cadence = self._cadence.after(result, edit=write.is_edit)
        if not write.is_edit:
            return await self._after_send(turn.answer, write, result)
        return self._after_edit(turn.answer, write, result)

    def _after_edit(self, before: AnswerLayout, write: Write, result: Result) -> float | None:
        if result.outcome is Outcome.SENT:
            self._live.update_answer(answers.after_write(before, write, is_confirmed=True))
            return None
        if self._cadence.gives_up_editing:
            self._live.update_answer(answers.without_edits(before, write))
            return None
        return retry_wait(result, self._cadence.failed_edits, edit=True)

    async def _after_send(self, before: AnswerLayout, write: Write, result: Result) -> float | None:
        attempt, is_last_chance = self._failed_sends + 1, self._is_last_chance(before, write)
        wait = resend_wait(result, attempt) if is_last_chance else retry_wait(result, attempt, edit=False)
        failure = None
        if write.is_draft and (again := redraft_wait(result, attempt)) is not None:
            wait, before, failure = again, replace(before, began_again=True), Failure("answer", result, write.number)
        self._failed_sends = 0 if wait is None else attempt
        if wait is not None:
            self._live.update_answer(before)
        elif result.outcome is Outcome.FAILED and not is_last_chance:
            # Nothing arrived and nothing is lost: a later draft, or the finished answer, has this text too.
            self._live.update_answer(before)
            self._cadence, self._given_up_at = self._cadence.after_failed_draft(), len(self._live.turn.text)
        else:
            self._live.update_answer(answers.after_write(before, write, is_confirmed=result.message_id is not None))
            failure = None if result.outcome is Outcome.SENT else Failure("answer", result, write.number)
            self._lost = None if failure is None else result
        await self._live.save(failure)
        return wait

    def _is_last_chance(self, before: AnswerLayout, write: Write) -> bool:
        return write.round.final or write.round.closes or (before.unfinished is not None and self._is_awaited)
