"""One test's Tellwell, when the service is not installed. It keeps what is published, and applies no rule."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import pytest

from tellwell_client._calls import Call
from tellwell_client.testing._database import Database

KEEP = "kit_keep_all"
# A table, so that a rollback takes an event back as it really would.
SCHEMA = """
    CREATE SCHEMA IF NOT EXISTS tellwell;
    CREATE TABLE IF NOT EXISTS tellwell.kit_kept (id serial, key text PRIMARY KEY, body jsonb NOT NULL);
    CREATE OR REPLACE FUNCTION tellwell.kit_keep(body jsonb) RETURNS jsonb LANGUAGE sql AS $$
        WITH kept AS (INSERT INTO tellwell.kit_kept (key, body) VALUES (body ->> 'key', body)
                          ON CONFLICT DO NOTHING RETURNING id)
        SELECT to_jsonb(EXISTS (SELECT FROM kept))
    $$;
    CREATE OR REPLACE FUNCTION tellwell.kit_keep_all(events jsonb) RETURNS jsonb LANGUAGE sql AS $$
        SELECT to_jsonb(ARRAY(SELECT tellwell.kit_keep(jsonb_array_elements(events))))
    $$;
    CREATE OR REPLACE FUNCTION tellwell.kit_published() RETURNS jsonb LANGUAGE sql AS $$
        SELECT coalesce(jsonb_agg(body ORDER BY id), '[]') FROM tellwell.kit_kept
    $$
"""


def needs_service(what: str) -> NoReturn:
    pytest.fail(
        f"{what} needs the Tellwell service, and there is no `tellwell` command on PATH. Install it in an environment "
        'of its own: from a clone of Tellwell, run `uv tool install ".[embedded]"` or `pipx install ".[embedded]"`. If '
        "it is installed elsewhere, give its path in TELLWELL_COMMAND or in pytest's setting tellwell_command.",
        pytrace=False,
    )


class Recorder:
    def __init__(self, database: Database | None) -> None:
        self._database = database
        self._over_http: dict[str, dict[str, Any]] = {}
        if database:
            database.value("WITH gone AS (DELETE FROM tellwell.kit_kept) SELECT %s::text", "")

    def published(self) -> list[dict[str, Any]]:
        return [*(self._database.published() if self._database else []), *self._over_http.values()]

    def run(self, call: Call[Any]) -> Any:
        return answer(call, [self._over_http.setdefault(body["key"], body) is body for body in _events(call)])

    def ask(self, do: str, /, **given: object) -> Any:
        needs_service("A phone, a mailbox or the clock")


def keeping(call: Call[Any]) -> Call[Any] | None:
    """The call that keeps its events and says which are new, or None if it publishes nothing."""
    events = _events(call)
    return replace(call, function=KEEP, body=json.dumps(events)) if events else None


def answer(call: Call[Any], created: Sequence[bool]) -> "Answer":
    events = [
        Answer(call, {"key": body["key"], "created": is_new})
        for body, is_new in zip(_events(call), created, strict=True)
    ]
    if call.function == "publish":
        return events[0]
    return Answer(call, {"events": events} if call.function == "publish_many" else {})


def _events(call: Call[Any]) -> list[dict[str, Any]]:
    if call.function not in ("publish", "publish_many"):
        return []
    body = json.loads(call.body or "{}")
    return body if isinstance(body, list) else [body]


class Answer(Mapping[str, Any]):
    """Most answers are never read, so a call fails only once the application asks for what the service would say."""

    def __init__(self, call: Call[Any], known: Mapping[str, Any]) -> None:
        self._what = f"The answer of {call.function}"
        self._known = known

    def __getitem__(self, name: str) -> Any:
        return self._known[name] if name in self._known else needs_service(self._what)

    def __iter__(self) -> Iterator[str]:
        needs_service(self._what)

    def __len__(self) -> int:
        needs_service(self._what)
