"""The client of release 0.1.0, which applications keep while the service is upgraded."""

import importlib
import sys
from datetime import time, timedelta
from unittest.mock import patch

import psycopg
import pytest

from tests.client.support import KEY, serve_api
from tests.harness import ADA, NOON
from tests.released.support import RECORDED, ROLE, grant

OFFER = {"id": "seat-1", "url": "https://example.com/seat", "deadline": NOON + timedelta(hours=1)}
COMMENT = {"kind": "comment", "id": 7, "text": "Looks good", "at": NOON, "author": "sam"}


@pytest.fixture(scope="module")
def released():
    """The package has the current client's name, which is therefore out of sight while it is imported."""

    def take_client():
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("tellwell_client")}

    current = take_client()
    try:
        with patch.object(sys, "path", [str(RECORDED / "client.zip"), *sys.path]):
            package = importlib.import_module("tellwell_client")
    finally:
        take_client()
        sys.modules.update(current)
    assert "client.zip" in package.__file__
    return package


@pytest.fixture(params=["http", "sql"])
def client(request, released, conn, database_url):
    if request.param == "http":
        with serve_api(database_url) as url, released.Tellwell(url, api_key=KEY) as client:
            yield client
    else:
        grant(conn)
        with psycopg.connect(database_url, user=ROLE, autocommit=True) as application:
            yield released.Tellwell(application)


def test_every_call_works_and_each_answer_has_the_fields_that_its_type_promises(released, client, service):
    def checked(answer, type_name):
        assert answer.keys() >= getattr(released.types, type_name).__required_keys__, type_name
        return answer

    hours = [{"days": ["wed"], "from": time(9), "to": time(18)}]
    client.update_recipient("dee", chat_id=4, timezone="Europe/Lisbon", muted=["discovery"], availability=hours)
    dee = checked(client.get_recipient("dee"), "Recipient")
    assert (dee["chat_id"], dee["timezone"], dee["access"]) == (4, "Europe/Lisbon", "active")
    assert checked(client.make_link("eve", expires_in=60), "Link")["expires_at"] == "2027-07-14T12:01:00Z"

    event = {"key": "offer", "kind": "seat_offer", "data": {"title": "Jazz"}, "action": OFFER, "series": "jazz"}
    published = checked(client.publish(recipients=["dee", "ben"], **event), "Published")
    assert client.publish(recipients=["ben", "dee"], **event) == published | {"created": False}
    assert checked(client.withdraw("offer", recipients=["ben"]), "Withdrawn")["withdrawn"] == 1
    posted = checked(client.post_feed("shop#1", recipients=["ada"], items=[COMMENT]), "PostedFeed")
    checked(posted["undelivered"][0], "UndeliveredItem")
    service.run_due()

    statuses = [checked(client.get_notification(each["id"]), "Notification") for each in published["notifications"]]
    assert {each["recipient"]: each["state"] for each in statuses} == {"dee": "sent", "ben": "suppressed"}
    assert (
        ["Jazz" in text for text in service.texts(4)] == ["Looks good" in text for text in service.texts(ADA)] == [True]
    )
    assert list(checked(client.get_feed("shop#1"), "Feed")["delivered"]) == ["comment:7:2027-07-14T12:00:00Z"]

    assert checked(client.close_action("seat-1"), "ActionState")["available"] is False
    [record] = checked(client.get_inbox("dee"), "InboxPage")["items"]
    assert checked(checked(record, "InboxRecord")["action"], "InboxAction")["status"] == "closed"
    assert client.reopen_action("seat-1")["available"] is True
    client.publish(key="later", kind="message", recipients=["dee"], data={"text": "Hi"})
    assert [each["event_key"] for each in client.iter_inbox("dee", page_size=1)] == ["later", "offer"]


def test_each_refusal_is_the_error_that_it_was(released, client):
    def publish(**data):
        client.publish(key="hello", kind="message", recipients=["ada"], data=data)

    publish(text="Hello")
    for error, field, call in [
        (released.Invalid, "data.text", publish),
        (released.Conflict, "key", lambda: publish(text="Goodbye")),
        (released.NotFound, "id", lambda: client.get_recipient("nobody")),
        (released.NotFound, "id", lambda: client.get_notification(999)),
        (released.NotReady, "bot", lambda: client.make_link("ada")),
    ]:
        with pytest.raises(error) as raised:
            call()
        assert raised.value.field == field


def test_publishing_joins_the_applications_transaction(released, service, conn, database_url):
    grant(conn)
    with psycopg.connect(database_url, user=ROLE) as application:
        for text, end in (("Undone", application.rollback), ("Kept", application.commit)):
            released.Tellwell(application).publish(key=text, kind="message", recipients=["ada"], data={"text": text})
            end()
    service.run_paced()

    assert service.texts(ADA) == ["Kept"]
