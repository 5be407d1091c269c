"""Sees a turn through, from its start or from a restart, until its answer has been delivered."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from bridge.chat import wording
from bridge.chat.answer_stream import GAP, AnswerStream
from bridge.chat.cards import keep_cards
from bridge.chat.event_stream import follow, limit_time
from bridge.chat.turn_state import LiveTurn, TakenOver
from bridge.runtime import NotFound, RuntimeTrouble
from config import diagnostic, with_fields
from db.bridge.failures import Failure
from domain.bridge.events import Ended, Ending
from domain.bridge.turn import after_view, ended, restored
from domain.delivery import Result
from domain.states import Reason

log = logging.getLogger("tellwell.bridge")

_LAST_SAVE_SECONDS = 3


async def run_turn(live: LiveTurn, *, after: LiveTurn | None, unseen_for: timedelta | None = None) -> None:
    """`after` is the conversation's turn before this one. `unseen_for` is given for a turn found after a restart."""
    try:
        try:
            await (
                _see_through(live, after, restarted=False) if unseen_for is None else _resume(live, after, unseen_for)
            )
        except* TakenOver:
            log.warning("Another process has taken a turn over")
        except* Exception as errors:
            await _give_up(live, errors.exceptions[0])
        await live.forget()
    except asyncio.CancelledError:
        with suppress(TimeoutError, TakenOver):
            await asyncio.wait_for(live.save_at_once(), _LAST_SAVE_SECONDS)
        raise
    finally:
        live.over_there = True
        live.attach()
        live.delivered.set()


async def _resume(live: LiveTurn, after: LiveTurn | None, unseen_for: timedelta) -> None:
    context, in_flight = live.context, live.turn.answer.sending
    stale = unseen_for.total_seconds() > context.settings.bridge_stale_after
    live.update(restored(live.turn, live.shown_cards))
    if in_flight is not None:
        await live.save(Failure("answer", Result(Reason.LEASE_LAPSED, "the bridge stopped mid-request"), in_flight))
    if stale:
        await _drop(live, wording.STALE if await _stop(live) else wording.STALE_AND_UNREACHABLE)
    elif live.turn.ended is None and not context.runtime.outlives_bridge:
        await _drop(live, wording.LOST)
    else:
        await _see_through(live, after, restarted=True, has_gap=in_flight is not None)


async def _see_through(live: LiveTurn, after: LiveTurn | None, *, restarted: bool, has_gap: bool = False) -> None:
    async with asyncio.TaskGroup() as tasks:
        chores = [tasks.create_task(work) for work in (follow(live), limit_time(live), live.keep_saving())]
        await live.attached.wait()
        chores.append(tasks.create_task(_tell_if_waiting(live)))
        if restarted and not _is_lost(live):
            await live.line.reply(wording.reattached(live.turn))
            if has_gap and not live.turn.answer.done:
                await live.line.reply(GAP)
        elif restarted:
            # The answer is left as it is: the chat may show more text than was saved, and an edit would remove that.
            live.update_answer(replace(live.turn.answer, done=True, stranded=None))
        cards = tasks.create_task(keep_cards(live))
        if after is not None:
            await after.delivered.wait()
        await AnswerStream(live).run()
        await cards
        for chore in chores:
            chore.cancel()
    if _is_lost(live):
        await live.line.reply(wording.NEVER_STARTED if live.turn.id is None else wording.LOST)


def _is_lost(live: LiveTurn) -> bool:
    return live.turn.ended is not None and live.turn.ended.ending is Ending.LOST


async def _stop(live: LiveTurn) -> bool:
    """Makes sure that the runtime is no longer running the turn. False if the runtime could not be reached."""
    runtime, turn = live.context.runtime, live.turn
    try:
        if turn.ended is None:
            view = await runtime.read(turn.thread)
            if view.running is not None and view.running == after_view(turn, view).id:
                await runtime.interrupt(turn.thread, view.running)
    except RuntimeTrouble as trouble:
        return isinstance(trouble, NotFound)
    return True


async def _drop(live: LiveTurn, notice: str) -> None:
    live.update(ended(live.turn, Ended(Ending.LOST)))
    live.attach()
    await live.line.reply(notice)
    await keep_cards(live)


async def _give_up(live: LiveTurn, error: Exception) -> None:
    log.error("Could not follow a turn", extra=with_fields(chat=live.line.chat_id, error=diagnostic(error)))
    answer = live.turn.answer
    part = answer.sealed_parts + max(len(answer.parts), 1)
    await live.line.record(Failure("answer", Result(Reason.INTERNAL_ERROR, diagnostic(error)), part))
    await _stop(live)
    await live.line.reply(wording.BROKE)


async def _tell_if_waiting(live: LiveTurn) -> None:
    if await live.context.runtime.must_wait(live.turn.thread):
        await live.line.reply(wording.WAITING)
