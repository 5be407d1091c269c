"""Writing an announcement, seeing it as a phone would, testing it, and sending it."""

from dataclasses import replace
from functools import partial

import streamlit as st
from markupsafe import Markup

from console import deployment, lists, ui
from console.actions import announcement_form, announcement_review, clicks
from console.actions.announcement_review import Ready
from console.auth.access import Visit
from console.panels import thumbnails
from console.panels.bubble import bubble, phone
from console.wording import words
from db.content import previews
from db.core import catalog
from db.core.calls import Refusal
from db.core.connection import Row
from db.senders import registry
from db.support import people
from db.support.announcing import announcements
from db.support.deliveries import entries
from domain.content.announcement import MAIN, Draft, Unfinished, kinds_for_staff
from domain.content.kinds import Kind
from domain.content.previewer import Previewer
from domain.delivery.facts import Person
from domain.senders.routes import DEFAULT_BOT, is_chat_address
from domain.text.templates import TemplateError

_TEST_TO = "compose.test_to"


def show(visit: Visit) -> None:
    ui.title("Compose", "An announcement for one or more audiences. Your draft is saved as you write.")
    if not visit.member.is_operator:
        ui.notice(
            "info", "Only an operator can write and send announcements.", link=ui.link("Broadcasts", "broadcasts")
        )
        return
    announcement_form.save(visit)
    clicks.carry_out(visit)
    conn, previewer = visit.conn, deployment.current().previewer
    kinds = kinds_for_staff(catalog.read_kinds(conn).values())
    if previewer is None or not kinds:
        ui.notice("bad", "The console has no template to write with.", "Check TELLWELL_KINDS_DIR. Its log says more.")
        return
    draft = announcements.draft_of(conn, visit.member.actor)
    audiences, bots = announcements.audiences(conn), registry.bots(conn) or [DEFAULT_BOT]
    kind = kinds.get(draft.fields.get("kind", "")) or kinds.get("message") or next(iter(kinds.values()))
    # People who joined an audience from their phone have a chat with its bot.
    likely = [draft.fields.get("bot"), *(audiences[each]["bot"] for each in draft.audiences if each in audiences)]
    bot = next(each for each in (*likely, DEFAULT_BOT, *bots) if each in bots)

    # Each part has a container, so that a notice which comes or goes does not make the browser redraw the fields.
    top = st.container()
    writing, reading = st.columns([3, 2], gap="large")
    with writing:
        ui.heading("Message")
        announcement_form.message(draft, kind, kinds, previewer.templates.languages)
    with reading:
        ui.heading("Preview")
        with st.container():
            ready = _preview(visit, previewer, draft, kind, bot)
        _test(visit, ready)
    ui.heading("Who and when", "" if audiences else "There is no audience yet. An application or an import makes them.")
    with st.container():
        announcement_form.addressing(draft, audiences, bots, bot)
    with st.container():
        announcement_review.offer(visit, ready)
        # From the record, so that it shows even if the connection was lost while sending.
        if last := announcements.last_sent(conn, visit.member.actor):
            with st.container() if announcement_review.was_confirmed_here(last["key"]) else top:
                _sent(last)
    if draft.key:
        with st.popover("Discard the draft", icon=":material/delete:", key=f"discard.{draft.key}"):
            clicks.button("Discard it for good", partial(_discard, draft), key="discard")


def _sent(last: Row) -> None:
    state = "has been withdrawn" if last["withdrawn_at"] else "was accepted"
    link = ui.link("Follow it, or withdraw it", "broadcasts", key=last["key"])
    headline = f"Your announcement of {words.utc(last['at'])} {state}."
    ui.notice("plain" if last["withdrawn_at"] else "good", headline, last["key"], link=link)


def _preview(visit: Visit, previewer: Previewer, draft: Draft, kind: Kind, bot: str) -> Ready | None:
    try:
        content = draft.content(kind) | {"bot": bot}
        subject = previews.subject_of(visit.conn, content)
        untranslated = replace(subject, event=replace(subject.event, translations={}, action_translations={}))
        versions = {MAIN: previewer.messages(untranslated, Person(locale=previewer.templates.languages[0]))}
        versions |= {each: previewer.messages(subject, Person(locale=each)) for each in draft.versions[1:]}
    except Unfinished as unfinished:
        ui.empty(str(unfinished))
        return None
    except (Refusal, TemplateError) as problem:
        ui.notice("bad", "This cannot be sent.", announcement_review.explained(problem, draft))
        return None
    drawn = partial(bubble, pictures=thumbnails.of(visit.conn, versions[MAIN]))
    phones = (
        phone(announcement_form.version_name(name), ui.joined(map(drawn, each))) for name, each in versions.items()
    )
    ui.draw(Markup('<div class="phones">{}</div>').format(ui.joined(phones)))
    return Ready(draft, kind, content, max(sum(each.weight for each in messages) for messages in versions.values()))


def _test(visit: Visit, ready: Ready | None) -> None:
    ui.heading("Test it on yourself", "It obeys your settings, like any other.")
    last = announcements.last_test(visit.conn, visit.member.actor)
    st.session_state.setdefault(_TEST_TO, last["recipient"] if last else "")
    st.text_input("Your recipient id, or chat:ID", max_chars=200, key=_TEST_TO)
    versions = ready.draft.versions if ready else [MAIN]
    with st.container(horizontal=True):
        for each in versions:
            label = "Send test" if len(versions) == 1 else f"Test: {announcement_form.version_name(each)}"
            action = partial(_send_test, ready, each)
            clicks.button(label, action, key=f"test.{each}", disabled=ready is None, icon=":material/send:")
    for test in entries.read(visit.conn, [last["id"]] if last else []):
        error = test["last_error"] if test["state"] != "sent" else None
        more = ui.with_note(test["explanation"] or lists.PRUNED, error)
        headline = f"Your test of {words.utc(last['at'])}:" if last else ""
        ui.notice(lists.TONES[test["state"]], headline, more, link=ui.notification_link(test["id"]))
        if test["state"] in ("pending", "sending"):
            st.button("Check again", icon=":material/refresh:")


def _send_test(shown: Ready | None, version: str, visit: Visit) -> str:
    author, to = visit.operator(), ui.cleaned(st.session_state.get(_TEST_TO, "")).strip()
    if not is_chat_address(to) and people.person(visit.conn, to) is None:
        return "No test was sent: there is no such recipient. Give your recipient id, or chat: and your chat's id."
    # The click may have come together with the last words.
    draft = announcements.draft_of(visit.conn, author)
    if shown is None or draft.fields.get("kind") != shown.draft.fields.get("kind") or version not in draft.versions:
        return "No test was sent: the draft has changed."
    try:
        content = draft.content(shown.kind, only=version) | {"bot": shown.content["bot"]}
        is_new = announcements.send_test(visit.conn, author, content, to)
    except Unfinished:
        return "No test was sent: the draft is not finished."
    except Refusal as refusal:
        is_the_chat = refusal.field.startswith("recipients")
        return f"No test was sent: {'that is not the id of a chat' if is_the_chat else 'see the preview'}."
    return "The test is queued." if is_new else "The same test has only just been queued."


def _discard(shown: Draft, visit: Visit) -> str:
    is_done = announcements.discard(visit.conn, visit.operator(), shown)
    return "The draft is discarded." if is_done else "Nothing was discarded: the draft has changed since it was shown."
