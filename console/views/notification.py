"""One notification: what became of it, what to tell the person, and every step."""

from urllib.parse import urlsplit

import streamlit as st
from markupsafe import Markup

from console import advice, content, deployment, handling, lists, replies, steps, ui, words
from console.access import Visit
from db.connection import Row
from db.support import details, search
from db.timeline import timeline
from domain.senders import TELEGRAM
from domain.states import State


def show(visit: Visit) -> None:
    number = search.as_number(ui.asked("id"))
    found = None if number is None else details.read(visit.conn, number)
    if found is None:
        _ask_which()
        return
    state = found["state"]
    about = ui.joined(["To ", ui.person_link(found["recipient"]), " ", lists.state_badge(state)])
    ui.title(f"{words.label(found['kind'])} #{found['id']}", about)
    headline, _, more = (found["explanation"] or lists.PRUNED).partition(". ")
    if found["finished_at"] and state != State.SENT:
        what_to_do = advice.what_to_do(state, found["reason"], found["prospect"].obstacle)
        more = ui.with_note(more, f"What to do: {what_to_do}")
    ui.notice(lists.TONES[state], headline.removesuffix(".") + ".", more)
    left, right = st.columns([3, 2], gap="large")
    with left:
        ui.heading("A reply for the person")
        st.code(replies.reply(found), language=None, wrap_lines=True)
        handling.of_notification(visit, found)
        ui.heading("Timeline")
        steps.draw(found, timeline(visit.conn, found["id"]))
    with right:
        ui.heading("Details")
        _details(found)
        ui.heading("Content")
        content.show(visit, found["id"])
        ui.heading("Link to this page", "It opens only for staff.")
        st.code(_origin() + ui.address("notification", id=found["id"]), language=None, wrap_lines=True)


def _ask_which() -> None:
    ui.title("Notification", "One notification's timeline, and a reply for the person.")
    typed = st.text_input("Notification id", placeholder="1042", max_chars=20).strip()
    if typed and typed != ui.asked("id"):
        st.query_params["id"] = typed
        st.rerun()
    if asked := ui.asked("id"):
        ui.empty(f"There is no notification “{asked}”.")
    else:
        ui.empty("Its timeline will appear here. If you do not know the id, search for the person.")


def _details(found: Row) -> None:
    def time(name: str) -> Markup | None:
        at = found[name]
        return ui.with_note(words.utc(at), words.local(at, found["timezone"])) if at else None

    def searchable(name: str) -> Markup | None:
        return ui.link(found[name], "search", q=found[name]) if found[name] else None

    ui.facts(
        [
            ("Event", searchable("event_key")),
            ("Action", searchable("action_id")),
            ("Sender", found["sender"] and words.sender(found["sender"], found["channel"])),
            ("Chat" if found["channel"] == TELEGRAM else "Address", searchable("address")),
            *(("Fell back from", _given_up(each)) for each in found["earlier"]),
            ("Digest", found["digest_id"] and ui.notification_link(found["digest_id"])),
            ("Due", time("due_at")),
            ("Deadline", time("deadline")),
            ("Next attempt", time("next_attempt_at")),
            ("Attempts", found["attempts"]),
            ("Last error", found["last_error"]),
        ]
    )


def _given_up(delivery: Row) -> Markup:
    channel = delivery["channel"]
    return ui.with_note(words.sender(delivery["sender"], channel), words.why(delivery["reason"], channel))


def _origin() -> str:
    seen = urlsplit(deployment.current().settings.console_url or st.context.url or "")
    return f"{seen.scheme}://{seen.netloc}" if seen.netloc else ""
