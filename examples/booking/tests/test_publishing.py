"""What was published to whom. These need only the client."""

from datetime import timedelta

import pytest
from django.db import transaction

from seats import booking


def test_a_seat_that_is_given_up_is_offered_to_the_first_who_waits(tellwell_kit, offer_seat):
    offer_seat()

    assert tellwell_kit.recipients("seat_offer") == ["ben"]
    assert tellwell_kit.published(to="ben")[0].choices == ["accept", "decline"]


@pytest.mark.django_db(transaction=True)
def test_a_booking_is_confirmed_and_has_a_reminder(tellwell_kit, seat, visit):
    visit("ada").post(f"/seats/{seat.id}/book")

    confirmation, reminder = tellwell_kit.published(to="ada")
    assert (confirmation.data["title"], confirmation.send_at) == ("Jazz on the roof", None)
    assert reminder.send_at == seat.starts_at - timedelta(hours=1)


def test_a_booking_that_is_rolled_back_tells_nobody(tellwell_kit, seat):
    with transaction.atomic():
        booking.book(seat, "ada")
        assert tellwell_kit.recipients() == ["ada"]
        transaction.set_rollback(True)

    assert tellwell_kit.published() == []
