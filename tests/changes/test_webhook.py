import base64
import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks import Webhook, WebhookVerificationError

from alarms.watch import Watch
from config import Settings, SettingsError, load
from console.panels import attention
from db.changes import change_log, webhook
from db.core import calls
from db.core.connection import connect, scalar
from db.monitoring import health
from domain.changes.webhook import LEASE, LONGEST_RETRY_AFTER, Failure, failure_of, retry_delay
from domain.health import problems
from tests.harness import NOON, eventually, free_port

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver:
    """`answer(change)` gives the status and the headers."""

    def __init__(self):
        self.answer, self.secret = lambda change: (200, {}), SECRET
        self.tried, self.taken, self.connections, self.logins = [], [], set(), set()


@pytest.fixture
def receiver():
    receiver = Receiver()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            try:
                change = Webhook(receiver.secret).verify(body, dict(self.headers))
            except WebhookVerificationError:
                self.send_error(403)
                return
            assert self.headers["webhook-id"] == change["id"]
            receiver.connections.add(self.client_address)
            receiver.logins.add(base64.b64decode(self.headers["authorization"].split()[1]))
            receiver.tried.append(change)
            status, headers = receiver.answer(change)
            if status < 300:
                receiver.taken.append(change)
            self.send_response(status)
            for name, value in (headers | {"Content-Length": "0"}).items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        receiver.url = f"http://app:hush-1@127.0.0.1:{server.server_port}/hook?token=hush-2"
        yield receiver
        server.shutdown()


@pytest.fixture
def settings(receiver):
    return {"webhook_url": receiver.url, "webhook_secret": SECRET}


def post(service, **after):
    service.clock.advance(**after)
    service.worker.report()
    service.worker.post_changes()


def reconfigure(service, **settings):
    service.settings = Settings(_env_file=None, **service.settings.model_dump() | settings)
    service.restart()


def trouble(service):
    return [each for each in problems(health.snapshot(service.conn)) if each.name.startswith("webhook")]


def test_a_receiver_that_is_down_gets_everything_afterwards_and_is_reported_meanwhile(service, receiver, api, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.answer = lambda _: (503, {"Retry-After": "120"})
    notification = service.publish()
    service.run_due()
    tries = []
    for seconds in (0, 119, 1):
        post(service, seconds=seconds)
        tries.append(len(receiver.tried))
    assert (tries, service.fate(notification)[0]) == ([1, 1, 2], "sent")

    post(service, days=100)
    service.worker.prune()
    [problem] = trouble(service)
    assert (problem.name, "HTTP 503" in problem.summary) == ("webhook_failing", True)
    ready = api.get("/ready").json()
    assert (ready["ready"], problem.fix in [each["fix"] for each in ready["problems"]]) == (True, True)
    assert "tellwell_webhook_failing 1.0" in api.get("/metrics").text
    assert Watch(lambda: connect(service.url)).look()["webhook_failing"] == problem
    concerns = attention.of_the_service(health.snapshot(service.conn))
    assert problem.summary in [each.headline for each in concerns]

    receiver.answer = lambda _: (204, {})
    receiver.connections.clear()
    post(service, minutes=5)
    assert receiver.taken == change_log.read(service.conn)["items"]
    assert [each["type"] for each in receiver.taken] == ["recipient.changed"] * 3 + ["notification.sent"]
    assert (trouble(service), len(receiver.connections), receiver.logins) == ([], 1, {b"app:hush-1"})
    service.worker.prune()
    assert change_log.read(service.conn)["items"] == []

    reconfigure(service, webhook_url=f"http://app:hush-1@127.0.0.1:{free_port()}/?token=hush-2")
    service.put("ada", locale="de")
    post(service)
    assert "The webhook is failing (the connection was refused)." in trouble(service)[0].summary
    said = str([vars(each) for each in caplog.records]) + service.everything_stored() + repr(service.settings)
    assert "Could not post" in said
    assert "hush" not in said
    assert SECRET[6:] not in said


def test_a_change_that_is_always_refused_holds_the_rest_until_an_operator_skips_it(service, receiver):
    receiver.answer = lambda change: (
        (307, {"Location": "/other"}) if change["data"]["recipient"] == "ben" else (200, {})
    )
    post(service)
    assert (len(receiver.tried), "Redirects" in trouble(service)[0].fix) == (2, True)

    receiver.answer = lambda change: (400 if change["data"]["recipient"] == "ben" else 200, {})
    post(service, seconds=1)
    ada, ben, cy = change_log.read(service.conn)["items"]
    assert f"`tellwell skip-change {ben['id']}`" in trouble(service)[0].fix
    with pytest.raises(calls.Refusal):
        webhook.skip(service.conn, cy["id"], actor="olga")
    webhook.skip(service.conn, ben["id"], actor="olga")
    post(service)

    assert (receiver.tried, trouble(service)) == ([ada, ben, ben, cy], [])


def test_one_worker_posts_at_a_time_and_a_hung_receiver_holds_up_nothing_else(service, receiver, clock):
    released, other = threading.Event(), service.another_worker()
    receiver.answer = lambda _: (len(receiver.tried) > 1 or released.wait(60)) and (200, {})
    with ExitStack() as stack:
        stack.enter_context(ThreadPoolExecutor(1)).submit(other.post_changes)
        stack.callback(released.set)
        eventually(lambda: receiver.tried)
        notification = service.publish()
        service.run_due()
        post(service)
        busy = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'"
        assert (len(receiver.tried), service.fate(notification)[0], scalar(service.conn, busy)) == (1, "sent", 0)

        post(service, seconds=LEASE.total_seconds())
        other.close()
        post(service)
        log = change_log.read(service.conn)["items"]
        assert receiver.tried == [log[0], *log]


def test_where_a_webhook_starts_and_what_ends_it(service, receiver, clock):
    reconfigure(service, webhook_url=None)
    change_log.place(service.conn)
    post(service, minutes=6)
    assert trouble(service) == []
    post(service, days=91)
    service.worker.prune()
    assert change_log.read(service.conn)["items"] == []

    service.publish(to="nobody")
    service.run_due()
    service.worker.place_changes()
    clock.advance(seconds=61)
    reconfigure(service, webhook_url=receiver.url, webhook_types="notification.*, recipient.paused")
    service.put("ada", locale="de")
    notification = service.publish()
    service.run_due()
    service.worker.place_changes()
    clock.advance(minutes=6)
    service.worker.report()
    assert [each.name for each in trouble(service)] == ["webhook_behind"]

    receiver.answer = lambda _: (410, {})
    post(service)
    receiver.answer = lambda _: (200, {})
    post(service, minutes=4)
    assert (receiver.taken, "unset it" in trouble(service)[0].fix) == ([], True)
    reconfigure(service, webhook_url=receiver.url + "&moved")
    post(service, seconds=10)
    assert [each["data"]["id"] for each in receiver.taken] == [notification]


def test_a_change_that_a_person_makes_during_a_backlog_is_posted_next(service, receiver, monkeypatch):
    def stop_during_the_first_post(change):
        if len(receiver.tried) == 1:
            with connect(service.url) as conn:
                conn.execute("""SELECT tellwell.change_recipient('cy', '{"preference": "off"}', 'telegram:3')""")
        return 200, {}

    monkeypatch.setattr("actors.upkeep.webhook._LOOK_SECONDS", 0)
    receiver.answer = stop_during_the_first_post
    post(service)

    ada, ben, cy, stop = change_log.read(service.conn)["items"]
    assert receiver.tried == [ada, cy, stop, ben]


def test_a_secret_is_rotated_with_no_change_refused_lost_or_repeated(service, receiver):
    new = "whsec_" + "N" * 32
    steps = [(SECRET, SECRET), (f"{new},{SECRET}", SECRET), (f"{SECRET}, {new}", new), (new, new)]
    for (signing, receiver.secret), locale in zip(steps, ("de", "es", "pt", "ru"), strict=True):
        service.put("ada", locale=locale)
        reconfigure(service, webhook_secret=signing)
        post(service, seconds=10)
        assert (receiver.tried, trouble(service)) == (change_log.read(service.conn)["items"], [])

    receiver.secret = SECRET
    service.put("ada", locale="en")
    post(service)
    assert "HTTP 403" in trouble(service)[0].summary


@pytest.mark.long
def test_real_processes(database_url, conn, tellwell, receiver, settings):
    assert "WEBHOOK_SECRET" in tellwell.run("worker", webhook_url=receiver.url).stderr
    receiver.answer = lambda change: (400 if change["type"] == "recipient.changed" else 200, {})
    worker = tellwell.start("worker", **settings)
    follower = tellwell.start("changes", "--follow", "--json")
    calls.put_recipient(conn, "ada", {"chat_id": 1001})
    calls.publish(conn, {"key": "k", "kind": "message", "recipients": ["ada"], "data": {"text": "Hi"}})
    eventually(lambda: "Could not post" in worker.output())
    checks = json.loads(tellwell.run("doctor", "--json", **settings).stdout)["checks"]
    [fix] = [each["fix"] for each in checks if each["check"] == "changes"]

    assert tellwell.run(*fix.split("`")[1].split()[1:]).returncode == 0
    eventually(lambda: receiver.taken and follower.output().count("\n") == 2)
    assert [json.loads(line) for line in follower.output().splitlines()] == [receiver.tried[0], *receiver.taken]
    assert "hush" not in worker.output()


def test_the_delays_grow_to_a_bound_and_a_receiver_may_ask_for_longer():
    def delay(status, header=None, failures=1):
        return retry_delay(failure_of(status, header, NOON), failures=failures).total_seconds()

    assert [delay(500, failures=n) for n in (1, 2, 3, 4, 5, 10**6)] == [1, 5, 15, 60, 300, 300]
    assert [delay(410), delay(429, "90"), delay(503, "Wed, 14 Jul 2027 12:10:00 GMT")] == [300, 90, 600]
    assert [delay(429, odd) for odd in ("9" * 5000, "-3", "soon", "Wed, 14 Jul 2027 11:00:00 GMT")] == [3600, 1, 1, 1]
    assert [failure_of(status, None, NOON) for status in (200, 299, 300)] == [None, None, Failure("HTTP 300", 300)]


@given(st.integers(300, 599), st.text("0123456789-.: ,JulGMT+²٣"), st.integers(1, 10**9))
def test_no_answer_makes_a_delay_leave_its_bounds(status, header, failures):
    delay = retry_delay(failure_of(status, header, NOON), failures=failures)

    assert timedelta(seconds=1) <= delay <= LONGEST_RETRY_AFTER


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("URL", "ftp://app:hush@x"),
        ("SECRET", "hush"),
        ("SECRET", f"{SECRET},hush"),
        ("SECRET", ","),
        ("TYPES", "notification.snet"),
        ("TYPES", ","),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(monkeypatch, tmp_path, name, value):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(f"TELLWELL_WEBHOOK_{name}", value)

    with pytest.raises(SettingsError, match=f"TELLWELL_WEBHOOK_{name}: must") as refused:
        load(Settings)
    assert "hush" not in str(refused.value)
