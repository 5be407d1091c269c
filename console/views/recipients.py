"""Who is paused, and one person's record. Nothing here changes a preference: only its owner may."""

from collections.abc import Collection
from datetime import datetime
from functools import partial

import streamlit as st
from markupsafe import Markup

from console import lists, ui
from console.actions import clicks
from console.auth.access import Visit
from console.wording import advice, words
from db.core.connection import Row
from db.senders import mailboxes, registry
from db.support import people
from domain.senders.routes import EMAIL, TELEGRAM
from domain.states import State

_TONES: dict[str, ui.Tone] = {
    **dict.fromkeys(("active", "normal"), "good"),
    **dict.fromkeys(("partly_active", "unsubscribed", "off"), "warn"),
    "paused": "bad",
    "silent": "info",
}
_TABS = {
    "Inbox": ((), "Their inbox is empty. Every notification for them would appear here, sent or not."),
    "Missed": (
        (State.FAILED, State.EXPIRED, State.SUPPRESSED),
        "They have missed nothing. What is known not to have arrived would appear here.",
    ),
    "May have arrived": ((State.UNCERTAIN,), "Nothing is in doubt. What was never confirmed would appear here."),
}


def show(visit: Visit) -> None:
    clicks.carry_out(visit)
    asked = ui.asked("id")
    if person := people.person(visit.conn, asked):
        _person(visit, person)
        return
    ui.title("Recipients", "Open one person's record, or see who cannot be reached.")
    typed = ui.cleaned(st.text_input("Recipient id", icon=":material/person:", max_chars=200)).strip()
    if typed and typed != asked:
        st.query_params["id"] = typed
        st.rerun()
    if asked:
        ui.notice("plain", f"There is no recipient “{asked}”.", link=ui.link("Search →", "search", q=asked))
    paused = words.counted(people.paused_count(visit.conn), "chat or mailbox", "chats or mailboxes")
    how = "A chat resumes when they come back, and a mailbox on its owner's page. What they missed is not sent."
    ui.heading(f"Paused: {paused}", how)
    when_empty = "Nobody is paused. Someone who blocks a bot, or a group that removes it, would appear here."
    lists.paged("paused", None, partial(people.paused, visit.conn), partial(_paused, visit), when_empty)


def badge(access_or_preference: str) -> Markup:
    return ui.badge(words.label(access_or_preference), _TONES.get(access_or_preference, "plain"))


def _place(endpoint: Row, bots: Collection[str]) -> str:
    return words.place(endpoint["sender"], endpoint["address"], endpoint.get("thread_id"), bots=bots)


def access_of(person: Row) -> str:
    found = {"unsubscribed" if each["unsubscribed"] else each["access"] for each in person["endpoints"]}
    return "partly_active" if "active" in found and len(found) > 1 else min(found, default="unlinked")


def places(person: Row, bots: Collection[str]) -> Markup:
    return ui.joined((_place(each, bots) for each in person["endpoints"]), "<br>")


def _paused(visit: Visit, chats: list[Row]) -> None:
    bots = registry.bots(visit.conn)
    ui.table(
        {
            "Who": ui.with_note(
                ui.joined(map(ui.person_link, chat["recipients"]), ", ") or "Nobody is linked",
                ui.unbroken(_place(chat, bots)),
            ),
            "Since": lists.moment(chat["paused_at"], visit.now),
            "Why": words.why(chat["pause_reason"], _channel(chat, bots)).partition(". ")[0].removesuffix(".") + ".",
            "To come back, they must": advice.way_back(chat["pause_reason"], _channel(chat, bots)),
        }
        for chat in chats
    )


def _person(visit: Visit, person: Row) -> None:
    recipient = person["id"]
    ui.title(recipient, f"It is {words.local(visit.now, person['timezone'])}. This page refreshes itself.")
    bots = registry.bots(visit.conn)
    _obstacles(visit, person, bots)
    access = access_of(person)
    ui.tiles(
        ui.tile("Access", words.label(access), places(person, bots), _TONES.get(access)),
        ui.tile(
            "Preference", words.label(person["preference"]), "Staff cannot change it", _TONES[person["preference"]]
        ),
        ui.tile("Permission", "Given" if person["permitted"] else "Not given", "Set by the application"),
        ui.tile("Eligible", "Yes" if person["eligible"] else "No", "Set by the application"),
    )
    ui.heading("Notifications")
    tab = st.segmented_control("Show", _TABS, default="Inbox", label_visibility="collapsed") or "Inbox"
    states, when_empty = _TABS[tab]
    fetch = partial(people.inbox, visit.conn, recipient, only=states)
    lists.paged("inbox", (recipient, tab), fetch, partial(lists.notifications, now=visit.now), when_empty)
    if people.pauses(visit.conn, person).rows:
        ui.heading("Pauses", "Each time that a sender could not write to them, and when it could again.")
        lists.paged("pauses", recipient, partial(people.pauses, visit.conn, person), partial(_pauses, visit, bots), "")
    if people.audiences(visit.conn, recipient).rows:
        ui.heading("Audiences", "Someone who has left by themselves stays out, whatever the application lists.")
        fetch = partial(people.audiences, visit.conn, recipient)
        lists.paged("audiences", recipient, fetch, partial(_audiences, visit), "")
    left, right = st.columns([1, 2], gap="medium")
    with left:
        ui.heading("Settings")
        ui.facts(
            [
                ("Timezone", words.value(person["timezone"])),
                ("Language", person["locale"]),
                ("Hours", words.value(person["availability"] or "any time")),
                ("Digest at", words.value(person["digest_at"])),
                ("Muted kinds", words.value(person["muted"])),
                ("Ignored organizers", words.value(person["ignored_organizers"])),
            ]
        )
    with right:
        ui.heading("History of changes")
        when_empty = "Nothing has been changed. Each change would appear here, with who made it."
        lists.paged(
            "changes", recipient, partial(people.changes, visit.conn, recipient), partial(_changes, visit), when_empty
        )


def _channel(endpoint: Row, bots: Collection[str]) -> str:
    return TELEGRAM if endpoint["sender"] in bots else str(endpoint["sender"])


def _obstacles(visit: Visit, person: Row, bots: Collection[str]) -> None:
    if not person["endpoints"]:
        ui.notice("warn", "They have no chat and no mailbox.", "They need to connect one in the application.")
    if person["preference"] == "off":
        more = "Staff cannot override that. They can switch them on in the application, or with /settings in a chat."
        ui.notice("warn", "Notifications are switched off, on every channel.", more)
    if person["snoozed_until"]:
        _snoozed(person, "They are", datetime.fromisoformat(person["snoozed_until"]), "They or the application")
    for each in person["endpoints"]:
        where = f"{_place(each, bots)}: " if len(person["endpoints"]) > 1 else ""
        if each["snoozed_until"]:
            _snoozed(person, f"{where}The chat is", each["snoozed_until"], "Only the chat itself")
        if each["access"] == "paused":
            since = each["paused_at"][:19].replace("T", " ")
            cause, channel = each["pause_reason"], _channel(each, bots)
            way = f"To come back, they must do this: {advice.way_back(cause, channel)}"
            ui.notice("bad", f"{where}Paused since {since} UTC.", ui.with_note(words.why(cause, channel), way))
            if each["sender"] == EMAIL and visit.member.is_operator:
                clicks.button("Resume this mailbox", partial(_resume_mailbox, each["address"]), key="mailbox.resume")
        if each["unsubscribed"]:
            ui.notice(
                "warn",
                f"{where}They have unsubscribed.",
                "Only they can undo that, by the link in a mail.",
            )
        elif each["chosen_there"] == "off" and person["preference"] != "off":
            ui.notice(
                "warn",
                f"{where}Someone typed /stop in this chat.",
                "Only the chat itself can undo that.",
            )


def _resume_mailbox(mailbox: str, visit: Visit) -> str:
    if not mailboxes.resume(visit.conn, mailbox, visit.now, actor=visit.operator()):
        return "Nothing was done: that mailbox is no longer paused."
    return "The mailbox is resumed. If it still does not exist, the next mail pauses it again."


def _snoozed(person: Row, who_is: str, until: datetime, who_ends_it: str) -> None:
    more = f"What can wait does, and the rest comes without sound. {who_ends_it} can end it early."
    ui.notice("info", f"{who_is} snoozed until {words.local(until, person['timezone'])}.", more)


def _audiences(visit: Visit, rows: list[Row]) -> None:
    ui.table(
        {
            "Audience": ui.with_note(
                ui.link(row["label"], "audiences", name=row["name"]),
                row["name"] + (", public" if row["is_public"] else ""),
            ),
            "Standing": ui.badge("Left by themselves", "warn") if row["has_left"] else ui.badge("Member", "good"),
            "Joined": lists.moment(row["joined_at"], visit.now),
        }
        for row in rows
    )


def _pauses(visit: Visit, bots: Collection[str], rows: list[Row]) -> None:
    def back(pause: Row) -> Markup:
        return lists.moment(pause["ended_at"], visit.now) if pause["ended_at"] else ui.badge("Not yet", "bad")

    ui.table(
        {
            "Paused": lists.moment(row["started_at"], visit.now),
            "Why": ui.with_note(words.why(row["cause"], _channel(row, bots), past=True), _place(row, bots)),
            "Came back": back(row),
        }
        for row in rows
    )


def _changes(visit: Visit, rows: list[Row]) -> None:
    def line(field: str, change: Row) -> str:
        if field == "audience":
            return f"Joined the audience {change['to']}" if change["to"] else f"Left the audience {change['from']}"
        if field == "snoozed_until":
            until = change["to"] and words.utc(datetime.fromisoformat(change["to"]))
            return f"Snoozed until {until}" if until else "Ended the snooze early"
        name = words.label(field) + (f" with bot {change['bot']}" if "bot" in change else "")
        return f"{name}: {words.value(change['from'])} → {words.value(change['to'])}"

    def in_words(changes: Row) -> Markup:
        return ui.joined((line(*each) for each in changes.items()), "<br>")

    ui.table(
        {"When": lists.moment(r["at"], visit.now), "By": r["actor"], "Change": in_words(r["changes"])} for r in rows
    )
