"""Passes a person's decision or answer on to the runtime."""

from contextlib import suppress
from dataclasses import replace

from bridge.chat import card_wording, wording
from bridge.chat.turn_state import LiveTurn, TakenOver
from bridge.runtime import NotFound, Refused
from domain.bridge.events import Choice, Effect
from domain.bridge.turn import AgentTurn, answers_with, decided, settled, toggled, with_card

# A card, and its choice. None stands for "Done" under a question that takes several.
Pick = tuple[int, Choice | None]


def pressed(turn: AgentTurn, token: str) -> Pick | None:
    """Handles a press. Only this conversation's turn is searched, so that a button works in no other."""
    for index, card in enumerate(turn.cards):
        for number, choice in enumerate(card_wording.offered(card.ask)):
            if card.is_open and card_wording.choice_token(turn, index, number) == token:
                return index, choice
    return None


def typed(turn: AgentTurn, argument: str, *, allow: bool) -> Pick | None:
    """The id may be left out while only one approval is waiting."""
    words = argument.split()
    effect = Effect.ALLOW if allow else Effect.DENY
    if allow and words and words[-1].lower() == "remember":
        words, effect = words[:-1], Effect.ALLOW_ALWAYS
    waiting = [
        (index, card.ask)
        for index, card in enumerate(turn.cards)
        if card.is_open and card.ask.question is None and words in ([], [card.ask.request])
    ]
    if len(waiting) != 1:
        return None
    index, ask = waiting[0]
    return next(((index, choice) for choice in ask.choices if choice.effect is effect), None)


def written(turn: AgentTurn, text: str) -> Pick | None:
    questions = (index for index, card in enumerate(turn.cards) if card.is_open and card.takes_text)
    return next(((index, Choice(Effect.ANSWER, "Other", text)) for index in questions), None)


async def decide(live: LiveTurn, index: int, choice: Choice | None) -> str | None:
    """Gives what to tell the person, if the card does not say it all."""
    card = live.turn.cards[index]
    if choice is None and not card.selected:
        return card_wording.CHOOSE_FIRST
    if choice is not None and card.ask.takes_several and choice in card.ask.choices:
        live.update(with_card(live.turn, index, toggled(card, choice)))
        await _save(live)
        return None
    if (answers := answers_with(live.turn, index, choice)) is not None:
        # Marked before the call, since the event that settles the request can arrive before the call returns.
        _mark(live, index, submitted=True)
        try:
            await live.context.runtime.answer(live.turn.thread, answers)
        except Refused as refusal:
            _mark(live, index, submitted=False)
            if not isinstance(refusal, NotFound):
                raise
            live.update(settled(live.turn, card.ask.request, wording.SETTLED_ELSEWHERE))
            return "That had already been settled."
    live.update(decided(live.turn, index, choice))
    await _save(live)
    return None


def _mark(live: LiveTurn, index: int, *, submitted: bool) -> None:
    live.update(with_card(live.turn, index, replace(live.turn.cards[index], submitted=submitted)))


async def _save(live: LiveTurn) -> None:
    # The turn may have ended, and its row gone, while the runtime answered.
    with suppress(TakenOver):
        await live.save()
