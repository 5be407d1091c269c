from datetime import UTC, datetime

import pytest

from db.core import calls
from tests.harness import ADA, BEN, CY
from tests.steps.conftest import audience, later, progress, publish, settle


def at(service, day, hour, minute=0):
    service.clock.move_to(datetime(2027, 7, day, hour, minute, tzinfo=UTC))
    settle(service)
    return [len(service.texts(chat)) for chat in (ADA, BEN, CY)]


@pytest.fixture(autouse=True)
def _zones(service):
    for name, zone in (("ada", "Asia/Tokyo"), ("ben", "Europe/Lisbon"), ("cy", "America/New_York")):
        service.put(name, timezone=zone)
    service.clock.advance(seconds=1)


def test_a_delay_counts_from_the_first_call(service):
    fields = {"delay": "1h", "action": {"deadline": service.clock.ahead(minutes=70)}}
    publish(service, to="ada", **fields)
    later(service, minutes=59)

    assert not publish(service, to="ada", **fields)["created"]
    assert service.texts(ADA) == []
    later(service, minutes=1)
    assert service.texts(ADA) == ["Hello"]


def test_each_gets_it_at_their_own_time_with_a_whole_lifetime(service):
    answer = publish(service, "reminder", ["ada", "ben", "cy"], send_at_local="2027-07-15T08:00")
    assert (answer["expected"], answer["not_sending"]) == (3, None)

    assert at(service, 14, 22, 59) == [0, 0, 0]
    assert at(service, 14, 23) == [1, 0, 0]
    assert (service.inbox("ben"), progress(service)["unexpanded"]) == ([], 2)
    assert at(service, 15, 7) == [1, 1, 0]
    assert at(service, 15, 12) == [1, 1, 1]
    assert progress(service)["done"]
    assert calls.view_inbox(service.conn, "cy")["items"][0]["at"] == "2027-07-15T12:00:00Z"


def test_a_time_of_day_means_the_next_one(service):
    publish(service, to=["ada", "ben", "cy"], send_at_local="9:00")

    assert at(service, 14, 13) == [0, 0, 1]
    assert at(service, 15, 0) == [1, 0, 1]
    assert at(service, 15, 8) == [1, 1, 1]


def test_it_follows_a_move_west_and_does_not_come_twice(service):
    publish(service, to=["ada", "ben"], send_at_local="2027-07-15T08:00")
    assert at(service, 14, 23) == [1, 0, 0]

    for name in ("ada", "ben"):
        service.put(name, timezone="America/New_York")

    assert at(service, 15, 7) == [1, 0, 0]
    assert at(service, 15, 12) == [1, 1, 0]


@pytest.mark.parametrize(("zone", "hour"), [("Europe/Berlin", 6), ("Asia/Tokyo", 1)])
def test_it_follows_a_move_east(service, zone, hour):
    publish(service, to="cy", send_at_local="2027-07-15T08:00")
    assert at(service, 15, 1) == [0, 0, 0]

    service.put("cy", timezone=zone)

    assert at(service, 15, hour) == [0, 0, 1]


def test_someone_who_joins_before_their_own_time_gets_it(service):
    audience(service, "club", [])
    publish(service, audiences=["club"], send_at_local="2027-07-15T08:00")
    at(service, 15, 2)

    audience(service, "club", ["ada", "ben"])

    assert at(service, 15, 2, 1) == [0, 0, 0]
    assert at(service, 15, 7) == [0, 1, 0]
    at(service, 15, 20)
    assert (progress(service)["total"], progress(service)["done"]) == (1, True)


def test_after_downtime_what_is_too_late_has_its_reason(service):
    publish(service, "reminder", ["ada", "ben"], send_at_local="2027-07-15T08:00")

    assert at(service, 15, 7, 1) == [0, 1, 0]
    assert service.fate(service.inbox("ada")[0]["id"]) == ("expired", "deadline_passed")


def test_follow_ups_count_from_the_last_persons_time(service):
    then = [{"after": "1h", "data": {"text": "Again"}}]
    publish(service, to=["ada", "ben"], send_at_local="2027-07-15T08:00", then=then)
    at(service, 14, 23)

    assert at(service, 15, 7) == [1, 1, 0]
    assert at(service, 15, 8) == [2, 2, 0]
