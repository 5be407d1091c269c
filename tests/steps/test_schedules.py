from datetime import UTC, datetime

import pytest
from cronsim import CronSim
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.upkeep.steps import advance
from db.core import calls
from db.core.calls import Refusal
from db.core.connection import connect
from db.steps import audiences, schedules
from tests.harness import ADA, BEN, CY
from tests.steps.conftest import audience, later, settle

LISBON = "Europe/Lisbon"


def put(service, cron="0 8 * * mon", timezone=LISBON, text="Monday", until=None, **event):
    event = {"kind": "message", "data": {"text": text}} | (event or {"recipients": ["ada"]})
    return schedules.put(service.conn, "weekly", {"cron": cron, "timezone": timezone, "event": event, "until": until})


def at(service, day, hour, minute=0):
    service.clock.move_to(datetime(2027, 7, day, hour, minute, tzinfo=UTC))
    settle(service)
    return [service.texts(chat) for chat in (ADA, BEN, CY)]


@pytest.fixture
def world(service):
    for name, zone in (("ada", "Asia/Tokyo"), ("ben", LISBON), ("cy", "America/New_York")):
        service.put(name, timezone=zone)
    audience(service, "all", ["ada", "ben", "cy"])


def test_it_publishes_at_each_of_its_times(service):
    assert put(service)["next"][:2] == ["2027-07-19T08:00:00+01:00", "2027-07-26T08:00:00+01:00"]

    assert at(service, 19, 6, 59)[0] == []
    assert at(service, 19, 7)[0] == ["Monday"]
    assert at(service, 26, 7)[0] == ["Monday"] * 2
    stored = schedules.get(service.conn, "weekly")
    assert (stored["last_event_key"], stored["next"][0]) == ("weekly@2027-07-26T08:00", "2027-08-02T08:00:00+01:00")


def test_a_crash_while_publishing_neither_loses_nor_doubles_it(service):
    put(service)
    service.clock.move_to(datetime(2027, 7, 19, 7, tzinfo=UTC))
    with connect(service.url) as worker, worker.transaction(force_rollback=True):
        advance(worker)

    assert at(service, 19, 7, 1)[0] == ["Monday"]


def test_after_downtime_only_the_latest_goes_and_only_within_its_lifetime(service):
    put(service, "0 8 * * *")
    assert at(service, 19, 12)[0] == ["Monday"]

    put(service, "0 8 * * mon")
    assert at(service, 28, 12)[0] == ["Monday"]
    assert service.fate(service.inbox("ada")[0]["id"]) == ("expired", "deadline_passed")


def test_it_ends_at_until(service):
    assert len(put(service, "0 8 * * *", until="2027-07-16T07:00Z")["next"]) == 2

    assert [len(at(service, day, 7)[0]) for day in (15, 16, 17)] == [1, 2, 2]
    assert schedules.get(service.conn, "weekly")["next"] == []


@pytest.mark.parametrize("text", ["Monday", "New words"])
def test_putting_it_again_keeps_an_occurrence_that_is_overdue_and_repeats_none(service, text):
    put(service)
    service.clock.move_to(datetime(2027, 7, 19, 7, 5, tzinfo=UTC))

    put(service, text=text)
    assert at(service, 19, 7, 6)[0] == [text]

    put(service, text="Third")
    put(service, timezone="America/New_York")
    assert at(service, 19, 12)[0] == [text]


def test_one_that_is_put_in_sql_is_worked_out_by_a_worker(service):
    body = {
        "cron": "0 8 * * *",
        "timezone": "utc",
        "event": {"kind": "message", "recipients": ["ada"], "data": {"text": "Hi"}},
    }
    assert (
        calls.call(service.conn, "SELECT tellwell.put_schedule('daily', %s::jsonb)", calls.body_json(body))["next"]
        is None
    )

    settle(service)

    assert schedules.get(service.conn, "daily")["next"][0] == "2027-07-15T08:00:00+00:00"
    assert at(service, 15, 8)[0] == ["Hi"]


def test_each_gets_it_in_their_own_zone(service, world):
    assert put(service, timezone="recipient", audiences=["all"])["next"][0] == "2027-07-19T08:00:00"

    assert at(service, 18, 22, 59) == [[], [], []]
    assert at(service, 18, 23) == [["Monday"], [], []]
    assert at(service, 19, 7) == [["Monday"], ["Monday"], []]
    assert at(service, 19, 12) == [["Monday"]] * 3


def test_a_new_schedule_reaches_only_those_whose_time_is_ahead(service, world):
    at(service, 19, 8)

    put(service, timezone="recipient", audiences=["all"])

    assert at(service, 19, 12) == [[], [], ["Monday"]]


def test_new_words_reach_those_who_have_not_had_the_old(service, world):
    put(service, timezone="recipient", audiences=["all"])
    at(service, 18, 23)

    put(service, timezone="recipient", audiences=["all"], text="New")
    service.put("ada", timezone="America/New_York")

    at(service, 19, 7)
    assert at(service, 19, 12) == [["Monday"], ["New"], ["New"]]


def test_deleting_it_stops_the_zones_that_are_left(service, world):
    put(service, timezone="recipient", audiences=["all"])
    at(service, 18, 23)

    schedules.delete(service.conn, "weekly")

    assert at(service, 19, 12) == [["Monday"], [], []]


def test_downtime_leaves_each_person_one_of_an_hourly_schedule(service, world):
    put(service, "0 * * * *", timezone="recipient", audiences=["all"], series="hourly")
    assert at(service, 14, 13) == [["Monday"]] * 3

    assert at(service, 14, 18, 30) == [["Monday"] * 2] * 3


def test_one_that_cannot_publish_says_why_and_goes_on(service):
    put(service, "0 8 * * *")
    service.conn.execute("UPDATE tellwell.kinds SET name = 'gone' WHERE name = 'message'")
    at(service, 15, 7)
    assert schedules.get(service.conn, "weekly")["last_error"].startswith("kind: must be one of")

    service.conn.execute("UPDATE tellwell.kinds SET name = 'message' WHERE name = 'gone'")
    later(service, days=1)
    assert (service.texts(ADA), schedules.get(service.conn, "weekly")["last_error"]) == (["Monday"], None)


def test_its_audience_cannot_be_deleted_under_it(service, world):
    put(service, audiences=["all"])

    with pytest.raises(Refusal, match="the schedule weekly publishes to it"):
        audiences.delete(service.conn, "all")


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        *[({"cron": each}, "cron") for each in ("", "daily", "0 8 * *", "0 0 8 * * *", "60 8 * * *", "0 8 30 2 *", 8)],
        ({"cron": "*/5 * * * *", "timezone": "recipient"}, "cron"),
        ({"timezone": "Mars"}, "timezone"),
        ({"timezone": None}, "timezone"),
        ({"until": "soon"}, "until"),
        ({"recipients": []}, "event.recipients"),
        ({"recipients": ["ada"], "key": "mine"}, "event.key"),
        ({"recipients": ["ada"], "delay": "1h"}, "event.delay"),
        ({"recipients": ["ada"], "data": {}}, "event.data.text"),
        ({"recipients": ["ada"], "then": [{"after": "x"}]}, "event.then[0].after"),
        ({"recipients": ["ada"], "action": {"deadline": "2028-01-01T00:00Z"}}, "event.action.deadline"),
        ({"recipients": ["ada"], "attachments": [{"type": "photo", "file": "x"}]}, "event.attachments"),
        ({"audiences": ["nobody"]}, "event.audiences[0]"),
    ],
)
def test_a_bad_one_is_refused_by_its_field(service, changes, field):
    with pytest.raises(Refusal) as refused:
        put(service, **changes)

    assert refused.value.field == field


def _fields(*words):
    word = st.sampled_from([str(each) for each in words])
    item = st.one_of(word, st.just("*"), st.builds("{}-{}".format, word, word))
    item = st.one_of(item, item, st.builds("{}/{}".format, item, st.sampled_from([1, 2, 7, 40])))
    return st.lists(item, min_size=1, max_size=2).map(",".join)


def test_the_library_reads_every_expression_that_sql_accepts(conn):
    accepted = []
    days, weekdays = _fields(1, 15, 29, 30, 31, "L"), _fields(0, 1, 5, 7, "mon", "SUN", "5L", "FRI#2")

    @settings(max_examples=400)
    @given(
        st.tuples(_fields(0, 30, 59), _fields(0, 8, 23), days, _fields(2, 4, 12, "feb", "Dec"), weekdays).map(" ".join)
    )
    def check(typed):
        try:
            cron = calls.call(conn, "SELECT tellwell.as_cron(%s::jsonb, false)", calls.body_json(typed))
        except Refusal as refusal:
            assert refusal.field == "cron"  # noqa: PT017
        else:
            accepted.append(CronSim(cron, datetime(2027, 1, 1, tzinfo=UTC)))

    check()
    assert len(accepted) > 50


def test_an_open_transaction_that_has_its_action_holds_up_no_other_step(service):
    put(service, recipients=["ada"], action={"id": "poll", "reopen": True})
    calls.put_action(service.conn, "poll", {"available": False, "missing_ok": True})
    calls.publish(service.conn, service.event("message", "ben", text="Local", send_at_local="2027-07-19T07:00"))

    with connect(service.url) as application, application.transaction(force_rollback=True):
        calls.put_action(application, "poll", {"available": True})
        assert at(service, 19, 7) == [[], ["Local"], []]

    assert at(service, 19, 7, 1)[0] == ["Monday"]
