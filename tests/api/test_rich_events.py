import asyncio

import pytest

from db.core import calls

EVENT = {"key": "k", "kind": "message", "recipients": ["ada"], "data": {"text": "Hello"}}
FILE = {"type": "document", "name": "a.txt", "content": "aGk="}
YES = {"id": "yes", "label": "Yes"}
REFUSED = [
    ({"attachments": [FILE] * 11}, "attachments: may hold at most 10"),
    ({"attachments": [FILE | {"type": "sticker"}]}, "attachments[0].type: must be one of photo, video"),
    ({"attachments": [FILE, FILE | {"url": "https://example.org/a"}]}, "attachments[1]: needs exactly one of"),
    ({"attachments": [FILE | {"content": "not base64!"}]}, "attachments[0].content: must be the file's bytes"),
    ({"attachments": [FILE | {"content": 1234}]}, "attachments[0].content: must be the file's bytes"),
    ({"attachments": [FILE | {"content": ""}]}, "attachments[0].content: the file is empty"),
    ({"attachments": [FILE | {"name": None}]}, "attachments[0].name: is required"),
    ({"attachments": [FILE | {"name": "a/.."}]}, "attachments[0].name: must be a file's name"),
    ({"attachments": [FILE | {"name": "a\r\nX: 1"}]}, "attachments[0].name: must be a string of 1 to 200"),
    ({"attachments": [FILE, {"type": "photo", "file": "nothing"}]}, "attachments[1].file: there is no such file"),
    ({"attachments": [{"type": "photo", "url": "file:///etc/passwd"}]}, "attachments[0].url: must begin with https"),
    ({"action": {"choices": [YES]}}, "action.id: is required with choices"),
    ({"action": {"id": "a", "choices": [YES, YES]}}, "action.choices[1].id: is already the id"),
    ({"action": {"id": "a", "choices": [YES] * 9}}, "action.choices: may hold at most 8"),
    ({"action": {"id": "a", "choices": [{"id": "yes"}]}}, "action.choices[0].label: is required"),
    ({"action": {"translations": {"de": {"choices": {"no": "Nein"}}}}}, "action.translations.de.choices.no: is not a"),
    ({"replace": True}, "series: is required with replace"),
    ({"translations": {"klingon": {}}}, "translations.klingon: must be a known locale"),
    ({"translations": {"de_at": {}, "de-AT": {}}}, "is given twice"),
    ({"translations": {"de": {"text": 5}}}, "translations.de.text: must be a string"),
    ({"recipients": ["chat:@a b"]}, "or chat:@name for a public channel"),
]


def test_what_cannot_be_sent_is_refused_by_field_and_stores_nothing(api, conn):
    answers = [api.post("/events", json=EVENT | change) for change, _ in REFUSED]

    assert [
        each.text
        for each, (_, words) in zip(answers, REFUSED, strict=True)
        if each.status_code != 422 or words not in each.json()["error"]["message"]
    ] == []
    assert conn.execute("SELECT FROM tellwell.events UNION ALL SELECT FROM tellwell.files").rowcount == 0


def test_a_key_covers_the_files_and_the_choices_however_a_file_was_given(api):
    stored = api.post("/files", params={"name": "C:\\tmp\\a\u202e.txt"}, content=b"hi").json()
    event = EVENT | {"attachments": [FILE], "action": {"id": "a", "choices": [YES]}}
    changes = [
        {},
        {"attachments": [{"type": "document", "name": "a.txt", "file": stored["id"]}]},
        {"attachments": [FILE | {"content": "aG8="}]},
        {"action": {"id": "a", "choices": [YES | {"closes": True}]}},
        {"translations": {"de": {"text": "Hallo"}}},
    ]

    assert (stored["name"], stored["size"]) == ("a.txt", 2)
    assert [api.post("/events", json=event | each).status_code for each in changes] == [201, 200, 409, 409, 409]
    assert api.post("/files?name=a", files={"file": b"hi"}).json()["error"]["message"].endswith("--data-binary @FILE")


@pytest.mark.parametrize(("length", "most_read"), [([(b"content-length", b"52428801")], 0), ([], 51)])
def test_a_file_over_the_limit_is_refused_before_it_has_been_read(api, length, most_read):
    read, answered = [], []

    async def receive():
        read.append(1)
        return {"type": "http.request", "body": bytes(1024 * 1024), "more_body": True}

    async def send(message):
        answered.append(message.get("status"))

    headers = [(b"authorization", b"Bearer test-key"), *length]
    scope = {"type": "http", "method": "POST", "raw_path": b"/files", "query_string": b"name=a", "headers": headers}
    asyncio.run(api.app(scope | {"path": "/files"}, receive, send))

    assert (answered[0], len(read)) == (413, most_read)


def test_sql_refuses_a_file_over_the_limit_too(conn):
    with pytest.raises(calls.Refusal, match="at most 50 MB"):
        calls.call(conn, "SELECT tellwell.put_file('a', convert_to(repeat('x', 52428801), 'UTF8'))")


def test_a_batch_answers_201_only_while_it_holds_something_new(api, service):
    first, second = service.event(), service.event()
    batches = [[first], [first], [first, second], [], [second, first | {"silent": True}], None]
    answers = [api.post("/events/batch", json={"events": events}) for events in batches]

    assert [answer.status_code for answer in answers] == [201, 200, 201, 200, 409, 422]
    assert [event["created"] for event in answers[2].json()["events"]] == [False, True]
    assert [answer.json()["error"]["field"] for answer in answers[4:]] == ["events[1].key", "events"]
    assert api.post("/events/batch", json=[first]).json()["error"]["message"] == "body: must be a JSON object"
