"""Retrying: a preview fixes the rows, says what becomes of each, and is used once."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

import streamlit as st

from console import lists, ui
from console.actions import receipts, review_form
from console.actions.transient_state import Held, Slot
from console.auth.access import Visit
from console.wording import words
from db.core.connection import Row
from db.delivery.notifications import UNDELIVERED
from db.support.deliveries import ended, retries
from domain.states import State

MOST_AT_ONCE = 500
_SHOWN_WITHOUT_SCROLLING = 6
_ASKED = "retry.asked"
_CONFIRMED = "retry.confirmed"
_ROUND = "retry.round"


@dataclass(slots=True)
class _Offer:
    preview: retries.Preview
    at: datetime
    # A double click starts a second run while the first is at work. It must report the first's result.
    lock: threading.Lock = field(default_factory=threading.Lock)
    left_out: dict[int, str] | None = None


_OFFER: Slot[_Offer] = Slot("retry.preview")


@contextmanager
def settled(visit: Visit, place: object) -> Iterator[None]:
    """Surrounds a page, so that a click has its result even if the page no longer draws that button."""
    if offer := ui.kept_while_here().get(_CONFIRMED):
        _carry_out(visit, place, offer)
    yield
    if ui.kept_while_here().pop(_ASKED, None):
        st.toast("There is no preview: those deliveries had changed since they were shown.", duration="long")


def retry_from_list(visit: Visit, name: str, wanted: ended.Filter, shown: Sequence[Row], total: int) -> None:
    """For the paged list called `name`, whose page shows the receipts of that place."""
    ui.heading("Retry")
    if not visit.member.is_operator:
        st.caption("Only an operator can retry.")
        return
    scope = f"{lists.scope_of(name)} {st.session_state.get(_ROUND, 0)}"
    chosen = lists.choose("Which to retry", shown, "Choose some, or preview all", key=f"retry.which {scope}")
    start = lists.position(name) if total > MOST_AT_ONCE else None
    ids = chosen or ended.latest_ids(visit.conn, wanted, MOST_AT_ONCE, start)
    if chosen:
        which = f"the {len(ids):,} chosen"
    else:
        which = f"all {len(ids):,}" if total <= MOST_AT_ONCE else f"{len(ids):,}, from this page on"
    _retry(visit, (scope, start, chosen), ids, f"Preview retry of {which}")


def of_notification(visit: Visit, place: object, found: Row) -> None:
    """For the page of the notification that `details.read` has found."""
    review_form.settle(visit, place)
    receipts.show(place)
    can_retry = found["state"] in UNDELIVERED and found["prospect"].obstacle is None
    if not visit.member.is_operator:
        if can_retry:
            st.caption("Only an operator can retry.")
        return
    scope = f"{found['delivery_id']} {found['attempts']} {found['retried_at']}"
    if can_retry:
        _retry(visit, scope, [found["id"]], "Preview retry")
    # Also once it is reviewed, or a colleague's review would take the form away from someone who is writing.
    if review_form.is_open_for_other(scope) or found["state"] != State.UNCERTAIN:
        review_form.linger(visit)
    else:
        review_form.form(visit, [found], scope=scope, is_a_choice=False)


def _retry(visit: Visit, scope: object, ids: list[int], label: str) -> None:
    here = ui.kept_while_here()
    # The callback is that of the run which drew the button, so these are the rows that its label counted.
    st.button(label, icon=":material/replay:", key="retry.ask", on_click=here.__setitem__, args=(_ASKED, (scope, ids)))
    if (asked := here.get(_ASKED)) and asked[0] == scope:
        del here[_ASKED]
        visit.operator()
        _OFFER.put(_Offer(retries.preview(visit.conn, asked[1]), visit.now), scope)
    if held := _OFFER.get(scope):
        with st.container(border=True):
            _describe(held.value)
            _ask_to_confirm(held)


def _describe(offer: _Offer) -> None:
    preview = offer.preview
    able = len(preview.will_send)
    headline = f"{able:,} will be retried, and {len(preview.lines) - able:,} cannot be."
    ui.notice("info" if able else "plain", headline, ui.unbroken(f"As of {words.utc(offer.at)}."))
    with st.container(height=360 if len(preview.lines) > _SHOWN_WITHOUT_SCROLLING else "content", border=False):
        ui.table({"Notification": _which(each), "What a retry does": _effect(each)} for each in preview.lines)
    if again := sum(bool(each.fails_on) for each in preview.lines):
        headline = f"{again:,} will fail again unless the cause has been fixed."
        ui.notice("plain", headline)
    if preview.may_duplicate:
        headline = f"{preview.may_duplicate:,} may have arrived already."
        ui.notice("warn", headline, "A retry can give the person a duplicate.")


def _which(line: retries.Line) -> object:
    return ui.with_note(ui.notification_link(line.id), line.recipient and f"to {line.recipient}")


def _effect(line: retries.Line) -> object:
    if line.obstacle:
        return ui.with_note(ui.badge("Will not go", "plain"), line.obstacle)
    remarks = [
        "It goes together with the rest of its digest or batch." if line.is_taken_along else "",
        line.review,
        "It may have arrived already." if line.may_duplicate else "",
        *dict.fromkeys([line.fails_on, line.waits]),
    ]
    if line.fails_on:
        badge = ui.badge("Will fail unless fixed", "warn")
    else:
        badge = ui.badge("Will be queued, and wait", "late") if line.waits else ui.badge("Will be tried again", "info")
    return ui.with_note(badge, " ".join(filter(None, remarks)))


def _ask_to_confirm(held: Held[_Offer]) -> None:
    preview, here, tick = held.value.preview, ui.kept_while_here(), f"{held.token}.accept"
    accepted = not preview.may_duplicate or st.checkbox("I accept the risk of a duplicate", key=tick)

    def confirm() -> None:
        if not preview.may_duplicate or st.session_state.get(tick):
            here[_CONFIRMED] = held.value

    label = f"Retry {words.counted(len(preview.will_send), 'delivery', 'deliveries')}"
    with st.container(horizontal=True):
        if preview.will_send:
            st.button(label, type="primary", disabled=not accepted, key=f"{held.token}.confirm", on_click=confirm)
        _OFFER.dismissal(held, "Cancel")


def _carry_out(visit: Visit, place: object, offer: _Offer) -> None:
    shown, here = offer.preview.will_send, ui.kept_while_here()
    try:
        actor = visit.operator()
        with offer.lock:
            if offer.left_out is None:
                offer.left_out = retries.carry_out(visit.conn, shown, actor=actor)
    finally:
        here.pop(_CONFIRMED, None)
    _OFFER.drop()
    review_form.close()
    st.session_state[_ROUND] = st.session_state.get(_ROUND, 0) + 1
    rest = f" Left out {len(offer.left_out):,} that had changed since the preview." if offer.left_out else ""
    receipts.give(place, f"Queued {len(shown) - len(offer.left_out):,} for another attempt.{rest}", offer.left_out)
