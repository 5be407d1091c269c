"""What goes to an ACP agent and what is made of its tool calls, without a process."""

import pytest
from acp import schema

from bridge.acp.prompts import blocks, takes
from bridge.acp.tool_calls import ToolCall
from domain.bridge.events import FileEdit, PromptFile, Subject


def started(title, **fields):
    return schema.ToolCallStart(session_update="tool_call", tool_call_id="c", title=title, **fields)


def updated(**fields):
    return schema.ToolCallProgress(session_update="tool_call_update", tool_call_id="c", **fields)


def diff(path, new, old=None):
    return schema.FileEditToolCallContent(type="diff", path=path, old_text=old, new_text=new)


def asked(*updates, agent="", **request):
    call = ToolCall()
    for update in (*updates, schema.ToolCallUpdate(tool_call_id="c", **request)):
        call.apply(update)
    return call.as_ask([], agent)


def test_a_request_with_only_an_id_has_all_that_was_said_of_the_call():
    ask = asked(
        started("Preparing", raw_input={}, locations=[schema.ToolCallLocation(path="/b")]),
        updated(title="Edit", content=[diff("/a", "y", "x")]),
        updated(raw_input={"force": True}),
    )

    assert ask.title == "Edit"
    assert ask.subject == Subject(edits=(FileEdit("/a", "x", "y"),), paths=("/b",), parameters=(("force", "true"),))


def test_the_requests_own_fields_replace_earlier_ones_even_with_an_empty_list():
    earlier = started("Run", raw_input={"command": "ls"}, content=[diff("/a", "y")])

    assert asked(earlier, raw_input={"command": "rm"}, content=[]).subject == Subject(command="rm")


def test_a_call_of_which_nothing_is_known_has_no_subject():
    assert [ask.subject for ask in (asked(), asked(title="Tool", raw_input={}))] == [None, None]


def test_a_place_alone_does_not_pass_for_what_a_command_would_do():
    ask = asked(kind="execute", locations=[schema.ToolCallLocation(path="/b")])

    assert (ask.subject, ask.detail) == (None, "/b")


@pytest.mark.parametrize(("agent", "subject"), [("gemini-cli", Subject(command="rm -r out")), ("another", None)])
def test_a_title_counts_as_the_command_only_from_an_agent_that_is_known_to_put_it_there(agent, subject):
    assert asked(agent=agent, kind="execute", title="rm -r out").subject == subject


@pytest.mark.parametrize(("able", "taken"), [({}, []), ({"image": True}, [0]), ({"embedded_context": True}, [1, 2])])
def test_an_agent_takes_the_files_that_it_declares(able, taken):
    capabilities = schema.AgentCapabilities(prompt_capabilities=schema.PromptCapabilities(**able))
    hello = schema.InitializeResponse(protocol_version=1, agent_capabilities=capabilities)

    assert [n for n, kind in enumerate(["image/png", "image/svg+xml", "text/plain"]) if takes(hello, kind)] == taken


def test_a_picture_goes_as_an_image_and_a_document_as_text_where_it_is_text():
    files = [("a.png", "image/png", b"x"), ("../é.txt", "text/plain", "é".encode()), ("c", "text/plain", b"\xff")]
    words, picture, text, other = blocks("Look", [PromptFile(*file) for file in files])

    assert (words.text, picture.data, text.resource.text, other.resource.blob) == ("Look", "eA==", "é", "/w==")
    assert text.resource.uri == "attachment:///..%2F%C3%A9.txt"
