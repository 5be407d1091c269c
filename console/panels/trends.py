"""Charts of outcomes and delay, for all deliveries or for one sender or kind. They are Vega-Lite, with times in UTC."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

import streamlit as st

from console import ui
from console.auth.access import Visit
from console.wording import words
from db.core.connection import Row
from db.support import charts

_PERIODS = {
    "Hour": (timedelta(minutes=2), 30),
    "24 hours": (timedelta(hours=1), 24),
    "7 days": (timedelta(hours=6), 28),
    "30 days": (timedelta(days=1), 30),
}
# Middle tones, which stand out on the light page and on the dark one.
_OUTCOMES = {
    "Sent": "#3a9d6b",
    "Suppressed": "#97a3b6",
    "Expired": "#8b6bd1",
    "Uncertain": "#f0ac2f",
    "Failed": "#d9483e",
}
_DELAYS = {"Median": "#3574dc", "95th percentile": "#9dbdf0"}


def show(visit: Visit) -> None:
    senders = {row["name"]: words.sender(row["name"], row["channel"]) for row in charts.senders(visit.conn)}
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
        kind = _choice("Kind", {name: words.label(name) for name in charts.kinds(visit.conn)})
    step, steps = _PERIODS[period]
    only = charts.Only(sender=sender, kind=kind)
    counted = charts.outcomes(visit.conn, visit.now, step=step, steps=steps, only=only)
    totals: Counter[str] = Counter()
    for row in counted:
        totals[row["state"]] += row["count"]
    nothing = "Nothing" if only == charts.Only() else "Nothing that matches"
    left, right = st.columns(2, gap="medium")
    with left:
        estimated = {row["state"] for row in counted if row["is_estimate"]}
        summary = " · ".join(
            f"{_amount(count, is_estimate=state in estimated)} {state}" for state, count in (+totals).most_common()
        )
        ui.heading("Outcomes", summary or "How deliveries ended")
        if totals.total():
            _draw_outcomes(counted)
        else:
            ui.empty(f"{nothing} ended in this period. Each outcome would be charted here.")
    with right:
        ui.heading("Delay", "From due to confirmed, for kinds that do not wait for a person's hours")
        if measured := charts.delays(visit.conn, counted, only=only):
            _draw_delays(measured, counted)
        else:
            ui.empty("No such delivery was sent in this period. How long they took would be charted here.")


def _amount(count: int, *, is_estimate: bool) -> str:
    return f"about {float(f'{count:.2g}'):,.0f}" if is_estimate else f"{count:,}"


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


def _draw_outcomes(counted: list[Row]) -> None:
    values = [
        {
            **_bar(row),
            "outcome": words.label(row["state"]),
            "place": list(_OUTCOMES).index(words.label(row["state"])),
            "deliveries": row["count"],
            "amount": _amount(row["count"], is_estimate=row["is_estimate"]),
        }
        for row in counted
    ]
    encoding = {
        "x": _time_axis(counted),
        "x2": {"field": "end"},
        "y": {"field": "top", "type": "quantitative", "title": None, "axis": {"tickMinStep": 1, "format": "~s"}},
        "y2": {"field": "bottom"},
        "color": _colours("outcome", _OUTCOMES),
        "tooltip": [{"field": "from"}, {"field": "outcome"}, {"field": "amount", "title": "deliveries"}],
    }
    stack = {"stack": "deliveries", "groupby": ["from"], "sort": [{"field": "place"}], "as": ["bottom", "top"]}
    _draw(values, {"mark": "rect", "transform": [stack], "encoding": encoding})


def _draw_delays(measured: list[Row], counted: list[Row]) -> None:
    # The taller bar comes first, so that the median is drawn in front of it.
    values = [
        {**_bar(row), "measure": name, "seconds": round(row[column], 2)}
        for name, column in (("95th percentile", "slow"), ("Median", "median"))
        for row in measured
    ]
    longest = max(1, *(row["slow"] for row in measured))
    # One retry is a hundred times an ordinary delay, and would flatten a linear scale.
    scale = {"type": "symlog", "constant": 0.03, "domain": [0, longest]}
    ticks = [tick for tick in (0, 0.1, 1, 10, 60, 600, 3600, 21600) if tick <= longest]
    label = (
        "datum.value >= 3600 ? datum.value / 3600 + ' h' : "
        "datum.value >= 60 ? datum.value / 60 + ' min' : datum.value + ' s'"
    )
    axis = {"values": ticks, "labelExpr": label}
    encoding = {
        "x": _time_axis(counted),
        "x2": {"field": "end"},
        "y": {"field": "seconds", "type": "quantitative", "title": None, "scale": scale, "axis": axis},
        "y2": {"datum": 0},
        "color": _colours("measure", _DELAYS),
        "tooltip": [{"field": "from"}, {"field": "measure"}, {"field": "seconds", "type": "quantitative"}],
    }
    _draw(values, {"mark": "rect", "encoding": encoding})


def _bar(row: Row) -> dict[str, object]:
    start, step = row["start"], row["stop"] - row["start"]
    return {
        "start": _milliseconds(start + step * 0.08),
        "end": _milliseconds(start + step * 0.92),
        "from": words.utc(start),
    }


def _time_axis(counted: list[Row]) -> dict[str, Any]:
    first, last = counted[0]["start"], counted[-1]["stop"]
    return {
        "field": "start",
        "type": "temporal",
        "title": None,
        "scale": {"type": "utc", "domain": [_milliseconds(first), _milliseconds(last)]},
        "axis": {"format": "%H:%M" if last - first <= timedelta(days=2) else "%-d %b", "tickCount": 6},
    }


def _milliseconds(at: datetime) -> int:
    return int(at.timestamp() * 1000)


def _colours(field: str, colours: dict[str, str]) -> dict[str, Any]:
    scale = {"domain": list(colours), "range": list(colours.values())}
    return {
        "field": field,
        "scale": scale,
        "legend": {
            "orient": "bottom",
            "title": None,
            "columnPadding": 6,
            "labelFontSize": 12,
            "symbolSize": 60,
            "labelOffset": 2,
        },
    }


def _draw(values: list[dict[str, Any]], spec: dict[str, Any]) -> None:
    # Inside a layer the values stay JSON. At the top, Streamlit would load pandas to convert them.
    st.vega_lite_chart(spec={"layer": [spec | {"data": {"values": values}}]}, height=230, width="stretch")
