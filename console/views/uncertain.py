"""Deliveries that may have arrived, kept apart from those that did not."""

from functools import partial

import streamlit as st

from console import lists, ui
from console.actions import export, receipts, retry_form, review_form
from console.auth.access import Visit
from console.panels import bridge_failures
from db.support.deliveries import ended
from domain.states import State

_TABS = {"To review": False, "Reviewed": True, "All": None}


def show(visit: Visit) -> None:
    review_form.settle(visit, "uncertain")
    with retry_form.settled(visit, "uncertain"):
        _deliveries(visit)
    receipts.show("uncertain")
    bridge_failures.show(visit, State.UNCERTAIN)


def _deliveries(visit: Visit) -> None:
    ui.title("Uncertain", "These were never confirmed, and there is no way to ask Telegram or a mail server.")
    ui.notice(
        "warn",
        "These may have arrived.",
        "They are not failures, and a retry can make a duplicate. Ask the person if you can, then note what you found.",
    )
    tab = st.segmented_control("Show", list(_TABS), default="To review", required=True, label_visibility="collapsed")
    wanted = ended.Filter(state=State.UNCERTAIN, reviewed=_TABS[tab])
    when_empty = (
        "None has been reviewed. Each would appear here with its note."
        if wanted.reviewed
        else "Nothing here is in doubt. A delivery would appear if the answer to it were lost."
    )
    draw = partial(lists.notifications, now=visit.now)
    shown = lists.paged("uncertain", tab, partial(ended.page, visit.conn, wanted), draw, when_empty)
    if not shown:
        review_form.linger(visit, scope=tab)
        return
    total = ended.count(visit.conn, wanted)
    export.offer(visit, wanted, total)
    left, right = st.columns(2, gap="large")
    with left:
        retry_form.retry_from_list(visit, "uncertain", wanted, shown, total)
    with right:
        ui.heading("Review")
        review_form.form(visit, shown, scope=tab, is_a_choice=True)
