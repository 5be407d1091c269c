import json

import pytest

from console.auth import passwords
from db.support.access import staff


def test_an_account_is_added_changed_listed_and_removed(tellwell, conn):
    added = tellwell.run("staff", "add", "Maya", stdin="correct horse battery\n")

    assert (added.returncode, added.stdout) == (0, "Added maya as a viewer.\n")
    assert passwords.matches("correct horse battery", staff.password_hash(conn, "maya"))
    tellwell.run("staff", "role", "maya", "operator")
    assert tellwell.run("staff", "list").stdout.split() == ["operator", "maya"]
    listed = json.loads(tellwell.run("staff", "list", "--json").stdout)
    assert listed == {"accounts": [{"name": "maya", "role": "operator", "has_password": True}]}
    tellwell.run("staff", "remove", "maya")
    assert staff.everyone(conn) == []


def test_a_short_password_and_a_taken_name_are_refused_plainly(tellwell, conn):
    staff.add(conn, "maya", staff.Role.VIEWER, None, actor="test")

    short = tellwell.run("staff", "add", "sam", stdin="short\n")
    taken = tellwell.run("staff", "add", "MAYA", "--no-password", "--role", "operator")

    assert (short.returncode, short.stderr) == (2, "The password must have 12 to 256 characters.\n")
    assert (taken.returncode, taken.stderr.partition(".")[0]) == (1, "There is already an account named 'maya'")
    assert [(each["name"], each["role"]) for each in staff.everyone(conn)] == [("maya", "viewer")]


@pytest.mark.parametrize("command", ["remove nobody", "role nobody operator", "password nobody"])
def test_a_name_without_an_account_is_refused_in_a_sentence(tellwell, command):
    done = tellwell.run("staff", *command.split())

    sentence = "There is no account named 'nobody'. `tellwell staff list` shows the accounts.\n"
    assert (done.returncode, done.stdout, done.stderr) == (1, "", sentence)
