"""What people see and do. These need the service to be installed."""

import pytest

from seats.booking import hear_answers


@pytest.mark.django_db
def test_the_link_on_the_site_connects_a_chat(tellwell_kit, visit):
    ada = visit("ada")

    tellwell_kit.phone("ada").open(ada.post("/connect").context["link"])

    assert "Telegram is connected." in ada.get("/").text


@pytest.mark.parametrize(
    "database", ["plain", pytest.param("transactional", marks=pytest.mark.django_db(transaction=True))]
)
def test_the_first_to_accept_gets_the_seat(tellwell_kit, offer_seat, database):
    ben, cy = tellwell_kit.link("ben"), tellwell_kit.link("cy")
    seat = offer_seat()
    assert ben.last.buttons == ["Accept", "Decline"]

    cy.press("Accept")
    hear_answers()

    seat.refresh_from_db()
    assert (seat.holder, seat.waiting) == ("cy", ["ben"])
    assert "The seat is yours." in cy.last.text
    assert ben.last.buttons == []
    assert ben.press("Accept", late=True) == "This is no longer available."


def test_a_press_wins_over_a_later_booking_on_the_site(tellwell_kit, offer_seat, visit):
    ben = tellwell_kit.link("ben")
    seat = offer_seat()

    ben.press("Accept")
    visit("dee").post(f"/seats/{seat.id}/book")

    seat.refresh_from_db()
    assert (seat.holder, seat.waiting) == ("ben", ["cy", "dee"])


def test_an_offer_lasts_half_an_hour(tellwell_kit, offer_seat):
    ben = tellwell_kit.link("ben")
    offer_seat()

    tellwell_kit.advance(minutes=31)

    assert ben.press("Accept", late=True) == "The time to respond has passed."


def test_the_reminder_comes_when_it_is_due(tellwell_kit, seat, visit):
    ada = tellwell_kit.link("ada")
    visit("ada").post(f"/seats/{seat.id}/book")
    ada.clear()
    assert ada.why_nothing().startswith("scheduled")

    tellwell_kit.advance(days=1)

    assert "Jazz on the roof" in ada.last.text


def test_someone_who_has_blocked_the_bot_still_has_the_inbox(tellwell_kit, offer_seat, visit):
    phone, ben = tellwell_kit.link("ben"), visit("ben")
    phone.block()

    offer_seat()

    assert phone.texts == []
    assert "blocked our bot" in ben.get("/").text
    assert "Inbox (1)" in ben.get("/").text
    assert "A seat is available for you" in ben.get("/inbox").text
    assert "Inbox (0)" in ben.get("/").text
