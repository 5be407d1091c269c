"""A message of an ordered kind that arrives after a later one says when it was written."""

import json

import pytest

from sandbox import faults
from tests.gateway.conftest import store_call
from tests.harness import ADA

WRITTEN = "Written Wed, Jul 14, 2027, 12:00 (+00:00)"
REFUSED = faults.Error(400, "Bad Request: message thread not found")
PICTURE = "https://example.org/graph.png"


def passed(service, telegram, notification, *, by="ada", kind="message"):
    """It fails, a later one arrives, and then it is retried by hand."""
    telegram.will_answer(REFUSED, method=None)
    service.run_due()
    service.clock.advance(minutes=5)
    service.publish(kind, by)
    service.run_paced()
    service.retry(notification)
    service.run_paced()
    assert service.fate(notification)[0] == "sent"
    return telegram.messages(ADA)[1:]


def call(service, method, **params):
    return store_call(service, method, f"chat:{ADA}", **params)


def test_one_that_was_passed_after_three_failures_has_its_time_in_the_readers_zone(service, telegram):
    service.put("ada", timezone="Asia/Tokyo")
    telegram.will_answer(faults.Error(409, "Conflict: odd"), times=3)
    for text in ("DOWN", "UP"):
        service.publish("message", text=text)
    for seconds in (0, 30, 120, 600):
        service.clock.advance(seconds=seconds)
        service.run_paced()

    assert service.texts(ADA) == ["UP", "DOWN\n\nWritten Wed, Jul 14, 2027, 21:00 (+09:00)"]


def test_one_that_is_late_but_in_order_is_unchanged(service, telegram):
    telegram.will_answer(faults.ServerError())
    for text in ("DOWN", "UP"):
        service.publish("message", text=text)
    service.run_paced()
    service.clock.advance(hours=1)
    service.run_paced()

    assert service.texts(ADA) == ["DOWN", "UP"]


@pytest.mark.parametrize(
    ("text", "later", "shown"),
    [
        ("DOWN", {"by": f"chat:{ADA}"}, f"DOWN\n\n{WRITTEN}"),
        ("DOWN", {"kind": "invitation"}, "DOWN"),
        ("x" * 4090, {}, "x" * 4090),
    ],
    ids=["another address of the chat", "a kind without order", "no room"],
)
def test_what_counts_as_a_later_one(service, telegram, text, later, shown):
    [message] = passed(service, telegram, service.publish("message", text=text), **later)

    assert message.text == shown


@pytest.mark.parametrize(
    ("mode", "text"), [("HTML", "<b>DOWN</b>"), ("MarkdownV2", "*DOWN*"), ("Markdown", "*DOWN*"), ("", "DOWN")]
)
def test_a_call_of_the_gateway_keeps_its_formatting(service, telegram, mode, text):
    [message] = passed(service, telegram, call(service, "sendMessage", text=text, parse_mode=mode))

    assert (message.text, [each["type"] for each in message.entities]) == (f"DOWN\n\n{WRITTEN}", ["bold"] * bool(mode))


def test_a_photo_of_the_gateway_gets_it_as_its_caption(service, telegram):
    assert [each.text for each in passed(service, telegram, call(service, "sendPhoto", photo=PICTURE))] == [WRITTEN]


def test_an_album_of_the_gateway_gets_it_under_its_one_caption(service, telegram):
    media = [{"type": "photo", "media": PICTURE}, {"type": "photo", "media": PICTURE, "caption": "DOWN"}]
    messages = passed(service, telegram, call(service, "sendMediaGroup", media=json.dumps(media)))

    assert [each.text for each in messages] == ["", f"DOWN\n\n{WRITTEN}"]
