"""Shows a turn's approvals and questions, and takes their buttons away once they are settled."""

from dataclasses import replace

from bridge import card_wording
from bridge.live import LiveTurn
from db.bridge.failures import Failure
from domain.bridge.turn import shown_in, with_card
from domain.delivery import Result
from domain.states import Outcome

# A runtime announces the approvals that it grants by itself too, and settles them a moment later.
_GRACE = 0.3


async def keep_cards(live: LiveTurn) -> None:
    """Until the turn has ended and no button is left."""
    while True:
        live.cards_changed.clear()
        for index in range(len(live.turn.cards)):
            card = live.turn.cards[index]
            if card.is_open and not card.posted:
                await _post(live, index)
            elif card.is_open and card.outdated and card.message_id is not None:
                live.update(with_card(live.turn, index, replace(card, outdated=False)))
                drawn = card_wording.open_card(live.turn, index, live.line.prefix)
                await live.line.deliver(live.turn.topic, replace(drawn, edits=card.message_id))
            elif not card.is_open and card.message_id is not None and not card.retired:
                await live.line.deliver(live.turn.topic, card_wording.settled_card(card))
                live.update(with_card(live.turn, index, replace(live.turn.cards[index], retired=True)))
            for copy in live.turn.cards[index].copies:
                await live.line.deliver(live.turn.topic, card_wording.older_copy(copy))
                card = live.turn.cards[index]
                live.update(with_card(live.turn, index, replace(card, copies=card.copies[1:])))
        if live.turn.ended is not None and not live.cards_changed.is_set():
            return
        await live.cards_changed.wait()


async def _post(live: LiveTurn, index: int) -> None:
    await live.context.clock.sleep(_GRACE)
    if not live.turn.cards[index].is_open:
        return
    # Saved first, so that the buttons still mean this card after a restart.
    live.update(with_card(live.turn, index, replace(live.turn.cards[index], posted=True, outdated=False)))
    await live.save()

    async def note(result: Result) -> None:
        if result.message_id is not None:
            live.update(with_card(live.turn, index, shown_in(live.turn.cards[index], result.message_id)))
        await live.save(None if result.outcome is Outcome.SENT else Failure("approval", result))

    await live.line.deliver(live.turn.topic, card_wording.open_card(live.turn, index, live.line.prefix), then=note)
