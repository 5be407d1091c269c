"""Passes a person's decision or answer on to the runtime."""

from contextlib import suppress
from dataclasses import replace

from bridge import card_wording, wording
from bridge.live import LiveTurn, TakenOver
from bridge.runtime import NotFound
from domain.bridge.events import Choice, Effect
from domain.bridge.turn import AgentTurn, answers_with, settled, with_card

Pick = tuple[int, Choice]


def pressed(turn: AgentTurn, token: str) -> Pick | None:
    """Only this chat's own turn is searched, which binds a button to its chat."""
    for index, card in enumerate(turn.cards):
        for number, choice in enumerate(card.ask.choices):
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
    questions = (index for index, card in enumerate(turn.cards) if card.is_open and card.ask.question is not None)
    return next(((index, Choice(Effect.ANSWER, "Other", text)) for index in questions), None)


async def decide(live: LiveTurn, index: int, choice: Choice) -> str | None:
    """Gives what to tell the person, if the card does not say it all."""
    request = live.turn.cards[index].ask.request
    if (answers := answers_with(live.turn, index, choice)) is not None:
        try:
            await live.context.runtime.answer(live.turn.thread, answers)
        except NotFound:
            live.update(settled(live.turn, request, wording.SETTLED_ELSEWHERE))
            return "That had already been settled."
    outcome = f"You answered: {choice.value}" if choice.effect is Effect.ANSWER else f"You chose: {choice.label}"
    live.update(with_card(live.turn, index, replace(live.turn.cards[index], chosen=choice, outcome=outcome)))
    # The turn may have ended, and its row gone, while the runtime answered.
    with suppress(TakenOver):
        await live.save()
    return None
