"""Alertmanager's and Grafana's webhook, and heartbeats, over HTTP."""

import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from db.core.connection import connect
from db.intake import events as intake
from db.keys import stored_keys
from domain.intake.request import MIB
from tests.alerts.conftest import alert, first_lines, labels
from tests.harness import ADA, NOON
from tests.intake.test_fuzz import damaged
from tests.steps.conftest import later, settle

# Grafana itself is not run. This is written from the fields in its source.
GRAFANA = {
    "receiver": "Tellwell",
    "status": "firing",
    "version": "1",
    "orgId": 1,
    "state": "alerting",
    "title": "[FIRING:1] High load",
    "message": "**Firing**",
    "alerts": [
        {
            "status": "firing",
            "labels": {"alertname": "High load", "grafana_folder": "Hosts", "__alert_rule_uid__": "a1"},
            "annotations": {"summary": "Load is <b>9</b>"},
            "startsAt": NOON.strftime("%Y-%m-%dT%H:%M:%S.123456789Z"),
            "endsAt": "0001-01-01T00:00:00Z",
            "generatorURL": "https://example.org/alerting/a1",
            "fingerprint": "57c6d9296de2ad39",
            "silenceURL": "https://example.org/silence",
            "dashboardURL": "",
            "panelURL": "https://example.org/d/a?viewPanel=2",
            "values": {"B": 9.25},
            "valueString": "[ var='B' labels={} value=9.25 ]",
        }
    ],
}


def test_grafanas_alert_arrives_once_with_its_buttons(door):
    assert [door.http.request(method, "/alerts", json=GRAFANA).status_code for method in ("POST", "PUT")] == [200] * 2

    [message] = door.phone()
    assert message.text.startswith("🔴 Firing: High load")
    assert ("Load is <b>9</b>" in message.text, "B=9.25" in message.text, "a1" in message.text) == (True, True, False)
    assert {"Graph", "Acknowledge", "Silence 1 h"} <= set(labels(message))
    assert [each["key_name"] for each in door.events()] == ["nas"]


@pytest.mark.parametrize("text", ["The disk is full", '{"disk": "full"}'])
def test_what_lists_no_alerts_is_a_message_to_that_topic(door, text):
    assert door.http.post("/alerts", content=text).json()["topic"] == "alerts"
    assert [each.text for each in door.phone()] == [text]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"alerts": []}', 400, "at least one alert"),
        ('{"alerts": [', 400, "not valid JSON"),
        ('{"alerts": [{}]}' + " " * 4 * MIB, 413, "max_alerts"),
    ],
    ids=["empty", "broken", "large"],
)
def test_a_bad_list_of_alerts_is_refused_with_its_cause(door, body, status, words):
    answer = door.http.post("/alerts", content=body)

    assert (answer.status_code, words in answer.json()["error"], door.events()) == (status, True, [])


def test_alerts_and_pings_that_cannot_be_stored_get_503(door, database_url):
    with connect(database_url) as other, other.transaction():
        other.execute("SELECT tellwell.lock_alerts('{nas}')")
        assert door.http.post("/alerts", json={"alerts": [alert()]}).status_code == 503
        assert door.bare.get(f"/ping/{door.secret}/backup?every=1h").status_code == 503
    assert door.bare.post("/alerts", json={"alerts": [alert()]}).status_code == 401
    assert door.events() == []


def test_a_heartbeat_is_one_curl(door):
    def curl(path, *more):
        url = f"{door.url}/ping/{door.secret}/{path}"
        return subprocess.run(
            ["curl", "-fsS", "--noproxy", "*", *more, url], capture_output=True, check=False
        ).returncode

    assert "?every=1h" in door.bare.get(f"/ping/{door.secret}/backup").json()["error"]
    assert curl("backup?every=1h") == 0
    later(door.service, minutes=67)
    assert first_lines(door.service, ADA) == ["🔴 Firing: backup"]
    assert curl("backup", "--head") == 0
    later(door.service, seconds=11)
    assert curl("backup/3", "-d", "the job's output") == 0
    later(door.service, seconds=11)
    assert first_lines(door.service, ADA) == ["✅ Resolved: backup"] * 2 + ["🔴 Firing: backup"]


@pytest.mark.parametrize("rounds", [60, pytest.param(1200, marks=pytest.mark.long)])
def test_a_damaged_webhook_or_ping_is_stored_or_refused(door, rounds):
    rng, accepted = random.Random(rounds), 0
    for number in range(rounds):
        body = damaged(rng, GRAFANA | {"alerts": [*GRAFANA["alerts"], alert(f"a{number}")]}, rng.choice([0.03, 0.2]))
        answer = door.http.post("/alerts", content=json.dumps(body))
        assert answer.status_code in (200, 400), body
        if answer.status_code == 200:
            since = "SELECT FROM tellwell.alerts WHERE reported_at = %(now)s UNION SELECT FROM tellwell.events"
            assert door.service.conn.execute(
                f"{since} WHERE published_at = %(now)s", {"now": door.service.clock.now}
            ).rowcount
            accepted += 1
        door.service.clock.advance(seconds=1)

        every = json.dumps(damaged(rng, "1h", 0.5)).strip('"')
        answer = door.bare.get(f"/ping/{door.secret}/job{number % 500}", params={"every": every})
        assert answer.status_code in (200, 400), every

    assert accepted > rounds / 2
    settle(door.service)
    assert door.service.rows("SELECT reason FROM tellwell.deliveries WHERE state = 'failed'") == []


def test_posts_that_come_together_share_a_transaction_and_stay_their_keys_own(door):
    door.key("other", recipients=["ben"])
    keys = [stored_keys.named(door.service.conn, name) for name in ("nas", "other", "nas", "nas")]
    posts = [(key, {"alerts": [alert(instance=host)]}) for key, host in zip(keys, "aaba", strict=True)]

    assert intake.report_together(door.service.conn, [*posts, (keys[0], {"alerts": []})]) is None
    assert door.events() == []
    assert intake.report_together(door.service.conn, posts) == [True] * 4
    stored = [(each["key_name"], each["data"]["where"]) for each in door.events()]
    assert sorted(stored) == [("nas", "a"), ("nas", "b"), ("other", "a")]


def test_a_refused_post_among_others_fails_alone(door):
    broken = door.key("broken")
    door.service.conn.execute("UPDATE tellwell.keys SET kind = 'gone' WHERE name = 'broken'")

    def post(number):
        auth = ("", broken if number % 4 == 0 else door.secret)
        return door.http.post("/alerts", json={"alerts": [alert(instance=f"web{number}")]}, auth=auth).status_code

    with ThreadPoolExecutor(8) as threads:
        statuses = list(threads.map(post, range(24)))

    assert (statuses, len(door.events())) == ([400, 200, 200, 200] * 6, 18)
