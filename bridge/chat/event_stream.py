"""Reads a turn's events from the runtime, reconnecting from the cursor for as long as that can help."""

import logging
from contextlib import aclosing
from dataclasses import replace

from bridge.chat.turn_state import LiveTurn
from bridge.runtime import NotFound, RuntimeTrouble
from config import diagnostic, with_fields
from domain.bridge.cadence import reconnect_wait
from domain.bridge.events import Ended, Ending
from domain.bridge.turn import after_event, after_view, ended, skips_events

log = logging.getLogger("tellwell.bridge")

_INTERRUPT_AGAIN_AFTER = 10


async def follow(live: LiveTurn) -> None:
    clock = live.context.clock
    failures, heard_at = 0, clock.now()
    while live.turn.ended is None:
        cursor = live.turn.cursor
        try:
            ending, until = await _read_thread(live)
            heard_at = clock.now()
            if live.turn.ended is None:
                await _read_events(live, ending, until)
        except NotFound:
            live.update(ended(live.turn, Ended(Ending.LOST)))
        except RuntimeTrouble as trouble:
            fields = with_fields(chat=live.line.chat_id, error=diagnostic(trouble))
            log.info("Lost the runtime's events; reconnecting", extra=fields)
        live.attach()
        if live.turn.cursor > cursor:
            failures, heard_at = 0, clock.now()
        if failures and clock.since(heard_at) > live.context.settings.bridge_stale_after:
            live.update(ended(live.turn, Ended(Ending.FAILED, "the agent could not be reached for too long.")))
        if live.turn.ended is None:
            await clock.sleep(reconnect_wait(failures))
            failures += 1
    live.attach()


async def _read_thread(live: LiveTurn) -> tuple[Ended | None, int | None]:
    """For a turn that is already over: its ending, and the last event that can belong to it."""
    view = await live.context.runtime.read(live.turn.thread)
    live.update(after_view(live.turn, view))
    ending = dict(view.turns).get(live.turn.id or "")
    live.over_there = ending is not None
    live.attach()
    return ending, None if ending is None else view.cursor


async def _read_events(live: LiveTurn, ending: Ended | None, until: int | None) -> None:
    since = live.turn.cursor
    async with aclosing(live.context.runtime.events(live.turn.thread, since=since, until=until)) as events:
        async for event in events:
            # Reconnecting can fill a gap in the events, unless the gap is at the stream's start: then the runtime no
            # longer has them.
            if skips_events(live.turn, event) and live.turn.cursor != since:
                return
            live.update(after_event(live.turn, event))
            if live.turn.ended is not None:
                return
    # A runtime that was restarted ends its turns, perhaps without an event.
    if ending is not None:
        live.update(ended(live.turn, ending))


async def limit_time(live: LiveTurn) -> None:
    """Interrupts a turn that runs too long. It is followed to its end like any other."""
    context = live.context
    await live.attached.wait()
    await context.clock.wait(live.ended, context.settings.bridge_turn_timeout - context.clock.since(live.started_at))
    while live.is_running:
        if (turn_id := live.turn.id) is not None:
            live.update(replace(live.turn, timed_out=True))
            try:
                await context.runtime.interrupt(live.turn.thread, turn_id)
                return
            except RuntimeTrouble as trouble:
                log.warning("Could not interrupt a turn", extra=with_fields(error=diagnostic(trouble)))
        await context.clock.wait(live.ended, _INTERRUPT_AGAIN_AFTER)
