"""What all formats have in common on the gateway's port: keys, limits, and an answer only once it is stored."""

import base64
import json
import socket

import psycopg
import pytest

from db.keys import stored_keys
from db.monitoring import call_counts
from domain.intake.request import DEEPEST, MIB
from tests.harness import BEN, eventually

TEXT = "<b>*a*_b_</b> &amp; {{ 1 }} [c](d)"
# With the name of each, and where its errors have their words.
FORMATS = {"ntfy": "error", "slack": None, "gotify": "errorDescription", "apprise": "error", "json": "error"}


def post(door, format, secret, text="Hello", **more):
    path, body = {
        "ntfy": ("/", {"topic": "news", "message": text}),
        "slack": (f"/hooks/{secret}", {"text": text.replace("&", "&amp;"), "mrkdwn": False}),
        "gotify": (f"/message?token={secret}", {"message": text}),
        "apprise": (f"/notify/{secret}", {"body": text}),
        "json": (f"/in/{secret}", {"text": text}),
    }[format]
    headers = {"Authorization": f"Bearer {secret}"} if format == "ntfy" else {}
    return door.bare.post(path, json=body | more, headers=headers)


def refusals(door, secret, **more):
    """The status of each format's answer, and whether all of their words are there."""
    answers = {format: post(door, format, secret, **more) for format in FORMATS}
    words = [answer.json()[FORMATS[format]] if FORMATS[format] else answer.text for format, answer in answers.items()]
    return {answer.status_code for answer in answers.values()}, words[0] if all(words[0] in w for w in words) else words


def test_a_tools_text_stays_text_and_its_event_names_the_key(door):
    answers = [post(door, format, door.secret, TEXT) for format in FORMATS]
    door.http.post("/news", content=TEXT, headers={"Title": TEXT})

    assert [answer.status_code for answer in answers] == [200] * 5
    assert (answers[1].content, answers[1].headers["content-type"]) == (b"ok", "text/plain; charset=utf-8")
    assert door.service.fate(int(answers[0].headers["Tellwell-Notification"])) == ("pending", "queued")
    assert [(each.text, each.entities) for each in door.phone()] == [(TEXT, [])] * 5 + [
        (f"{TEXT}\n{TEXT}", [{"type": "bold", "offset": 0, "length": len(TEXT)}])
    ]
    assert {(each["key_name"], each["kind"]) for each in door.events()} == {("nas", "message")}


def test_a_message_with_a_title_or_markup_of_an_applications_own_reads_as_it_did(door):
    door.service.publish("message", data={"text": "Hi", "title": "Subject", "markup": "<b>x</b>"})
    assert [each.text for each in door.phone()] == ["Hi"]


def test_a_key_that_cannot_send_is_refused_in_each_formats_own_form_and_counted(door, caplog):
    reader, nobody, old = door.key("reader", "read"), door.key("nobody", recipients=None), door.key("old")
    stored_keys.revoke(door.service.conn, "old", actor="test")

    assert refusals(door, reader) == ({403}, "this key needs the scope send")
    assert refusals(door, nobody)[1].startswith("this key names no recipients")
    for secret in (old, "tw" + "x" * 33, "nonsense", door.service.telegram.token):
        assert refusals(door, secret) == ({401}, "the key is missing, unknown or revoked")
    assert door.events() == []

    post(door, "ntfy", door.secret)
    eventually(lambda: call_counts.read(door.service.conn).calls.total() == 31)
    counted = door.service.rows("SELECT key, refusal, count FROM tellwell.call_counts WHERE method = 'ntfy'")
    assert {tuple(each.values()) for each in counted} == {
        ("nas", "", 1),
        ("nobody", "forbidden", 1),
        ("old", "revoked", 1),
        ("reader", "forbidden", 1),
        ("unknown", "unknown", 3),
    }
    eventually(lambda: "Refused calls for their key" in caplog.text)
    logged = str([vars(each) for each in caplog.records if each.name.startswith("tellwell")])
    assert not any(secret in logged + door.service.everything_stored() for secret in (old, reader, door.secret))


def test_a_key_with_a_kind_and_a_prefix_publishes_within_them(door):
    door.service.put("c-ben", chat_id=BEN)
    secret = door.key("club", recipients=["c-ben"], prefix="c-", kind="invitation")
    auth = base64.urlsafe_b64encode(f"Bearer {secret}".encode()).decode().rstrip("=")

    door.bare.get(f"/news/publish?auth={auth}&title=Chess&message=At+eight&sid=1").raise_for_status()

    [event], [message] = door.events(), door.phone(BEN)
    assert (event["key"][:2], event["series"][:2], event["kind"]) == ("c-", "c-", "invitation")
    assert (message.text.count("Chess"), message.text.count("At eight")) == (1, 1)


def test_what_could_not_be_stored_gets_503(door):
    with psycopg.connect(door.service.url) as other:
        other.execute("ALTER TABLE tellwell.events ADD CONSTRAINT broken CHECK (false)")
    assert refusals(door, door.secret) == ({503}, "Tellwell could not store it. Repeat the request")


def test_json_is_refused_past_its_depth(door):
    def nested(depth):
        return json.loads("[" * depth + "]" * depth)

    assert refusals(door, door.secret, more=nested(DEEPEST)) == ({400}, "JSON may be nested at most 32 deep")
    assert door.http.post("/", content='{"a":' * 100_000).status_code == 400
    assert door.http.post("/notify", content='{"body": "a", "b": [' + "[]," * 300_000 + "[]]}").status_code == 413
    assert door.events() == []
    assert post(door, "slack", door.secret, more=nested(DEEPEST - 1)).status_code == 200


@pytest.mark.parametrize(("path", "most"), [("/news", 16), ("/notify", 16), ("/message", 1), ("/hooks/{}", 1)])
def test_a_request_past_the_limit_is_refused_before_its_body_is_sent(door, path, most):
    head = f"POST {path.format(door.secret)} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {door.secret}\r\n"
    for size, status in ((most * MIB, b"100"), (most * MIB + 1, b"413")):
        with socket.create_connection(("127.0.0.1", door.http.base_url.port)) as wire:
            wire.sendall(f"{head}Expect: 100-continue\r\nContent-Length: {size}\r\n\r\n".encode())
            assert wire.recv(12).split()[1] == status


def test_a_body_of_no_stated_length_is_refused_past_the_limit_too(door):
    assert door.http.post("/message", content=iter([b"message=", b"a" * MIB])).status_code == 413


def test_a_form_with_a_file_is_read(door):
    door.http.post("/message", data={"message": "Log", "priority": "1"}, files={"f": ("a.txt", b"x")})
    [message] = door.phone()
    assert (message.text, message.silent, message.document.content) == ("Log", True, b"x")


def test_ntfys_sequence_edits_one_message_which_only_its_own_key_can_delete(door):
    other = ("", door.key("other"))
    door.http.post("/news/job", content="Started")
    door.phone()
    door.http.post("/news", content="Done", headers={"X-Sequence-ID": "job"})
    single = door.http.post("/news", content="Single").json()["id"]
    door.http.post("/news/job", content="Another", auth=other)
    assert [(each.text, each.edits) for each in door.phone()] == [("Done", 1), ("Single", 0), ("Another", 0)]

    door.http.delete(f"/news/{single}", auth=other)
    assert door.http.delete("/news/job").json()["event"] == "message_delete"
    assert [each.text for each in door.phone()] == ["Single", "Another"]

    door.http.delete(f"/news/{single}")
    door.http.put("/news/job/clear", auth=other)
    door.http.post("/news/job", content="Again")
    assert [each.text for each in door.phone()] == ["Another", "Again"]


def test_ntfys_delayed_message_comes_on_time_unless_it_is_cleared(door):
    for name in ("kept", "cleared"):
        door.http.post(f"/news/{name}", content=name, headers={"In": "2 days"})
    door.http.put("/news/cleared/clear").raise_for_status()
    assert door.phone() == []

    door.service.clock.advance(days=2)
    assert [each.text for each in door.phone()] == ["kept"]


def test_a_topic_that_begins_like_the_bot_api_is_a_topic(door):
    assert door.http.post("/bots", content="Hello").status_code == 200
    assert door.bare.get(f"/bot{door.service.telegram.token}/getMe").json()["ok"] is True
    assert [each.text for each in door.phone()] == ["Hello"]
