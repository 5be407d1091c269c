"""The notifications that one belongs with: those that share its message, and the other steps of its event."""

from datetime import datetime
from functools import partial

from console import lists, ui
from console.auth.access import Visit
from console.wording import words
from db.core.connection import Row
from db.support.deliveries import details
from domain.states import Purpose


def show(visit: Visit, found: Row) -> None:
    _carried(visit, found)
    if found["has_steps"]:
        ui.heading("Steps", "The event's first message and its follow-ups, and what this person has of each.")
        ui.table(
            _step(visit, found, each) for each in details.steps(visit.conn, found["event_key"], found["recipient"])
        )


def _carried(visit: Visit, found: Row) -> None:
    carrier = details.carrier(visit.conn, found["digest_id"] or found["delivery_id"])
    if carrier is None:
        return
    which = ["The message ", ui.notification_link(carrier["id"])] if found["digest_id"] else ["This message"]
    about = ui.joined([*which, f" is for {words.counted(carrier['items'], 'notification')}."])
    ui.heading("Joined backlog" if carrier["purpose"] == Purpose.BACKLOG else words.label(carrier["purpose"]), about)
    fetch = partial(details.carried, visit.conn, carrier["id"])
    lists.paged("carried", carrier["id"], fetch, partial(lists.notifications, now=visit.now), "")


def _step(visit: Visit, found: Row, step: Row) -> dict[str, object]:
    theirs: object = "Nothing" if step["ended_at"] or not step["sends"] else "Nothing yet"
    if own := step["notification"]:
        name = "This one" if own["id"] == found["id"] else ui.notification_link(own["id"])
        theirs = ui.joined([name, lists.state_badge(own["state"])], " ")
    at = step["started_at"] or step["ended_at"] or step["due_at"]
    return {
        "Step": words.step(step["number"]),
        "State": ui.with_note(words.label(step["state"]), step["explanation"]),
        "When": lists.moment(datetime.fromisoformat(at), visit.now) if at else "After the one before",
        "For this person": theirs,
    }
