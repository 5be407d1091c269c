"""The files in deploy/, with the real programs that read them. Grafana is not among those: only its queries run."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from configparser import ConfigParser
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from api.operations import severity_of
from config import Settings
from db.embedded.server import PATIENCE_SECONDS
from db.senders import controls
from domain.health.problem import TYPES, Problem
from sandbox import faults
from tests.harness import BEN, answering, eventually, free_port

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES, UNIT = DEPLOY / "prometheus-rules.yml", DEPLOY / "tellwell@.service"
RULE_TESTS = Path(__file__).with_name("prometheus-rules.test.yml")
DASHBOARD = json.loads((DEPLOY / "grafana-dashboard.json").read_text())
KEY = "key-with-which-prometheus-scrapes"


def installed(program):
    return shutil.which(program) or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}")


def complaints_of(program, *arguments):
    done = subprocess.run([installed(program), *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr.strip()


class Prometheus:
    def __init__(self, folder):
        address = f"127.0.0.1:{free_port()}"
        self._config, self._url, self._began = folder / "prometheus.yml", f"http://{address}/api/v1", time.time()
        self._configure([])
        options = [f"--config.file={self._config}", f"--storage.tsdb.path={folder / 'data'}"]
        self.process = subprocess.Popen([installed("prometheus"), *options, f"--web.listen-address={address}"])

    def _configure(self, jobs):
        intervals = {"scrape_interval": "1s", "evaluation_interval": "500ms"}
        self._config.write_text(json.dumps({"global": intervals, "rule_files": [str(RULES)], "scrape_configs": jobs}))

    def scrape(self, target):
        job = {"job_name": "tellwell", "authorization": {"credentials": KEY}, "static_configs": [{"targets": [target]}]}
        self._configure([job])
        self.process.send_signal(signal.SIGHUP)

    def get(self, path, **params):
        return httpx.get(f"{self._url}/{path}", params=params, trust_env=False).raise_for_status().json()["data"]

    def alerts(self):
        """Pending ones too. How long each waits is for the unit tests."""
        time.sleep(0.2)
        with suppress(httpx.HTTPError):
            return {each["labels"]["alertname"] for each in self.get("alerts")["alerts"]}

    def has_been_above_zero(self, query):
        found = self.get("query_range", query=query, start=self._began, end=time.time(), step=0.5)["result"]
        return any(float(value) > 0 for series in found for _, value in series["values"])


@pytest.fixture
def prometheus(tmp_path):
    prometheus = Prometheus(tmp_path)
    yield prometheus
    prometheus.process.kill()
    prometheus.process.wait()


@pytest.fixture
def receiver():
    """The status with which the webhook is answered."""
    return {"status": 200}


@pytest.fixture
def settings(receiver):
    with answering(lambda *_: (receiver["status"], "")) as address:
        yield {"webhook_url": f"http://{address}/", "webhook_secret": "whsec_" + "A" * 44}


@pytest.mark.long
def test_the_rules_are_valid_and_each_fires_when_it_should_and_only_then():
    complaints_of("promtool", "check", "rules", "--lint-fatal", RULES)
    complaints_of("promtool", "test", "rules", RULE_TESTS)

    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) == set(
        re.findall(r"Tellwell[A-Z]\w+", RULE_TESTS.read_text())
    )


@pytest.mark.long
def test_every_rule_and_every_panel_gets_data_from_a_real_service(service, telegram, tellwell, receiver, prometheus):
    port, raised = free_port(), set()
    api = tellwell.start("api", api_port=port, api_key=KEY)

    def raises(*names):
        eventually(lambda: set(names) <= (prometheus.alerts() or set()))
        raised.update(names)

    def traffic():
        telegram.will_answer(faults.Error(400, "Bad Request: TOPIC_CLOSED"), chat_id=BEN)
        for key in ("wrong", KEY):
            event, headers = service.event(to=["ada", "ben"]), {"Authorization": f"Bearer {key}"}
            httpx.post(f"http://127.0.0.1:{port}/events", json=event, headers=headers, trust_env=False)
        service.live(seconds=2)

    raises("TellwellNotScraped")
    service.live(seconds=1)
    prometheus.scrape(f"127.0.0.1:{port}")
    eventually(lambda: prometheus.alerts() == set() and prometheus.has_been_above_zero("tellwell_workers"))

    # A rate needs a counter to grow between two scrapes.
    traffic()
    eventually(lambda: prometheus.has_been_above_zero("tellwell_refused_calls_total and on () tellwell_attempts_total"))
    traffic()
    raises("TellwellDeliveriesFailing")

    receiver["status"] = 500
    service.worker.post_changes()
    telegram.will_answer(faults.Flood(30), faults.Flood(30), faults.Flood(30))
    service.publish(to=["ada", "ben", "cy"])
    service.live(seconds=5)
    raises("TellwellProblem", "TellwellMinorProblemLasts")

    service.publish()
    service.clock.advance(minutes=5)
    raises("TellwellNotDelivering")
    controls.pause_sending(service.conn, actor="olga")
    raises("TellwellLeftPaused")
    api.terminate()
    raises("TellwellDown")

    rules = prometheus.get("rules")["groups"][0]["rules"]
    assert raised == {rule["name"] for rule in rules if rule["type"] == "alerting"}
    assert all(prometheus.has_been_above_zero(rule["query"]) for rule in rules if rule["type"] == "recording")
    [job] = [each["query"] for each in DASHBOARD["templating"]["list"] if each["name"] == "job"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", job).groups()
    [chosen] = prometheus.get(f"label/{label}/values", **{"match[]": metric})
    variables = {"$job": chosen, "$__rate_interval": "10s", "$__range": "1m"}
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            query = re.sub(r"\$\w+", lambda name: variables[name[0]], target["expr"])
            assert prometheus.has_been_above_zero(query), panel["title"]


def test_no_problem_that_rings_an_alarm_is_left_to_the_rule_that_waits_an_hour():
    ringing = [Problem.of(name, "", "") for name, type in TYPES.items() if type.alarm]

    assert {severity_of(each) for each in ringing} == {"critical", "warning"}


def test_the_dashboard_names_no_data_source_and_draws_no_line_for_each_sender_or_key():
    for panel in DASHBOARD["panels"]:
        assert panel["datasource"] == {"type": "prometheus", "uid": "${datasource}"}
        for target in panel["targets"]:
            grouped_by = re.search(r"by \((.*?)\)|$", target["expr"])[1] or ""
            assert panel["type"] != "timeseries" or not {"sender", "key"} & set(grouped_by.split(", "))
            assert panel["type"] != "table" or "topk(" in target["expr"]


def test_the_unit_waits_for_requests_in_flight_and_then_for_the_embedded_database():
    unit = ConfigParser(interpolation=None)
    unit.read(UNIT)

    assert int(unit["Service"]["TimeoutStopSec"]) > Settings(_env_file=None).lease_seconds + 5 + PATIENCE_SECONDS


@pytest.mark.long
def test_systemd_accepts_the_unit_and_rates_it_as_hardened(tmp_path):
    # It checks that the program exists.
    (tmp_path / UNIT.name).write_text(UNIT.read_text().replace("/opt/tellwell", sys.prefix))

    assert "tellwell" not in complaints_of("systemd-analyze", "verify", tmp_path / "tellwell@up.service")
    complaints_of("systemd-analyze", "security", "--offline=true", "--threshold=20", tmp_path / UNIT.name)
