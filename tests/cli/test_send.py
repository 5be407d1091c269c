import json

import pytest

from db import calls, catalog
from domain.kinds import Kind
from sandbox import faults


def test_with_no_worker_and_no_database_running_it_delivers_by_itself(tellwell, telegram):
    result = tellwell.run("send", "--to", "chat:123", "Hello [b]there[/b]", database_url=None, fresh=True)

    assert (result.returncode, result.stdout.splitlines()[0]) == (0, "Notification 1 to chat:123: sent")
    assert [message.text for message in telegram.messages(123)] == ["Hello [b]there[/b]"]


def test_delivering_by_itself_it_touches_nothing_of_the_service_but_its_own_message(tellwell, telegram, conn):
    catalog.sync(conn, [Kind(name="shipped", label="Shipping")], drop_others=False)
    [queued] = calls.publish(conn, {"key": "k", "kind": "shipped", "recipients": ["chat:9"]})["notifications"]

    senders = [tellwell.start("send", "--to", "chat:123", text) for text in ("one", "two")]

    assert [sender.wait(120) for sender in senders] == [0, 0]
    assert sorted(message.text for message in telegram.messages(123)) == ["one", "two"]
    assert calls.get_notification(conn, queued["id"])["reason"] == "queued"
    assert "shipped" in catalog.read_kinds(conn)


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ({"bot_token": None}, 2, "TELLWELL_BOT_TOKEN is not set"),
        ({"bot_token": "nonsense"}, 2, "TELLWELL_BOT_TOKEN: must look like"),
        ({"database_url": "postgresql://me:hunter2@/app?host=/nowhere"}, 1, "TELLWELL_DATABASE_URL"),
    ],
)
def test_a_missing_or_bad_setting_is_named_and_nothing_is_stored(tellwell, conn, settings, code, words):
    result = tellwell.run("send", "--to", "chat:123", "Hello", **settings)

    assert (result.returncode, words in result.stderr) == (code, True)
    assert [noise for noise in ("Traceback", "hunter2") if noise in result.stderr] == []
    assert conn.execute("SELECT FROM tellwell.events").rowcount == 0


class TestBesideAWorker:
    @pytest.fixture
    def send(self, service, tellwell):
        def send(*arguments, stdin=""):
            with service.working():
                return tellwell.run("send", *arguments, stdin=stdin, bot_token=None)

        return send

    def test_markdown_from_standard_input_can_go_silently(self, send, telegram):
        result = send("--to", "chat:5", "--markdown", "--silent", "--json", stdin="**Done** ✓\n")

        [message] = telegram.messages(5)
        assert (message.text, message.entities[0]["type"], message.silent) == ("Done ✓", "bold", True)
        assert json.loads(result.stdout)["notifications"][0]["state"] == "sent"

    @pytest.mark.parametrize(
        ("fault", "code", "words"),
        [
            (faults.Flood(60), 0, "Next attempt: 2027-07-14T12:01:00Z"),
            (faults.Error(403, "Forbidden: bot was blocked by the user"), 1, "has blocked the bot"),
            (faults.Disconnect(), 3, "may have arrived"),
        ],
    )
    def test_the_exit_code_tells_queued_from_not_sent_from_uncertain(self, send, telegram, fault, code, words):
        telegram.will_answer(fault)
        result = send("--to", "ada", "Hello")

        assert (result.returncode, words in result.stdout) == (code, True)

    def test_wait_stays_through_a_retry(self, service, tellwell, telegram):
        telegram.will_answer(faults.Flood(1))
        process = tellwell.start("send", "--to", "ada", "--wait", "Hello")
        with service.working():
            telegram.wait_for(lambda: service.rows("SELECT FROM tellwell.attempts WHERE outcome = 'failed'"), 60)
            service.clock.advance(seconds=30)

            assert (process.wait(60), "to ada: sent" in process.output()) == (0, True)

    def test_a_dry_run_shows_the_message_and_the_decision_and_stores_nothing(self, service, tellwell):
        service.put("ben", preference="off")
        result = tellwell.run("send", "--to", "ada", "--to", "ben", "--markdown", "--dry-run", "# Plan")

        assert result.returncode == 1
        assert "To ada: would be sent.\n\nPlan\n" in result.stdout
        assert "To ben: would not be sent. The person has switched notifications off." in result.stdout
        assert service.inbox("ada") == []

    @pytest.mark.parametrize("arguments", [["Hello"], ["--to", "chat:abc", "Hello"], ["--to", "ada"]])
    def test_wrong_usage_exits_2(self, service, tellwell, arguments):
        assert (tellwell.run("send", *arguments).returncode, service.inbox("ada")) == (2, [])
