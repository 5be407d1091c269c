"""The cards that show an approval or a question, and the data of their buttons."""

from bridge.wording import ACTION
from domain.bridge.events import Ask, Effect
from domain.bridge.turn import AgentTurn, Card
from domain.message import Button, Message
from domain.text.formatted import Entity, Text, bold, join
from domain.text.splitting import lead

_LONGEST_DETAIL = 3000


def choice_token(turn: AgentTurn, card: int, choice: int) -> str:
    return f"{turn.key}:{card}:{choice}"


def open_card(turn: AgentTurn, index: int, prefix: str | None) -> Message:
    ask = turn.cards[index].ask
    buttons = tuple(
        (Button(choice.label, data=ACTION + choice_token(turn, index, number)),)
        for number, choice in enumerate(ask.choices)
    )
    if ask.question is not None:
        how = "Choose, or write your answer" if buttons else "Write your answer"
        return Message(_card_text(ask, f"{how} after {prefix}." if prefix else f"{how}."), buttons)
    lasting = (choice for choice in ask.choices if choice.effect is Effect.ALLOW_ALWAYS)
    warnings = [f"“{choice.label}” grants lasting access: you will not be asked again." for choice in lasting][:2]
    return Message(_card_text(ask, "\n".join([*warnings, f"Approval {ask.request[:80]}"])), buttons)


def settled_card(card: Card) -> Message:
    return Message(_card_text(card.ask, (card.outcome or "")[:300]), edits=card.message_id)


def older_copy(message_id: int) -> Message:
    return Message(Text("This is shown again below."), edits=message_id)


def _card_text(ask: Ask, footer: str) -> Text:
    heading = "The agent asks" if ask.question is not None else "The agent wants approval"
    pieces = [bold(heading) + "\n" + lead(Text(ask.title), 500)]
    if ask.detail.strip():
        detail = lead(Text(ask.detail), _LONGEST_DETAIL)
        # As code, a command keeps its spacing and nothing in it becomes a link.
        pieces.append(detail if ask.question is not None else Text(detail.text, (Entity("pre", 0, detail.units),)))
    return join([*pieces, footer], "\n\n")
