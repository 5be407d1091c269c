"""One box for anything that a person or an application can quote."""

from functools import partial

import streamlit as st

from console import lists, ui
from console.auth.access import Visit
from console.views.recipients import access_of, badge, places
from db.core.connection import Row
from db.senders import registry
from db.support import people, search
from db.support.announcing import broadcasts
from domain.recipients.timezones import shown
from domain.senders.routes import is_chat_address

_SOURCES: dict[search.Source, str] = {
    "event": "Notifications of this event",
    "action": "Notifications with this action",
    "feed": "Items of this feed",
}


def show(visit: Visit) -> None:
    ui.title("Search", "Find a person or a notification, and read what happened.")
    term = ui.asked("q").strip()
    st.session_state["search"] = term
    st.text_input(
        "Recipient id, chat id, e-mail address, event key, action id, feed subject or notification id",
        key="search",
        on_change=lambda: st.query_params.update(q=st.session_state["search"]),
        icon=":material/search:",
        max_chars=1000,
    )
    if not term:
        ui.empty("Type an id and press Enter. The beginning of a recipient's id is enough.")
        return
    draw = partial(lists.notifications, now=visit.now)
    found = search.numbered(visit.conn, term)
    # Someone's exact id says more than a number that a notification happens to have.
    is_a_person = people.person(visit.conn, term) is not None
    if found and not is_a_person:
        ui.heading("Notification")
        draw(found)
    persons = lists.paged("people", term, partial(search.people, visit.conn, term), partial(_people, visit), "")

    def headed(heading: str, about: object, rows: list[Row]) -> None:
        ui.heading(heading, about)
        draw(rows)

    in_chat = partial(headed, "Sent to this chat", "Calls of the gateway, and events published to its chat: address.")
    to_chat = lists.paged("chat", term, partial(search.to_chat, visit.conn, term), in_chat, "")
    named = [each["id"] for each in persons if not (to_chat and is_chat_address(each["id"]))]
    if len(named) == 1 or term in named:
        recipient = term if term in named else named[0]
        ui.heading(f"Latest for {recipient}")
        lists.paged("inbox", recipient, partial(people.inbox, visit.conn, recipient), draw, "Their inbox is empty.")
    if found and is_a_person:
        headed("Notification with this number", "", found)
    for source, heading in _SOURCES.items():
        about = ui.link("Its progress, and how to stop it", "broadcasts", key=term) if source == "event" else ""
        fetch = partial(search.notifications, visit.conn, source, term)
        found += lists.paged(source, term, fetch, partial(headed, heading, about), "")
    if not found and broadcasts.find(visit.conn, term):
        progress = ui.link("Its progress, and how to stop it", "broadcasts", key=term)
        ui.notice("plain", "This event has no notifications so far.", link=progress)
    elif not (found or persons or to_chat):
        ui.empty(f"Nothing matches “{term}”. Capitals matter, and the text of messages is not searched.")


def _people(visit: Visit, rows: list[Row]) -> None:
    bots = registry.bots(visit.conn)
    ui.heading("Recipients")
    ui.table(
        {
            "Recipient": ui.person_link(r["id"]),
            "Reached at": places(r, bots) or "none",
            "Access": badge(access_of(r)),
            "Preference": badge(r["preference"]),
            "Timezone": shown(r["timezone"]),
        }
        for r in rows
    )
