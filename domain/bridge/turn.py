"""A turn and all of its transitions. Its text and its cursor are one value, so they are always saved together."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from domain.bridge.answer import AnswerLayout
from domain.bridge.events import Ask, Asked, Choice, Effect, Ended, Ending, Said, Settled, ThreadEvent, ThreadView
from domain.states import Outcome

OVER = "The turn ended first."
NOT_PASSED_ON = "Your answer to this was not passed on."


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
    # Set before the request leaves, so a card with no sent message may still have arrived.
    posted: bool = False
    chosen: Choice | None = None
    outcome: str | None = None
    retired: bool = False
    # It has changed since its message was drawn.
    outdated: bool = False
    # What is ticked, of a question that takes several choices.
    selected: tuple[Choice, ...] = ()
    # What became of the file with all that does not fit. None if none has been tried.
    file: Outcome | None = None
    # Its request's answers are on their way to the runtime, or may have reached it.
    submitted: bool = False

    @property
    def is_open(self) -> bool:
        return self.outcome is None

    @property
    def picks(self) -> tuple[Choice, ...]:
        return self.selected if self.chosen is None else (*self.selected, self.chosen)

    @property
    def takes_text(self) -> bool:
        return self.ask.question is not None and (self.ask.takes_text or not self.ask.choices)


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentTurn:
    # Random, and part of each button's data, so that no button fits another turn.
    key: str
    thread: str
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
    # Offsets into the text at which a card stands in the chat.
    breaks: tuple[int, ...] = ()
    # The file with the whole answer has been dealt with.
    filed: bool = False

    @property
    def next_break(self) -> int | None:
        return next((offset for offset in self.breaks if offset > self.answer.sealed), None)

    @property
    def phase(self) -> Phase:
        if self.ended is not None:
            return Phase.ENDED
        if self.id is None:
            return Phase.STARTING
        return Phase.WAITING if any(card.is_open for card in self.cards) else Phase.RUNNING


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
    for request in {card.ask.request for card in turn.cards if card.is_open}:
        turn = settled(turn, request, OVER)
    return replace(turn, ended=ending)


def settled(turn: AgentTurn, request: str, outcome: str) -> AgentTurn:
    """The first outcome stands: a timeout is followed by a denial, which says less."""
    waiting = [card for card in turn.cards if card.is_open and card.ask.request == request]
    if not waiting:
        return turn

    def closed(card: Card) -> Card:
        if card.is_open:
            return replace(card, outcome=outcome)
        if any(each.submitted for each in waiting):
            return card
        # Its answer was waiting for the request's other questions, so the agent never got it.
        return replace(card, outcome=f"{outcome}\n{NOT_PASSED_ON}", retired=False)

    return replace(turn, cards=tuple(closed(card) if card.ask.request == request else card for card in turn.cards))


def with_card(turn: AgentTurn, index: int, card: Card) -> AgentTurn:
    return replace(turn, cards=(*turn.cards[:index], card, *turn.cards[index + 1 :]))


def toggled(card: Card, choice: Choice) -> Card:
    selected = tuple(each for each in card.ask.choices if (each in card.selected) != (each == choice))
    return replace(card, selected=selected, outdated=True)


def answers_with(turn: AgentTurn, index: int, choice: Choice | None) -> list[tuple[Ask, Choice]] | None:
    """All that the card's request needs, a pair for each selection. None while another of its questions is open."""
    request = turn.cards[index].ask.request
    cards = [card for card in decided(turn, index, choice).cards if card.ask.request == request]
    return None if any(card.is_open for card in cards) else [(c.ask, pick) for c in cards for pick in c.picks]


def decided(turn: AgentTurn, index: int, choice: Choice | None) -> AgentTurn:
    """`choice` is None when what is ticked is all.

    The runtime's own word that the request is settled may have come first. This replaces it on each of its questions.
    """
    turn = with_card(turn, index, replace(turn.cards[index], chosen=choice))
    request = turn.cards[index].ask.request
    for number, card in enumerate(turn.cards):
        if number == index or (card.ask.request == request and not card.is_open and card.picks):
            if card.picks[0].effect is Effect.ANSWER:
                outcome = "You answered: " + ", ".join(_as_said(card.ask, pick) for pick in card.picks)
            else:
                outcome = f"You chose: {card.picks[0].label}"
            stands = card.retired and (card.ask.question is None or card.outcome == outcome)
            turn = with_card(turn, number, replace(card, outcome=outcome, retired=stands))
    return turn


def retired(card: Card) -> Card:
    """An approval is not drawn again, and its subject, which can hold whole files, would go into every save."""
    return replace(card, retired=True, ask=replace(card.ask, subject=None))


def with_break(turn: AgentTurn) -> AgentTurn:
    """What the agent says from here on goes into a new message."""
    end = len(turn.text)
    return turn if end in (0, *turn.breaks) else replace(turn, breaks=(*turn.breaks, end))


def with_cards_again(turn: AgentTurn) -> AgentTurn:
    """Every open card is to be shown at the bottom. Its older copy keeps its buttons until the new one is there."""
    return replace(turn, cards=tuple(replace(card, posted=False) if card.is_open else card for card in turn.cards))


def restored(turn: AgentTurn, shown: Container[int]) -> AgentTurn:
    """`shown` are the cards that have a sent message. Any other is to be posted again, since the agent waits for it."""
    # A turn that 0.1.0 saved has no breaks.
    if any(card.is_open and card.posted for card in turn.cards):
        turn = with_break(turn)
    cards = tuple(replace(card, posted=index in shown) for index, card in enumerate(turn.cards))
    return replace(turn, cards=cards, answer=turn.answer.restored())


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
    if turn.answer.began_again:
        notes.append("Telegram did not confirm a draft of this answer, so some of it may appear twice.")
    return " ".join(notes)


def _as_said(ask: Ask, pick: Choice) -> str:
    return pick.label if pick in ask.choices else pick.value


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
            cards[ask.request, ask.question] = replace(card, ask=completed, outdated=True, file=None)
    return replace(turn, cards=tuple(cards.values()))
