import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from cli.actor import current_actor
from cli.files.json_file import read_entries
from cli.files.source import BadFile
from db.core import calls
from db.core.connection import connect
from db.recipients import erasure
from sandbox import faults
from tests.harness import ADA, eventually

FEED = {
    "subject": "pull-1",
    "recipients": ["ada"],
    "items": [{"kind": "comment", "id": 7, "text": "Looks good", "at": "2027-07-14T11:00:00Z"}],
}


def lines(*values):
    return "\n".join(map(json.dumps, values))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('\n{\n"a": 1}', [(2, {"a": 1})]),
        ('[\n {"a": 1},\n\n {"a": [2]}\n]\n', [(2, {"a": 1}), (4, {"a": [2]})]),
        ('{"a": "\u2028"}\r\n\r\n{"a": 2}', [(1, {"a": "\u2028"}), (3, {"a": 2})]),
        ("[]", []),
    ],
)
def test_each_json_value_is_found_with_its_line(text, found):
    assert [(entry.line, entry.value) for entry in read_entries(text)] == found


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (" \n", "is empty"),
        ('{}\n{"a" 1}', "line 2, column 6: is not valid JSON"),
        ('{}\n{"a": 1, "a": 2}', "line 2: a: is given twice"),
        ("[" * 100_000, "nested too deeply"),
        ("1" * 5000, "too many digits"),
    ],
    ids=len,
)
def test_json_that_cannot_be_used_is_refused_in_plain_words(text, problem):
    with pytest.raises(BadFile, match=problem):
        read_entries(text)


def test_publishing_a_file_again_sends_nothing_twice(service, tellwell):
    events = lines(service.event(to=["ada", "ben"]), service.event(to="ada"))
    first, again = tellwell.run("publish", "-", stdin=events), tellwell.run("publish", "-", "--json", stdin=events)

    assert first.stdout.startswith("Published 2 events, with 3 notifications.\n  Notification 1 to ada (event-1)")
    assert [event["created"] for event in json.loads(again.stdout)["events"]] == [False, False]
    assert len(service.inbox("ada")) == 2


def test_one_bad_event_keeps_the_whole_file_out(service, tellwell):
    result = tellwell.run("publish", "-", stdin=lines(service.event(), service.event(title=" ")))

    assert (result.returncode, service.inbox("ada")) == (2, [])
    assert result.stderr == "standard input: line 2 (event 2): data.title: must not be blank\nNothing was changed.\n"


def test_a_file_of_several_batches_is_still_all_or_none_and_names_the_event(service, tellwell):
    nothing = service.event(to=[], allow_empty=True)
    result = tellwell.run("publish", "-", stdin=lines(service.event(), *[nothing] * calls.MOST_EVENTS, 7))

    assert result.stderr.startswith("standard input: line 10002 (event 10002): body: must be a JSON object")
    assert service.inbox("ada") == []


def test_an_import_changes_only_what_its_cells_give_and_says_who_did_it(service, tellwell):
    service.put("ada", timezone="Asia/Tokyo", digest_at="08:00")
    table = "ID;Chat ID;Time zone;Digest at;Hours\r\nada;;;(clear);mon 9:00-17:00\r\nzoë;1.234.567;europe/paris;;\r\n"
    (tellwell.folder / "people.csv").write_text(table, encoding="utf-8-sig")
    before = service.everything_stored()
    trial = tellwell.run("import", "people.csv", "--dry-run").stdout.splitlines()
    assert trial[1:] == [
        'zoë: chat_id null -> 1234567; timezone "UTC" -> "Europe/Paris"',
        "This would import 2 recipients, and change the settings of 2. Nothing was stored.",
    ]
    assert service.everything_stored() == before
    result = tellwell.run("import", "people.csv", "--json")
    assert tellwell.run("recipients", "z").stdout == "zoë\tnormal\ten\tEurope/Paris\tdefault 1234567 active\n"

    ada, zoe = service.recipient("ada"), service.recipient("zoë")
    assert (json.loads(result.stdout), result.stderr) == ({"imported": 2}, "")
    assert (ada["chat_id"], ada["timezone"], ada["digest_at"]) == (ADA, "Asia/Tokyo", None)
    assert ada["availability"] == [{"days": ["mon"], "from": "09:00", "to": "17:00"}]
    assert (zoe["chat_id"], zoe["timezone"]) == (1234567, "Europe/Paris")
    assert service.rows("SELECT actor FROM tellwell.recipient_changes ORDER BY id")[-1]["actor"] == current_actor()


def test_two_rows_with_one_chat_are_imported_with_a_warning(service, tellwell):
    result = tellwell.run("import", "-", "--json", stdin="user_id,telegram_chat_id\ndee,7\neve,7\n")

    assert result.stderr.startswith("Lines 2 and 3 have the same chat_id")
    assert json.loads(result.stdout)["warnings"] == result.stderr.splitlines()
    assert [service.recipient(name)["chat_id"] for name in ("dee", "eve")] == [7, 7]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"id,timezone\nada,Asia/Tokyo\nben,Mars/Base\n", "people.csv: line 3: timezone: must be a known timezone"),
        ("id,timezone\nada,Asia/Tokyo\n".encode("utf-16"), "people.csv: is not UTF-8 text"),
    ],
    ids=["row", "encoding"],
)
def test_a_bad_table_changes_nothing(service, tellwell, content, problem):
    (tellwell.folder / "people.csv").write_bytes(content)
    result = tellwell.run("import", "people.csv")

    assert (result.returncode, result.stderr.startswith(problem)) == (2, True)
    assert service.recipient("ada")["timezone"] == "UTC"


def test_every_faulty_row_is_reported_at_once_whoever_finds_it(service, tellwell):
    rows = [f"p{line},{'soon' if line == 3 else line},{'UTC' if line in (3, 25) else 'Mars'}" for line in range(2, 31)]
    result = tellwell.run("import", "-", stdin="\n".join(["id,chat_id,timezone", *rows]))

    said = [line.split(": ")[1:3] for line in result.stderr.splitlines()[:-1]]
    assert said[:3] == [["line 2", "timezone"], ["line 3", "chat_id"], ["line 4", "timezone"]]
    assert said[19:] == [["line 21", "timezone"], ["lines 22-24, 26-30", "timezone"]]
    assert (result.returncode, "'p25'" in service.everything_stored()) == (2, False)


def test_a_terminal_gets_a_progress_bar(tellwell):
    screen, terminal = pty.openpty()
    command, env = [sys.executable, "-m", "cli", "import", "-"], tellwell.env() | {"TERM": "xterm"}
    result = subprocess.run(
        command, input=b"id\nada\n", stdout=subprocess.PIPE, stderr=terminal, env=env, cwd=tellwell.folder, timeout=60
    )
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert b"Importing" in shown.read(4096)

    assert result.stdout == b"Imported 1 recipient.\n"


def test_a_held_feed_item_is_queued_again_only_when_asked(service, tellwell, telegram):
    telegram.will_answer(faults.Disconnect())
    first = tellwell.run("feed", stdin=json.dumps(FEED))
    service.run_due()
    again = tellwell.run("feed", stdin=json.dumps(FEED))
    asked = tellwell.run("feed", "--retry-held", "--json", stdin=json.dumps(FEED))
    service.after(seconds=2)

    assert (first.stdout.splitlines()[0], again.stdout.splitlines()[0]) == ("Queued 1 message.", "Queued 0 messages.")
    assert "Held comment:7:2027-07-14T11:00:00Z to ada (notification 1). It may have arrived" in again.stdout
    assert len(json.loads(asked.stdout)["queued"]) == 1
    assert "pull-1: 1 delivered, 0 undelivered, 2 attempts." in tellwell.run("feed", "--subject", "pull-1").stdout


def test_a_bad_feed_names_its_item_and_field(tellwell):
    result = tellwell.run("feed", stdin=json.dumps(FEED | {"items": [{"kind": "comment"}]}))

    assert (result.returncode, "items[0].id: is required" in result.stderr) == (2, True)


def test_an_import_that_loses_a_deadlock_says_to_run_it_again(service, tellwell, database_url):
    (tellwell.folder / "people.csv").write_text("id,locale\nada,fr\nben,fr\n")
    with connect(database_url) as application, application.transaction():
        # So that the import is the one that PostgreSQL ends.
        application.execute("SET LOCAL deadlock_timeout = '1h'")
        calls.put_recipient(application, "ben", {})
        process = tellwell.start("import", "people.csv")
        eventually(lambda: service.rows("SELECT FROM pg_locks WHERE NOT granted"))
        calls.put_recipient(application, "ada", {})

    assert (process.wait(60), "run the command again" in process.output()) == (1, True)
    assert service.recipient("ada")["locale"] == "en"


def test_last_weeks_table_undoes_no_unlinking_erasure_or_stop_unless_told_to(service, tellwell):
    table = "id,chat_id,preference,locale\nada,1001,normal,de\nben,1002,normal,de\ncy,1003,normal,de\ndee,4,normal,de\n"
    service.put("ada", chat_id=None)
    erasure.erase(service.conn, "ben", actor="tester")
    assert "'ben'" not in service.everything_stored()
    service.put("cy", preference="off")

    result = tellwell.run("import", "-", "--json", stdin=table)
    assert json.loads(result.stdout) == {"imported": 3, "kept_their_no": 2, "stayed_erased": 1}
    assert [service.recipient("ada")[name] for name in ("access", "locale")] == ["unlinked", "de"]
    assert service.recipient("cy")["preference"] == "off"
    assert "1 recipient had been erased, and stayed so (line 3)" in tellwell.run("import", "-", stdin=table).stdout

    tellwell.run("import", "-", "--override", stdin=table)
    assert {(each["access"], each["preference"]) for each in map(service.recipient, ("ada", "ben", "cy"))} == {
        ("active", "normal")
    }


@pytest.mark.parametrize("command", ["export ada", "recipients", "audiences list --json"])
def test_output_to_a_full_disk_says_that_it_is_not_complete(service, tellwell, command):
    service.put("ada", locale="de")
    with Path("/dev/full").open("w") as full:
        env = tellwell.env() | {"PYTHONUNBUFFERED": ""}
        options = {"cwd": tellwell.folder, "env": env, "stdout": full, "stderr": subprocess.PIPE}
        ran = subprocess.run([sys.executable, "-m", "cli", *command.split()], text=True, timeout=120, **options)

    said = "The output could not be written, and is not complete: No space left on device.\n"
    assert (ran.returncode, ran.stderr) == (1, said)
