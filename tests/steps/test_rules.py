"""The pure rules of steps and schedules, and properties across clock changes and moves."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from db.core import calls
from db.core.calls import Refusal
from db.steps import schedules
from domain.steps.decision import Expand, Finish, Step, Stop, Wait, decide_step
from domain.steps.schedule import Schedule
from domain.steps.states import STEP_STATES, Ending
from domain.text.durations import duration
from tests.domain.support import NOON, at
from tests.steps.conftest import audience

# Each with a moment shortly before its clocks change: by an hour, by half an hour, at midnight, and by a whole day.
CHANGES = [
    ("Europe/Lisbon", datetime(2027, 3, 27, 20, tzinfo=UTC)),
    ("Europe/Lisbon", datetime(2027, 10, 30, 20, tzinfo=UTC)),
    ("America/New_York", datetime(2027, 11, 7, 1, tzinfo=UTC)),
    ("Australia/Lord_Howe", datetime(2027, 4, 3, 10, tzinfo=UTC)),
    ("America/Santiago", datetime(2027, 9, 4, 22, tzinfo=UTC)),
    ("Pacific/Apia", datetime(2011, 12, 30, 2, tzinfo=UTC)),
]


@pytest.mark.parametrize(
    ("facts", "decision"),
    [
        ({}, Wait(at(hours=1))),
        ({"due_at": NOON}, Expand()),
        ({"has_nobody_to_wait_for": True}, Expand()),
        ({"has_nobody_to_wait_for": True, "is_paused": True}, Wait(None)),
        ({"due_at": NOON, "is_withdrawn": True}, Stop(Ending.WITHDRAWN)),
        ({"due_at": NOON, "is_superseded": True}, Stop(Ending.SUPERSEDED)),
        ({"has_started": True, "action_is_open": False}, Stop(Ending.ACTION_UNAVAILABLE)),
        ({"action_deadline": at(minutes=5)}, Wait(at(minutes=5))),
        ({"action_deadline": NOON}, Finish(Ending.ACTION_EXPIRED)),
        ({"action_deadline": NOON, "sends": False}, Finish(Ending.UNANSWERED)),
        ({"due_at": NOON, "sends": False, "is_answered": True}, Finish(Ending.ANSWERED)),
        ({"number": 0, "due_at": NOON, "action_is_open": False}, Expand()),
        ({"number": 0, "is_paused": True, "deadline": NOON}, Stop(Ending.DEADLINE_PASSED)),
    ],
)
def test_what_a_step_does(facts, decision):
    step = Step(**{"event_id": 1, "number": 1, "due_at": at(hours=1), "deadline": at(days=1)} | facts)

    assert decide_step(step, NOON) == decision


def test_every_ending_has_words():
    assert set(Ending) <= STEP_STATES.keys()


@pytest.mark.parametrize(
    "typed", ["90s", " 10 MIN ", "2hrs", "366d", "367d", "0m", "1.5h", "1h30m", "-1h", "5", "1ms", ""]
)
def test_sql_reads_a_duration_as_a_kinds_file_does(conn, typed):
    try:
        expected = duration(typed).total_seconds()
    except ValueError as error:
        expected = str(error)
    try:
        found = calls.call(conn, "SELECT tellwell.as_seconds(%s::jsonb, 'after')", calls.body_json(typed))
    except Refusal as refusal:
        found = refusal.problem

    assert found == expected


@given(
    change=st.sampled_from(CHANGES),
    minutes=st.sets(st.sampled_from([0, 15, 30, 45]), min_size=1),
    hours=st.sets(st.sampled_from([0, 1, 2, 3, 23]), min_size=1),
    gaps=st.lists(st.sampled_from([15, 15, 15, 30, 60, 195]), min_size=30, max_size=60),
)
def test_across_a_clock_change_the_latest_reading_goes_once_as_soon_as_the_wall_reaches_it(
    change, minutes, hours, gaps
):
    name, now = change
    zone, quarter, through = ZoneInfo(name), timedelta(minutes=15), None
    cron = f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *"
    since, furthest = now, now.astimezone(zone).replace(tzinfo=None)
    for gap in gaps:
        # The model: walk the wall clock, and keep the furthest that it has shown.
        before = furthest
        for _ in range(gap // 15):
            now += quarter
            furthest = max(furthest, now.astimezone(zone).replace(tzinfo=None))
        passed = [before + quarter * n for n in range(1, (furthest - before) // quarter + 1)]
        expected = [each for each in passed if each.minute in minutes and each.hour in hours][-1:]

        schedule = Schedule(cron=cron, timezone=name, since=since, published_through=through)
        due = schedule.due(now)

        assert [each.reading for each in due] == expected
        assert all(each.moment <= now for each in due)
        assert schedule.next_at(now) > now
        through = due[-1].reading if due else through


@pytest.mark.parametrize("seed", range(3))
def test_however_people_move_each_day_comes_once_and_when_their_own_clock_reaches_it(service, seed):
    rng, people = random.Random(seed), ["ada", "ben", "cy"]
    zones = ["Pacific/Kiritimati", "Asia/Kathmandu", "Europe/Lisbon", "America/New_York", "Pacific/Pago_Pago"]
    service.clock.move_to(datetime(2027, 10, 29, 12, tzinfo=UTC))
    since, where = service.clock.now, dict.fromkeys(people, "UTC")
    audience(service, "all", people)
    event = {"kind": "message", "data": {"text": "Hi"}} | ({"audiences": ["all"]} if seed else {"recipients": people})
    schedules.put(service.conn, "daily", {"cron": "30 1 * * *", "timezone": "recipient", "event": event})
    expected = {person: [] for person in people}

    for _ in range(48):
        before = service.clock.now
        service.clock.advance(hours=rng.choice([1, 2, 5]))
        service.sweep()
        for is_after_a_move in (False, True):
            if is_after_a_move:
                before = service.clock.now
                where[mover := rng.choice(people)] = rng.choice(zones)
                service.put(mover, timezone=where[mover])
                service.sweep()
            for person, zone in where.items():
                wall = service.clock.now.astimezone(ZoneInfo(zone))
                latest = (wall - timedelta(minutes=90)).replace(hour=1, minute=30, fold=0)
                key = f"daily@{latest:%Y-%m-%dT%H:%M}"
                # Once it has come in the last zone on earth, a move no longer brings one that was never theirs.
                is_going_round = service.clock.now < latest.replace(tzinfo=UTC) + timedelta(hours=12)
                if latest > since and key not in expected[person] and (latest > before or is_going_round):
                    expected[person].append(key)

        got = {person: [each["event_key"] for each in service.inbox(person)][::-1] for person in people}
        assert all(len(keys) == len(set(keys)) for keys in got.values())
        assert got == expected
    assert all(len(keys) >= 3 for keys in expected.values())
