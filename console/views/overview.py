"""What needs attention, and then how things stand."""

from collections.abc import Sequence

from markupsafe import Markup

from console import lists, ui
from console.auth.access import Visit
from console.panels import attention, trends
from console.wording import words
from db.core.connection import Row
from db.monitoring.health import snapshot
from db.replies import answering
from db.support import alerts, bridge, health, people
from db.support.deliveries import ended
from domain.health import Snapshot
from domain.health.facts import ForwardedHealth, PollerHealth, Polling
from domain.states import Reason, State


def show(visit: Visit) -> None:
    ui.title("Overview", f"As of {words.utc(visit.now)}. This page refreshes itself.")
    seen = snapshot(visit.conn)
    waiting = health.waiting(visit.conn, visit.now)
    _concerns(visit, seen, waiting)
    _vital_signs(seen, sum(row["count"] for row in waiting))
    trends.show(visit)
    ui.heading("What is waiting, and why")

    def table(rows: list[Row]) -> None:
        ui.table(
            {
                "Deliveries": f"{row['count']:,}",
                "Sender": words.sender(row["sender"], row["channel"]),
                "Why": words.why(row["reason"], row["channel"]),
                "First deadline": lists.moment(row["first_deadline"], visit.now),
            }
            for row in (each["item"] for each in rows)
        )

    when_empty = "Nothing is waiting. Deliveries that are scheduled, queued or held back would be counted here."
    lists.paged("queues", None, lists.slices(waiting), table, when_empty)


def _concerns(visit: Visit, seen: Snapshot, waiting: list[Row]) -> None:
    conn, since = visit.conn, visit.now - attention.RECENT
    # What waits for a sender in trouble is counted in that problem.
    well = {each.name for each in seen.senders if not each.is_in_trouble}
    of_deliveries = attention.of_deliveries(
        seen,
        retrying=sum(r["count"] for r in waiting if r["reason"] == Reason.RETRY_SCHEDULED and r["sender"] in well),
        failed=ended.count(conn, ended.Filter(state=State.FAILED, since=since)),
        expired=ended.count(conn, ended.Filter(state=State.EXPIRED, since=since)),
        unreviewed=ended.count(conn, ended.Filter(state=State.UNCERTAIN, reviewed=False)),
    )
    concerns = [
        *attention.of_the_service(seen),
        *attention.of_alerts(len(alerts.standing(conn)["firing"])),
        *of_deliveries,
        *attention.of_paused(people.paused_count(conn, since)),
        *attention.of_replies(answering.count_unanswered(conn)),
        *attention.of_the_bridge(bridge.count_failures(conn, since)),
        *attention.of_updates(health.last_set_aside_at(conn), visit.now),
    ]
    ui.draw(attention.notices(concerns, on="overview") or ui.notice_html("good", "Nothing needs attention."))


def _vital_signs(seen: Snapshot, waiting: int) -> None:
    polled = [each.poller for each in seen.senders if each.poller]
    forwarded = [each.forwarded for each in seen.senders if each.forwarded]
    due = seen.longest_due
    which = ui.notification_link(due[1]) if due and due[1] else "A reply or an edit"
    ui.tiles(
        _sending(seen),
        *([_polling("Poller", polled, seen)] if polled else []),
        *([_forwarded(forwarded, seen)] if forwarded else []),
        *([_polling("Agent bridge", [each.poller for each in seen.bridges], seen)] if seen.bridges else []),
        ui.tile("Waiting", f"{waiting:,}", "Scheduled, queued or held"),
        ui.tile("Oldest due delivery", words.span(seen.due_for) if due else "None", which if due else "Nothing is due"),
    )


def _sending(seen: Snapshot) -> Markup:
    states = {words.sending(each, seen) for each in seen.senders}
    troubles = sorted(states - {"Running"})
    word = f"Partly {troubles[0].lower()}" if len(states) > 1 else min(states)
    return ui.tile("Sending", word, f"{words.counted(seen.workers, 'worker')} alive", "bad" if troubles else "good")


def _forwarded(bots: list[ForwardedHealth], seen: Snapshot) -> Markup:
    is_behind = any(each.is_behind(seen.now) for each in bots)
    word, note = ("Waiting", "The bot process is behind") if is_behind else ("Up to date", "None was left waiting")
    return ui.tile("Forwarded updates", word, note, "bad" if is_behind else "good")


def _polling(label: str, pollers: Sequence[PollerHealth], seen: Snapshot) -> Markup:
    states = [each.state(seen.now) for each in pollers]
    worst = next((each for each in states if each is not Polling.LISTENING), Polling.LISTENING)
    if len(pollers) > 1:
        note = f"{states.count(Polling.LISTENING)} of {len(pollers)} bots listen"
    else:
        polled_at = pollers[0].polled_at
        note = f"Last good poll {words.relative(polled_at, seen.now)}" if polled_at else "It has never polled"
    word = f"Partly {worst}" if len(set(states)) > 1 else words.label(worst)
    return ui.tile(label, word, note, attention.POLLING_TONES[worst])
