"""All that the site tells Tellwell, and all that it hears. Each function runs inside a transaction."""

from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from seats.models import Cursor, Seat
from tellwell_client import Tellwell

tellwell = Tellwell(connection)


def book(seat, person):
    """Gives them the seat, or a place on its waiting list."""
    if not seat.holder:
        _give(seat, _end_offer(seat, person) if seat.waiting else person)
    if person not in (seat.holder, *seat.waiting):
        seat.waiting.append(person)
    seat.save()


def _end_offer(seat, person):
    """Says who gets the seat. Someone may have pressed Accept a moment ago, and the site has yet to hear it."""
    tellwell.close_action(seat.name)
    accepted = (each["recipient"] for each in tellwell.get_action(seat.name)["answers"] if each["choice"] == "accept")
    winner = next(accepted, person)
    tellwell.close_action(seat.name, taken_by=winner)
    return winner


def _give(seat, person):
    seat.holder, seat.waiting = person, [other for other in seat.waiting if other != person]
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
    """Offers the seat to everyone who is waiting. The first to accept gets it."""
    tellwell.withdraw(f"{seat.name}-reminder", missing_ok=True)
    seat.holder, seat.turn = "", seat.turn + 1
    seat.save()
    tellwell.publish(
        key=f"{seat.name}-offer",
        kind="seat_offer",
        recipients=seat.waiting,
        allow_empty=True,
        data={"title": seat.title, "starts_at": seat.starts_at},
        action={
            "id": seat.name,
            "deadline": timezone.now() + timedelta(minutes=30),
            "choices": [{"id": "accept", "label": "Accept", "closes": True}, {"id": "decline", "label": "Decline"}],
        },
    )


@transaction.atomic
def hear_answers():
    """The cursor is saved with what the answers did, so each takes effect once."""
    cursor, _ = Cursor.objects.select_for_update().get_or_create(id=1)
    for change in tellwell.iter_changes(cursor.value or None):
        if change["type"] == "action.answered":
            _answer(change["data"])
        cursor.value = change["id"]
    cursor.save()


def _answer(answer):
    # Other applications may share this Tellwell, as the demo's own story does.
    seat = next((each for each in Seat.objects.select_for_update() if each.name == answer["action_id"]), None)
    if seat is None:
        return
    if answer["choice"] == "accept":
        book(seat, answer["recipient"])
    else:
        seat.waiting = [other for other in seat.waiting if other != answer["recipient"]]
        seat.save()
