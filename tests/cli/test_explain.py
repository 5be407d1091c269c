import json
import subprocess
import sys

import typer
from rich.text import Text

from cli import output
from cli.actor import current_actor
from cli.main import app
from db.delivery.timeline import timeline
from sandbox import faults

REFUSED = faults.Error(400, "Bad Request: something new")


def story(service, notification):
    return [step.text for step in timeline(service.conn, notification)]


def test_explain_tells_attempts_manual_steps_and_decisions_in_time_order(service, tellwell, telegram, clock):
    telegram.will_answer(REFUSED)
    notification = service.publish()
    service.run_due()
    clock.advance(minutes=1)
    service.retry(notification)
    service.put("ada", preference="off")
    service.after(minutes=1)

    shown = tellwell.run("explain", notification).stdout.splitlines()
    assert shown[0] == "Notification 1 to ada: suppressed"
    assert shown[-4:] == [
        "2027-07-14 12:00:00 UTC  Published as the event event-1 (invitation).",
        "2027-07-14 12:00:00 UTC  Attempt 1 failed. "
        "Telegram refused the request as it stands, so repeating it would not help.",
        "2027-07-14 12:01:00 UTC  tester asked for another attempt.",
        "2027-07-14 12:02:00 UTC  Decided not to send it. The person had switched notifications off.",
    ]
    last = json.loads(tellwell.run("explain", notification, "--json").stdout)["timeline"][-1]
    assert (last["at"], last["detail"]["facts"]["preference"]) == ("2027-07-14T12:02:00Z", "off")


def test_an_item_of_a_digest_shows_the_wait_and_the_digests_attempt(service):
    service.put("ada", availability=[{"from": "18:00", "to": "20:00"}], digest_at="18:00")
    notification = service.publish("discovery")
    service.run_due()
    service.after(hours=6)

    assert story(service, notification)[1:] == [
        "Put off. It goes out with the person's next digest.",
        "Attempt 1 at digest 2 was confirmed by Telegram.",
    ]


def test_retry_sends_again_and_is_audited_under_the_users_name(service, tellwell, telegram, clock):
    telegram.will_answer(REFUSED)
    notification = service.publish()
    service.run_due()
    clock.advance(seconds=2)
    with service.working():
        result = tellwell.run("retry", notification)
        again = tellwell.run("retry", notification)

    assert (result.returncode, result.stdout.splitlines()[0]) == (0, "Notification 1 to ada: sent")
    assert (again.returncode, "Notification 1 cannot be retried. It is sent" in again.stderr) == (1, True)
    assert f"{current_actor()} asked for another attempt." in story(service, notification)


def test_an_unknown_notification_is_named_as_such(tellwell):
    result = tellwell.run("explain", 7)

    assert (result.returncode, result.stderr) == (1, "id: there is no such notification\n")


def test_text_reaches_the_terminal_without_control_codes_and_with_its_brackets(capsys):
    output.say("[red]a\x1b[2J\x9b")

    assert capsys.readouterr().out == "[red]a\ufffd[2J\ufffd\n"


def test_help_loads_none_of_the_heavy_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}

    assert "typer" in loaded
    assert loaded & {"aiogram", "psycopg", "fastapi", "streamlit", "pydantic"} == set()


def test_every_option_s_help_is_shown_as_it_is_written():
    def helps(command):
        yield from (getattr(each, "help", None) or "" for each in command.params)
        yield command.help or ""
        for each in getattr(command, "commands", {}).values():
            yield from helps(each)

    written = list(helps(typer.main.get_command(app)))
    shown = [Text.from_markup(each).plain for each in written]

    assert shown == [each.replace("[none]", "").replace("[/none]", "") for each in written]
    assert any("chat:ID:TOPIC" in each for each in shown)
