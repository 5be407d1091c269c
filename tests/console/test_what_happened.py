"""The pages name each thing for what it is."""

from db.messages import answers
from domain.health.problem import TYPES
from sandbox import faults
from tests.harness import ADA

OFFER = {"id": "club", "choices": [{"id": "yes", "label": "Accept"}]}


def test_an_answered_offer_is_not_said_to_be_perhaps_unread(console, service):
    offer = service.publish(action=OFFER)
    service.run_due()
    service.press(ADA, "Accept")
    service.run_paced()

    page, listed = console.open("notification", id=offer).text, console.open("search", q="ada").text

    assert "not known" not in page + listed + service.status(offer)["explanation"]
    assert "It has been answered." in page
    assert "and we have your answer." in page


def test_an_answer_by_link_names_the_link(console, service):
    offers = service.publish(to=["ada", "ben"], action=OFFER)
    service.run_due()
    given = [answers.Given(each, "yes", None, by) for each, by in zip(offers, ("email", "inbox"), strict=True)]
    answers.record(service.conn, given, service.clock.now)

    page = console.open("notification", id=offers[0]).text

    assert "The person chose yes, by the link in a mail." in page
    assert f"#{offers[1]} ben yes on the inbox page" in page


def test_a_pin_is_named_and_a_refused_one_is_pointed_out(console, service, telegram):
    telegram.add_chat(-100)
    pinned, refused = service.publish("message", ["ada", "chat:-100"], pin=True)
    for _ in range(3):
        service.after(seconds=5)

    assert "Pin Bot default Sent The message was pinned." in console.open("notification", id=pinned).text
    page = console.open("notification", id=refused).text
    assert "It was not pinned. The message arrived, but could not be pinned." in page
    assert "Pin Bot default Failed" in page


def test_a_surge_leads_to_the_failing_attempts_by_cause(console, service, telegram, failure):
    failure("ben")
    telegram.will_answer(faults.Error(502, "Bad Gateway"))
    retried = service.publish("message")
    service.run_due()
    path, _, query = TYPES["failure_surge"].page.partition("?")

    tab = console.open(path, **dict([query.split("=")]))

    assert "Telegram answered with an error of its own." in tab.text
    assert f"Bot default 1 1 still open #{retried}" in tab.text
    assert "refused the request as it stands" in tab.text
    service.clock.advance(minutes=6)
    assert "No attempt has failed" in tab.refresh().text


def test_a_person_whose_id_is_a_number_comes_before_that_notification(console, service):
    padded = f"{service.publish():05}"
    service.put(padded, timezone="UTC")

    text = console.open("search", q=padded).text

    assert text.index(f"Latest for {padded}") < text.index("Notification with this number")
