"""Prometheus Alertmanager, unchanged, with Tellwell's real processes and default settings."""

import os
import re
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.tools import alertmanager
from benchmarks.tools.alertmanager import host_down, shown_firing
from db.core import clock
from db.core.connection import connect, scalar
from db.steps.stored_steps import what_is_wanted
from db.support.demo import is_quiet
from sandbox import Sandbox
from tests.alerts.conftest import GROUP, labels
from tests.commands import Commands
from tests.harness import ADA, BEN, CY, eventually, free_port

pytestmark = pytest.mark.long

KINDS = f"""
[page]
like = "alert"
then = [{{ after = "1h", recipients = ["chat:{BEN}"] }}, {{ after = "1h", recipients = ["chat:{CY}"] }}]
"""
# Alertmanager keeps real time, in which it now repeats itself each second.
HURRIED = {"group_by": ["instance"], "group_interval": "1s", "repeat_interval": "1s"}
SINCE = datetime.now(UTC) - timedelta(minutes=1)


class Deployment:
    def __init__(self, commands, conn, telegram):
        self.commands, self.conn, self.telegram = commands, conn, telegram

    def start(self):
        self.processes = [self.commands.start(role) for role in ("gateway", "worker", "bot")]

    def kill(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def receiver(self, *options):
        printed = self.commands.run("keys", "add", "prometheus", *options).stdout
        return alertmanager.webhook(
            self.commands.settings["gateway_port"], re.search(r"credentials: ([^}]+)", printed)[1]
        )

    def skip(self, **length):
        """Returns once all that has fallen due is done."""
        self.telegram.skip(timedelta(**length).total_seconds())
        eventually(lambda: not any(what_is_wanted(self.conn).values()) and is_quiet(self.conn))

    def signs(self):
        return ["".join(each.text[0] for each in self.telegram.messages(chat)) for chat in (ADA, BEN, CY)]

    def shows(self, *signs):
        """The sign of each message of Ada, Ben and Cy."""
        try:
            eventually(lambda: self.signs() == list(signs))
        finally:
            assert self.signs() == list(signs)

    def count(self, what):
        return scalar(self.conn, f"SELECT count(*) FROM tellwell.{what}")


@pytest.fixture
def deployment(tmp_path, database_url):
    if alertmanager.PROGRAM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Prometheus Alertmanager")
    (tmp_path / "kinds.toml").write_text(KINDS)
    with (
        connect(database_url) as conn,
        Sandbox(on_skip=lambda seconds: clock.skip(conn, timedelta(seconds=seconds))) as telegram,
    ):
        clock.install(conn)
        bot = {"bot_token": telegram.token, "telegram_url": telegram.url}
        commands = Commands(tmp_path, database_url=database_url, kinds_dir=tmp_path, gateway_port=free_port(), **bot)
        try:
            assert commands.run("migrate").returncode == 0
            deployment = Deployment(commands, conn, telegram)
            deployment.start()
            eventually(lambda: "The gateway is listening" in deployment.processes[0].output())
            yield deployment
        finally:
            commands.close()


def test_an_alerts_life_through_an_outage_and_a_restart(deployment):
    telegram, shows = deployment.telegram, deployment.shows

    def repeats_itself():
        made, failed = manager.posts()
        eventually(lambda: (now := manager.posts())[0] - now[1] >= made - failed + 3)

    with alertmanager.running(deployment.receiver("--to", f"chat:{ADA}", "--kind", "page"), **HURRIED) as manager:
        telegram.refuse_connections()
        manager.hear(host_down(1, SINCE))
        eventually(lambda: deployment.count("attempts WHERE lease_until IS NULL"))
        telegram.accept_connections()
        deployment.skip(minutes=5)
        shows("🔴", "", "")

        repeats_itself()
        deployment.skip(minutes=1)
        assert [each.edits for each in telegram.messages(ADA)] == [0]

        deployment.skip(hours=1)
        shows("🔴", "🔴", "")

        telegram.press(BEN, "Silence 4 h")
        shows("🔕", "🔕", "")
        deployment.skip(hours=2)
        telegram.press(ADA, "Undo silence")
        shows("🔴", "🔴", "")

        telegram.press(BEN, "Acknowledge")
        shows("👀", "👀", "")
        repeats_itself()
        deployment.skip(hours=2)
        shows("👀", "👀", "")

        # It resolves while neither Tellwell nor Telegram is there.
        telegram.refuse_connections()
        deployment.kill()
        manager.hear(host_down(1, SINCE, datetime.now(UTC)))
        _, failed = manager.posts()
        eventually(lambda: manager.posts()[1] > failed)
        deployment.start()
        eventually(lambda: deployment.count("alerts WHERE resolved_at IS NOT NULL"))
        telegram.accept_connections()
        deployment.skip(minutes=5)
        shows("✅✅", "✅✅", "")

        deployment.skip(hours=3)
        shows("✅✅", "✅✅", "")
        for first, reply in map(telegram.messages, (ADA, BEN)):
            assert (labels(first), reply.reply_to) == (["Graph"], first.message_id)
        assert deployment.count("alerts") == 1


def test_a_storm_of_300_groups_is_a_handful_of_messages_and_ends_resolved(deployment):
    telegram, hosts = deployment.telegram, range(300)

    def first_lines():
        return [each.text.partition("\n")[0] for each in telegram.messages(GROUP)]

    def total(state):
        return sum(int(count or 1) for line in first_lines() for count in re.findall(rf"{state}: (\d+)?", line))

    receiver = deployment.receiver("--to", f"chat:{GROUP}")
    with alertmanager.running(receiver, group_by=["instance"], group_interval="5s") as manager:
        manager.hear(*(host_down(host, SINCE) for host in hosts))
        eventually(lambda: shown_firing(telegram, GROUP) == 300)
        firing = telegram.messages(GROUP)
        assert len(firing) <= 5

        for message in firing:
            telegram.press(GROUP, labels(message)[0], message_id=message.message_id)
        eventually(lambda: total("Acknowledged") == 300)

        manager.hear(*(host_down(host, SINCE, datetime.now(UTC)) for host in hosts))
        # Each is there twice: in its message, which is edited, and in the news of its resolution.
        eventually(lambda: total("Resolved") == 600, timeout=120)

    assert {line[0] for line in first_lines()} == {"✅"}
    assert len(first_lines()) <= 10
    assert deployment.count("alerts") == 300
