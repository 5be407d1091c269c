"""Whether the application is being told of changes, and what waits if it is not."""

from datetime import datetime
from functools import partial

import streamlit as st

from console import lists, ui
from console.actions import clicks
from console.auth.access import Visit
from console.panels import attention
from console.wording import words
from db.changes import webhook
from db.changes.webhook import Backlog
from db.monitoring import health
from domain.health import problems
from domain.health.facts import WebhookHealth
from domain.health.problem import NO_WORKER


def show(visit: Visit) -> None:
    clicks.carry_out(visit)
    ui.title("Webhook", "The changes that are posted to the application. This page refreshes itself.")
    seen = health.snapshot(visit.conn)
    state = seen.webhook
    backlog = webhook.backlog(visit.conn)
    if state is None or backlog is None:
        ui.empty("No running worker has a webhook. With TELLWELL_WEBHOOK_URL, its lag and errors would appear here.")
        return
    trouble = [each for each in problems(seen) if each.name.startswith("webhook_") or each.name == NO_WORKER.name]
    notices = attention.notices((attention.of_problem(each, seen) for each in trouble), on="webhook")
    ui.draw(notices or ui.notice_html("good", "Changes are being posted." if backlog.count else "Nothing is waiting."))
    lag = words.span(seen.now - state.unposted_since) if state.unposted_since else "None"
    ui.tiles(
        ui.tile("Lag", lag, "How long the oldest has been in line", "bad" if trouble and backlog.count else None),
        ui.tile("Waiting", f"{backlog.count:,}", "Changes, of every type"),
    )
    if state.is_failing:
        _failure(visit, state, backlog)
    if backlog.first:
        ui.heading("Next in line", "What people did goes first. A type that the webhook does not take is passed over.")
        ui.table(
            {
                "Change": ui.with_note(each.body["type"], each.body["id"]),
                "Recipient": ui.person_link(each.recipient) if each.recipient else "",
                "When": lists.moment(datetime.fromisoformat(each.body["timestamp"]), visit.now),
            }
            for each in backlog.first
        )


def _failure(visit: Visit, state: WebhookHealth, backlog: Backlog) -> None:
    retry_at = backlog.retry_at if backlog.retry_at and backlog.retry_at > visit.now else None
    ui.heading("Last error")
    ui.facts(
        [
            ("Error", state.last_error),
            ("Change", state.failed_id),
            ("Failed tries", f"{backlog.failures:,} in a row"),
            ("Next try", lists.moment(retry_at, visit.now) if retry_at else "Due now"),
        ]
    )
    if not visit.member.is_operator:
        st.caption("Only an operator can send it again before its next try.")
    elif state.failed_id:
        again = partial(_send_again, state.failed_id)
        clicks.button("Send again", again, key="webhook.again", icon=":material/replay:", disabled=retry_at is None)


def _send_again(change_id: str, visit: Visit) -> str:
    is_hastened = webhook.retry_now(visit.conn, change_id, actor=visit.operator())
    return "The next try is due now." if is_hastened else "Nothing was done: that change no longer waits."
