"""Outcomes and delay over time, for all deliveries or for one sender or kind."""

from collections import Counter
from datetime import timedelta

import streamlit as st

from console import ui
from console.auth.access import Visit
from console.panels import charts
from console.wording import words
from db.support import charts as series

_PERIODS = {
    "Hour": (timedelta(minutes=2), 30),
    "24 hours": (timedelta(hours=1), 24),
    "7 days": (timedelta(hours=6), 28),
    "30 days": (timedelta(days=1), 30),
}


def show(visit: Visit) -> None:
    senders = {row["name"]: words.sender(row["name"], row["channel"]) for row in series.senders(visit.conn)}
    with st.container(horizontal=True, vertical_alignment="center"):
        period = st.segmented_control(
            "Period",
            list(_PERIODS),
            default="24 hours",
            required=True,
            key="trends.period",
            label_visibility="collapsed",
        )
        sender = _choice("Sender", senders)
        kind = _choice("Kind", {name: words.label(name) for name in series.kinds(visit.conn)})
    step, steps = _PERIODS[period]
    only = series.Only(sender=sender, kind=kind)
    counted = series.outcomes(visit.conn, visit.now, step=step, steps=steps, only=only)
    totals: Counter[str] = Counter()
    for row in counted:
        totals[row["state"]] += row["count"]
    nothing = "Nothing" if only == series.Only() else "Nothing that matches"
    left, right = st.columns(2, gap="medium")
    with left:
        summary = " · ".join(f"{count:,} {state}" for state, count in (+totals).most_common())
        ui.heading("Outcomes", summary or "How deliveries ended")
        if totals.total():
            charts.outcomes(counted)
        else:
            ui.empty(f"{nothing} ended in this period. Each outcome would be charted here.")
    with right:
        ui.heading("Delay", "From due to confirmed, for kinds that do not wait for a person's hours")
        if measured := series.delays(visit.conn, counted, only=only):
            charts.delays(measured, counted)
        else:
            ui.empty("No such delivery was sent in this period. How long they took would be charted here.")


def _choice(label: str, names: dict[str, str]) -> str | None:
    return st.selectbox(
        label,
        list(names),
        index=None,
        format_func=lambda name: names[name],
        placeholder=f"Every {label.lower()}",
        key=f"trends.{label}",
        label_visibility="collapsed",
        width=170,
    )
