import pytest

from db.support.access import staff
from tests.harness import ADA, BEN


@pytest.fixture
def queued(service):
    ids = [service.publish("message", to) for to in ("ada", "ada", "ben")]
    service.conn.execute("UPDATE tellwell.events SET key_name = 'nas' WHERE key <> 'event-1'")
    return ids


def test_the_longest_queues_are_listed_by_chat_and_by_key(console, queued):
    tab = console.open("waiting")

    assert f"Chat Waiting {ADA} 2 {BEN} 1" in tab.text
    assert "Key Waiting nas 2" in tab.text
    assert "is not a chat's id" in tab.set("Chat", "<img src=x>").text
    assert "<img" not in tab.html


def test_dropping_takes_a_confirmation_and_only_what_was_shown(console, service, queued):
    tab = console.open("waiting", key="nas").click("Drop…")
    assert ("Drop these 2 notifications for good?" in tab.text, console.audited("drop_waiting")) == (True, [])
    service.publish("message", "ben", text="Later")
    service.conn.execute("UPDATE tellwell.events SET key_name = 'nas' WHERE key = 'event-4'")

    tab.click("Drop 2 notifications")
    service.run_paced()

    assert (service.texts(ADA), service.texts(BEN)) == (["Hello"], ["Later"])
    assert console.audited("drop_waiting") == [("staff:olu", None)]
    assert "Dropped what waited Key: nas · Dropped: 2" in console.open("audit").text


def test_a_confirmation_never_reaches_another_chat_than_the_one_shown(console, queued):
    tab = console.open("waiting", chat=ADA).click("Drop…")
    tab.app.query_params["chat"] = str(BEN)

    tab.click("Drop 2")

    assert console.audited("drop_waiting") == []


def test_someone_who_has_become_a_viewer_can_only_look(console, service, queued):
    tab = console.open("waiting", chat=ADA).click("Drop…")
    staff.set_role(service.conn, "olu", staff.Role.VIEWER, actor="test")

    tab.click("Drop 2")

    assert (tab.buttons, console.audited("drop_waiting"), "Message nas 1" in tab.text) == ([], [], True)
