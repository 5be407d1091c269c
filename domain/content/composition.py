"""From an event to the messages that carry it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

from domain.alerts.state import Alert
from domain.alerts.wording import framed, with_own_labels
from domain.content.attachments import Album, albums, usable
from domain.content.choices import Chosen, button_data
from domain.content.events import Action, Event
from domain.content.kinds import Kind
from domain.content.plan import Offered, Plan, Split, letter, plan, resumed, with_albums
from domain.delivery.facts import Person
from domain.messages.message import Button, Message
from domain.messages.sent import Notice
from domain.senders.channels import channel_of
from domain.text.characters import is_visible
from domain.text.formatted import Text, as_plain, bold, italic
from domain.text.splitting import MAX_UNITS, fits, lead
from domain.text.templates import TemplateError, Templates
from domain.text.words import Words

# The most that one message of a digest or a batch lists.
DIGEST_ITEMS = 30
# A kind's template for batches has this after the kind's name. No kind's own name can have it.
BATCH_SUFFIX = "-batch"
DEFAULT_BATCH = f"default{BATCH_SUFFIX}"
_DIGEST_TITLE_UNITS = 200
_NAME_UNITS = 24

RenderEvent = Callable[[Templates, Event, Person, str | None], Text]


@dataclass(frozen=True, slots=True, kw_only=True)
class Progress:
    """What a delivery's earlier requests have settled about the rest."""

    plain: bool = False
    parts_sent: int = 0
    # The pieces of its text, once the first of several has left.
    stored: Split | None = None
    as_documents: tuple[int, ...] = ()
    left_out: tuple[int, ...] = ()
    # No more attachments are tried.
    text_only: bool = False
    # The attachments of a version that it overtook, which go as if they were its own.
    carried: Album = ()


def render(templates: Templates, name: str, person: Person, **values: object) -> Text:
    return templates.render(name, values, timezone=person.timezone, locale=person.locale)


def render_event(templates: Templates, event: Event, person: Person, recipient: str | None) -> Text:
    event = event.in_locale(person.locale)
    action = event.action and _as_templates_see(event.action)
    known = {"kind": event.kind, "organizer": event.organizer, "occurred_at": event.occurred_at}
    return render(templates, event.kind, person, data=event.data, action=action, recipient=recipient, **known)


def compose(
    templates: Templates,
    event: Event,
    kind: Kind,
    person: Person,
    progress: Progress,
    *,
    recipient: str | None,
    channel: str,
    max_parts: int | None,
    text_of: RenderEvent = render_event,
    alert: Alert | None = None,
) -> tuple[Plan, list[int]]:
    """The plan, and the places of the attachments that are not in it. `max_parts` is None for any length."""
    event, words, plain = event.in_locale(person.locale), templates.words(person.locale), progress.plain
    event = with_own_labels(event, words) if alert else event
    action = event.action or Action()
    button = None if action.url is None else Button(action.label or kind.button_in(words), action.url)
    shown = action.choices if channel_of(channel).shows_choices or channel_of(channel).links_to_choices else ()
    choices = tuple(Button(each.label, data=button_data(place), style=each.style) for place, each in enumerate(shown))
    links = tuple(Button(each.label, each.url, stays=True, is_app=each.is_app) for each in event.links)
    offered = Offered(button, choices, links)
    attachments = event.attachments or progress.carried
    going = usable(attachments, channel, as_documents=progress.as_documents, left_out=progress.left_out)
    media = albums(going, of=attachments)[: progress.parts_sent if progress.text_only else None] if going else ()
    kept = {each.place for album in media for each in album}
    missing = [each for each in attachments if each.place not in kept]
    left_out = [each.place for each in missing]

    if progress.stored is not None and progress.parts_sent >= len(media):
        pieces_sent = progress.parts_sent - len(media)
        rest = resumed(progress.stored, offered, plain=plain, parts_sent=pieces_sent)
        return replace(rest, albums=media), left_out
    text = text_of(templates, event, person, recipient)
    if alert:
        text = framed(text, alert, words, person.timezone)
    if missing:
        text += "\n\n" + italic(missing_note(len(missing), words, [each.name for each in missing if each.name]))
    if max_parts is None:
        # Without a title, the text's first line serves.
        subject = headline(event.kind, event.data) if event.data.get("title") else None
        return letter(
            text, offered, subject=subject, enclosed=tuple(each for each in going if each.place in kept)
        ), left_out
    laid_out = plan(text, offered, plain=plain, max_parts=max_parts)
    if media:
        laid_out = with_albums(laid_out, media, parts_sent=progress.parts_sent, has_action=bool(offered.notice_room))
    return laid_out, left_out


def messages_of(laid_out: Plan, event: Event, locale: str) -> list[Message]:
    # One message makes one sound, however many parts it has.
    parts = [laid_out.message(part, silent=event.silent or part > 0, locale=locale) for part in range(laid_out.total)]
    if not (event.preview or event.protect):
        return parts
    return [replace(each, preview=event.preview, protected=event.protect) for each in parts]


def _as_templates_see(action: Action) -> dict[str, object]:
    choices = tuple(map(asdict, action.choices))
    return {"id": action.id, "url": action.url, "label": action.label, "deadline": action.deadline, "choices": choices}


def notice_text(templates: Templates, notice: Notice, event: Event, person: Person, chosen: Chosen | None) -> Text:
    """The line that says what became of a message's action, or all that is left of one that is recalled."""
    if notice is not Notice.ANSWERED or chosen is None:
        return fixed_notice(templates, notice, person.timezone, person.locale)
    answer = "✓ " + bold(label_of(chosen, event, person.locale))
    return answer + " · " + lead(Text(chosen.name), _NAME_UNITS) if chosen.name else answer


@lru_cache(maxsize=1024)
def fixed_notice(templates: Templates, notice: Notice, timezone: str, locale: str) -> Text:
    """A notice that is the same for every event."""
    # A deployment's own `button_gone` would word TAKEN as one more way of being gone.
    if notice is Notice.TAKEN:
        return "✓ " + bold(templates.words(locale).gettext("It is yours."))
    why = Notice.WITHDRAWN if notice is Notice.RECALLED else notice
    return templates.render("button_gone", {"why": why.value}, timezone=timezone, locale=locale)


def label_of(chosen: Chosen, event: Event, locale: str) -> str:
    action = event.in_locale(locale).action or Action()
    return next((each.label for each in action.choices if each.id == chosen.choice), chosen.choice)


def digest_part(
    templates: Templates, events: Sequence[Event], person: Person, *, continued: bool, plain: bool
) -> tuple[Text, int]:
    """A message with as many of the events as fit, and how many that is. No item is ever cut in two."""
    items = [_digest_item(event.in_locale(person.locale)) for event in events]
    for count in range(len(items), 0, -1):
        text = render(templates, "digest", person, items=items[:count], continued=continued)
        text = as_plain(text) if plain else text
        if fits(text):
            return text, count
    return lead(text, MAX_UNITS), 1


def batch_text(
    templates: Templates, kind: Kind, events: Sequence[Event], person: Person, *, count: int, plain: bool
) -> Text:
    """One message for `count` notifications. It lists as many of `events`, the first of them, as fit."""
    name = kind.name + BATCH_SUFFIX if templates.has(kind.name + BATCH_SUFFIX) else DEFAULT_BATCH
    items = [_batch_item(templates, event.in_locale(person.locale), person) for event in events]
    known = {"kind": kind.name, "label": kind.label_in(templates.words(person.locale)), "count": count}
    for shown in range(len(items), 0, -1):
        text = render(templates, name, person, items=items[:shown], more=count - shown, **known)
        if not is_visible(text.text):
            raise TemplateError("the message has no visible text")
        text = as_plain(text) if plain else text
        if fits(text):
            return text
    return lead(text, MAX_UNITS)


def _batch_item(templates: Templates, event: Event, person: Person) -> dict[str, object]:
    item = _digest_item(event) | {"data": event.data, "organizer": event.organizer, "occurred_at": event.occurred_at}
    if not (event.data.get("title") or event.data.get("text")):
        # Otherwise every line would only name the kind.
        with suppress(TemplateError):
            item["title"] = headline(event.kind, {"text": render_event(templates, event, person, None).text})
    return item


def headline(kind: str, data: Mapping[str, Any]) -> str:
    """One line that stands for an event in a list."""
    title = str(data.get("title") or data.get("text") or kind.replace("_", " ").capitalize())
    return lead(Text(" ".join(title[: 4 * _DIGEST_TITLE_UNITS].split())), _DIGEST_TITLE_UNITS).text


def _digest_item(event: Event) -> dict[str, object]:
    return {
        "title": headline(event.kind, event.data),
        "starts_at": event.data.get("starts_at"),
        "url": event.action and event.action.url,
    }


def missing_note(count: int, words: Words, names: Sequence[str] = ()) -> str:
    said = words.ngettext("{count} attachment could not be sent.", "{count} attachments could not be sent.", count)
    return f"{said} ({', '.join(names)})" if names else said
