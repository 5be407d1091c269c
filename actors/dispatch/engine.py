"""All of a process's senders, on one loop: a row and a task for each, and one sweep for them all."""

import asyncio
import logging
import math
from collections import deque
from collections.abc import Callable, Collection, Iterable
from functools import partial

from actors.dispatch.dispatcher import Dispatcher
from actors.dispatch.live_check import Checker
from actors.dispatch.setup import Setup, process_name
from actors.loop import Loop
from actors.render.catalog import Catalog
from actors.render.renderer import Renderer
from actors.senders.configuration import Configured, Senders
from actors.upkeep.steps import advance
from actors.upkeep.sweep import sweep_unserved
from config import Settings, with_fields
from db.backups.witness import Witness
from db.core.connection import Conn, connect
from db.delivery import agenda
from db.delivery.queue import Bookmark, Queue, due
from db.monitoring import workers

log = logging.getLogger("tellwell.worker")

# A wait longer than this is left to the sweep. It covers a group's pace.
_LINGER_SECONDS = 3.5
# Senders that are well take turns at being probed, so that a thousand cost no more than this many.
_PROBES_IN_A_SWEEP = 4


class Engine:
    """Its coroutines run on `loop`. Given a queue, it sends only from that."""

    def __init__(
        self,
        settings: Settings,
        database_url: str,
        catalog: Catalog,
        *,
        queue: Queue | None = None,
        plug_ins: bool = True,
    ) -> None:
        """Raises SettingsError for a token that does not fit the database."""
        self.name, self.witness = process_name(), Witness()
        self.dispatchers: dict[str, Dispatcher] = {}
        self._settings, self._catalog, self._queue, self.renderer = settings, catalog, queue, Renderer()
        self._running: dict[Dispatcher, asyncio.Task[None]] = {}
        self._sweeping: set[str] = set()
        self._probe_turns: deque[str] = deque()
        self._is_delivering = self._is_stopping = self._are_steps_wanted = False
        self._advancing: asyncio.Task[None] | None = None
        self.loop = Loop(database_url, pgbouncer=settings.pgbouncer)
        try:
            with connect(database_url, pgbouncer=settings.pgbouncer) as conn:
                self._senders = Senders(settings, conn, self.loop.pool, with_plug_ins=plug_ins)
                self._adopt(self._senders.refresh(conn))
        except BaseException:
            self.loop.close()
            raise

    async def deliver(self, senders: Iterable[str], linger: float = _LINGER_SECONDS) -> None:
        """Sends all that is due for them. A later call only adds its senders to the work of the one that is running."""
        for name in senders:
            if (dispatcher := self.dispatchers.get(name)) and not self._is_stopping:
                dispatcher.stir()
                if dispatcher not in self._running:
                    self._running[dispatcher] = self.loop.start(self._run(dispatcher, linger))
        if not self._is_delivering:
            self._is_delivering = True
            try:
                await self._until_idle()
            finally:
                self._is_delivering = False

    async def refresh(self) -> None:
        """Takes replaced tokens into use, and bots that have been added, changed or removed."""
        self._adopt(await self.loop.in_database(self._senders.refresh))

    async def sweep(self, on_due: Callable[[list[str]], object]) -> list[asyncio.Task[None]]:
        """Returns the tasks of the chores and probes that it starts. `on_due` hears which senders have work."""
        await self.loop.in_database(self.witness.check)
        pending = await self.loop.in_database(partial(agenda.read, worker=self.name))
        own = [(each, self.dispatchers[each.sender]) for each in pending if each.sender in self.dispatchers]
        if due_now := [each.sender for each, dispatcher in own if _is_ours_to_send(each, dispatcher.sender)]:
            on_due(due_now)
        # What is due for a channel that no worker has fails, while a bot's deliveries wait for one.
        unserved = {each.sender for each in pending if each.is_due and not each.is_bot} - self.dispatchers.keys()
        swept = (unserved | {each.sender for each in pending if each.has_chores}) - self._sweeping
        self._sweeping |= swept
        probed = self._next_to_probe() | {each.sender for each, _ in own if each.is_in_trouble}
        work = [self._sweep(name, on_due) for name in swept] + [self.dispatchers[name].probe() for name in probed]
        return [*map(self.loop.start, work), await self.wake_steps(on_due)]

    async def wake_steps(self, on_due: Callable[[list[str]], object]) -> asyncio.Task[None]:
        """Returns the one task that publishes schedules and makes the notifications of steps, until none is due."""

        async def work() -> None:
            while self._are_steps_wanted and not self._is_stopping:
                self._are_steps_wanted = False
                has_more, senders = await self.loop.in_database(advance)
                self._are_steps_wanted |= has_more
                if senders:
                    on_due(senders)

        self._are_steps_wanted = True
        if self._advancing is None or self._advancing.done():
            self._advancing = self.loop.start(work())
        return self._advancing

    async def catch_up(self, linger: float) -> bool:
        """For a caller that has no timer. True if anything had to be done."""
        due_now: list[str] = []
        await asyncio.gather(*await self.sweep(due_now.extend))
        await self.deliver(due_now, linger)
        return bool(due_now)

    async def stop(self) -> None:
        """Claims no more, and waits for what is in flight to be recorded."""
        self._is_stopping, patience = True, self._settings.lease_seconds
        for dispatcher in (busy := list(self._running)):
            dispatcher.stop_claiming(within=patience)
        await asyncio.gather(*(each.finish_round() for each in busy))
        log.info("Stopping", extra=with_fields(in_flight=sum(each.in_flight for each in busy)))
        await self._until_idle()
        if unrecorded := sum(each.in_flight for each in busy):
            log.error("Stopping with outcomes unrecorded", extra=with_fields(count=unrecorded))

    def close(self) -> None:
        async def close_all() -> None:
            await self.loop.cancel_tasks()
            for dispatcher in self.dispatchers.values():
                await dispatcher.close()
            await self._senders.close()

        self.loop.run(close_all())
        self.loop.close()

    def _adopt(self, senders: Collection[Configured] | None) -> None:
        if senders is None:
            return
        before, self.dispatchers = self.dispatchers, {}
        for sender in senders:
            if (known := before.get(name := sender.route.name)) and known.sender is sender:
                self.dispatchers[name] = before.pop(name)
                continue
            setup = Setup(
                worker=self.name,
                sender=sender,
                queue=self._queue or Bookmark().due,
                recalls_in_a_pause=self._queue is None,
                catalog=self._catalog,
                renderer=self.renderer,
                checker=Checker.of(self._settings, send_rate=sender.rates.bot_per_second),
            )
            self.dispatchers[name] = Dispatcher(self.loop, setup, self.witness)
            # A new sender is probed first, since its links need the name that the probe finds.
            self._probe_turns.appendleft(name)
        self._probe_turns = deque(name for name in dict.fromkeys(self._probe_turns) if name in self.dispatchers)
        for gone in before.values():
            gone.stop_claiming(within=math.inf)
            self.loop.start(self._retire(gone, self._running.get(gone)))

    async def _retire(self, dispatcher: Dispatcher, running: asyncio.Task[None] | None) -> None:
        if running:
            await running
        await dispatcher.close()

    def _next_to_probe(self) -> set[str]:
        turns = self._probe_turns
        turns.rotate(-_PROBES_IN_A_SWEEP)
        return {turns[-1 - place] for place in range(min(_PROBES_IN_A_SWEEP, len(turns)))}

    async def _run(self, dispatcher: Dispatcher, linger: float) -> None:
        try:
            await dispatcher.run(linger)
        finally:
            del self._running[dispatcher]

    async def _sweep(self, name: str, on_due: Callable[[list[str]], object]) -> None:
        def unless_served(conn: Conn) -> None:
            if name not in workers.senders_served(conn):
                sweep_unserved(conn, name, due)

        try:
            if (dispatcher := self.dispatchers.get(name)) is None:
                await self.loop.in_database(unless_served)
            elif await dispatcher.sweep():
                on_due([name])
        finally:
            self._sweeping.discard(name)

    async def _until_idle(self) -> None:
        while self._running:
            await asyncio.wait(self._running.values())


def _is_ours_to_send(pending: agenda.Pending, sender: Configured) -> bool:
    """A sender that another worker is serving with slots to spare is left to it, so that workers share the senders."""
    is_held = pending.is_held and pending.fingerprint == sender.credential.fingerprint
    return pending.is_due and not is_held and not 0 < pending.out_elsewhere < sender.in_flight / 2
