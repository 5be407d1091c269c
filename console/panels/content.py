"""A notification's message as the chat shows it. It is hidden until an operator reveals it."""

import streamlit as st

from console import deployment, ui
from console.auth.access import Visit
from console.panels.bubble import bubble
from console.wording import words
from db.core import catalog
from db.core.connection import Conn
from db.delivery.history import audit
from db.support.deliveries import contents
from db.support.deliveries.contents import Source
from domain.content import composition
from domain.content.events import Event
from domain.content.previewer import Previewer, Subject
from domain.messages.message import Message
from domain.messages.preview import Shown, Standing, relayed, shown
from domain.messages.sent import Notice
from domain.states import Purpose, State
from domain.text.formatted import Text
from domain.text.templates import TemplateError, Templates
from domain.text.words import ENGLISH

_REVEALED = "revealed"
_NOTES = {
    Standing.AS_SENT: "As it was sent.",
    Standing.EDITED: "As it reads now, after an edit.",
    Standing.IN_DOUBT: "An edit was not confirmed, so it may read otherwise.",
    Standing.REPLACED: "As it read before a newer version replaced it.",
    Standing.DELETED: "As it read before it was deleted from the chat.",
}
_UNCONFIRMED = {
    None: "The record of its delivery has been pruned, so it may not have been sent, or have been edited since.",
    State.UNCERTAIN: "It may or may not have arrived.",
}
_ABSENT = (Standing.REPLACED, Standing.DELETED, Standing.UNCONFIRMED)


def show(visit: Visit, notification_id: int) -> None:
    here = ui.kept_while_here()
    if not visit.member.is_operator:
        here.pop(_REVEALED, None)
        st.caption("Hidden. Only an operator can reveal it.")
        return
    revealed: set[int] = here.setdefault(_REVEALED, set())

    def reveal(each: int) -> None:
        if each not in revealed:
            audit(visit.conn, visit.operator(), "reveal", delivery_id=each)
            revealed.add(each)

    if notification_id not in revealed:
        st.caption("Hidden. Revealing it is recorded under your name.")
        if st.button("Reveal content", key=f"reveal.{notification_id}", icon=":material/visibility:"):
            reveal(notification_id)
            st.rerun()
        return
    _draw(visit.conn, notification_id)
    if newer := contents.successor(visit.conn, notification_id):
        # It is another notification's content, so it has an entry of its own.
        reveal(newer)
        ui.say(ui.joined(["The same message was then edited into ", ui.notification_link(newer), ":"]))
        _draw(visit.conn, newer)
    st.button("Hide content", icon=":material/visibility_off:", on_click=revealed.clear)


def _draw(conn: Conn, notification_id: int) -> None:
    if contents.is_gone(conn, notification_id):
        st.caption("Its content has been deleted, because it was older than Tellwell is set to keep it.")
        return
    source, templates = contents.read(conn, notification_id), deployment.current().templates
    if source is None:
        st.caption("Tellwell made this message itself, so it has no content of its own.")
        return
    if source.carrier is Purpose.BACKLOG and source.digest_id is None:
        links = ui.joined(map(ui.notification_link, contents.carried_by(conn, notification_id)), ", ")
        ui.say(ui.joined(["It joins the texts of these, in this order: ", links]))
        return
    try:
        messages = _messages(conn, source, templates)
    except TemplateError:
        st.caption("The console's templates cannot make this message. This is what the application published.")
        for event in source.events:
            _published(event)
        return
    if not messages:
        st.caption("It lists nothing.")
    for each in messages:
        note = _NOTES.get(each.standing) or _UNCONFIRMED.get(source.state, "Not sent. This is how it would read.")
        before = each.before and bubble(each.before, "As it was first sent.", is_in_chat=False)
        ui.draw(ui.joined([before or "", bubble(each.message, note, is_in_chat=each.standing not in _ABSENT)]))
    _caveats(source, templates)


def _messages(conn: Conn, source: Source, templates: Templates | None) -> list[Shown]:
    def notice_words(notice: Notice) -> Text:
        return composition.notice_text(_needed(templates), notice, source.events[0], source.reader, source.chosen)

    parts = _parts(conn, source, templates)
    confirmed = len(parts) if source.state is State.SENT else source.confirmed
    return shown(parts, source.sent, confirmed=confirmed, words=notice_words)


def _parts(conn: Conn, source: Source, templates: Templates | None) -> list[Message]:
    most, plain = deployment.current().max_parts, source.progress.plain
    if source.relay:
        return relayed(
            source.relay,
            source.progress,
            templates.words(source.reader.locale) if templates else ENGLISH,
            max_parts=most,
        )
    if source.carrier is Purpose.DIGEST:
        parts: list[Message] = []
        events = source.events
        while events:
            text, count = composition.digest_part(
                _needed(templates),
                events[: composition.DIGEST_ITEMS],
                source.reader,
                continued=bool(parts),
                plain=plain,
            )
            parts, events = [*parts, Message(text)], events[count:]
        return parts
    if not source.events:
        return []
    event = source.events[0]
    if (kind := catalog.read_kinds(conn).get(event.kind)) is None:
        raise TemplateError("its kind has been removed")
    if source.carrier is Purpose.BATCH and source.digest_id is None:
        listed, count = source.events[: composition.DIGEST_ITEMS], len(source.events)
        return [
            Message(composition.batch_text(_needed(templates), kind, listed, source.reader, count=count, plain=plain))
        ]
    subject = Subject(event=event, kind=kind, channel=source.channel, recipient=source.recipient)
    return Previewer(_needed(templates), most).messages(subject, source.reader, source.progress)


def _needed(templates: Templates | None) -> Templates:
    if templates is None:
        raise TemplateError("the console could not load the templates")
    return templates


def _caveats(source: Source, templates: Templates | None) -> None:
    if source.digest_id and source.carrier is not Purpose.DIGEST:
        ui.say(ui.joined(["This is how it reads alone. Its message is ", ui.notification_link(source.digest_id), "."]))
    if source.relay:
        st.caption("From the caller's request. Markdown keeps its marks, and a later edit is a notification too.")
    elif source.digest_id and source.carrier is Purpose.DIGEST:
        ui.say(ui.joined(["This is only its own line of the digest ", ui.notification_link(source.digest_id), "."]))
    elif source.inbox_text is not None and templates is not None:
        text = composition.render_event(templates, source.events[0], source.reader, source.recipient)
        if text.text != source.inbox_text:
            headline = "The workers had other templates than the console has, so the words above may be wrong."
            ui.notice("warn", headline, ui.with_note("For the inbox they wrote:", ui.verbatim(source.inbox_text)))


def _published(event: Event) -> None:
    fields = list(event.data.items())
    if action := event.action:
        fields += [("button", action.label), ("link", action.url), *(("choice", each.label) for each in action.choices)]
    fields += [(each.type, each.name or each.url) for each in event.attachments]
    ui.facts((words.label(name), ui.verbatim(str(value))) for name, value in fields if value is not None)
