"""What is read from a tool's input, and from an agent's error."""

import pytest

from domain.bridge.agent_errors import excerpt, explained, means_occupied
from domain.bridge.events import FileEdit, Subject
from domain.bridge.subject import subject_of, title_beside

EDIT = FileEdit("a.py", "x", "y")
STATED = FileEdit("/p/a.py", "w\nx\n", "w\ny\n")


@pytest.mark.parametrize(
    ("given", "subject"),
    [
        ({"command": "rm -r out", "timeout": 5}, Subject(command="rm -r out", parameters=(("timeout", "5"),))),
        ({"command": ["sh", "-c", "a b"]}, Subject(command="sh -c 'a b'")),
        ({"path": "a.py", "search": "x", "replace": "y"}, Subject(edits=(EDIT,))),
        ({"path": "a.py", "edits": [{"oldText": "x", "newText": "y"}]}, Subject(edits=(EDIT,))),
        ({"file_path": "a.py", "content": ""}, Subject(edits=(FileEdit("a.py", None, ""),))),
        ({"changes": [{"path": "a.py", "content": "y"}]}, Subject(edits=(FileEdit("a.py", None, "y"),))),
        ({"path": "a.py", "patch": "-x\n+y"}, Subject(patch="-x\n+y", paths=("a.py",))),
        ({"note": "é\n\ud800", "unset": None}, Subject(parameters=(("note", "é\n\ufffd"),))),
        ([1], Subject(parameters=(("input", "[1]"),))),
    ],
)
def test_an_input_is_sorted_into_command_edits_paths_and_the_rest(given, subject):
    assert subject_of(given) == subject


def test_neither_of_two_rival_commands_passes_for_the_command():
    assert subject_of({"command": "ls", "cmd": "rm"}) == Subject(parameters=(("command", "ls"), ("cmd", "rm")))


def test_a_list_of_edits_that_is_not_wholly_understood_is_kept_as_it_is():
    subject = subject_of({"path": "a.py", "edits": [{"oldText": "x", "newText": "y", "everywhere": True}]})

    assert (subject.edits, subject.paths, "everywhere" in dict(subject.parameters)["edits"]) == ((), ("a.py",), True)


@pytest.mark.parametrize(
    "given",
    [
        {"file_path": "a.py", "old_string": "x", "new_string": "y"},
        {"file_path": "/p/a.py", "content": "w\ny\n"},
        {"filepath": "/p/a.py", "diff": "Index: /p/a.py\n===\n--- /p/a.py\n+++ /p/a.py\n@@ -1,2 +1,2 @@\n w\n-x\n+y\n"},
    ],
)
def test_an_edit_that_the_runtime_has_stated_is_not_repeated(given):
    assert subject_of(given, edits=[STATED], paths=["/p/a.py"]) == Subject(edits=(STATED,))


def test_an_input_that_differs_from_the_stated_edit_is_shown_beside_it():
    other = subject_of({"file_path": "a.py", "old_string": "x", "new_string": "z"}, edits=[STATED])

    assert other.edits == (STATED, FileEdit("a.py", "x", "z"))
    assert subject_of({"diff": "-x\n+z"}, edits=[STATED]).patch == "-x\n+z"


@pytest.mark.parametrize(
    ("title", "shown"),
    [("ls", "Run a command"), ("`ls`", "Run a command"), ("Execute: `ls`", "Execute"), ("Use tools", "Use tools")],
)
def test_a_title_does_not_repeat_the_command(title, shown):
    assert title_beside(title, Subject(command="ls")) == shown


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (None, "Internal error"),
        ("no credit", "Internal error: no credit"),
        ({"details": "no credit", "status": 402}, "Internal error: no credit; status: 402"),
        ({"message": "Internal error"}, "Internal error"),
        ([1], "Internal error: [1]"),
    ],
)
def test_an_error_is_followed_by_its_cause(data, said):
    assert explained("Internal error", data) == said


def test_only_a_refusal_that_names_another_prompt_means_that_the_agent_is_occupied():
    assert means_occupied(-32603, "a session/prompt turn is already in progress")
    assert not means_occupied(-32603, "The model's server is busy")
    assert not means_occupied(-32602, "a session/prompt turn is already in progress")


def test_error_output_is_shown_by_its_two_ends_without_control_characters():
    assert (
        excerpt("Usage\n" + "x\n" * 20 + "\x1b[31mno key\x1b[0m\x07\n\n")
        == "Usage | x | x | x | … | x | x | x | no key"
    )
