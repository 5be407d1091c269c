"""Adding, using, listing and revoking a key."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from aiogram.utils.token import validate_token

from config import bot_id_of
from db.core.connection import column
from db.keys import keyring, stored_keys
from db.keys.keyring import Keyring
from sandbox import faults
from tellwell_client import AsyncTellwell, Conflict, Forbidden, NotFound, Tellwell, Unauthorized
from tests.client.support import KEY, serve_api
from tests.harness import ADA, eventually


def test_a_secret_is_shown_once_and_stored_nowhere(api, key, service, telegram, caplog):
    nas = key("nas", "send")
    assert nas.post("/events", json=service.event()).status_code == 201
    assert nas.get("/keys").status_code == 403
    api.app.state.calls.flush()

    assert re.fullmatch("[A-Za-z0-9]{35}", nas.secret)
    assert nas.bot_token == f"{bot_id_of(telegram.token)}:{nas.secret}"
    assert validate_token(nas.bot_token)
    assert nas.secret not in api.get("/keys").text + service.everything_stored() + str(list(map(vars, caplog.records)))


def test_a_key_shows_when_it_was_last_used(api, key, service, clock):
    nas, _ = key("nas", "send"), key("unused", "read")
    clock.advance(hours=1)
    nas.post("/events", json=service.event())

    eventually(lambda: service.rows("SELECT FROM tellwell.keys WHERE last_used_at IS NOT NULL"))
    assert [each["last_used_at"] for each in api.get("/keys").json()["items"]] == ["2027-07-14T13:00:00Z", None]


def test_a_revoked_key_is_refused_at_once_logged_and_counted_and_its_name_is_free(api, key, service, caplog):
    old = key("nas", "send")
    old.post("/events", json=service.event(key="backup")).raise_for_status()

    assert api.delete("/keys/nas").status_code == 204
    assert old.post("/events", json=service.event()).status_code == 401
    assert (api.get("/keys").json(), api.delete("/keys/nas").status_code) == ({"items": []}, 404)
    metrics = api.get("/metrics").text
    assert 'tellwell_calls_total{key="nas",method="POST /events",via="api"} 2.0' in metrics
    assert 'tellwell_refused_calls_total{key="nas",method="POST /events",reason="revoked",via="api"} 1.0' in metrics
    logged = str(list(map(vars, caplog.records)))
    assert ("'key_name': 'nas'" in logged, old.secret in logged) == (True, False)

    assert key("nas", "send").get("/events/backup").status_code == 200
    assert old.get("/events/backup").status_code == 401


def test_events_audit_rows_and_histories_name_the_key(api, key, service, telegram, no_wait):
    ops = key("ops", "admin")
    item = {"kind": "comment", "id": 1, "text": "Hi", "at": "2027-07-01T00:00Z"}
    [failing] = ops.post("/events", json=service.event()).json()["notifications"]
    telegram.will_answer(faults.Error(400, "Bad Request: something new"))
    service.run_due()
    ops.post("/events", json=service.event(title="long " * 500))
    ops.post("/events/batch", json={"events": [service.event()]})
    ops.post("/feeds", json={"subject": "repo", "recipients": ["ada"], "items": [item]})
    api.post("/events", json=service.event())
    service.publish()
    ops.post(f"/notifications/{failing['id']}/retry", json={"by": "olga"})
    ops.put("/recipients/ada", json={"locale": "de"})
    ops.get("/recipients/ben/export")
    ops.delete("/recipients/cy")
    key("nas", "send", by=ops)
    ops.delete("/keys/nas")

    assert column(service.conn, "SELECT key_name FROM tellwell.events ORDER BY id") == ["ops"] * 4 + ["settings", None]
    audit = column(service.conn, "SELECT actor || ' ' || action FROM tellwell.audit ORDER BY id")
    assert audit[-6:] == [
        "application add_key",
        "key:ops for olga retry",
        *(f"key:ops {action}" for action in ("export_recipient", "erase_recipient", "add_key", "revoke_key")),
    ]
    assert api.get("/recipients/ada/export").json()["history"][-1]["actor"] == "key:ops"
    assert service.changes("recipient.changed")[-1]["by"] == "application"


def test_small_events_of_several_keys_share_statements_and_their_check_adds_none(api, key, service, monkeypatch):
    keys = [key("all", "send"), key("ada", "send", recipients=["ada"]), key("prefixed", "send", prefix="a")]
    monkeypatch.setattr(keyring, "FRESH_SECONDS", 3600)
    keys[0].get("/openapi.json")
    queries, execute = [], psycopg.Connection.execute
    monkeypatch.setattr(
        psycopg.Connection,
        "execute",
        lambda conn, query, *a, **k: queries.append(query) or execute(conn, query, *a, **k),
    )

    def publish(n):
        return keys[n % 3].post("/events", json=service.event(key=f"a{n}")).status_code

    with ThreadPoolExecutor(12) as threads:
        assert set(threads.map(publish, range(60))) == {201}

    # The others are the pool's checks, and what timers write once a second.
    ours = [each for each in queries if "tellwell." in each and not re.search("last_used_at|call_counts", each)]
    assert all("publish_gathered" in each for each in ours)
    assert 0 < len(ours) < 60
    stored = {row["key"]: row["key_name"] for row in service.rows("SELECT * FROM tellwell.events")}
    assert stored == {f"a{n}": keys[n % 3].name for n in range(60)}


def test_known_keys_work_while_the_database_is_away_and_an_unknown_one_is_not_called_wrong(conn, monkeypatch):
    secret, is_away = stored_keys.add(conn, {"name": "nas", "scopes": ["send"]}, None, actor="test")["secret"], False

    @contextmanager
    def connection():
        if is_away:
            raise psycopg.OperationalError
        yield conn

    ring = Keyring(connection)
    monkeypatch.setattr(keyring, "FRESH_SECONDS", 0)
    assert asyncio.run(ring.find(secret)).name == "nas"
    is_away = True

    assert asyncio.run(ring.find(secret)).name == "nas"
    with pytest.raises(psycopg.OperationalError):
        asyncio.run(ring.find("tw" + "0" * 33))


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"name": "two words"}, "name"),
        ({"name": "settings"}, "name"),
        ({"name": 7}, "name"),
        ({"scopes": []}, "scopes"),
        ({"scopes": ["write"]}, "scopes"),
        ({"scopes": "send"}, "scopes"),
        ({"bot": "nobody"}, "bot"),
        ({"kind": "nothing"}, "kind"),
        ({"recipients": []}, "recipients"),
        ({"recipients": ["chat:x"]}, "recipients[0]"),
        ({"prefix": "a-", "recipients": ["ben"]}, "recipients"),
        *(({"prefix": prefix}, "prefix") for prefix in ("", "c", "chat:1", "feed:", "gate", "a" * 101)),
    ],
)
def test_a_bad_key_is_refused_by_its_field(api, change, field):
    answer = api.post("/keys", json={"name": "nas", "scopes": ["send"]} | change)

    assert (answer.status_code, answer.json()["error"]["field"]) == (422, field)
    assert api.get("/keys").json() == {"items": []}


def test_both_clients_manage_keys(database_url, service):
    async def revoke(url):
        async with AsyncTellwell(url, api_key=KEY) as admin:
            assert [each["name"] for each in await admin.list_keys()] == ["nas"]
            await admin.revoke_key("nas")

    with serve_api(database_url) as url, Tellwell(url, api_key=KEY) as admin:
        secret = admin.add_key("nas", ["send"], kind="message", recipients=["ada"])["secret"]
        with pytest.raises(Conflict):
            admin.add_key("nas", ["read"])
        with pytest.raises(NotFound):
            admin.revoke_key("other")
        with Tellwell(url, api_key=secret) as nas:
            nas.publish(key="backup", data={"text": "Done"})
            with pytest.raises(Forbidden, match="admin"):
                nas.erase_recipient("ada")
            asyncio.run(revoke(url))
            with pytest.raises(Unauthorized):
                nas.get_event("backup")
    service.run_due()

    assert service.texts(ADA) == ["Done"]


def test_the_command_adds_lists_and_revokes_a_key_for_an_api_that_is_running(tellwell, api, telegram):
    added = tellwell.run("keys", "add", "nas", "--scope", "read", "--scope", "send", "--to", "ada", "--kind", "message")
    secret = re.search(r"Secret: +(\w+)", added.stdout)[1]
    headers = {"Authorization": f"Bearer {secret}"}

    assert f"Bot token: {bot_id_of(telegram.token)}:{secret}" in added.stdout
    assert re.fullmatch(r"nas +never used +read, send; kind message; to ada\n", tellwell.run("keys", "list").stdout)
    assert api.get("/recipients", headers=headers).status_code == 200
    assert tellwell.run("keys", "revoke", "nas").returncode == 0
    assert api.get("/recipients", headers=headers).status_code == 401
    assert json.loads(tellwell.run("keys", "list", "--json").stdout) == {"items": []}
    assert "no such key" in tellwell.run("keys", "revoke", "nas").stderr
