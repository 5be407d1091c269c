import json

import psycopg
import pytest

from alarms.bell import LOOKS_TO_BE_SURE, Bell
from alarms.watch import Watch
from config import SettingsError, bot_id_of
from db.core.connection import connect
from db.monitoring import readings
from db.senders import controls
from db.updates import stored_updates
from sandbox import faults
from tests.harness import answering, eventually, hold_lease


class Pager:
    def __init__(self):
        self.titles, self.bodies = [], []
        self.works = True

    def __call__(self, _, body):
        if not self.works:
            return 500, ""
        self.titles.append(json.loads(body)["title"].removeprefix("Tellwell: "))
        self.bodies.append(json.loads(body)["message"])
        return 200, ""


@pytest.fixture
def pager():
    pager = Pager()
    with answering(pager) as address:
        pager.url = f"json://{address}/?overflow=upstream"
        yield pager


class Alarms:
    def __init__(self, service, pager, memory):
        self.database_is_up = self.poller_is_up = True
        self._service, self._pager, self._memory = service, pager, memory
        self.restart()

    def restart(self):
        self._watch, self._bell = Watch(self._connect), Bell([self._pager.url], self._memory)

    def look(self, times=LOOKS_TO_BE_SURE + 1):
        if self.poller_is_up:
            bot_id = bot_id_of(self._service.telegram.token)
            hold_lease(self._service.conn, bot_id, "poller")
            stored_updates.store(self._service.conn, bot_id, [])
        readings.take(self._service.conn, self._service.clock.now)
        for _ in range(times):
            self._bell.update(self._watch.look())

    def _connect(self):
        if not self.database_is_up:
            raise psycopg.OperationalError
        return connect(self._service.url)


@pytest.fixture
def alarms(service, pager, tmp_path):
    alarms = Alarms(service, pager, tmp_path / "alarms.json")
    alarms.look()
    assert pager.titles == []
    return alarms


def test_a_refused_token_rings_once_and_ends_once_even_across_a_restart(service, telegram, alarms, pager):
    telegram.revoke_token()
    alarms.poller_is_up = False
    service.publish("message", [f"chat:{chat}" for chat in range(1, 41)])
    for _ in range(3):
        service.after(minutes=10)
        alarms.look()
        alarms.restart()
    assert pager.titles == ["bot token refused"]
    assert "@BotFather" in pager.bodies[0]

    telegram.restore_token()
    alarms.poller_is_up = True
    service.after(minutes=1)
    alarms.look()
    assert pager.titles == ["bot token refused", "over: bot token refused"]


def test_pausing_does_not_end_the_alarm_of_a_refused_token(service, telegram, alarms, pager):
    telegram.revoke_token()
    service.after(minutes=10)
    alarms.look()
    controls.pause_sending(service.conn, actor="olga")
    alarms.look()

    assert pager.titles == ["bot token refused"]


@pytest.mark.parametrize(("method", "title"), [("sendMessage", "requests failing"), (None, "Telegram unreachable")])
def test_an_outage_rings_once_with_its_extent_and_ends_once(service, telegram, alarms, pager, method, title):
    telegram.will_answer(faults.HtmlError(502), method=method, times=None)
    service.publish(to=["ada", "ben", "cy"])
    for seconds in (0, 5, 25, 120):
        service.after(seconds=seconds)
        alarms.look()
    assert pager.titles == [title]
    assert "It began at 2027-07-14 12:00:00 UTC. 3 deliveries are waiting." in pager.bodies[0]

    telegram.clear_faults()
    service.after(minutes=10)
    alarms.look()
    assert pager.titles == [title, f"over: {title}"]


def test_a_poller_that_has_not_succeeded_lately_is_dead(service, alarms, pager):
    alarms.poller_is_up = False
    service.after(seconds=90)
    alarms.look()
    assert pager.titles == []

    service.after(seconds=1)
    alarms.look()
    assert pager.titles == ["poller dead"]


def test_a_queue_that_nobody_works_is_stalled(service, clock, alarms, pager):
    service.publish()
    clock.advance(minutes=2)
    alarms.look()
    assert all("tellwell worker" in body for body in pager.bodies)
    service.run_due()
    alarms.look()

    assert pager.titles == ["no worker", "queue stalled", "over: no worker", "over: queue stalled"]


@pytest.mark.settings(rate_per_second=1)
def test_a_broadcast_that_is_moving_and_a_deliberate_pause_are_no_stall(service, alarms, pager):
    service.publish("message", [f"chat:{chat}" for chat in range(1, 21)])
    for _ in range(5):
        service.after(minutes=1)
        alarms.look()
    controls.pause_sending(service.conn, actor="olga")
    service.after(minutes=10)
    alarms.look()

    assert pager.titles == []


@pytest.mark.parametrize(("failures", "titles"), [(19, []), (20, ["surge of failures", "over: surge of failures"])])
def test_a_surge_of_failures_rings_until_five_minutes_are_quiet(service, telegram, alarms, pager, failures, titles):
    telegram.will_answer(faults.Error(400, "Bad Request: something new"), times=failures)
    service.publish("message", [f"chat:{chat}" for chat in range(1, 41)])
    for minutes in (1, 5):
        service.after(minutes=minutes)
        alarms.look()

    assert pager.titles == titles


def test_a_restart_does_not_end_a_surge_before_five_quiet_minutes(service, telegram, alarms, pager):
    telegram.will_answer(faults.Error(400, "Bad Request: something new"), times=20)
    service.publish("message", [f"chat:{chat}" for chat in range(1, 21)])
    service.run_due()
    alarms.look()
    alarms.restart()
    alarms.look()
    assert pager.titles == ["surge of failures"]

    service.after(minutes=5)
    alarms.look()
    assert pager.titles == ["surge of failures", "over: surge of failures"]


def test_a_database_that_is_away_rings_and_ends_no_other_alarm(service, clock, alarms, pager):
    service.publish()
    clock.advance(minutes=5)
    alarms.look()
    alarms.database_is_up = False
    alarms.look()
    alarms.database_is_up = True
    alarms.look()

    assert pager.titles == ["no worker", "queue stalled", "database unreachable", "over: database unreachable"]


def test_a_blip_wakes_nobody(alarms, pager):
    for is_up in (False, True, False, True):
        alarms.database_is_up = is_up
        alarms.look(LOOKS_TO_BE_SURE - 1)

    assert pager.titles == []


def test_an_alarm_that_could_not_be_delivered_is_tried_again(alarms, pager):
    pager.works, alarms.database_is_up = False, False
    alarms.look()
    pager.works = True
    alarms.look()

    assert pager.titles == ["database unreachable"]


def test_the_process_starts_and_rings_with_no_database_and_no_worker(tellwell, pager):
    away = "postgresql:///app?host=/nowhere"
    process = tellwell.start("alarms", database_url=away, bot_token=None, alarm_urls=pager.url, alarm_interval=0.1)

    assert eventually(lambda: pager.titles) == ["database unreachable"]
    process.terminate()
    assert process.wait(30) == 0


def test_a_schema_that_stops_every_process_rings_before_this_one_exits_and_ends_later(tellwell, conn, pager):
    def start():
        return tellwell.start("alarms", alarm_urls=pager.url, alarm_interval=0.1)

    conn.execute("INSERT INTO tellwell.migrations VALUES (9999, 'later')")
    assert [start().wait(30), start().wait(30)] == [78, 78]
    assert (pager.titles, "Upgrade Tellwell" in pager.bodies[0]) == (["schema mismatch"], True)

    conn.execute("DELETE FROM tellwell.migrations WHERE version = 9999")
    start()
    assert eventually(lambda: "over: schema mismatch" in pager.titles)


def test_a_url_that_apprise_does_not_know_is_named_without_repeating_it(tmp_path):
    with pytest.raises(SettingsError, match="TELLWELL_ALARM_URLS: number 1") as error:
        Bell(["pigeon://s3cret"], tmp_path / "alarms.json")

    assert "s3cret" not in str(error.value)
