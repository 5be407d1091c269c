"""The pages Audiences and Schedules, and what a notification's page shows of its batch and its steps."""

import pytest

from db.core.connection import scalar
from db.steps import audiences, schedules
from db.support.access import staff
from tests.steps.conftest import CHOICES, audience, later, publish, settle

EVENT = {"kind": "message", "audiences": ["club"], "data": {"text": "private words"}}
WEEKLY = {"cron": "0 9 * * 1", "timezone": "Europe/Lisbon", "event": EVENT}


@pytest.fixture
def club(service):
    audience(service, "club", ["ada", "ben", *(f"member-{n:02}" for n in range(30))], label="<b>Club</b>", public=True)
    audiences.choose(service.conn, "club", "ben", follows=False, actor="telegram:1")
    service.run_due()


def members(service):
    return {each["id"] for each in audiences.members(service.conn, "club")["items"]}


def test_an_audience_has_its_size_its_link_and_its_members_in_pages(console, service, club):
    listed, tab = console.open("audiences"), console.open("audiences", name="club")

    assert f"<b>Club</b> club 31 Public {audiences.get(service.conn, 'club')['url']}" in listed.text
    assert "No audience's name" in listed.set("Find", "board").text
    assert ("ada" in tab.text, "ben" in tab.text, "member-29" in tab.text) == (True, False, False)
    assert "member-29" in tab.click("Next").text
    assert tab.set("Find by", "member-1").text.count("member-") == 10
    assert "no member whose id" in tab.set("Find by", "%").text
    left = tab.set("Find by", "").set("Show", "Left by themselves").text
    assert ("ben" in left, "member-0" in left) == (True, False)


def test_an_operator_adds_and_removes_a_member_after_being_asked(console, service, club):
    tab = console.open("audiences", name="club").set("Recipient id", "cy").click("Add…")
    assert ("Add cy to" in tab.text, "knows nobody" in tab.text, "cy" in members(service)) == (True, False, False)

    assert "Added the member." in tab.click("Add the member").text
    assert "Removed the member." in tab.set("Recipient id", "ada").click("Remove…").click("Remove the member").text

    assert members(service) & {"ada", "cy"} == {"cy"}
    assert console.audited("add_member") == console.audited("remove_member") == [("staff:olu", None)]
    assert "knows nobody by this id" in tab.set("Recipient id", "cyy").click("Add…").text


def test_someone_who_has_left_cannot_be_put_back(console, club):
    tab = console.open("audiences", name="club").set("Recipient id", "ben").click("Add…")

    assert ("Only they can come back" in tab.text, "Add the member" in tab.buttons) == (True, False)


def test_a_removal_is_not_claimed_when_the_person_left_first(console, service, club):
    tab = console.open("audiences", name="club").set("Recipient id", "ada").click("Remove…")
    audiences.choose(service.conn, "club", "ada", follows=False, actor="telegram:1")

    assert "Nothing was done" in tab.click("Remove the member").text
    assert console.audited("remove_member") == []


def test_an_id_that_cannot_be_one_is_refused_in_words(console, club):
    tab = console.open("audiences", name="club").set("Recipient id", "chat:no way").click("Add…")

    assert "cannot be a recipient's id" in tab.click("Add the member").text


def test_erasure_takes_a_member_s_id_out_of_the_audit_trail(console, service, club):
    console.open("audiences", name="club").set("Recipient id", "cy").click("Add…").click("Add the member")
    assert "add_member" in str(scalar(service.conn, "SELECT tellwell.export_recipient('cy')"))

    service.conn.execute("SELECT tellwell.erase_recipient('cy')")

    assert service.rows("SELECT detail FROM tellwell.audit WHERE action = 'add_member'") == [{"detail": {}}]


def test_a_schedule_is_told_in_words_and_its_content_is_hidden_until_revealed(console, service, club):
    schedules.put(service.conn, "weekly", WEEKLY)
    listed, tab = console.open("schedules").text, console.open("schedules", name="weekly")

    assert "weekly Message At 09:00 on Monday In Europe/Lisbon Mon 19 Jul 2027, 09:00 in 4 d None yet" in listed
    assert ("Mon 16 Aug 2027" in tab.text, "private words" in listed + tab.text) == (True, False)
    assert "private words" in tab.click("Reveal content").text
    assert console.audited("reveal_schedule") == [("staff:olu", None)]

    schedules.put(service.conn, "weekly", WEEKLY | {"event": EVENT | {"data": {"text": "other words"}}})
    assert " words" not in tab.refresh().text
    console.sign_in("vi", "viewer")
    assert console.open("schedules", name="weekly").buttons == []


def test_a_failing_schedule_comes_first_with_its_error(console, service, club):
    for name in ("a", "z"):
        schedules.put(service.conn, name, WEEKLY | {"timezone": "recipient"})
    later(service, days=6)
    service.conn.execute("UPDATE tellwell.schedules SET last_error = 'kind: is gone' WHERE name = 'z'")

    text = console.open("schedules").text

    assert text.index("Failed kind: is gone") < text.index("a@2027-07-19T09:00")
    assert "On each recipient's own clock" in text


@pytest.mark.parametrize("meanwhile", ["nothing", "changed", "deleted", "demoted"])
def test_only_the_schedule_that_was_shown_is_deleted(console, service, club, meanwhile):
    schedules.put(service.conn, "weekly", WEEKLY)
    tab = console.open("schedules", name="weekly").click("Delete…")
    if meanwhile == "changed":
        schedules.put(service.conn, "weekly", WEEKLY | {"cron": "0 10 * * 1"})
    elif meanwhile == "deleted":
        schedules.delete(service.conn, "weekly")
    elif meanwhile == "demoted":
        staff.set_role(service.conn, "olu", staff.Role.VIEWER, actor="test")

    text = tab.click("Delete the schedule").text

    assert {"nothing": "Deleted the", "demoted": "your role no longer"}.get(meanwhile, "Nothing was done") in text
    assert len(console.audited("delete_schedule")) == (meanwhile == "nothing")
    assert len(schedules.page(service.conn)["items"]) == (meanwhile in ("changed", "demoted"))


def test_a_notification_shows_each_step_and_what_the_person_has_of_it(console, service):
    publish(service, to=["ada", "ben"], action={"id": "trip", "choices": CHOICES}, then=[{"after": "10m"}] * 2)
    settle(service)
    later(service, minutes=10)
    reminder, first = (each["id"] for each in service.inbox("ada"))

    steps = console.open("notification", id=first).text.partition("For this person")[2].partition("Timeline")[0]

    assert "This one Sent Follow-up 1" in steps
    assert f"#{reminder} Sent Follow-up 2 Waiting" in steps


class TestBatch:
    @pytest.fixture
    def settings(self, tmp_path):
        (tmp_path / "kinds.toml").write_text('[message]\nbatch = "2m"\n')
        return {"kinds_dir": tmp_path}

    def test_a_batch_and_each_of_its_items_list_them_all(self, console, service):
        alone, *items = [service.publish("message") for _ in range(3)]
        service.run_paced()
        service.after(minutes=2)
        batch = service.status(items[0])["digest_id"]

        for each, about in ((items[0], f"The message #{batch}"), (batch, "This message")):
            text = console.open("notification", id=each).text.partition(f"Batch {about} is for 2 notifications.")[2]
            assert [f"Message #{item} " in text for item in (alone, *items)] == [False, True, True]
        assert "is for" not in console.open("notification", id=alone).text
