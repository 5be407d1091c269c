"""Programs that know nothing of Tellwell, unchanged and pointed at loopback."""

import json
import os
import shutil
import subprocess

import apprise
import pytest
from gotify import Gotify, GotifyError
from slack_sdk.models.blocks import ActionsBlock, HeaderBlock, LinkButtonElement, SectionBlock
from slack_sdk.webhook import WebhookClient

from sandbox import png

URL = "https://example.org/a"
DIALECTS = {
    "api": "apprise://{place}/{secret}",
    "api with the key in the path": "apprise://{place}/{secret}?version=1&method=json",
    "json": "json://{place}/notify/{secret}",
    "form": "form://{place}/notify/{secret}",
    "ntfy": "ntfy://{secret}@{place}/news?mode=private&auth=token",
    "ntfy with a password": "ntfy://me:{secret}@{place}/news?mode=private",
    "gotify": "gotify://{place}/{secret}",
    "mattermost": "mmost://{place}/{secret}",
}


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def notify(door, address, secret=None, **message):
    return bool(apprise.Apprise(address.format(place=door.place, secret=secret or door.secret)).notify(**message))


def styles(message):
    return [each["type"] for each in message.entities]


def test_apprise_sends_in_each_dialect_and_learns_of_a_wrong_key(door):
    for name, address in DIALECTS.items():
        assert notify(door, address, title="Café", body=f"1 < 2 by {name}"), name
        assert not notify(door, address, "tw" + "x" * 33, body="Lost"), name

    assert [each.text for each in door.phone()] == [f"Café\n1 < 2 by {name}" for name in DIALECTS]


def test_apprise_sends_files(door, tmp_path):
    (picture := tmp_path / "door.png").write_bytes(png())
    for address in list(DIALECTS.values())[:5]:
        assert notify(door, address, body="At the door", attach=str(picture))

    assert [(each.text, each.photo.content) for each in door.phone()] == [("At the door", png())] * 5


def test_apprise_sends_formatting_urgency_and_links(door):
    assert notify(door, DIALECTS["api"] + "?format=html", body="<i>a</i>", body_format="html", notify_type="success")
    assert notify(door, DIALECTS["gotify"] + "?format=markdown&priority=low", body="**b**", body_format="markdown")
    assert notify(door, DIALECTS["ntfy"] + f"&priority=max&xtags=skull&click={URL}", body="c")

    assert [(each.text, styles(each), each.silent, each.buttons) for each in door.phone()] == [
        ("💀 c", [], False, [[{"text": "Open", "url": URL}]]),
        ("✅ a", ["italic"], False, []),
        ("b", ["bold"], True, []),
    ]


def test_slacks_own_sdk_sends_blocks(door):
    blocks = [
        HeaderBlock(text="Deployed"),
        SectionBlock(text=f"_v2_ of <{URL}|the shop>"),
        ActionsBlock(elements=[LinkButtonElement(text="Log", url=URL)]),
    ]
    answer = WebhookClient(f"{door.url}/hooks/{door.secret}").send(text="summary", blocks=blocks)
    refusal = WebhookClient(f"{door.url}/hooks/wrong").send(text="Lost")

    [message] = door.phone()
    assert [(answer.status_code, answer.body), (refusal.status_code, refusal.body[:13])] == [
        (200, "ok"),
        (401, "invalid_token"),
    ]
    assert (message.text, styles(message)) == ("Deployed\nv2 of the shop", ["bold", "italic", "text_link"])
    assert message.buttons == [[{"text": "Log", "url": URL}]]


def test_a_gotify_client_sends_and_reads_an_error(door):
    answer = Gotify(door.url, app_token=door.secret).create_message("Full", title="Disk", priority=8)
    with pytest.raises(GotifyError, match="unknown or revoked"):
        Gotify(door.url, app_token="wrong").create_message("Lost")

    assert [each.text for each in door.phone()] == ["Disk\nFull"]
    assert (door.service.fate(answer["id"])[0], answer["title"], answer["priority"]) == ("sent", "Disk", 8)


@pytest.mark.long
def test_the_ntfy_command_sends_updates_and_uploads(door, tmp_path):
    # Debian has none, so .ci/run can install it only where there is micromamba.
    if not (program := shutil.which("ntfy")) and not (os.environ.get("CI") and shutil.which("micromamba")):
        pytest.skip("ntfy is not installed")
    (tmp_path / "client.yml").write_text(f"default-host: {door.url}")
    (tmp_path / "a.png").write_bytes(png())

    def publish(message, *options, token=door.secret):
        command = [program, "publish", "-c", "client.yml", f"--token={token}", *options, f"{door.url}/news", message]
        return subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True, timeout=60)

    options = ["--title=Sauvegarde é", "--tags=warning", "--markdown", f"--actions=view, Log, {URL}", "-S", "job"]
    answer = json.loads(publish("**Started**", *options).stdout)
    [first] = door.phone()
    assert (answer["event"], answer["topic"], answer["message"]) == ("message", "news", "**Started**")
    assert (first.text, first.buttons) == ("⚠️ Sauvegarde é\nStarted", [[{"text": "Log", "url": URL}]])

    publish("Done", "-S", "job").check_returncode()
    publish("At the door", "--file=a.png", "--priority=low").check_returncode()
    refused = publish("Lost", token="wrong")
    assert [(each.text, each.silent, bool(each.photo)) for each in door.phone()] == [
        ("Done", False, False),
        ("At the door", True, True),
    ]
    assert (refused.returncode, "unknown or revoked" in refused.stderr) == (1, True)
