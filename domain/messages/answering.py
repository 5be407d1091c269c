"""Whether a choice counts as the answer, be it pressed in a chat or confirmed on a page."""

from datetime import datetime

from domain.content.composition import label_of
from domain.content.events import Event
from domain.delivery.facts import Facts
from domain.messages.revisions import why_button_is_dead
from domain.messages.sent import Notice
from domain.text.words import Words, translatable

NOT_OURS = translatable("This button no longer works.")
NOT_THEIRS = translatable("This is for someone else to answer.")
GONE = translatable("This is no longer available.")
_TOO_LATE = {
    Notice.WITHDRAWN: translatable("This was withdrawn."),
    Notice.CLOSED: GONE,
    Notice.LAPSED: translatable("The time to respond has passed."),
}


def refusal(known: Facts, event: Event, place: int, words: Words, now: datetime) -> str | None:
    """What the person is told if the choice at this place does not count."""
    if event.action is None or event.action.id is None or place >= len(event.action.choices):
        return words.gettext(NOT_OURS)
    if known.answer is not None and not known.withdrawn:
        return words.gettext("Already answered: {choice}", choice=label_of(known.answer, event, words.locale))
    if dead := why_button_is_dead(known, now):
        return words.gettext("It is yours." if dead is Notice.CLOSED and known.taken else _TOO_LATE[dead])
    return None
