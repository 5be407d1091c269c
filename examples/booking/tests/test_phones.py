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
def test_the_offer_moves_on_at_a_refusal(tellwell_kit, offer_seat, database):
    ben, cy = tellwell_kit.link("ben"), tellwell_kit.link("cy")
    seat = offer_seat()
    assert (ben.last.buttons, cy.texts) == (["Accept", "Decline"], [])

    ben.press("Decline")
    cy.press("Accept")
    hear_answers()

    seat.refresh_from_db()
    assert (seat.holder, seat.waiting) == ("cy", [])
    assert "The seat is yours." in cy.last.text
    assert ben.last.buttons == []


def test_a_press_wins_over_a_later_booking_on_the_site(tellwell_kit, offer_seat, visit):
    ben = tellwell_kit.link("ben")
    seat = offer_seat()

    ben.press("Accept")
    visit("dee").post(f"/seats/{seat.id}/book")
    hear_answers()

    seat.refresh_from_db()
    assert (seat.holder, seat.waiting) == ("ben", ["cy", "dee"])


def test_an_offer_moves_on_after_half_an_hour(tellwell_kit, offer_seat):
    ben, cy = tellwell_kit.link("ben"), tellwell_kit.link("cy")
    offer_seat()

    tellwell_kit.advance(minutes=31)

    assert cy.last.buttons == ["Accept", "Decline"]
    assert ben.press("Accept", late=True) == "This is no longer available."


def test_a_seat_that_nobody_takes_is_free(tellwell_kit, offer_seat):
    cy = tellwell_kit.link("cy")
    seat = offer_seat()

    cy.press("Decline")
    hear_answers()

    seat.refresh_from_db()
    assert (seat.holder, seat.waiting) == ("", [])


def test_someone_who_joins_during_an_offer_is_asked_after_the_others(tellwell_kit, offer_seat, visit):
    ben, dee = tellwell_kit.link("ben"), tellwell_kit.link("dee")
    seat = offer_seat()
    visit("dee").post(f"/seats/{seat.id}/book")

    ben.press("Decline")
    hear_answers()

    assert dee.last.buttons == ["Accept", "Decline"]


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
