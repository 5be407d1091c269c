"""Who is paused, and one person's record. Nothing here changes a preference: only its owner may."""

from functools import partial

import streamlit as st
from markupsafe import Markup

from console import advice, lists, ui, words
from console.access import Visit
from db.connection import Row
from db.support import people

_TONES: dict[str, ui.Tone] = {"active": "good", "paused": "bad", "normal": "good", "silent": "info", "off": "warn"}


def show(visit: Visit) -> None:
    asked = ui.asked("id")
    if person := people.person(visit.conn, asked):
        _person(visit, person)
        return
    ui.title("Recipients", "Open one person's record, or see whom the bot cannot reach.")
    typed = ui.cleaned(st.text_input("Recipient id", icon=":material/person:", max_chars=200)).strip()
    if typed and typed != asked:
        st.query_params["id"] = typed
        st.rerun()
    if asked:
        ui.notice("plain", f"There is no recipient “{asked}”.", link=ui.link("Search →", "search", q=asked))
    paused = words.counted(people.paused_count(visit.conn), "chat")
    ui.heading(f"Paused: {paused}", "A pause ends by itself when they come back. What they missed is not sent.")
    when_empty = "Nobody is paused. Someone who blocks the bot, or a group that removes it, would appear here."
    lists.paged("paused", None, partial(people.paused, visit.conn), partial(_paused, visit), when_empty)


def access_badge(person: Row) -> Markup:
    return ui.badge(words.label(person["access"]), _TONES.get(person["access"], "plain"))


def preference_badge(person: Row) -> Markup:
    return ui.badge(words.label(person["preference"]), _TONES[person["preference"]])


def _paused(visit: Visit, chats: list[Row]) -> None:
    ui.table(
        ("Who", "Since", "Why", "To come back, they must"),
        (
            (
                ui.with_note(
                    ui.joined(map(ui.person_link, chat["recipients"]), ", ") or "Nobody is linked",
                    ui.unbroken(f"Chat {chat['id']}"),
                ),
                lists.moment(chat["paused_at"], visit.now),
                words.why(chat["pause_reason"]).partition(". ")[0].removesuffix(".") + ".",
                advice.way_back(chat["pause_reason"]),
            )
            for chat in chats
        ),
    )


def _person(visit: Visit, person: Row) -> None:
    recipient = person["id"]
    ui.title(recipient, f"It is {words.local(visit.now, person['timezone'])}.")
    _obstacles(person)
    chat = f"Chat {person['chat_id']}" + (f", topic {person['thread_id']}" if person["thread_id"] else "")
    ui.tiles(
        ui.tile(
            "Access", words.label(person["access"]), chat if person["chat_id"] else "", _TONES.get(person["access"])
        ),
        ui.tile(
            "Preference", words.label(person["preference"]), "Staff cannot change it", _TONES[person["preference"]]
        ),
        ui.tile("Permission", "Given" if person["permitted"] else "Not given", "Set by the application"),
        ui.tile("Eligible", "Yes" if person["eligible"] else "No", "Set by the application"),
    )
    ui.heading("Notifications")
    tab = st.segmented_control("Show", ["Inbox", "Missed"], default="Inbox", label_visibility="collapsed")
    missed = tab == "Missed"
    lists.paged(
        "inbox",
        (recipient, missed),
        partial(people.inbox, visit.conn, recipient, only_missed=missed),
        partial(lists.notifications, now=visit.now),
        "They have missed nothing. What ended without a confirmation would appear here."
        if missed
        else "Their inbox is empty. Every notification for them would appear here, sent or not.",
    )
    left, right = st.columns([1, 2], gap="medium")
    with left:
        ui.heading("Settings")
        ui.facts(
            [
                ("Timezone", person["timezone"]),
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
        fetch = partial(people.changes, visit.conn, recipient)
        lists.paged("changes", recipient, fetch, partial(_changes, visit), when_empty)


def _obstacles(person: Row) -> None:
    if person["access"] == "paused":
        since = person["paused_at"][:19].replace("T", " ")
        way = f"To come back, they must do this: {advice.way_back(person['pause_reason'])}"
        ui.notice("bad", f"Paused since {since} UTC.", ui.with_note(words.why(person["pause_reason"]), way))
    elif person["access"] == "unlinked":
        ui.notice("warn", "No Telegram chat is connected.", "They need to open a link from the application.")
    if person["preference"] == "off":
        more = "Staff cannot override that. They can switch them on with /settings, or in the application."
        ui.notice("warn", "Notifications are switched off.", more)
    elif person["chat_preference"] == "off":
        ui.notice("warn", "Someone typed /stop in this chat.", "Staff cannot override that. It is undone in the chat.")


def _changes(visit: Visit, rows: list[Row]) -> None:
    def in_words(changes: Row) -> Markup:
        lines = (f"{words.label(k)}: {words.value(v['from'])} → {words.value(v['to'])}" for k, v in changes.items())
        return ui.joined(lines, "<br>")

    ui.table(
        ("When", "By", "Change"), ((lists.moment(r["at"], visit.now), r["actor"], in_words(r["changes"])) for r in rows)
    )
