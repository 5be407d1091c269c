"""A body that would cost PostgreSQL gigabytes to parse never reaches it."""

import json

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from api.app import create_app
from domain.content import json_size
from tests.shortcuts import closed_pool

EVENT = {"key": "k", "kind": "message", "recipients": ["ada"], "data": {"text": "Hello"}}
LARGE = EVENT | {"data": {"text": "Hello", "x": "HOLE"}}
OVER_256 = "may take at most 256 KiB as JSON"


def filled(body, count, entry="{}"):
    return json.dumps(body).replace('"HOLE"', f"[{','.join([entry] * count)}]")


@pytest.fixture(scope="module")
def without_database():
    return TestClient(create_app(closed_pool(), lambda: ["key"]), headers={"Authorization": "Bearer key"})


@pytest.mark.parametrize(
    ("path", "body", "count", "message"),
    [
        ("/events", LARGE, 2_790_000, f"data: {OVER_256}"),
        ("/events", LARGE, 140_000, f"data: {OVER_256}"),
        ("/events/batch", {"events": [EVENT, LARGE]}, 140_000, f"events[1].data: {OVER_256}"),
        ("/events/batch", {"events": [LARGE] * 8}, 70_000, "body: is too large: a request may hold 2,000,000"),
        ("/events", EVENT | {"translations": {"de": {"x": "HOLE"}}}, 510_000, "body: is too large"),
        ("/feeds", {"items": [{"paths": "HOLE"}]}, 510_000, "body: is too large"),
        ("/updates", {"message": "HOLE"}, 510_000, "body: is too large"),
    ],
    ids=["8 MiB", "data", "batch", "spread", "translations", "feed", "update"],
)
def test_too_many_values_are_refused_without_the_database(without_database, path, body, count, message):
    answer = without_database.post(path, content=filled(body, count))

    assert (answer.status_code, answer.json()["error"]["message"][: len(message)]) == (422, message)


def test_the_densest_data_that_sql_takes_is_still_taken_and_the_next_refused_in_the_same_words(api):
    assert api.post("/events", content=filled(LARGE, 65_500)).status_code == 201
    assert api.post("/events", content=filled(LARGE, 65_600)).json()["error"]["message"] == f"data: {OVER_256}"


def test_the_largest_ordinary_batch_is_within_the_limit():
    lines = [{"sku": "A-17", "n": 1, "price": "9.50"}] * 18
    body = {"events": [EVENT | {"data": {"text": "Hello", "lines": lines}}] * 10_000}

    assert (len(json.dumps(body)) > 8 * 2**20, json_size.excess(body)) == (True, None)


@given(st.recursive(st.integers(0, 9), lambda inner: st.lists(inner) | st.dictionaries(st.just(""), inner)))
def test_no_text_within_the_safe_length_is_past_the_limit(value):
    length = len(json.dumps(value, separators=(",", ":")))

    assert json_size._count(value, 10**9) * json_size.SAFE_LENGTH <= length * json_size.MOST_VALUES
