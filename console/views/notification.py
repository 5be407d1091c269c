"""One notification: what became of it, what to tell the person, and every step."""

from urllib.parse import urlsplit

import streamlit as st
from markupsafe import Markup

from console import deployment, lists, ui
from console.actions import retry_form
from console.auth.access import Visit
from console.panels import content, related, steps
from console.wording import advice, replies, words
from db.core.connection import Row
from db.delivery.timeline import timeline
from db.support import search
from db.support.deliveries import details
from domain.delivery.explanations import BY_LINK
from domain.senders.channels import channel_of
from domain.senders.routes import TELEGRAM
from domain.states import Operation, Purpose, State

_REVISED = {
    Operation.EDIT: "The message was changed.",
    Operation.DELETE: "The message was deleted.",
    Operation.PIN: "The message was pinned.",
}


def show(visit: Visit) -> None:
    number = search.as_number(ui.asked("id"))
    with retry_form.settled(visit, number):
        _show(visit, number)


def _show(visit: Visit, number: int | None) -> None:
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
    deliveries = details.deliveries(visit.conn, found["id"])
    pins = [each for each in deliveries if each["operation"] == Operation.PIN]
    if pins and pins[-1]["state"] == State.FAILED:
        ui.notice("warn", "It was not pinned.", lists.what_happened(pins[-1]))
    left, right = st.columns([3, 2], gap="large")
    with left:
        ui.heading("A reply for the person")
        st.code(replies.reply(found), language=None, wrap_lines=True)
        retry_form.of_notification(visit, number, found)
        _deliveries(visit, found, deliveries)
        _answers(visit, found)
        related.show(visit, found)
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
            ("Step", _step(found) if found["has_steps"] else None),
            ("As a member of", found["audiences"] and " or ".join(found["audiences"])),
            ("Action", searchable("action_id")),
            ("Sender", found["sender"] and words.sender(found["sender"], found["channel"])),
            (channel_of(found["channel"] or TELEGRAM).words.place.capitalize(), searchable("address")),
            ("Sent with", found["digest_id"] and ui.notification_link(found["digest_id"])),
            ("Due", time("due_at")),
            ("Deadline", time("deadline")),
            ("Next attempt", time("next_attempt_at")),
            ("Attempts", found["attempts"]),
            ("Last error", found["last_error"]),
        ]
    )


def _step(found: Row) -> Markup:
    return ui.link(words.step(found["step"]), "broadcasts", key=found["event_key"])


def _deliveries(visit: Visit, found: Row, rows: list[Row]) -> None:
    if len(rows) < 2 and not any(row["version"] for row in rows):
        return
    ui.heading("Deliveries", "Each channel that was tried, and each later change to the message.")
    ui.table(
        {
            "What": ui.with_note(_operation(row), words.sender(row["sender"], row["channel"])),
            "State": lists.state_badge(row["state"]),
            "What happened": _what_happened(row, found),
            "When": lists.moment(row["finished_at"] or row["created_at"], visit.now),
        }
        for row in rows
    )


def _what_happened(delivery: Row, found: Row) -> str:
    if delivery["purpose"] == Purpose.REVISION and delivery["state"] == State.SENT:
        return _REVISED[Operation(delivery["operation"])]
    is_answered = found["is_answered"] and not delivery["is_newer"]
    return lists.what_happened(delivery | {"reason": delivery["standing"], "is_answered": is_answered})


def _operation(delivery: Row) -> object:
    if delivery["is_newer"]:
        return ui.joined(["Update by ", ui.notification_link(delivery["version"])])
    if delivery["version"] and delivery["operation"] == Operation.EDIT:
        return ui.joined(["Update of ", ui.notification_link(delivery["version"])])
    is_fallback = delivery["purpose"] == Purpose.NOTIFICATION and delivery["id"] != delivery["inbox_id"]
    return "Fallback" if is_fallback else words.label(delivery["operation"])


def _answers(visit: Visit, found: Row) -> None:
    rows = details.answers(visit.conn, found["id"], found["action_id"])
    if not rows:
        return
    ui.heading("Answers", f"To this message, and the latest {details.OTHERS_ANSWERS} of others to the same action.")
    ui.table(
        {
            "To": "This message"
            if row["notification_id"] == found["id"]
            else ui.with_note(ui.notification_link(row["notification_id"]), row["recipient"]),
            "Choice": row["choice"],
            "Answered": BY_LINK.get(row["actor"], f"by {row['actor']}"),
            "When": lists.moment(row["at"], visit.now),
        }
        for row in rows
    )


def _origin() -> str:
    seen = urlsplit(deployment.current().settings.console_url or st.context.url or "")
    return f"{seen.scheme}://{seen.netloc}" if seen.netloc else ""
