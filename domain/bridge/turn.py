"""A turn and all of its transitions. Its text and its cursor are one value, so they are always saved together."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from domain.bridge.answer import AnswerLayout
from domain.bridge.events import Ask, Asked, Choice, Ended, Ending, Said, Settled, ThreadEvent, ThreadView

OVER = "The turn ended first."


class Phase(Enum):
    # The runtime may or may not have got the request to start.
    STARTING = auto()
    RUNNING = auto()
    WAITING = auto()
    ENDED = auto()


@dataclass(frozen=True, slots=True)
class Card:
    """An ask, and what has become of the message that shows it."""

    ask: Ask
    # Set before the request leaves, so a card with no message id may still have arrived.
    posted: bool = False
    message_id: int | None = None
    chosen: Choice | None = None
    outcome: str | None = None
    retired: bool = False
    # Earlier messages that show it, and still have their buttons.
    copies: tuple[int, ...] = ()
    # It has changed since its message was drawn.
    outdated: bool = False

    @property
    def is_open(self) -> bool:
        return self.outcome is None


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentTurn:
    # Random, and part of each button's data, so that no button fits another turn.
    key: str
    thread: str
    topic: int | None = None
    compacts: bool = False
    # The thread's latest turn before this one, by which this one is found if its id never came back.
    after: str | None = None
    id: str | None = None
    cursor: int = 0
    text: str = ""
    items: tuple[str, ...] = ()
    cards: tuple[Card, ...] = ()
    ended: Ended | None = None
    timed_out: bool = False
    has_gap: bool = False
    answer: AnswerLayout = field(default_factory=AnswerLayout)

    @property
    def phase(self) -> Phase:
        if self.ended is not None:
            return Phase.ENDED
        if self.id is None:
            return Phase.STARTING
        return Phase.WAITING if any(card.is_open for card in self.cards) else Phase.RUNNING


Turn = AgentTurn  # Its name in 0.1.0.


def skips_events(turn: AgentTurn, event: ThreadEvent) -> bool:
    return event.previous is not None and event.previous > turn.cursor


def after_event(turn: AgentTurn, event: ThreadEvent) -> AgentTurn:
    """An event that was seen before changes nothing, so a stream may be replayed from any earlier point."""
    if event.seq <= turn.cursor or turn.ended is not None:
        return turn
    turn = replace(turn, cursor=event.seq, has_gap=turn.has_gap or skips_events(turn, event))
    if event.turn not in (None, turn.id):
        return turn
    match event.what:
        case Said() as said:
            return _after_said(turn, said)
        case Asked(asks):
            return _with_asks(turn, asks)
        case Settled(request, outcome):
            return settled(turn, request, outcome)
        case Ended() as ending:
            return ended(turn, ending)
    return turn


def after_view(turn: AgentTurn, view: ThreadView) -> AgentTurn:
    """What reading the thread settles. An ending is left to the events, which hold the text before it."""
    if turn.ended is not None:
        return turn
    found = turn.id or view.following(turn.after)
    if found not in dict(view.turns):
        return ended(turn, Ended(Ending.LOST))
    turn = replace(turn, id=found)
    return _with_asks(turn, view.pending) if view.running == found else turn


def ended(turn: AgentTurn, ending: Ended) -> AgentTurn:
    if turn.ended is not None:
        return turn
    cards = tuple(replace(card, outcome=OVER) if card.is_open else card for card in turn.cards)
    return replace(turn, ended=ending, cards=cards)


def settled(turn: AgentTurn, request: str, outcome: str) -> AgentTurn:
    """The first outcome stands: a timeout is followed by a denial, which says less."""
    cards = (replace(c, outcome=outcome) if c.is_open and c.ask.request == request else c for c in turn.cards)
    return replace(turn, cards=tuple(cards))


def with_card(turn: AgentTurn, index: int, card: Card) -> AgentTurn:
    return replace(turn, cards=(*turn.cards[:index], card, *turn.cards[index + 1 :]))


def answers_with(turn: AgentTurn, index: int, choice: Choice) -> list[tuple[Ask, Choice]] | None:
    """All that the card's request needs, or None while another of its questions is open."""
    request, answers = turn.cards[index].ask.request, []
    for number, card in enumerate(turn.cards):
        if card.ask.request == request:
            chosen = choice if number == index else card.chosen
            if chosen is None:
                return None
            answers.append((card.ask, chosen))
    return answers


def with_cards_due(turn: AgentTurn) -> AgentTurn:
    """A card that may never have arrived is to be posted again, since the agent waits for it."""
    return replace(turn, cards=tuple(replace(card, posted=card.message_id is not None) for card in turn.cards))


def with_cards_again(turn: AgentTurn) -> AgentTurn:
    """Every open card is to be shown at the bottom. Its older copy keeps its buttons until the new one is there."""
    return replace(turn, cards=tuple(replace(card, posted=False) if card.is_open else card for card in turn.cards))


def shown_in(card: Card, message_id: int) -> Card:
    older = () if card.message_id is None else (card.message_id,)
    return replace(card, posted=True, message_id=message_id, copies=(*card.copies, *older))


def restored(turn: AgentTurn) -> AgentTurn:
    return replace(with_cards_due(turn), answer=turn.answer.restored())


def closing(turn: AgentTurn) -> str | None:
    """What follows the agent's text. None while more text may come."""
    if turn.ended is None:
        return None
    notes = []
    match turn.ended.ending:
        case Ending.COMPLETED if turn.compacts:
            notes.append("The thread has been compacted.")
        case Ending.COMPLETED if not turn.text.strip():
            notes.append("The agent finished without an answer.")
        case Ending.FAILED:
            notes.append(f"The turn failed: {turn.ended.error[:500]}" if turn.ended.error else "The turn failed.")
        case Ending.INTERRUPTED:
            notes.append("Interrupted, because it ran past the time limit." if turn.timed_out else "Interrupted.")
    if turn.has_gap:
        notes.append("The runtime no longer had all of this answer.")
    if turn.answer.in_doubt:
        notes.append("Part of this answer may not have arrived.")
    return " ".join(notes)


def _after_said(turn: AgentTurn, said: Said) -> AgentTurn:
    known = said.item in turn.items
    if not said.text or (said.whole and known):
        return turn
    if known:
        return replace(turn, text=turn.text + said.text)
    return replace(turn, text=turn.text + ("\n\n" if turn.text else "") + said.text, items=(*turn.items, said.item))


def _with_asks(turn: AgentTurn, asks: Iterable[Ask]) -> AgentTurn:
    cards = {(card.ask.request, card.ask.question): card for card in turn.cards}
    for ask in asks:
        card = cards.setdefault((ask.request, ask.question), Card(ask))
        # A thread's list of pending approvals may lack what its events tell. A settled card stays as it was decided on.
        if card.is_open and card.ask.subject is None and ask.subject is not None:
            # The buttons that are out name their choices by position.
            completed = replace(ask, choices=card.ask.choices)
            cards[ask.request, ask.question] = replace(card, ask=completed, outdated=True)
    return replace(turn, cards=tuple(cards.values()))
