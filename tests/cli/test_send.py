import json
from pathlib import Path

import pytest

from cli import exits
from cli.send.content import read_text
from db.core import calls, catalog
from domain.content.kinds import Kind
from sandbox import Mailbox, faults


@pytest.mark.long
def test_with_no_worker_and_no_database_running_it_delivers_by_itself(tellwell, telegram):
    result = tellwell.run("send", "--to", "chat:123", "Hello [b]there[/b]", database_url=None, fresh=True)

    assert (result.returncode, result.stdout.splitlines()[0]) == (0, "Notification 1 to chat:123: sent")
    assert [message.text for message in telegram.messages(123)] == ["Hello [b]there[/b]"]
    assert f"Using the embedded database in {tellwell.folder}" in result.stderr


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

    def test_a_programs_output_arrives_clean_and_in_a_fixed_width_font(self, send, telegram):
        output = "  \x1b[32mok\x1b[0m *a*\n10%\r100%\n```\nnul \x00 byte \udcff\n"
        result = send("--to", "chat:5", "--monospace", "--skip-empty", stdin=output)

        [message] = telegram.messages(5)
        assert (result.returncode, message.text) == (0, "  ok *a*\n100%\n```\nnul \ufffd byte \ufffd")
        assert [(e["type"], e["length"]) for e in message.entities] == [("pre", len(message.text))]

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

    def test_a_dry_run_heeds_the_key_and_does_not_use_it_up(self, send, telegram):
        options = ("--to", "chat:5", "--key", "report")
        assert "would be sent" in send(*options, "--dry-run", "Hello").stdout
        assert send(*options, "Hello").returncode == 0

        same, other = (send(*options, "--dry-run", text) for text in ("Hello", "Goodbye"))

        assert (same.returncode, same.stdout, "nothing more would be sent" in same.stderr) == (0, "", True)
        assert (other.returncode, other.stdout, "already used" in other.stderr) == (1, "", True)
        assert [message.text for message in telegram.messages(5)] == ["Hello"]

    def test_a_dry_run_knows_a_key_that_was_withdrawn_in_advance(self, send, service):
        calls.withdraw(service.conn, "report", {"missing_ok": True})

        result = send("--to", "chat:5", "--key", "report", "--dry-run", "Hello")

        assert (result.returncode, "To chat:5: would not be sent." in result.stdout) == (1, True), result.stdout

    @pytest.mark.parametrize("arguments", [["Hello"], ["--to", "chat:abc", "Hello"], ["--to", "ada"]])
    def test_wrong_usage_exits_2(self, service, tellwell, arguments):
        assert (tellwell.run("send", *arguments).returncode, service.inbox("ada")) == (2, [])

    def test_an_empty_key_is_not_taken_for_no_key(self, send, service):
        result = send("--to", "ada", "--key", "", "Hello")

        assert (result.returncode, "--key is empty" in result.stderr, service.inbox("ada")) == (2, True, [])

    @pytest.mark.parametrize("url", ["http://[::1/report.pdf", "https://[your-host]/report.pdf"])
    def test_a_url_that_cannot_be_read_is_wrong_usage(self, service, tellwell, url):
        result = tellwell.run("send", "--to", "ada", "--attach", url, "Hello")

        assert (result.returncode, "Traceback" in result.stderr, service.inbox("ada")) == (2, False, [])


def test_empty_output_is_a_quiet_success_on_request_and_needs_no_database(tellwell):
    nowhere = "postgresql:///app?host=/nowhere"
    result = tellwell.run("send", "--to", "ada", "--skip-empty", stdin="\x1b[0m \n", database_url=nowhere)

    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_an_argument_is_read_as_a_pipe_is():
    assert read_text("\x1b[1m1%\r9% \udcff\n") == "9% \ufffd\n"
    assert read_text("# a\r- b") == "# a\n- b"


def test_an_endless_pipe_is_refused_at_50_mb(monkeypatch):
    with Path("/dev/zero").open() as endless:
        monkeypatch.setattr("sys.stdin", endless)
        with pytest.raises(exits.Stop, match="50 MB") as stop:
            read_text(None)

    assert stop.value.code == 2


def test_a_stray_401_is_probed_by_the_command_that_meets_it(tellwell, telegram):
    telegram.will_answer(faults.Error(401, "Unauthorized"))
    result = tellwell.run("send", "--to", "chat:123", "Hello")

    assert (result.returncode, len(telegram.messages(123))) == (0, 1)


@pytest.mark.parametrize("command", [("send", "--to", "chat:124", "Again"), ("doctor",)])
def test_a_hold_that_nobody_is_probing_is_lifted_by_the_next_command(tellwell, telegram, conn, command):
    telegram.revoke_token()
    assert "refuses the bot's token" in tellwell.run("send", "--to", "chat:123", "Hello").stdout
    telegram.restore_token()
    result = tellwell.run(*command)

    assert "refuses" not in result.stdout
    assert calls.get_notification(conn, 1)["reason"] != "token_refused"


@pytest.mark.parametrize(("to", "code", "stored"), [("123456789", 1, 1), ("-1009876543210", 2, 0)])
def test_a_chats_id_where_a_recipient_belongs_gets_a_hint(tellwell, conn, to, code, stored):
    result = tellwell.run("send", "--to", to, "Hello")

    assert (result.returncode, f"--to chat:{to}" in result.stderr) == (code, True)
    assert conn.execute("SELECT FROM tellwell.inbox").rowcount == stored


def test_it_sends_through_a_further_bot_and_falls_back_by_itself(tellwell, telegram, conn):
    token = "7000000002:another-sandbox-token-of-no-use"
    telegram.add_bot(token, "shop_bot").will_answer(faults.Error(403, "Forbidden: bot was blocked by the user"))
    with Mailbox() as mailbox:
        settings = {
            "bot_token": None,
            "bots__shop__token": token,
            "smtp_url": mailbox.url,
            "email_from": "a@example.org",
        }
        assert tellwell.run("migrate", **settings).returncode == 0
        calls.put_recipient(conn, "ada", {"bot": "shop", "chat_id": 5, "email": "ada@example.org"})
        result = tellwell.run("send", "--to", "ada", "--bot", "shop", "--fallback", "email", "Hello", **settings)
        doctor = tellwell.run("doctor", **settings).stdout

        assert (result.returncode, len(mailbox.messages())) == (0, 1)
    assert "Bot shop: Telegram accepts it, for @shop_bot" in doctor
    assert "ok    e-mail" in doctor
