"""Runs the examples of the tutorial, the guide and the references against one real demo, with only its ports moved."""

import ast
import asyncio
import base64
import inspect
import json
import os
import re
import subprocess
import time
from dataclasses import dataclass

import httpx
import psycopg
import pytest
from django.template import Context, Engine
from django.test import RequestFactory

from db.embedded import embedded_database
from domain.delivery.live_check import signed_headers
from tellwell_client import NotFound, Tellwell
from tests.client.support import DOCS, as_application, blocks, django_on
from tests.commands import Commands
from tests.harness import eventually, free_port

PAGES = sorted(page.name for page in DOCS.glob("*.md"))
RICH_PAGES = ["attachments.md", "choices.md", "updates.md", "broadcasts.md"]
# The fixture does the first in its own way, and .ci/check-wheel the second. The grant is how the role is made.
DONE_ELSEWHERE = ("./run demo", "python3 -m venv", "GRANT")


@dataclass
class Demo:
    ports: dict
    env: dict
    client: Tellwell

    def run(self, page):
        """The names that the page's Python has defined. Blocks run in order, and share them."""
        names = {}
        with django_on(self.env["DATABASE_URL"]), asyncio.Runner() as runner:
            for language, code in blocks(page):
                code = re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: str(self.ports[port[0]]), code)
                if code.startswith(DONE_ELSEWHERE) or language == "html":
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


@pytest.fixture(scope="module")
def running_demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("docs")
    state, api, sandbox = home / "tellwell", free_port(), free_port()
    commands = Commands(home, state_dir=state, api_port=api, sandbox_port=sandbox, console_port=free_port())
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
            yield Demo({"8080": api, "8081": sandbox}, env, client)
    finally:
        commands.close()


@pytest.fixture
def demo(running_demo, monkeypatch):
    for name, value in running_demo.env.items():
        monkeypatch.setenv(name, value)
    return running_demo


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
def test_the_pages_on_rich_messages(demo):
    for page in RICH_PAGES:
        demo.run(page)["tellwell"].close()

    def phone():
        return httpx.get(f"http://127.0.0.1:{demo.ports['8081']}/sandbox/messages?chat_id=1001").text

    eventually(lambda: all(words in phone() for words in ("ticket.pdf", "Accept", "Order 31 is delivered.")))
    assert ("is packed" in phone(), "2 cents" in phone()) == (False, False)


@pytest.mark.long
def test_the_example_of_the_concepts_ends_in_a_mail_for_ben(demo):
    names = demo.run("concepts.md")

    def outcomes():
        statuses = [demo.client.get_notification(each["id"]) for each in names["published"]["notifications"]]
        return {each["recipient"]: (each["state"], each["channel"]) for each in statuses}

    with names["tellwell"]:
        eventually(lambda: outcomes() == {"ada": ("sent", "telegram"), "ben": ("sent", "email")}, timeout=60)


@pytest.mark.long
def test_the_pages_on_follow_ups_audiences_and_time(demo):
    for page in ("follow-ups.md", "audiences.md", "time.md"):
        demo.run(page)["tellwell"].close()

    eventually(lambda: {"rehearsal-ada", "seat-12", "choir-concert", "practise-soon"} <= demo.keys("ada"))
    assert {each["recipient"] for each in demo.client.iter_notifications(event_key="choir-concert")} == {"ada", "ben"}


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


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_to_a_page_and_a_heading(page):
    def leads_somewhere(link):
        file, _, anchor = link.partition("#")
        target = DOCS / (file or page)
        if not anchor or not target.exists():
            return target.exists()
        headings = re.findall(r"^#+ (.*)$", target.read_text(), re.MULTILINE)
        return anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    links = re.findall(r"\]\((?!https?:)([^)]+)\)", (DOCS / page).read_text())

    assert [link for link in links if not leads_somewhere(link)] == []
