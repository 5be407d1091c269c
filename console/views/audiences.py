"""Audiences, and one audience's members."""

from functools import partial

import streamlit as st
from markupsafe import Markup

from console import lists, ui
from console.actions import clicks, confirmation
from console.actions.confirmation import Question
from console.auth.access import Visit
from db.core.calls import Refusal
from db.core.connection import Row
from db.support import people
from db.support.announcing import audiences

_MEMBERS, _LEFT = "Members", "Left by themselves"


def show(visit: Visit) -> None:
    clicks.carry_out(visit)
    name = ui.asked("name")
    if found := name and audiences.find(visit.conn, name):
        _one(visit, found)
        return
    ui.title("Audiences", "Named sets of recipients, to which an event can be published.")
    if name:
        ui.notice("warn", f"There is no audience “{name}”.")
    typed = lists.search_box("audiences", "Find an audience")
    when_empty = f"No audience's name or label has “{typed}”."
    if not typed:
        when_empty = "There is no audience yet. The application makes them, and so does “tellwell audiences”."
    lists.paged("audiences", typed, partial(audiences.page, visit.conn, typed), _table, when_empty)


def _table(rows: list[Row]) -> None:
    ui.table(
        {
            "Audience": ui.with_note(ui.link(row["label"], "audiences", name=row["name"]), row["name"]),
            "Members": f"{row['size']:,}",
            "Who can join": _joining(row),
        }
        for row in rows
    )


def _joining(audience: Row) -> Markup:
    if not audience["public"]:
        return ui.with_note(ui.badge("Private", "plain"), "Only those who are added")
    return ui.with_note(
        ui.badge("Public", "info"), audience["url"] or f"No link until the bot {audience['bot']} has run"
    )


def _one(visit: Visit, audience: Row) -> None:
    name = audience["name"]
    ui.title(audience["label"], ui.joined([f"The audience {name} · ", ui.link("All audiences", "audiences")]))
    ui.facts(
        [
            ("Members", f"{audience['size']:,}"),
            ("Who can join", "Anyone who opens its link" if audience["url"] else _joining(audience)),
            ("Bot", audience["bot"] if audience["public"] else None),
            ("Made", lists.moment(audience["created_at"], visit.now)),
        ]
    )
    if audience["url"]:
        st.code(audience["url"], language=None, wrap_lines=True)
    _change(visit, audience)
    ui.heading("People", "Someone who has left by themselves stays out until they come back by themselves.")
    which = st.segmented_control(
        "Show", [_MEMBERS, _LEFT], default=_MEMBERS, required=True, key=f"members {name}", label_visibility="collapsed"
    )
    typed = lists.search_box(f"members {name}", "Find by the beginning of an id")
    when_empty = "Nobody has left by themselves" if which == _LEFT else "It has no member"
    lists.paged(
        "members",
        (name, which, typed),
        partial(audiences.members, visit.conn, name, typed, have_left=which == _LEFT),
        partial(_members, visit),
        when_empty + (f" whose id begins with “{typed}”." if typed else "."),
    )


def _members(visit: Visit, rows: list[Row]) -> None:
    ui.table(
        {"Recipient": ui.person_link(row["recipient_id"]), "Joined": lists.moment(row["joined_at"], visit.now)}
        for row in rows
    )


def _change(visit: Visit, audience: Row) -> None:
    if not visit.member.is_operator:
        st.caption("Only an operator can add or remove a member.")
        return
    about = ("audience", audience["name"])
    ui.heading("Add or remove a member")
    recipient = ui.cleaned(st.text_input("Recipient id", max_chars=200, key=f"member {audience['name']}")).strip()
    if confirmation.is_shown((about, recipient)):
        return
    with st.container(horizontal=True):
        adds, removes = st.button("Add…", icon=":material/person_add:"), st.button("Remove…", icon=":material/remove:")
    if not adds and not removes:
        return
    seen = audiences.membership(visit.conn, audience["name"], recipient)
    if not recipient:
        ui.notice("info", "Type the recipient's id first.")
    elif seen and seen["has_left"]:
        ui.notice("info", f"{recipient} has left by themselves.", "Only they can come back.")
    elif bool(seen) == adds:
        ui.notice("info", f"{recipient} is {'already' if adds else 'not'} a member.")
    else:
        confirmation.ask((about, recipient), _question(visit, audience, recipient, seen))
        st.rerun()


def _question(visit: Visit, audience: Row, recipient: str, seen: Row | None) -> Question:
    action, label = partial(_change_member, audience, recipient, seen), audience["label"]
    if seen:
        more = "They get nothing more of it, not even what already waits. The application can add them again."
        return Question(f"Remove {recipient} from “{label}”?", more, "Remove the member", action)
    more = "They get what goes to it from now on. The application can remove them again."
    if people.person(visit.conn, recipient) is None:
        more = f"Tellwell knows nobody by this id, so check its spelling. {more}"
    return Question(f"Add {recipient} to “{label}”?", more, "Add the member", action)


def _change_member(audience: Row, recipient: str, seen: Row | None, visit: Visit) -> str:
    try:
        is_done = audiences.change_member(visit.conn, audience, recipient, seen=seen, actor=visit.operator())
    except Refusal:
        return "Nothing was done: that cannot be a recipient's id."
    if not is_done:
        return "Nothing was done: their membership or the audience has changed since you were asked."
    return "Removed the member." if seen else "Added the member."
