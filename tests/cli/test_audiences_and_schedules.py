"""Audiences, schedules and steps on the command line."""

import json

import pytest

from db.recipients import erasure
from db.steps import audiences
from tests.harness import ADA, BEN, CY


@pytest.fixture
def run(service, tellwell):
    def run(*arguments, code=0, **options):
        done = tellwell.run(*arguments, **options)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout if code == 0 else done.stdout + done.stderr

    return run


def members(service):
    names = [each["name"] for each in audiences.page(service.conn)["items"]]
    return {name: [each["id"] for each in audiences.members(service.conn, name)["items"]] for name in names}


def test_an_audience_is_made_filled_sent_to_and_deleted(run, service):
    assert "club (The club): 0 members, public, https://t.me/" in run(
        "audiences", "put", "club", "--label", "The club", "--public"
    )
    run("audiences", "members", "set", "club", "--file", "-", stdin="ada\r\n\r\n ben \ndee\n")
    run("audiences", "members", "add", "club", "cy")
    assert "has 3 members" in run("audiences", "members", "remove", "club", "dee")
    assert "at least one id" in run("audiences", "members", "set", "club", "--file", "-", code=2)
    assert run("audiences", "members", "list", "club").split() == ["ada", "ben", "cy"]

    assert "up to 3 recipients" in run("send", "--audience", "club", "--except", "ben", "--key", "news", "Hello")
    assert "Audiences: club.\nOf the pending, 2 have no notification yet" in run("event", "show", "news")
    service.run_paced()

    assert [service.texts(chat) for chat in (ADA, BEN, CY)] == [["Hello"], [], ["Hello"]]
    run("audiences", "delete", "club", code=1, stdin="n\n")
    assert "3 members, public" in run("audiences", "list")
    run("audiences", "delete", "club", "--yes")
    assert "no such audience" in run("audiences", "show", "club", code=1)
    audited = [
        row["action"] for row in service.rows("SELECT action FROM tellwell.audit WHERE actor LIKE 'cli:%' ORDER BY id")
    ]
    assert audited == ["put_audience", *["change_members"] * 3, "delete_audience"]


def test_send_takes_a_delay_or_a_local_time_and_says_when_it_has_nobody(run, service):
    audiences.put(service.conn, "empty", {})
    run("send", "--to", "ada", "--delay", "30m", "Delayed")
    run("send", "--to", "ada", "--at-local", "13:00", "Local")

    assert "will not be sent: no recipients" in run("send", "--audience", "empty", "Hello", code=1)
    assert "--to or --audience" in run("send", "Hello", code=2)
    assert "needs --audience" in run("send", "--to", "ada", "--except", "ada", "Hello", code=2)
    assert "are made later" in run("send", "--audience", "empty", "--dry-run", "Hello", code=2)
    for minutes, texts in ((29, []), (1, ["Delayed"]), (30, ["Delayed", "Local"])):
        service.after(minutes=minutes)
        assert service.texts(ADA) == texts


def test_a_schedule_is_made_from_a_text_or_a_file_and_deleted(run, service):
    when = ("--cron", "0 14 * * *", "--timezone", "Europe/Lisbon")
    event = json.dumps({"kind": "message", "recipients": ["ben"], "data": {"text": "Tea"}})

    assert "Next: 2027-07-14T14:00:00+01:00, " in run("schedules", "put", "lunch", "Lunch", "--to", "ada", *when)
    run("schedules", "put", "tea", "--event", "-", *when, stdin=event)
    assert "or else only --event" in run("schedules", "put", "tea", "--to", "ada", "--event", "-", *when, code=2)
    service.after(hours=1)

    assert (service.texts(ADA), service.texts(BEN)) == (["Lunch"], ["Tea"])
    assert "Last published: tea@2027-07-14T14:00" in run("schedules", "show", "tea")
    run("schedules", "delete", "tea")
    assert run("schedules", "list") == "lunch: 0 14 * * * in Europe/Lisbon. Next: 2027-07-15T14:00:00+01:00.\n"


@pytest.mark.settings(rate_per_second=1)
def test_a_shortfall_and_the_steps_are_put_into_words(run, service):
    crowd = service.event("reminder", [f"member-{number}" for number in range(500)], key="crowd")
    again = service.publish(key="again", then=[{"after": "10m", "channel": "email"}])

    assert "Event crowd will not reach everyone. At 1 messages" in run("publish", "-", stdin=json.dumps(crowd))
    for said in (run("event", "show", "again"), run("explain", again)):
        assert "Follow-up 1, due at 2027-07-14T12:10:00Z: It is waiting" in said
        assert "no estimate" not in said


def test_an_import_fills_audiences_and_undoes_no_leaving_or_erasure(run, service):
    audiences.put(service.conn, "choir", {})
    audiences.change_members(service.conn, "choir", {"add": ["ben", "zoe"]})
    audiences.choose(service.conn, "choir", "ben", follows=False, actor="person")
    erasure.erase(service.conn, "cy", actor="tester")
    file = 'id,Audience\nada,"choir; chess, choir"\nben,choir\ncy,choir\ndee,\n'

    trial = run("import", "-", "--audience", "all", "--dry-run", stdin=file)
    assert "This would add 3 members to the new, private audience all." in trial
    assert members(service) == {"choir": ["zoe"]}
    said = run("import", "-", "--audience", "all", stdin=file)

    assert "Added 1 member to the audience choir. 1 had left it by themselves" in said
    assert members(service) == {"all": ["ada", "ben", "dee"], "chess": ["ada"], "choir": ["ada", "zoe"]}
    again = json.loads(run("import", "-", "--override", "--json", stdin="id,audiences\nben,choir"))
    assert again["audiences"] == [{"name": "choir", "created": False, "added": 0, "left": 1}]


def test_an_import_refuses_a_doubtful_audience_and_stores_nothing(run, service):
    audiences.put(service.conn, "choir", {})
    cells = ["chess", "Choir", "CHESS", "x" * 201, "(clear)", "[1]"]

    said = run("import", "-", code=2, stdin="id,audiences\n" + "\n".join(f"{n},{c}" for n, c in enumerate(cells)))

    assert [f"line {line}: audiences: " in said for line in range(2, 8)] == [False, *[True] * 5]
    assert "--audience: differs from" in run("import", "-", "--audience", "CHOIR", code=2, stdin="id\nada")
    many = "id,audiences\n" + "\n".join(f"{number},list-{number}" for number in range(1001))
    assert "at most 1,000 audiences" in run("import", "-", code=2, stdin=many)
    assert members(service) == {"choir": []}


def test_several_ids_are_never_taken_for_one(run, service):
    audiences.put(service.conn, "club", {})
    run("audiences", "members", "set", "club", "--file", "-", stdin="name,id\nAda,ada\nBen,ben\n")

    assert "several values" in run("audiences", "members", "set", "club", "--file", "-", stdin="ada,1\n", code=2)
    for command in (
        "audiences members set club ada,cy",
        "send --audience club --except ada,ben Hello",
        "schedules put daily --cron @daily --timezone UTC --to ada,ben Hello",
    ):
        assert "commas" in run(*command.split(), code=2)
    assert members(service) == {"club": ["ada", "ben"]}
    assert service.rows("SELECT FROM tellwell.events UNION ALL SELECT FROM tellwell.schedules") == []
