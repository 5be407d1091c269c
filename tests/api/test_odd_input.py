import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from api.examples import EXAMPLES
from db.core import calls
from db.core.connection import connect, scalar
from tests.harness import eventually

_RANDOM = random.Random(1)


def longest_name():
    """Four bytes a character, and random so that PostgreSQL cannot compress it."""
    return "".join(chr(_RANDOM.randrange(0x20000, 0x2A000)) for _ in range(200))


AT = "2027-07-14T12:00:00Z"
ODD_JSON = [
    *map(json.dumps, ["a\x00b", "\ud800", {"\x00": 1}, {"\udfff": 1}, "", "x" * 5000, longest_name()]),
    *map(json.dumps, ["2027-07-14T12:00:00", "8999-12-31T23:59:59.999999999-14:59", "1970-01-01T00:00+14", "24:00"]),
    *["1e308", "-1e308", "1e400", "1e-400", "1e-320", "NaN", "-0", "9" * 19, "9" * 4000, "2147483648", "١"],
    *["null", "true", "[]", "{}", "[null]", "[[]]", '"٣"'],
]
ITEM = {"kind": "comment", "id": 1, "text": "T", "at": AT, "edited_at": AT, "bot": False, "url": "u", "author": "a"}
BODIES = [
    ("PUT", "/recipients/ada", EXAMPLES["RecipientChange"] | {"thread_id": 7, "ignored_organizers": ["a"]}),
    ("POST", "/recipients/ada/link", EXAMPLES["LinkRequest"]),
    ("POST", "/events", EXAMPLES["Event"] | {"send_at": AT, "series": "s", "channel": "c", "silent": True}),
    ("POST", "/events", EXAMPLES["Event"] | {"occurred_at": AT, "action": {"deadline": AT}, "data": {"title": "T"}}),
    ("POST", "/events/event-1/withdraw", EXAMPLES["Withdrawal"]),
    ("PUT", "/actions/a", EXAMPLES["ActionChange"]),
    ("POST", "/notifications/1/retry", EXAMPLES["RetryRequest"]),
    ("POST", "/feeds", EXAMPLES["Feed"] | {"items": [ITEM, {"kind": "conflict", "base": "b", "paths": ["p"]}]}),
]


def with_a_hole(value):
    """Copies of the value, in each of which one part is replaced by a mark."""
    yield "HOLE"
    if isinstance(value, dict):
        for name, entry in value.items():
            yield from (value | {name: changed} for changed in with_a_hole(entry))
    elif isinstance(value, list):
        for index, entry in enumerate(value[:2]):
            yield from ([*value[:index], changed, *value[index + 1 :]] for changed in with_a_hole(entry))


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        pytest.param(method, path, body, id=path, marks=[pytest.mark.long] if path in ("/events", "/feeds") else [])
        for method, path, body in BODIES
    ],
)
def test_no_odd_value_in_any_field_is_a_server_error(api, service, method, path, body):
    service.publish(action={"id": "a"})
    for place, shape in enumerate(with_a_hole(body)):
        for number, odd in enumerate(ODD_JSON):
            text = json.dumps(shape).replace('"HOLE"', odd).replace("book-club-42", f"key-{place}-{number}")

            assert api.request(method, path, content=text).status_code < 500, text[:500]


@pytest.mark.parametrize("odd", ["%00", "%ED%A0%80", "%ff", "%", "%0A", "-1", "1e308", "9" * 5000], ids=lambda o: o[:9])
def test_no_odd_path_or_query_is_a_server_error(api, service, odd):
    places = [
        *[(method, "/recipients/{}") for method in ("GET", "PUT", "DELETE")],
        *[("POST", path) for path in ("/recipients/{}/link", "/events/{}/withdraw", "/notifications/{}/retry")],
        *[("GET", path) for path in ("/recipients/{}/inbox", "/notifications/{}", "/feeds?subject={}", "/inbox/{}")],
        *[("GET", f"/notifications?{name}={{}}") for name in ("state", "cursor", "limit")],
        ("GET", "/recipients/ada/inbox?cursor={}"),
        ("PUT", "/actions/{}"),
        ("GET", "/inbox/1.2.x?bot={}"),
        *[(method, "/answer/{}/0") for method in ("GET", "POST")],
        *[(method, "/unsubscribe/{}") for method in ("GET", "POST")],
    ]
    for method, path in places:
        body = {"available": True} if "actions" in path else None

        assert api.request(method, path.format(odd), json=body).status_code < 500, path


def test_numbers_count_against_the_limit_as_written_out(api):
    answer = api.post("/events", content='{"kind": [' + "1e308," * 100_000 + "1]}")

    assert (answer.status_code, "written out" in answer.json()["error"]["message"]) == (413, True)


def test_the_longest_names_together_are_not_blamed_on_the_database(api):
    item = {"kind": longest_name(), "id": longest_name(), "text": "T", "at": AT}
    answer = api.post("/feeds", json={"subject": longest_name(), "recipients": [longest_name()], "items": [item]})

    assert answer.status_code in (200, 422)


def test_publishers_that_name_new_people_in_opposite_orders_all_succeed(api):
    def publish(number):
        people = [f"p{number // 4}-{each}" for each in range(300)][:: 1 if number % 2 else -1]
        return api.post("/events", json=EXAMPLES["Event"] | {"key": f"k{number}", "recipients": people}).status_code

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(publish, range(16))) == {201}


def test_a_deadlock_with_an_applications_transaction_asks_for_a_repeat(api, conn, database_url, monkeypatch):
    monkeypatch.setattr("api.writes._A_MOMENT", "1min")
    feed = {"subject": "pull-1", "recipients": ["ada"]}
    first, second = ({"kind": "comment", "id": number, "text": "Hi", "at": "2027-07-14T12:00:00Z"} for number in (1, 2))
    with connect(database_url) as application, ThreadPoolExecutor(1) as threads, application.transaction():
        # So that the request is the one that PostgreSQL ends.
        application.execute("SET LOCAL deadlock_timeout = '1h'")
        calls.post_feed(application, feed | {"items": [second]})
        request = threads.submit(api.post, "/feeds", json=feed | {"items": [first, second]})
        eventually(lambda: scalar(conn, "SELECT true FROM pg_locks WHERE NOT granted"))
        calls.post_feed(application, feed | {"items": [first]})
        answer = request.result()

    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "1")
    assert api.post("/feeds", json=feed | {"items": [first, second]}).status_code == 200
