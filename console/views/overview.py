"""What needs attention, and then how things stand."""

from collections import Counter
from datetime import timedelta

import streamlit as st

from console import attention, charts, lists, ui, words
from console.access import Visit
from db.connection import Row
from db.support import charts as series
from db.support import ended, health
from db.support.health import Health
from domain.states import State

_PERIODS = {
    "Hour": (timedelta(minutes=2), 30),
    "24 hours": (timedelta(hours=1), 24),
    "7 days": (timedelta(hours=6), 28),
    "30 days": (timedelta(days=1), 30),
}


def show(visit: Visit) -> None:
    ui.title("Overview", f"As of {words.utc(visit.now)}. This page refreshes itself.")
    state = health.read(visit.conn)
    oldest = health.oldest_due(visit.conn, visit.now)
    waiting = health.waiting(visit.conn, visit.now)
    _concerns(visit, state, oldest)
    _vital_signs(visit, state, oldest, sum(row["count"] for row in waiting))
    _charts(visit)
    ui.heading("What is waiting, and why")
    if waiting:
        rows = (
            (f"{r['count']:,}", words.why(r["reason"]), lists.moment(r["first_deadline"], visit.now)) for r in waiting
        )
        ui.table(("Deliveries", "Why", "First deadline"), rows)
    else:
        ui.empty("Nothing is waiting. Deliveries that are scheduled, queued or held back would be counted here.")


def _concerns(visit: Visit, state: Health, oldest: Row | None) -> None:
    conn, since = visit.conn, visit.now - attention.RECENT
    concerns = attention.of_the_service(state, visit.now) + attention.of_deliveries(
        visit.now,
        oldest=oldest,
        failed=ended.count(conn, ended.Filter(state=State.FAILED, since=since)),
        expired=ended.count(conn, ended.Filter(state=State.EXPIRED, since=since)),
        unreviewed=ended.count(conn, ended.Filter(state=State.UNCERTAIN, reviewed=False)),
    )
    notices = [
        ui.notice_html(each.tone, each.headline, each.steps, link=ui.link("Look →", each.page) if each.page else "")
        for each in sorted(concerns, key=lambda each: ("bad", "warn", "late", "plain").index(each.tone))
    ]
    ui.draw(ui.joined(notices) or ui.notice_html("good", "Nothing needs attention."))


def _vital_signs(visit: Visit, state: Health, oldest: Row | None, waiting: int) -> None:
    polled_at = state.poller and state.poller["polled_at"]
    is_sending = state.workers and not state.hold["reason"]
    ui.tiles(
        ui.tile(
            "Sending",
            "Running" if is_sending else "Held" if state.workers else "Stopped",
            f"{words.counted(state.workers, 'worker')} alive",
            "good" if is_sending else "bad",
        ),
        ui.tile(
            "Poller",
            "Listening" if state.is_polling else "Silent",
            f"Last poll {words.relative(polled_at, visit.now)}" if polled_at else "It has never polled",
            "good" if state.is_polling else "bad",
        ),
        ui.tile("Waiting", f"{waiting:,}", "Scheduled, queued or held"),
        ui.tile(
            "Oldest due delivery",
            words.span(visit.now - oldest["since"]) if oldest else "None",
            ui.notification_link(oldest["id"]) if oldest else "Nothing is overdue",
        ),
    )


def _charts(visit: Visit) -> None:
    period = st.segmented_control("Period", list(_PERIODS), default="24 hours", label_visibility="collapsed")
    step, steps = _PERIODS[period or "24 hours"]
    counted = series.outcomes(visit.conn, visit.now, step=step, steps=steps)
    totals: Counter[str] = Counter()
    for row in counted:
        totals[row["state"]] += row["count"]
    left, right = st.columns(2, gap="medium")
    with left:
        summary = " · ".join(f"{count:,} {state}" for state, count in (+totals).most_common())
        ui.heading("Outcomes", summary or "How deliveries ended")
        if totals.total():
            charts.outcomes(counted, step)
        else:
            ui.empty("Nothing ended in this period. Each outcome would be charted here.")
    with right:
        ui.heading("Delay", "From due to confirmed, for kinds that do not wait for a person's hours")
        if measured := series.delays(visit.conn, counted, step=step):
            charts.delays(measured, counted, step)
        else:
            ui.empty("No such delivery was sent in this period. How long they took would be charted here.")
