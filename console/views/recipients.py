"""Who is paused, and one person's record. Nothing here changes a preference: only its owner may."""

from functools import partial

import streamlit as st
from markupsafe import Markup

from console import advice, lists, ui, words
from console.access import Visit
from db.connection import Row
from db.support import people
from domain.senders import DEFAULT_BOT, EMAIL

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
    return ui.badge(words.label(_access(person)), _TONES.get(_access(person), "plain"))


def preference_badge(person: Row) -> Markup:
    return ui.badge(words.label(person["preference"]), _TONES[person["preference"]])


def _place(sender: str, address: str, thread_id: int | None = None) -> str:
    if sender == EMAIL:
        return address
    topic = f", topic {thread_id}" if thread_id else ""
    return f"Chat {address}{topic}" + ("" if sender == DEFAULT_BOT else f" with {sender}")


def _access(person: Row) -> str:
    """Active if any sender can reach them."""
    return min((each["access"] for each in person["endpoints"]), default="unlinked")


def places(person: Row) -> str:
    return "; ".join(_place(each["sender"], each["address"], each["thread_id"]) for each in person["endpoints"])


def _paused(visit: Visit, chats: list[Row]) -> None:
    ui.table(
        ("Who", "Since", "Why", "To come back, they must"),
        (
            (
                ui.with_note(
                    ui.joined(map(ui.person_link, chat["recipients"]), ", ") or "Nobody is linked",
                    ui.unbroken(_place(chat["sender"], chat["address"])),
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
    access = _access(person)
    ui.tiles(
        ui.tile("Access", words.label(access), places(person), _TONES.get(access)),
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
    if not person["endpoints"]:
        ui.notice("warn", "No Telegram chat is connected.", "They need to open a link from the application.")
    if person["preference"] == "off":
        more = "Staff cannot override that. They can switch them on with /settings, or in the application."
        ui.notice("warn", "Notifications are switched off.", more)
    for each in person["endpoints"]:
        where = f"{_place(each['sender'], each['address'])}: " if len(person["endpoints"]) > 1 else ""
        if each["access"] == "paused":
            since = each["paused_at"][:19].replace("T", " ")
            way = f"To come back, they must do this: {advice.way_back(each['pause_reason'])}"
            ui.notice("bad", f"{where}Paused since {since} UTC.", ui.with_note(words.why(each["pause_reason"]), way))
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


def _changes(visit: Visit, rows: list[Row]) -> None:
    def line(field: str, change: Row) -> str:
        name = words.label(field) + (f" with {change['bot']}" if "bot" in change else "")
        return f"{name}: {words.value(change['from'])} → {words.value(change['to'])}"

    def in_words(changes: Row) -> Markup:
        return ui.joined((line(*each) for each in changes.items()), "<br>")

    ui.table(
        ("When", "By", "Change"), ((lists.moment(r["at"], visit.now), r["actor"], in_words(r["changes"])) for r in rows)
    )
