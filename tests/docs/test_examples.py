"""Runs the examples of the recipes, the guides and the references against one real demo, with only its ports moved."""

import ast
import asyncio
import base64
import inspect
import json
import os
import re
import subprocess
import sys
import time
import tomllib
from contextlib import ExitStack
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import httpx
import psycopg
import pytest
from django.template import Context, Engine
from django.test import RequestFactory

from cli.demo.over_time import KINDS_DIR
from db.embedded import embedded_database
from domain.delivery.live_check import signed_headers
from tellwell_client import NotFound, Tellwell
from tests.client.support import DOCS, as_application, blocks, django_on
from tests.commands import Commands
from tests.harness import eventually, free_port

RICH_PAGES = ["messages.md", "choices.md", "updates.md", "broadcasts.md", "time.md"]
NOT_PROGRAMS = ("html", "jinja", "json", "text", "toml", "console", "py")
# The fixture does the first in its own way, and .ci/check-wheel the second. The grant is how the role is made.
DONE_ELSEWHERE = ("./run demo", "python3 -m venv", "GRANT")


@dataclass
class Demo:
    ports: dict
    env: dict
    client: Tellwell

    def moved(self, code):
        return re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: str(self.ports[port[0]]), code)

    def run(self, page, chosen=None):
        """The names that the page's Python has defined. Blocks run in order, and share them."""
        names = {}
        with django_on(self.env["DATABASE_URL"]), asyncio.Runner() as runner:
            for language, code in chosen or blocks(page):
                code = self.moved(code)
                if code.startswith(DONE_ELSEWHERE) or language in NOT_PROGRAMS:
                    continue
                if language == "python":
                    result = eval(compile(code, page, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
                    if inspect.iscoroutine(result):
                        runner.run(result)
                elif language == "sql":
                    with psycopg.connect(self.env["DATABASE_URL"], autocommit=True) as conn:
                        conn.execute(code)
                else:
                    assert language == "sh"
                    script = f'{code}\nprintf "\\n%s" "$TELLWELL_API_KEY"'
                    printed = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True).stdout
                    os.environ["TELLWELL_API_KEY"] = printed.rpartition("\n")[2]
            if "async_engine" in names:
                runner.run(names["async_engine"].dispose())
                names["engine"].dispose()
        return names

    def keys(self, recipient):
        return {record["event_key"] for record in self.client.iter_inbox(recipient)}

    def act(self, method, bot=None, **arguments):
        url = f"http://127.0.0.1:{self.ports['8081']}/sandbox/{method}"
        httpx.post(url, params={"bot": bot} if bot else {}, json=arguments).raise_for_status()

    def phone(self, chat_id, **bot):
        url = f"http://127.0.0.1:{self.ports['8081']}/sandbox/messages"
        return [each["text"] for each in httpx.get(url, params={"chat_id": chat_id, **bot}).json()["items"]]

    def wait_for(self, words, chat_id, **bot):
        eventually(lambda: any(words in text for text in self.phone(chat_id, **bot)))


@pytest.fixture(scope="module")
def running_demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("docs")
    state, api, sandbox = home / "tellwell", free_port(), free_port()
    ports = {"api_port": api, "sandbox_port": sandbox, "gateway_port": free_port(), "console_port": free_port()}
    commands = Commands(home, state_dir=state, **ports)
    try:
        process = commands.start("demo")
        eventually(lambda: "The demo is running" in process.output() or process.poll() is not None, timeout=240)
        assert process.poll() is None, process.output()
        key = (state / "demo" / "api-key").read_text().strip()
        with (
            embedded_database(state / "demo" / "postgres") as url,
            Tellwell(f"http://127.0.0.1:{api}", api_key=key) as client,
        ):
            env = {"XDG_STATE_HOME": str(home), "DATABASE_URL": as_application(url), "TELLWELL_API_KEY": key}
            yield Demo({"8080": api, "8081": sandbox, "8082": ports["gateway_port"]}, env, client)
    finally:
        commands.close()


@pytest.fixture
def demo(running_demo, monkeypatch):
    for name, value in running_demo.env.items():
        monkeypatch.setenv(name, value)
    return running_demo


def recipe_blocks(title):
    """The lines that every recipe begins with, and then this one's blocks."""
    section = (DOCS / "recipes.md").read_text().partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    first, *others = blocks("recipes.md")
    return [first, *(block for block in others if block[1] in section)]


@pytest.fixture
def recipe(demo):
    with ExitStack() as clients:

        def run(title):
            names = demo.run("recipes.md", recipe_blocks(title))
            clients.enter_context(names["tellwell"])
            return names

        yield run


@pytest.mark.long
def test_the_recipe_for_a_welcome_waits_for_the_link(demo, recipe):
    link = recipe("A welcome")["link"]
    eventually(lambda: next(demo.client.iter_notifications(recipient="iris"))["reason"] == "awaiting_link")

    demo.act("type", chat_id=5001, text=f"/start {httpx.URL(link).params['start']}")

    demo.wait_for("Welcome to the club, Iris.", 5001)


def test_the_recipes_kind_for_a_welcome_is_the_demos():
    files = dict(recipe_blocks("A welcome"))

    assert tomllib.loads(files["toml"])["welcome"] == tomllib.loads((KINDS_DIR / "kinds.toml").read_text())["welcome"]
    assert files["jinja"] == "{# welcome.j2 #}\n" + (KINDS_DIR / "welcome.j2").read_text()


@pytest.mark.long
def test_the_recipe_for_a_reminder_sends_only_the_latest_version_at_its_time(demo, recipe):
    soon = recipe("A reminder")["soon"]
    assert demo.phone(5002) == []

    demo.act("skip", seconds=60)

    def reasons():
        return [each["reason"] for each in demo.client.iter_notifications(recipient="jonas")]

    eventually(lambda: reasons() == ["withdrawn", "confirmed", "superseded"])
    [text] = demo.phone(5002)
    assert "Pottery in Studio 2" in text
    assert f"{soon.astimezone(ZoneInfo('Europe/Berlin')):%H:%M}" in text


@pytest.mark.long
def test_the_recipe_for_a_waiting_list_asks_one_at_a_time_until_someone_accepts(demo, recipe):
    winner = recipe("A waiting list")["winner"]
    assert [step["number"] for step in demo.client.get_event("seat-12")["steps"]] == [1, 2, 3]
    demo.wait_for("A seat is free", 5003)
    assert (demo.phone(5004), winner()) == ([], None)

    demo.act("press", chat_id=5003, label="Decline")
    demo.wait_for("A seat is free", 5004)
    demo.act("press", chat_id=5004, label="Accept")

    demo.wait_for("✓ Accept", 5004)
    eventually(lambda: demo.client.get_event("seat-12")["done"])
    assert (winner(), demo.phone(5005)) == ("lea", [])


@pytest.mark.long
def test_the_recipe_for_an_announcement_reaches_each_member_in_their_language(demo, recipe):
    assert recipe("An announcement")["audience"]["url"].startswith("https://t.me/")

    demo.wait_for("The summer party is on Saturday.", 5006)
    demo.wait_for("Das Sommerfest ist am Samstag.", 5007)


@pytest.mark.long
def test_the_recipe_for_an_alert_rings_once_and_is_acknowledged_and_resolved(demo, recipe):
    report = recipe("An alert")["report"]
    demo.wait_for("The disk is 96% full", 5008)

    report("firing")
    demo.act("press", chat_id=5008, label="Acknowledge")
    demo.wait_for("Acknowledged", 5008)
    assert len(demo.phone(5008)) == 1

    report("resolved")
    eventually(lambda: "Resolved" in demo.phone(5008)[0])


@pytest.mark.long
def test_the_recipe_for_an_existing_bot_keeps_its_command_and_tellwell_takes_the_press(demo, recipe, monkeypatch):
    [token] = re.findall(r"`(\d+:[\w-]+)`", (DOCS / "recipes.md").read_text())
    monkeypatch.setenv("BOT_TOKEN", token)
    bot = "sandbox_alerts_bot"
    demo.client.remove_bot("alerts")

    recipe("An existing bot")
    demo.wait_for("May we deliver tomorrow?", 5009, bot=bot)
    with subprocess.Popen([sys.executable, "-c", demo.moved(dict(recipe_blocks("An existing bot"))["py"])]) as program:
        try:
            demo.act("type", bot, chat_id=5009, text="/hours")
            demo.wait_for("We are open from 9 to 5.", 5009, bot=bot)
            demo.act("press", bot, chat_id=5009, label="Yes")
            demo.wait_for("✓ Yes", 5009, bot=bot)
        finally:
            program.kill()

    assert [each["choice"] for each in demo.client.get_action("parcel-9")["answers"]] == ["yes"]


def assert_prints_what_it_says(page, printed):
    promised = re.findall(r"print\(.*\)  # (.*?)(?:\.\.\.)?$", (DOCS / page).read_text(), re.MULTILINE)
    assert [line[: len(start)] for line, start in zip(printed.splitlines(), promised, strict=True)] == promised


@pytest.mark.long
def test_the_tutorial_delivers_one_notification_and_holds_back_another(demo, monkeypatch, capsys):
    monkeypatch.delenv("TELLWELL_API_KEY")

    demo.run("tutorial.md")["tellwell"].close()

    assert_prints_what_it_says("tutorial.md", capsys.readouterr().out)
    phone = httpx.get(f"http://127.0.0.1:{demo.ports['8081']}/sandbox/messages?chat_id=4242").text
    assert ("Picnic in the park" in phone, "It may rain" in phone) == (True, False)


@pytest.mark.long
def test_the_guide_publishes_all_that_it_does_not_roll_back(demo):
    names = demo.run("integration.md")
    with names["tellwell"]:
        names["test_a_user_who_connects_gets_their_receipt"]()

    assert {key for key in demo.keys("ada") if key.startswith("order")} == {
        f"order-{number}-paid" for number in (1, 2, 3, 5, 6, 7)
    }
    assert names["url"].startswith("https://t.me/")


@pytest.mark.long
def test_the_clients_reference_runs_and_its_view_answers_what_the_service_signs(demo, monkeypatch, capsys):
    key = b"k" * 32
    monkeypatch.setenv("TELLWELL_CHECK_SECRET", "whsec_" + base64.b64encode(key).decode())
    names = demo.run("client.md")
    names["tellwell"].close()

    def ask(recipient, key):
        body = json.dumps({"type": "notification.check", "data": {"recipient": recipient}}).encode()
        headers = signed_headers([key], "msg_1", int(time.time()), body)
        return names["tellwell_check"](RequestFactory().post("/", body, "application/json", headers=headers))

    assert_prints_what_it_says("client.md", capsys.readouterr().out)
    assert [json.loads(ask(each, key).content)["send"] for each in ("ada", "ben")] == [True, False]
    assert ask("ada", b"another key").status_code == 403


@pytest.mark.long
def test_the_sql_reference_runs_with_only_its_own_grant(demo):
    demo.run("sql.md")

    records = [demo.client.get_inbox(each, limit=1)["items"][0] for each in ("ada", "ben")]
    assert [(each["event_key"], each["action"]["status"]) for each in records] == [
        ("seat-41-offered", "closed"),
        ("seat-41-offered", "withdrawn"),
    ]
    with pytest.raises(NotFound):
        demo.client.withdraw("empty")


@pytest.mark.long
def test_the_page_on_the_inbox_runs_and_its_template_shows_an_entry(demo):
    inbox = demo.run("inbox.md")["inbox"]
    [template] = [code for language, code in blocks("inbox.md") if language == "html"]

    assert "Welcome aboard!</div>" in Engine().from_string(template).render(Context({"inbox": inbox}, use_l10n=False))


@pytest.mark.long
def test_the_pages_on_files_choices_updates_broadcasts_and_time(demo):
    for page in RICH_PAGES:
        demo.run(page)["tellwell"].close()

    def phone():
        return httpx.get(f"http://127.0.0.1:{demo.ports['8081']}/sandbox/messages?chat_id=1001").text

    eventually(lambda: all(words in phone() for words in ("ticket.pdf", "Accept", "Order 31 is delivered.")))
    assert ("is packed" in phone(), "2 cents" in phone()) == (False, False)
    eventually(lambda: {"rehearsal-ada", "choir-concert", "practise-soon"} <= demo.keys("ada"))
    assert {each["recipient"] for each in demo.client.iter_notifications(event_key="choir-concert")} == {"ada", "ben"}


@pytest.mark.long
def test_the_example_of_the_concepts_ends_in_a_mail_for_ben(demo):
    names = demo.run("concepts.md")

    def outcomes():
        statuses = [demo.client.get_notification(each["id"]) for each in names["published"]["notifications"]]
        return {each["recipient"]: (each["state"], each["channel"]) for each in statuses}

    with names["tellwell"]:
        eventually(lambda: outcomes() == {"ada": ("sent", "telegram"), "ben": ("sent", "email")})


def test_the_reference_names_every_method():
    page = (DOCS / "client.md").read_text()

    assert [name for name in vars(Tellwell) if not name.startswith("_") and f"`{name}(" not in page] == []


@pytest.mark.long
def test_the_page_on_changes(demo, monkeypatch):
    key, body = bytes(range(32)), b'{"type": "recipient.linked", "data": {}}'
    monkeypatch.setenv("TELLWELL_WEBHOOK_SECRET", "whsec_" + base64.b64encode(key).decode())
    names = demo.run("changes.md")

    def status(signed_with):
        headers = signed_headers([signed_with], "id", int(time.time()), body)
        request = RequestFactory().post("/", body, content_type="application/json", headers=headers)
        return names["tellwell_changes"](request).status_code

    assert names["cursor"] is not None
    assert (status(key), status(b"another")) == (204, 403)
