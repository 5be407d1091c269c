"""Open alerts, the silences that outlast theirs, and heartbeats."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

import streamlit as st
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from console import lists, ui
from console.actions import alert_handling, clicks
from console.auth.access import Visit
from console.wording import words
from db.core.connection import Row
from db.support import alerts
from domain.alerts.buttons import SILENCES

_NO_TITLE = "Its content has been deleted"


def show(visit: Visit) -> None:
    clicks.carry_out(visit)
    ui.title("Alerts", "What monitoring tools and heartbeats report. This page refreshes itself.")
    seen = alerts.standing(visit.conn)
    if seen["open"]:
        ui.heading(
            words.counted(seen["open"], "open alert"), f"{len(seen['firing']):,} neither acknowledged nor silenced."
        )
    if not visit.member.is_operator:
        st.caption("Only an operator can acknowledge or silence an alert here.")
    elif len(seen["firing"]) > 1:
        clicks.button(f"Acknowledge all {len(seen['firing']):,}", alert_handling.acknowledge(seen["firing"]), key="all")
    lists.paged("alerts", None, partial(alerts.open_page, visit.conn), partial(_open, visit), "No alert is open.")
    lists.paged("silences", None, partial(alerts.lasting_silences, visit.conn), partial(_silences, visit), "")
    ui.heading("Heartbeats", "Each fires when its job's ping is late, or reports a failure.")
    none = "No job has pinged yet."
    lists.paged("heartbeats", None, partial(alerts.heartbeats, visit.conn), partial(_heartbeats, visit), none)


def _open(visit: Visit, rows: list[Row]) -> None:
    for row in rows:
        badges = []
        if row["acknowledged_at"]:
            badges.append(ui.badge(f"Acknowledged by {row['acknowledged_name'] or row['acknowledged_by']}", "info"))
        if row["until"]:
            by = row["silenced_name"] or row["silenced_by"]
            badges.append(ui.badge(f"Silenced by {by} for {words.span(row['until'] - visit.now)} more", "plain"))
        title = ui.link(row["title"], "search", q=row["event_key"]) if row["title"] else _NO_TITLE
        began = f"Began {words.relative(row['started_at'], visit.now)}"
        with _card(title, badges or [ui.badge("Firing", "bad")], row["about"], began, f"Key {row['key_name']}"):
            if visit.member.is_operator:
                _handling(row)


def _handling(row: Row) -> None:
    ids, key = [row["id"]], f"alert.{row['id']}"
    if row["acknowledged_at"]:
        clicks.button("Undo acknowledgement", alert_handling.unacknowledge(ids), key=f"{key}.unack")
    else:
        clicks.button("Acknowledge", alert_handling.acknowledge(ids), key=f"{key}.ack", type="primary")
    if row["until"]:
        clicks.button("Undo silence", alert_handling.unsilence(ids), key=f"{key}.unsilence")
    else:
        for verb, length in SILENCES.items():
            label = f"Silence {length // timedelta(hours=1)} h"
            clicks.button(label, alert_handling.silence(ids, length), key=f"{key}.{verb}")
    about = "For an alert whose tool will never report its end. If the tool reports it again, it rings again."
    clicks.button("Mark as resolved", alert_handling.resolve(ids), key=f"{key}.resolve", type="tertiary", help=about)


def _silences(visit: Visit, rows: list[Row]) -> None:
    ui.heading("Other silences", "These alerts have resolved, and will stay quiet if they come back.")
    for row in rows:
        said = f"Silenced by {row['actor_name'] or row['actor']} for {words.span(row['until'] - visit.now)} more"
        with _card(row["title"] or _NO_TITLE, [ui.badge(said, "plain")], row["about"], f"Key {row['key_name']}"):
            if visit.member.is_operator:
                clicks.button("Undo silence", alert_handling.unsilence([row["id"]]), key=f"silence.{row['id']}")


def _heartbeats(visit: Visit, rows: list[Row]) -> None:
    for row in rows:
        state = ui.badge("Up", "good") if row["is_up"] else ui.badge("Down", "bad")
        pinged = f"Last ping {words.relative(row['pinged_at'], visit.now)}"
        with _card(row["name"], [state], f"Every {words.span(row['every'])}", pinged, f"Key {row['key_name']}"):
            if visit.member.is_operator:
                remove = partial(alert_handling.remove_heartbeat, row["key_name"], row["name"])
                clicks.button("Remove", remove, key=f"heartbeat {row['key_name']} {row['name']}")


def _card(title: object, badges: Sequence[Markup], *about: str) -> DeltaGenerator:
    """Returns the place for its buttons."""
    with st.container(border=True):
        ui.say(
            ui.with_note(ui.joined([Markup("<b>{}</b>").format(title), *badges], " "), " · ".join(filter(None, about)))
        )
        return st.container(horizontal=True)
