"""What needs attention, and then how things stand."""

from markupsafe import Markup

from console import attention, lists, trends, ui, words
from console.access import Visit
from db.connection import Row
from db.support import ended, health
from db.support.health import Health, SenderDetails
from domain.health import ForwardedHealth, Snapshot
from domain.states import State


def show(visit: Visit) -> None:
    ui.title("Overview", f"As of {words.utc(visit.now)}. This page refreshes itself.")
    state = health.read(visit.conn)
    oldest = health.oldest_due(visit.conn, visit.now)
    waiting = health.waiting(visit.conn, visit.now)
    _concerns(visit, state, oldest)
    _vital_signs(visit, state, oldest, sum(row["count"] for row in waiting))
    trends.show(visit)
    ui.heading("What is waiting, and why")
    if waiting:
        rows = (
            (
                f"{r['count']:,}",
                words.sender(r["sender"], r["channel"]),
                words.why(r["reason"], r["channel"]),
                lists.moment(r["first_deadline"], visit.now),
            )
            for r in waiting
        )
        ui.table(("Deliveries", "Sender", "Why", "First deadline"), rows)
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
    polled = [each for each in state.bots if each.health.poller]
    forwarded = [each.health.forwarded for each in state.bots if each.health.forwarded]
    ui.tiles(
        _sending(state.seen),
        *([_polling(visit, polled)] if polled else []),
        *([_forwarded(visit, forwarded)] if forwarded else []),
        ui.tile("Waiting", f"{waiting:,}", "Scheduled, queued or held"),
        ui.tile(
            "Oldest due delivery",
            words.span(visit.now - oldest["since"]) if oldest else "None",
            ui.notification_link(oldest["id"]) if oldest else "Nothing is overdue",
        ),
    )


def _sending(seen: Snapshot) -> Markup:
    held = [each for each in seen.senders if seen.paused_at or each.hold or not each.is_served]
    if not seen.workers:
        word = "Stopped"
    else:
        word = "Running" if not held else "Held" if len(held) == len(seen.senders) else "Partly held"
    return ui.tile(
        "Sending", word, f"{words.counted(seen.workers, 'worker')} alive", "good" if word == "Running" else "bad"
    )


def _forwarded(visit: Visit, bots: list[ForwardedHealth]) -> Markup:
    is_behind = any(each.is_behind(visit.now) for each in bots)
    word, note = ("Waiting", "The bot process is behind") if is_behind else ("Up to date", "None was left waiting")
    return ui.tile("Forwarded updates", word, note, "bad" if is_behind else "good")


def _polling(visit: Visit, bots: list[SenderDetails]) -> Markup:
    silent = [each for each in bots if not each.is_polling]
    if len(bots) > 1:
        note = f"{len(bots) - len(silent)} of {len(bots)} bots"
    else:
        polled_at = bots[0].poller and bots[0].poller["polled_at"]
        note = f"Last poll {words.relative(polled_at, visit.now)}" if polled_at else "It has never polled"
    word = "Listening" if not silent else "Silent" if len(silent) == len(bots) else "Partly silent"
    return ui.tile("Poller", word, note, "bad" if silent else "good")
