"""What did not arrive, by cause. Expired and suppressed deliveries are browsed in the same way."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

import streamlit as st
from markupsafe import Markup

from console import lists, ui
from console.actions import export, receipts, retry_form
from console.auth.access import Visit
from console.panels import bridge_failures, failing_attempts
from console.wording import advice, words
from db.core import catalog
from db.core.connection import Row
from db.delivery.manual_retry import CannotRetry
from db.support.deliveries import ended, retries
from domain.states import State

_ABOUT = {
    State.FAILED: "These did not arrive. Each cause says what to do about it.",
    State.EXPIRED: "These were not sent, because it became too late.",
    State.SUPPRESSED: "These were not sent on purpose: they were not permitted, wanted or useful.",
}
_PERIODS = {
    "day": ("Last 24 hours", timedelta(days=1)),
    "hour": ("Last hour", timedelta(hours=1)),
    "week": ("Last 7 days", timedelta(days=7)),
    "month": ("Last 30 days", timedelta(days=30)),
    "all": ("Any time", None),
}
_CHECKED_OF_A_CAUSE = 50


def show(visit: Visit) -> None:
    if ui.asked("show") == "attempts":
        failing_attempts.show(visit)
        return
    with retry_form.settled(visit, "ended"):
        _deliveries(visit)
    receipts.show("ended")
    if ui.asked("state") not in (State.EXPIRED, State.SUPPRESSED):
        bridge_failures.show(visit, State.FAILED)


def _deliveries(visit: Visit) -> None:
    top = st.container()
    columns = st.columns(3)
    with columns[0]:
        state = State(_filter("Outcome", "state", [each.value for each in _ABOUT], words.label))
    with columns[1]:
        kinds = ["", *catalog.read_kinds(visit.conn), "digest", "welcome_back"]
        # A kind that is no longer defined still has its deliveries.
        kinds = list(dict.fromkeys([*kinds, ui.asked("kind")]))
        kind = _filter("Kind", "kind", kinds, lambda name: words.label(name) or "Every kind")
    with columns[2]:
        period = _filter("Ended", "period", list(_PERIODS), lambda name: _PERIODS[name][0])
    with top:
        attempts = ui.link("The latest failing attempts", "failed", show="attempts") if state is State.FAILED else ""
        ui.title(words.label(state), ui.joined([_ABOUT[state], attempts], " "))
        for name, used in (("state", state), ("period", period)):
            if ui.asked(name) not in ("", used):
                ui.notice("warn", f"The address asks for a {name} that does not exist.", "Check the filters below.")
    length = _PERIODS[period][1]
    wanted = ended.Filter(state=state, kind=kind or None, since=visit.now - length if length else None)
    causes = ended.causes(visit.conn, wanted)
    reason = ui.asked("cause")
    every = ui.link("Show every cause", "failed", state=state, kind=kind or None, period=period)
    cause = next((each for each in causes if each["reason"] == reason), None)
    if not causes:
        ui.empty(f"No {state} delivery matches these filters. Any that did would be grouped here by cause.")
        return
    if reason and not cause:
        ui.heading(f"{words.label(reason)}: no deliveries", every)
        ui.empty(f"No {state} delivery with this cause matches these filters now.")
        return
    to_cause = partial(_cause_link, state=state, kind=kind or None, period=period)
    checked = ended.latest_by_cause(visit.conn, wanted, _CHECKED_OF_A_CAUSE) if state is State.FAILED else []
    obstacles = retries.obstacles_by_cause(visit.conn, checked)
    ui.table(
        {
            "Cause": ui.with_note(to_cause(each, is_chosen=each is cause), words.cause(each["reason"])),
            "Deliveries": f"{each['count']:,}",
            "What to do": _advice(state, each, obstacles.get(each["reason"], [None])),
            "Latest": ui.unbroken(words.relative(each["latest"], visit.now)),
        }
        for each in causes
    )
    total = sum(each["count"] for each in ([cause] if cause else causes))
    amount = words.counted(total, "delivery", "deliveries")
    if cause:
        wanted = replace(wanted, reason=cause["reason"])
        ui.heading(f"{words.label(cause['reason'])}: {amount}", every)
    else:
        ui.heading(f"Every cause: {amount}", "Choose a cause above to see only its deliveries.")
    scope = (state, kind, period, wanted.reason)
    draw = partial(lists.notifications, now=visit.now)
    shown = lists.paged("ended", scope, partial(ended.page, visit.conn, wanted), draw, "")
    export.offer(visit, wanted, total)
    if state is State.FAILED:
        retry_form.retry_from_list(visit, "ended", wanted, shown, total)


def _advice(state: State, cause: Row, obstacles: Sequence[CannotRetry | None]) -> Markup:
    """Deliveries that failed alike can differ in whether they can still go."""
    said = Counter(advice.what_to_do(state, cause["reason"], each) for each in obstacles)
    lines = [text if len(said) == 1 else f"For {count:,}: {text}" for text, count in said.most_common()]
    is_partial = state is State.FAILED and cause["count"] > len(obstacles)
    note = f"This is for the latest {len(obstacles)}. A preview checks each." if is_partial else ""
    return ui.with_note(ui.joined(lines, Markup("<br>")), note)


def _filter(label: str, name: str, options: Sequence[str], shown_as: Callable[[str], str]) -> str:
    """Kept in the address, so that a filtered list can be shared."""
    asked = ui.asked(name)
    key = f"failed.{name}"
    st.session_state[key] = asked if asked in options else options[0]

    def remember() -> None:
        st.query_params[name] = st.session_state[key]

    return st.selectbox(label, options, format_func=shown_as, key=key, on_change=remember)


def _cause_link(cause: Row, *, is_chosen: bool, **filters: object) -> Markup:
    name = words.label(cause["reason"])
    if is_chosen:
        return Markup('<strong class="chosen">{}</strong>').format(name)
    return ui.link(name, "failed", **filters, cause=cause["reason"])
