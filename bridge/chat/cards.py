"""Shows a turn's approvals and questions, and takes their buttons away once they are settled."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from bridge.chat import card_wording
from bridge.chat.turn_state import LiveTurn
from db.bridge.failures import Failure
from domain.bridge.cadence import notice_wait
from domain.bridge.events import Ask
from domain.bridge.exhibit import Exhibit, exhibit
from domain.bridge.turn import Card, retired, with_break, with_card
from domain.delivery import Result
from domain.messages.message import Message
from domain.messages.sent import SentMessage
from domain.states import Outcome

# Seconds before a card is shown. A runtime also announces the approvals that it grants by itself, and settles those a
# moment later.
_GRACE = 0.3
# Seconds that a card waits for the text above it to be sent.
_TEXT_PATIENCE = 15


async def keep_cards(live: LiveTurn) -> None:
    """Until the turn has ended and no button is left."""
    keepers: list[_Keeper] = []
    while True:
        live.cards_changed.clear()
        keepers += (_Keeper(live, index) for index in range(len(keepers), len(live.turn.cards)))
        for keeper in keepers:
            await keeper.step()
        if live.turn.ended is not None and not live.cards_changed.is_set():
            return
        await live.cards_changed.wait()


class _Keeper:
    """Keeps one card up to date. The card can change at every await, so it is always read anew."""

    def __init__(self, live: LiveTurn, index: int) -> None:
        self._live, self._index, self._line = live, index, live.line
        self._place = live.card_place(index)
        self._drawn: tuple[Ask, Exhibit] | None = None

    @property
    def _card(self) -> Card:
        return self._live.turn.cards[self._index]

    @property
    def _sent(self) -> SentMessage | None:
        return self._live.context.standing.newest(self._place)

    def _change(self, change: Callable[[Card], Card]) -> None:
        self._live.update(with_card(self._live.turn, self._index, change(self._card)))

    async def step(self) -> None:
        card = self._card
        if not card.is_open and not card.retired:
            await self._retire()
        elif card.is_open and not card.posted:
            await self._post()
        elif card.is_open and card.outdated and self._sent:
            await self._redraw()
        await self._line.retire_older_copies(self._place)

    async def _post(self) -> None:
        live = self._live
        await live.context.clock.sleep(_GRACE)
        if not self._card.is_open:
            return
        live.update(with_break(live.turn))
        await live.context.clock.wait(live.caught_up, _TEXT_PATIENCE)
        if (message := await self._open_card(retries_file=True)) is None:
            return
        # Saved first, so that the buttons still mean this card after a restart.
        self._change(lambda card: replace(card, posted=True))
        await live.save()

        async def note(result: Result) -> None:
            if result.outcome is Outcome.SENT:
                self._change(lambda card: replace(card, posted=True))
            live.update(with_break(live.turn))
            await live.save(None if result.outcome is Outcome.SENT else Failure("approval", result))

        result = await self._line.deliver(message, self._place, then=note, wanted=lambda: self._card.is_open)
        if result.outcome is not Outcome.SENT:
            await self._say_it_is_lost()

    async def _say_it_is_lost(self) -> None:
        """Sends a notice instead of a second card, which could leave buttons that nobody can remove."""
        notice, attempts = card_wording.lost_card(self._card.ask, self._line.prefix), 0
        while self._card.is_open and self._card.posted:
            attempts += 1
            if (wait := notice_wait(await self._line.deliver(notice), attempts)) is None:
                return
            await self._live.context.clock.wait(self._live.ended, wait)

    async def _redraw(self) -> None:
        if (message := await self._open_card(retries_file=False)) is None:
            return
        result = await self._line.deliver(message, self._sent)
        if result.outcome is not Outcome.SENT:
            self._change(lambda card: replace(card, posted=False))

    async def _retire(self) -> None:
        outcome = self._card.outcome
        if sent := self._sent:
            shown = await self._exhibit()
            await self._line.deliver(card_wording.settled_card(self._live.turn, self._index, shown), sent)
        if self._card.outcome == outcome:
            self._change(retired)
            self._drawn = None

    async def _open_card(self, *, retries_file: bool) -> Message | None:
        """Sends the card's file first, so that the card can say whether it arrived.

        None if the card is settled meanwhile.
        """
        while self._card.is_open:
            ask, shown = self._card.ask, await self._exhibit()
            file = self._card.file
            if shown.whole is not None and (file is None or (retries_file and file is not Outcome.SENT)):
                await self._send_file(ask, shown.whole)
            if self._card.is_open and self._card.ask is ask:
                self._change(lambda card: replace(card, outdated=False))
                return card_wording.open_card(self._live.turn, self._index, shown, self._line.prefix)
        return None

    async def _exhibit(self) -> Exhibit:
        ask = self._card.ask
        if self._drawn is None or self._drawn[0] is not ask:
            self._drawn = ask, await asyncio.to_thread(exhibit, ask)
        return self._drawn[1]

    async def _send_file(self, ask: Ask, content: str) -> None:
        async def note(result: Result) -> None:
            if self._card.ask is ask:
                self._change(lambda card: replace(card, file=result.outcome))
            await self._live.save(None if result.outcome is Outcome.SENT else Failure("approval", result))

        with self._line.document(card_wording.file_name(self._live.turn, self._index), content) as document:
            caption = card_wording.file_caption(ask)
            await self._line.deliver(Message(caption, silent=True, attachments=(document,)), then=note)
