"""Every kind's wording in every language, with sample data that anyone on the staff can change."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import streamlit as st
from markupsafe import Markup

from console import deployment, ui
from console.auth.access import Visit
from console.panels.bubble import bubble, phone
from console.wording import words
from db.content import previews
from db.core import catalog
from db.core.calls import Json, Refusal
from domain.alerts import buttons
from domain.alerts.state import Alert
from domain.content import composition, samples
from domain.content.kinds import Kind, OutsideHours
from domain.content.previewer import Previewer, Subject
from domain.delivery.facts import Person
from domain.messages.message import Message
from domain.messages.sent import Notice
from domain.senders.routes import EMAIL
from domain.text.templates import TemplateError

_Rendering = Callable[[Person], list[Message]]
_LISTED = 3
_MOST_CHARACTERS = 10_000


def show(visit: Visit) -> None:
    ui.title("Templates", "How each kind reads in each language. Nothing here is sent or stored.")
    previewer, kinds = deployment.current().previewer, catalog.read_kinds(visit.conn)
    if previewer is None:
        ui.notice("bad", "The console could not load the templates.", "Its log says why, and so does tellwell doctor.")
        return
    names, asked = sorted(kinds), ui.asked("kind")
    if asked and asked not in kinds:
        ui.notice("warn", f"There is no kind “{asked}”.")
    st.session_state["templates.kind"] = (
        asked if asked in kinds else "invitation" if "invitation" in kinds else names[0]
    )
    choosing, reading = st.columns([1, 2], gap="large")
    with choosing:
        kind = kinds[st.selectbox("Kind", names, key="templates.kind", on_change=_keep_in_address)]
        event = _sample_event(visit, previewer, kind)
        zone = st.text_input("Reader's time zone", "UTC", max_chars=100, key="templates.zone").strip()
    with reading:
        try:
            reader = previews.reader(visit.conn, locale=None, timezone=zone or None)
            subject = previews.subject_of(visit.conn, event)
        except Refusal as refusal:
            ui.notice("warn", "This sample would be refused.", f"{refusal}.")
            return
        forms = _forms(previewer, subject, visit)
        form = st.pills(
            "Show", list(forms), default=next(iter(forms)), required=True, key=f"templates.form.{kind.name}"
        )
        locales = dict.fromkeys([*previewer.templates.languages, *previewer.templates.locales_of(kind.name)])
        _phones(forms[form], [replace(reader, locale=each) for each in locales])


def _keep_in_address() -> None:
    st.query_params["kind"] = st.session_state["templates.kind"]


def _sample_event(visit: Visit, previewer: Previewer, kind: Kind) -> Json:
    ui.heading("Sample data", "A list or an object is typed as JSON. Clear a field to leave it out.")
    read = previewer.templates.fields_of(kind.name)
    types, data = samples.fields_of(kind, read), {}
    for name, made_up in samples.sample(kind, read, visit.now).items():
        widget = st.text_area if name in ("text", "body", "description") else st.text_input
        key = f"templates.{kind.name}.{name}"
        st.session_state.setdefault(key, made_up)
        # As code, because a label is Markdown.
        if typed := widget(f"`{name}`", max_chars=_MOST_CHARACTERS, key=key):
            data[name] = _as_json(typed) if types[name].startswith("any") else typed
    url = st.text_input("Button's link", "https://example.com/42", max_chars=2000, key="templates.url").strip()
    # Only a kind without a lifetime needs one.
    deadline = None if kind.lifetime else (visit.now + timedelta(days=1)).replace(minute=0, second=0).isoformat()
    action = {"url": url or None, "deadline": deadline}
    return {"kind": kind.name, "data": data, "action": action, "then": []}


def _as_json(typed: str) -> Any:
    try:
        return json.loads(typed)
    except (ValueError, RecursionError):
        return typed


def _forms(previewer: Previewer, subject: Subject, visit: Visit) -> dict[str, _Rendering]:
    """The ways in which this kind can come to be read."""
    templates, kind, events = previewer.templates, subject.kind, [subject.event] * _LISTED

    def whole(**changes: Any) -> _Rendering:
        return lambda person: previewer.messages(replace(subject, **changes), person)

    def alerted(alert: Alert, **changes: Any) -> _Rendering:
        def messages(person: Person) -> list[Message]:
            *first, last = whole(alert=alert, **changes)(person)
            keys = buttons.keyboard([alert], 0, templates.words(person.locale))
            return [*first, replace(last, buttons=keys + last.buttons)]

        return messages

    def batch(person: Person) -> list[Message]:
        return [Message(composition.batch_text(templates, kind, events, person, count=_LISTED + 2, plain=False))]

    def digest(person: Person) -> list[Message]:
        return [Message(composition.digest_part(templates, events, person, continued=False, plain=False)[0])]

    def notices(person: Person) -> list[Message]:
        shown = (Notice.WITHDRAWN, Notice.LAPSED, Notice.CLOSED, Notice.TAKEN)
        return [Message(composition.fixed_notice(templates, each, person.timezone, person.locale)) for each in shown]

    if "alert" in (kind.name, kind.like):
        firing = Alert(id=0, event_id=0)
        resolved = replace(subject.event, data={**subject.event.data, "resolved": True})
        return {
            "Firing": alerted(firing),
            "Acknowledged": alerted(replace(firing, acknowledged_by="Ada")),
            "Silenced": alerted(replace(firing, silenced_by="Ada", silenced_until=visit.now + timedelta(hours=1))),
            "Resolved": alerted(replace(firing, resolved_at=visit.now), event=resolved),
        }
    forms = {"In Telegram": whole(), "By e-mail": whole(channel=EMAIL)}
    forms |= {"In a batch": batch} if kind.batch else {}
    forms |= {"In a digest": digest} if kind.outside_hours is OutsideHours.DIGEST else {}
    return forms | {"Once its button is gone": notices}


def _phones(render: _Rendering, readers: Sequence[Person]) -> None:
    def content(person: Person) -> Markup:
        try:
            return ui.joined(map(bubble, render(person)))
        except TemplateError as error:
            more = ui.with_note("With this data, the notification would fail.", f"{error}.")
            return ui.notice_html("bad", "The template cannot make this message.", more)

    phones = (phone(words.language(each.locale), content(each)) for each in readers)
    ui.draw(Markup('<div class="phones">{}</div>').format(ui.joined(phones)))
