"""The form for noting what became of an uncertain delivery. A note is either kept or handed back."""

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from console import lists, ui
from console.actions import receipts
from console.auth.access import Visit
from db.core.connection import Row
from db.support.deliveries import reviews

_SUBMITTED = "review.submitted"
_ROUND = "review.round"
# The arguments of the form that was last drawn.
_OPEN = "review.open"


def form(visit: Visit, rows: Sequence[Row], *, scope: str, is_a_choice: bool) -> None:
    if not visit.member.is_operator:
        st.caption("Only an operator can mark a delivery as reviewed.")
        return
    ui.kept_while_here()[_OPEN] = (rows, scope, is_a_choice)
    # A widget keeps its text for as long as it keeps its key.
    key = f"review.{scope}.{st.session_state.get(_ROUND, 0)}"
    chosen = st.session_state.get(f"{key}.which", ())
    earlier: dict[int, Row] = st.session_state.get("review.seen", {})
    seen = {row["id"]: row for row in rows} | {each: earlier[each] for each in chosen if each in earlier}
    st.session_state["review.seen"] = seen

    def submit() -> None:
        # A callback runs even if this form is no longer drawn, as when someone else has just reviewed the last row.
        ids = st.session_state.get(f"{key}.which", ()) if is_a_choice else seen
        st.session_state[_SUBMITTED] = ([seen[each] for each in ids], st.session_state[f"{key}.note"])

    with st.form(key, border=False):
        if is_a_choice:
            lists.choose("Which you looked into", rows, "Choose", key=f"{key}.which")
        st.text_input(
            "What did you find?",
            placeholder="They confirmed that it arrived",
            max_chars=reviews.LONGEST_NOTE,
            key=f"{key}.note",
        )
        st.form_submit_button("Mark as reviewed", icon=":material/done:", on_click=submit)
    if lack := st.session_state.pop("review.lack", None):
        ui.notice("warn", lack)


def linger(visit: Visit, *, scope: str | None = None) -> None:
    """Draws the form again after its rows have gone. Until it is submitted, only the browser has what was typed."""
    rows, was_for, is_a_choice = ui.kept_while_here().get(_OPEN, (None, None, False))
    if rows and scope in (None, was_for) and visit.member.is_operator:
        form(visit, rows, scope=was_for, is_a_choice=is_a_choice)
        st.caption("What this form was for has been retried, confirmed or reviewed since. Your note is kept here.")
        st.button("Close the form", on_click=close)


def is_open_for_other(scope: str) -> bool:
    return bool(ui.kept_while_here().get(_OPEN, (None, scope))[1] != scope)


def close() -> None:
    ui.kept_while_here().pop(_OPEN, None)


def settle(visit: Visit, place: object) -> None:
    """Records what was submitted. A page calls it before it reads its rows, whatever it goes on to draw."""
    if _SUBMITTED not in st.session_state:
        return
    # The rows are the notifications as the reviewer saw them.
    rows, typed = st.session_state.pop(_SUBMITTED)
    note = ui.cleaned(typed).strip()
    if not rows or not note:
        st.session_state["review.lack"] = "Write a note first." if rows else "Choose a delivery first."
        return
    actor = visit.operator()
    results = {row["id"]: reviews.add(visit.conn, row, note, actor=actor) for row in rows}
    st.session_state[_ROUND] = st.session_state.get(_ROUND, 0) + 1
    close()
    remarks = {each: remark for each, result in results.items() if (remark := _remark(result, note))}
    headline = f"Marked {len(results) - len(remarks):,} as reviewed."
    if remarks and len(remarks) == len(results):
        headline = "Something changed while you were writing."
    receipts.give(place, headline, remarks)


def _remark(result: reviews.Result, note: str) -> Markup | None:
    if not result.is_kept:
        changed = "It has been retried or confirmed since you saw it, so your note was not saved: {}"
        return Markup(changed).format(ui.verbatim(note))
    if result.first is None:
        return None
    second = "Your note is on its timeline, after the review by {}: {}"
    return Markup(second).format(result.first["actor"], ui.verbatim(result.first["note"]))
