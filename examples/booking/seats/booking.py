"""All that the site tells Tellwell, and all that it hears. Each function runs inside a transaction."""

from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from seats.models import Cursor, Seat
from tellwell_client import Tellwell

tellwell = Tellwell(connection)

TIME_TO_ANSWER = timedelta(minutes=30)
# An event has at most 20 follow-ups, and the last one only reports that nobody took the seat.
MOST_IN_ONE_OFFER = 20


def book(seat, person):
    """Gives them the seat, or a place on its waiting list."""
    if not seat.holder and not seat.waiting:
        _give(seat, person)
    elif person not in (seat.holder, *seat.waiting):
        seat.waiting.append(person)
    seat.save()


def _give(seat, person):
    seat.holder = person
    about = {"title": seat.title, "starts_at": seat.starts_at}
    tellwell.publish(
        key=f"{seat.name}-booked",
        kind="commitment_update",
        recipients=[person],
        data=about | {"body": "The seat is yours."},
    )
    tellwell.publish(
        key=f"{seat.name}-reminder",
        kind="reminder",
        recipients=[person],
        data=about,
        send_at=seat.starts_at - timedelta(hours=1),
    )


def give_up(seat):
    tellwell.withdraw(f"{seat.name}-reminder", missing_ok=True)
    seat.holder = ""
    _offer(seat)
    seat.save()


def _offer(seat):
    """Tellwell asks one person after another, and moves on when one declines, cannot be reached or takes too long."""
    seat.turn += 1
    if not seat.waiting:
        return
    first, *others = seat.waiting[:MOST_IN_ONE_OFFER]
    next_turn = {"after": TIME_TO_ANSWER, "exclusive": True}
    tellwell.publish(
        key=f"{seat.name}-offer",
        kind="seat_offer",
        recipients=[first],
        data={"title": seat.title, "starts_at": seat.starts_at},
        action={
            "id": seat.name,
            "deadline": seat.starts_at,
            "choices": [{"id": "accept", "label": "Accept", "closes": True}, {"id": "decline", "label": "Decline"}],
        },
        then=[*(next_turn | {"recipients": [person]} for person in others), next_turn],
    )


@transaction.atomic
def hear_answers():
    """The cursor is saved with what the answers did, so each takes effect once."""
    cursor, _ = Cursor.objects.select_for_update().get_or_create(id=1)
    for change in tellwell.iter_changes(cursor.value or None):
        if change["type"] in ("action.answered", "action.unanswered"):
            _hear(change["type"], change["data"])
        cursor.value = change["id"]
    cursor.save()


def _hear(type, change):
    """Those who were asked leave the waiting list."""
    # Other applications may share this Tellwell, as the demo's own story does.
    seat = next((each for each in Seat.objects.select_for_update() if each.name == change["action_id"]), None)
    if seat is None:
        return
    if type == "action.unanswered":
        del seat.waiting[: change["asked"]]
        if seat.starts_at > timezone.now():
            _offer(seat)
    elif change["choice"] == "accept":
        del seat.waiting[: seat.waiting.index(change["recipient"]) + 1]
        _give(seat, change["recipient"])
    seat.save()
