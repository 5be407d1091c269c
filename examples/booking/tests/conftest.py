from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from seats.models import Seat


@pytest.fixture
def seat(db):
    return Seat.objects.create(title="Jazz on the roof", starts_at=timezone.now() + timedelta(days=1))


@pytest.fixture
def visit():
    """Gives a browser that is signed in under a name."""

    def signed_in(name):
        browser = Client()
        browser.post("/sign-in", {"name": name})
        return browser

    return signed_in


@pytest.fixture
def offer_seat(seat, visit):
    """Gives a function that has Ada give up the seat while Ben and Cy are waiting for it."""

    def offer():
        for name in ("ada", "ben", "cy"):
            visit(name).post(f"/seats/{seat.id}/book")
        visit("ada").post(f"/seats/{seat.id}/give-up")
        return seat

    return offer
