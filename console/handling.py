"""What an operator does to deliveries: retry them after a preview, or mark them as reviewed."""

from collections.abc import Callable, Sequence

import streamlit as st

from console import lists, ui, words
from console.access import Visit
from db.connection import Row
from db.notifications import UNDELIVERED
from db.support import ended, retries, reviews
from domain.states import State

MOST_AT_ONCE = 500
_PREVIEW = "retry.preview"


def retry_from_list(visit: Visit, name: str, wanted: ended.Filter, shown: Sequence[Row], total: int) -> None:
    """For the paged list called `name`."""
    ui.heading("Retry")
    if not visit.member.is_operator:
        st.caption("Only an operator can retry.")
        return
    start = lists.position(name)
    everything = total <= MOST_AT_ONCE
    chosen = choose("Which to retry", shown, f"All {total:,}" if everything else f"{MOST_AT_ONCE}, from this page on")

    def ids() -> list[int]:
        return chosen or ended.latest_ids(visit.conn, wanted, MOST_AT_ONCE, None if everything else start)

    retry(visit, (lists.scope_of(name), start, chosen), ids)


def of_notification(visit: Visit, found: Row) -> None:
    """For the page of the notification that `details.read` has found."""
    if found["state"] not in UNDELIVERED:
        return
    can_retry = found["prospect"].obstacle is None
    if not visit.member.is_operator:
        if can_retry:
            st.caption("Only an operator can retry.")
        return
    if can_retry:
        retry(visit, (found["id"], found["attempts"], found["retried_at"]), lambda: [found["id"]])
    if found["state"] == State.UNCERTAIN and not found["reviewed_by"]:
        review(visit, lambda: [found["id"]])


def choose(label: str, shown: Sequence[Row], placeholder: str) -> list[int]:
    names = {row["id"]: f"#{row['id']} to {row['recipient']}" for row in shown}
    return st.multiselect(label, list(names), format_func=lambda key: names[key], placeholder=placeholder, key=label)


def retry(visit: Visit, scope: object, ids: Callable[[], list[int]]) -> None:
    """A preview stands until `scope` changes, so the button never retries other than what is on the page."""
    if st.button("Preview retry", icon=":material/replay:", key="retry.ask"):
        visit.operator()
        st.session_state[_PREVIEW] = (scope, retries.preview(visit.conn, ids()))
    previewed_scope, preview = st.session_state.get(_PREVIEW, (None, None))
    if preview is None or previewed_scope != scope:
        st.session_state.pop(_PREVIEW, None)
        return
    able = len(preview.will_send)
    with st.container(border=True):
        ui.notice(
            "info" if able else "plain", f"{able:,} will be sent again, and {preview.cannot.total():,} cannot be."
        )
        if preview.cannot:
            ui.table(("Cannot", "Why"), ((f"{count:,}", why) for why, count in preview.cannot.most_common()))
        if preview.may_fail_again:
            headline = f"{preview.may_fail_again:,} will fail again unless the cause has been fixed."
            ui.notice("plain", headline, "A closed topic, a wrong address or a missing sender shows only on trying.")
        accepted = True
        if preview.may_duplicate:
            headline = f"{preview.may_duplicate:,} may have arrived already."
            ui.notice("warn", headline, "A retry can give the person a duplicate.")
            accepted = st.checkbox("I accept the risk of a duplicate", key="retry.accept")
        label = f"Retry {words.counted(able, 'delivery', 'deliveries')}"
        if able and st.button(label, type="primary", disabled=not accepted, key="retry.confirm") and accepted:
            queued = retries.carry_out(visit.conn, preview.will_send, actor=visit.operator())
            del st.session_state[_PREVIEW]
            rest = f" {able - queued:,} had been retried or had changed since the preview." if queued < able else ""
            ui.announce(f"Queued {queued:,} for another attempt.{rest}")


def review(visit: Visit, choose_ids: Callable[[], list[int]]) -> None:
    if not visit.member.is_operator:
        st.caption("Only an operator can mark a delivery as reviewed.")
        return
    with st.form("review", border=False):
        ids = choose_ids()
        note = st.text_input(
            "What did you find?", placeholder="They confirmed that it arrived", max_chars=reviews.LONGEST_NOTE
        )
        if not st.form_submit_button("Mark as reviewed", icon=":material/done:"):
            return
    if not ids or not note.strip():
        ui.notice("warn", "Write a note first." if ids else "Choose a delivery first.")
        return
    actor = visit.operator()
    ui.announce(f"Marked {sum(reviews.mark(visit.conn, each, note, actor=actor) for each in ids):,} as reviewed.")
