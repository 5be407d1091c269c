import threading
from datetime import datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from actors.render.catalog import load_catalog
from db.core import calls
from db.core.connection import connect
from db.recipients import erasure
from tests.harness import ADA, BEN, NOON, eventually

KINDS = load_catalog(None).kinds


@pytest.fixture
def application(database_url):
    with connect(database_url) as conn:
        yield conn


def test_a_publish_that_is_rolled_back_sends_nothing(service, application):
    with application.transaction(force_rollback=True):
        calls.publish(application, service.event(to=["ada", "newcomer"]))
        service.run_due()
    service.run_due()

    assert (service.sends(), service.inbox("ada")) == ([], [])


def test_a_repeated_publish_sends_once_however_it_is_spelled(service):
    event = service.event(to=["ada", "ben"], occurred_at="2027-07-14T12:00:00Z")
    first = calls.publish(service.conn, event)
    service.after(hours=1)
    again = event | {"recipients": ["ben", "ada", "ben"], "occurred_at": "2027-07-14 14:00+02:00", "series": None}
    second = calls.publish(service.conn, again)
    service.after(hours=1)

    assert (first["created"], second["created"], second["notifications"]) == (True, False, first["notifications"])
    assert len(service.sends()) == 2


def test_two_publishers_of_one_event_make_it_once(service, application):
    event, answers = service.event(), []
    with connect(service.url) as rival:
        with application.transaction():
            answers.append(calls.publish(application, event))
            thread = threading.Thread(target=lambda: answers.append(calls.publish(rival, event)))
            thread.start()
            eventually(lambda: service.rows("SELECT FROM pg_stat_activity WHERE wait_event = 'transactionid'"))
        thread.join()

    assert [answer["created"] for answer in answers] == [True, False]
    assert len(service.inbox("ada")) == 1


def test_a_transaction_left_open_stalls_neither_other_publishers_nor_deliveries(service, application):
    service.conn.execute("SET lock_timeout = '2s'")
    earlier = service.publish(action={"id": "shared"}, series="s")
    with application.transaction():
        calls.publish(application, service.event(to=["ada", "newcomer"], action={"id": "shared"}, series="s"))
        calls.put_recipient(application, "ada", {"timezone": "Asia/Tokyo"})
        calls.put_action(application, "shared", {"available": False})
        calls.withdraw(application, service.status(earlier)["event_key"], {})

        service.publish(to=["ada", "ben"], action={"id": "shared"})
        service.after(minutes=1)
        service.run_paced()

        assert (len(service.texts(ADA)), len(service.texts(BEN))) == (2, 1)


def test_the_callers_own_time_settings_change_nothing(service, application):
    application.execute("SET TIME ZONE 'Europe/Lisbon'; SET DateStyle = 'SQL, DMY'", prepare=False)
    event = service.event("discovery", occurred_at="2027-10-29T12:00:00Z")
    [notification] = calls.publish(application, event)["notifications"]

    assert calls.get_notification(application, notification["id"])["deadline"] == "2027-11-05T12:00:00Z"


LIFETIMES = {
    "reminder": timedelta(minutes=2),
    "discovery": timedelta(days=7),
    "alert": timedelta(days=7),
} | dict.fromkeys(("commitment_update", "message", "feed", "invitation", "gateway"), timedelta(hours=24))
minutes = st.integers(-20_000, 20_000).map(lambda count: NOON + timedelta(minutes=count))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(sorted(KINDS)), st.none() | minutes, st.none() | minutes, minutes)
def test_sql_stores_the_deadline_that_the_rules_give(service, kind, occurred_at, send_at, action_deadline):
    happened = occurred_at or send_at or NOON
    start = send_at if send_at and kind == "reminder" else happened
    deadline = min(action_deadline, start + LIFETIMES[kind]) if kind in LIFETIMES else action_deadline
    times = {"occurred_at": occurred_at and occurred_at.isoformat(), "send_at": send_at and send_at.isoformat()}
    action = {"deadline": action_deadline.isoformat()}

    if send_at is not None and send_at >= deadline:
        with pytest.raises(calls.Refusal, match="send_at: must lie before the event's deadline"):
            service.publish(kind, action=action, **times)
    else:
        stored = service.status(service.publish(kind, action=action, **times))["deadline"]
        assert datetime.fromisoformat(stored) == deadline


def test_an_erasure_gives_way_to_an_open_transaction(service, application):
    notification = service.publish()
    with application.transaction():
        calls.withdraw(application, service.status(notification)["event_key"], {})
        with pytest.raises(calls.Refusal, match="Repeat the request"):
            erasure.erase(service.conn, "ada", actor="tester")

    assert len(service.inbox("ada")) == 1


def test_a_publish_that_meets_an_erasure_makes_the_recipient_anew(service, application):
    with connect(service.url) as eraser, eraser.transaction():
        erasure.erase(eraser, "ada", actor="tester")
        application.execute("SET lock_timeout = '5s'")
        published = calls.publish(application, service.event(to=["ada", "ben"]))

    assert (len(published["notifications"]), service.recipient("ada")["access"]) == (2, "unlinked")


def test_two_transactions_publish_to_the_same_new_people_in_opposite_orders(service, application):
    with connect(service.url) as other:
        for conn in (application, other):
            conn.execute("SET lock_timeout = '1s'")
        with application.transaction(), other.transaction():
            for first, second in (("dee", "eve"), ("eve", "dee")):
                calls.publish(application, service.event(to=first))
                calls.publish(other, service.event(to=second))
            service.conn.execute("SET lock_timeout = '1s'")
            service.put("dee", chat_id=4004)
            calls.post_feed(other, {"subject": "s", "recipients": ["eve"], "items": []})

    assert (len(service.inbox("dee")), len(service.inbox("eve"))) == (2, 2)
    assert service.recipient("eve") | {"id": "x"} == service.put("x")


def test_without_occurred_at_the_later_published_of_a_series_wins_whatever_its_send_at(service, clock):
    friday = service.publish("reminder", series="class", send_at=clock.ahead(days=2))
    thursday = service.publish("reminder", series="class", send_at=clock.ahead(days=1))
    service.run_due()
    service.after(days=1)

    assert (service.fate(friday), service.fate(thursday)[0]) == (("suppressed", "superseded"), "sent")
