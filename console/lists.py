"""Paged lists, choosing rows from one, and the table in which notifications are shown everywhere."""

from collections.abc import Callable, Sequence
from datetime import datetime

import streamlit as st
from markupsafe import Markup

from console import ui
from console.wording import words
from db.core.connection import Row
from db.support.paging import SIZE, Cursor, Page
from domain.delivery.explanations import CONFIRMED_AND_ANSWERED, RECALLS
from domain.senders.routes import DEFAULT_BOT
from domain.states import Reason

TONES: dict[str | None, ui.Tone] = {
    "sent": "good",
    "failed": "bad",
    "uncertain": "warn",
    "expired": "late",
    "suppressed": "plain",
    "pending": "info",
    "sending": "info",
    None: "plain",
}
PRUNED = "The inbox record is kept, but the record of its delivery has been pruned."


def paged(
    name: str, scope: object, fetch: Callable[[Cursor | None], Page], draw: Callable[[list[Row]], None], when_empty: str
) -> list[Row]:
    """Draws one page and gives its rows. A change of `scope` goes back to the first."""
    if st.session_state.get(f"{name}.pages", (None,))[0] != repr(scope):
        st.session_state[f"{name}.pages"] = (repr(scope), [])
    trail: list[Cursor] = st.session_state[f"{name}.pages"][1]
    page = fetch(position(name))
    while not page.rows and trail:
        trail.pop()
        page = fetch(position(name))
    if page.rows:
        draw(page.rows)
    elif when_empty:
        ui.empty(when_empty)
    if trail or page.next:

        def turn_to(cursors: list[Cursor]) -> None:
            trail[:] = cursors

        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Previous", key=f"{name}.previous", disabled=not trail, on_click=turn_to, args=(trail[:-1],))
            st.button("Next", key=f"{name}.next", disabled=not page.next, on_click=turn_to, args=([*trail, page.next],))
            st.caption(f"Page {len(trail) + 1}")
    return page.rows


def slices(found: Sequence[object], size: int = SIZE) -> Callable[[Cursor | None], Page]:
    """For `paged`, of what is in memory. Each row has it under `item`."""

    def fetch(after: Cursor | None) -> Page:
        start = after[0] if after else 0
        following = (start + size,) if start + size < len(found) else None
        return Page([{"item": each} for each in found[start : start + size]], following)

    return fetch


def scope_of(name: str) -> str:
    return f"{name} {st.session_state[f'{name}.pages'][0]}"


def position(name: str) -> Cursor | None:
    """Where the list's current page begins."""
    trail: list[Cursor] = st.session_state[f"{name}.pages"][1]
    return trail[-1] if trail else None


def state_badge(state: str | None) -> Markup:
    return ui.badge(words.label(state or "pruned"), TONES[state])


def moment(at: datetime, now: datetime) -> Markup:
    return ui.with_note(words.relative(at, now), ui.unbroken(words.utc(at)))


def notifications(rows: Sequence[Row], now: datetime) -> None:
    ui.table(
        {
            "Notification": ui.with_note(
                ui.link(f"{words.label(row['kind'])} #{row['id']}", "notification", id=row["id"]), row["event_key"]
            ),
            "To": ui.with_note(ui.person_link(row["recipient"]), _through(row)),
            "State": state_badge(row["state"]),
            "What happened": ui.with_note(what_happened(row) if row["state"] else PRUNED, _remark(row)),
            "When": moment(row["finished_at"] or row["due_at"], now),
        }
        for row in rows
    )


def what_happened(delivery: Row) -> str:
    if delivery["reason"] == Reason.CONFIRMED and delivery.get("is_answered"):
        return CONFIRMED_AND_ANSWERED
    return words.why(delivery["reason"], delivery["channel"], past=delivery["finished_at"] is not None)


def _through(row: Row) -> str | None:
    """The usual sender goes without saying."""
    if row["sender"] in (None, DEFAULT_BOT) and not row["fell_back"]:
        return None
    return words.sender(row["sender"], row["channel"]) + (", as a fallback" if row["fell_back"] else "")


def _remark(row: Row) -> str | None:
    if row["recall"]:
        return RECALLS[row["recall"]]
    return f"Reviewed by {row['reviewed_by']}: {row['note']}" if row["reviewed_by"] else row["last_error"]


def choose(label: str, shown: Sequence[Row], placeholder: str, *, key: str) -> list[int]:
    """What was chosen stays chosen when it leaves the list, or Streamlit would drop it without a word."""
    known: dict[int, str] = st.session_state.get(f"{label}.names", {})
    names = {each: known[each] for each in st.session_state.get(key, ()) if each in known}
    names |= {row["id"]: f"#{row['id']} to {row['recipient']}" for row in shown}
    st.session_state[f"{label}.names"] = names
    return st.multiselect(
        label, sorted(names, reverse=True), format_func=names.__getitem__, placeholder=placeholder, key=key
    )


def search_box(name: str, label: str) -> str:
    """A link can fill it with `q`. What is typed stays out of the address, so the page keeps what it holds."""
    asked = ui.asked("q")
    typed = st.text_input(
        label,
        asked,
        200,
        f"{name}.search {asked}",
        placeholder=label,
        label_visibility="collapsed",
        icon=":material/search:",
    )
    return ui.cleaned(typed).strip()
