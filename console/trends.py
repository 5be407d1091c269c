"""Outcomes and delay over time."""

from collections import Counter
from datetime import timedelta

import streamlit as st

from console import charts, ui
from console.access import Visit
from db.support import charts as series

_PERIODS = {
    "Hour": (timedelta(minutes=2), 30),
    "24 hours": (timedelta(hours=1), 24),
    "7 days": (timedelta(hours=6), 28),
    "30 days": (timedelta(days=1), 30),
}


def show(visit: Visit) -> None:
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
