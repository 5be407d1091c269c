"""Keys at the real gateway, against the sandbox."""

import asyncio
import json
from datetime import timedelta
from types import SimpleNamespace

import psycopg
import pytest
from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.exceptions import TelegramForbiddenError

from bot import registration
from db.keys import stored_keys
from db.monitoring import call_counts, health
from domain.health import problems
from sandbox import faults
from tests.gateway.conftest import drain, gateway_of, quick, store_call  # noqa: F401
from tests.harness import ADA, BEN, CY, eventually
from tests.keys.tools import GROUP, OTHER_GROUP, Tool, notification_of

CLUB = "7000000005:sandbox-token-of-the-club-bot-00000"


@pytest.fixture
def gateway(quick, telegram):  # noqa: F811
    telegram.add_chat(GROUP)
    telegram.add_chat(OTHER_GROUP)
    return quick


@pytest.fixture
def settings(tmp_path, telegram):
    (tmp_path / "token").write_text(telegram.token)
    return {"state_dir": tmp_path / "state", "bot_token": None, "bot_token_file": tmp_path / "token"}


def is_forbidden(response):
    body = response.json()
    return (response.status_code, body["ok"], body["error_code"], body["description"][:19]) == (
        *(403, False, 403),
        "Forbidden: this key",
    )


def test_a_bot_library_takes_a_key_for_its_token(service, gateway):
    async def run(token):
        async with Bot(token, session=AiohttpSession(api=TelegramAPIServer.from_base(gateway.url))) as bot:
            assert (await bot.get_me()).id == bot.id
            await bot.send_message(ADA, "By key")
            with pytest.raises(TelegramForbiddenError, match="scope relay"):
                await bot.get_chat(ADA)

    asyncio.run(run(Tool(gateway).token))
    gateway.send(ADA, "By token")
    drain(service)

    assert service.texts(ADA) == ["By key", "By token"]
    assert service.rows("SELECT key_name, kind FROM tellwell.events ORDER BY id") == [
        {"key_name": "nas", "kind": "gateway"},
        {"key_name": None, "kind": "gateway"},
    ]


def test_a_revoked_key_is_refused_at_once(service, gateway):
    tool = Tool(gateway)
    assert tool.call("getMe").status_code == 200

    stored_keys.revoke(service.conn, "nas", actor="test")
    stored_keys.wait_for_keyrings()

    assert tool.send(ADA).json() == {"ok": False, "error_code": 401, "description": "Unauthorized"}


def test_the_real_token_is_replaced_without_touching_a_tool(service, telegram, gateway):
    tool, old = Tool(gateway), telegram.token
    assert tool.call("getMe").status_code == 200

    service.settings.bot_token_file.write_text(telegram.replace_token())
    assert [tool.call("getMe").status_code, tool.send(ADA).status_code] == [200, 200]
    drain(service)
    assert service.texts(ADA) == ["Hello"]

    assert [gateway.send(ADA).status_code for _ in range(3)] == [401] * 3
    [problem] = eventually(
        lambda: [each for each in problems(health.snapshot(service.conn)) if each.name == "dead_key"]
    )
    assert "an old token of the bot default, 3 times, last at the gateway from 127.0.0.1" in problem.summary
    assert old.partition(":")[2] not in service.everything_stored()


def test_the_real_token_never_reaches_a_keys_holder(telegram, gateway):
    tool, answer = Tool(gateway, scopes="relay"), {"ok": True, "result": {"url": f"https://b.example/{telegram.token}"}}
    telegram.will_answer(*[faults.Raw(200, json.dumps(answer))] * 2, method="getWebhookInfo")

    assert tool.call("getWebhookInfo").json()["result"] == {"url": "https://b.example/7000000001:hidden"}
    assert gateway.http.get("getWebhookInfo").json() == answer


def test_only_a_relay_key_without_limits_downloads(service, telegram, gateway):
    gateway.http.post("sendDocument", data={"chat_id": ADA}, files={"document": ("a.txt", b"Plans")})
    drain(service)
    relay = Tool(gateway, "bot", "relay")
    path = relay.call("getFile", file_id=telegram.files(ADA)[0].file_id).json()["result"]["file_path"]

    assert relay.download(path).content == b"Plans"
    assert is_forbidden(Tool(gateway).download(path))
    assert is_forbidden(Tool(gateway, "limited", "relay", recipients=["ada"]).download(path))


def test_the_id_in_a_token_chooses_the_bot_unless_the_key_is_limited_to_one(service, telegram, gateway):
    telegram.add_bot(CLUB, "club_bot")
    asyncio.run(registration.prepare(service.settings, "club", {"token": CLUB}, actor="test"))(service.conn)
    free, bound = Tool(gateway, "free"), Tool(gateway, "bound", bot="club")
    assert bound.call("getMe").json()["result"]["username"] == "club_bot"

    free.token, bound.token = f"7000000005:{free.secret}", f"7000000001:{bound.secret}"
    assert free.call("getMe").json()["result"]["username"] == "club_bot"
    assert is_forbidden(bound.call("getMe"))

    free.token = f"5:{free.secret}"
    assert is_forbidden(free.call("getMe"))


def test_a_key_reaches_only_its_recipients_and_all_of_them_if_it_names_none(service, telegram, gateway):
    tool = Tool(gateway, recipients=["ada", f"chat:{GROUP}", "nobody"])

    assert is_forbidden(tool.send(BEN))
    assert is_forbidden(tool.call("forwardMessage", chat_id=ADA, from_chat_id=OTHER_GROUP, message_id=1))
    assert is_forbidden(tool.send(ADA, reply_parameters={"chat_id": BEN, "message_id": 1}))
    assert is_forbidden(Tool(gateway, "club", "admin", prefix="club:").send(ADA))
    assert tool.send(GROUP, "Named").status_code == 200
    upload = {"data": {"caption": "To all"}, "files": {"document": ("a.txt", b"Report")}}
    assert gateway.http.post(f"{gateway.url}/bot{tool.token}/sendDocument", **upload).status_code == 200
    drain(service)

    assert [service.texts(chat) for chat in (ADA, GROUP, BEN)] == [["To all"], ["Named", "To all"], []]


def test_a_key_follows_its_recipient_to_another_chat(service, gateway):
    tool = Tool(gateway, recipients=["ada"])
    assert tool.send(ADA).status_code == 200

    service.put("ada", chat_id=CY)

    eventually(lambda: tool.call("sendChatAction", chat_id=ADA, action="typing").status_code == 403)
    assert tool.send(CY).status_code == 200


@pytest.mark.parametrize("is_retrying", [False, True])
def test_a_critical_call_passes_300_warnings_within_5_seconds(service, telegram, gateway, is_retrying):
    noisy, critical = Tool(gateway, "noisy"), Tool(gateway, "critical", kind="reminder")
    noisy.send(GROUP, "Warning 0")
    for number in range(1, 300):
        store_call(service, "sendMessage", f"chat:{GROUP}", chat_id=str(GROUP), text=f"Warning {number}")
    if is_retrying:
        telegram.will_answer(*[faults.ServerError()] * 2, method="sendMessage", chat_id=GROUP)
        service.run_due()
        service.after(seconds=2)
        assert (len(service.sends(GROUP)), service.texts(GROUP)) == (2, [])

    # At the start, after the group's burst, when its minute is nearly used up, and in the next minute.
    for turn, after in enumerate([0, 1] if is_retrying else [0, 3, 42, 6]):
        for _ in range(after):
            service.after(seconds=1)
        critical.send(GROUP, text := f"Critical {turn}")
        give_up_at = service.clock.now + timedelta(seconds=5)
        service.run_due()
        while text not in service.texts(GROUP) and service.clock.now < give_up_at:
            service.after(seconds=0.5)
        assert text in service.texts(GROUP)

    warnings = [each for each in service.texts(GROUP) if each.startswith("Warning")]
    assert "\n".join(warnings).split()[1::2] == list(map(str, range("\n".join(warnings).count("Warning"))))
    assert (warnings == []) == is_retrying


def test_a_keys_check_adds_no_statement_to_a_call(service, gateway, monkeypatch):
    """The clocks of the periodic readings stand still, so that only what each call causes is counted."""
    for module in ("db.keys.keyring", "gateway.bots", "gateway.callers"):
        monkeypatch.setattr(f"{module}.time", SimpleNamespace(monotonic=lambda: 1.0))
    tool, statements, execute = Tool(gateway, recipients=["ada"], kind="reminder"), [], psycopg.Cursor.execute
    tool.send(ADA)

    def noting(cursor, query, *args, **options):
        statements.append(str(query))
        return execute(cursor, query, *args, **options)

    monkeypatch.setattr(psycopg.Cursor, "execute", noting)
    statuses = [each.status_code for _ in range(50) for each in (tool.call("getMe"), tool.send(ADA), tool.send(BEN))]

    assert statuses == [200, 200, 403] * 50
    assert sum("store_calls" in each for each in statements) == 50
    # Besides storing: the pool's pings, the waiting room, and what timers write once a second.
    timed = [each for each in statements if "call_counts" in each or "last_used_at" in each]
    others = {each for each in statements if each and "store_calls" not in each and "gateway_calls" not in each}
    assert ([each for each in others - set(timed) if not each.startswith("SET")], len(timed) < 50) == ([], True)


def test_calls_are_counted_across_processes_under_labels_that_no_caller_chooses(service, gateway):
    tool, gone = Tool(gateway), Tool(gateway, "gone")
    stored_keys.revoke(service.conn, "gone", actor="test")
    tool.call("SENDMESSAGE", chat_id=ADA, text="One")
    tool.call("getUpdates")
    tool.download("a/b")
    gone.send(ADA)
    gateway.http.get("getMe")
    for number in range(5):
        tool.call(f"madeUp{number}")
        gateway.http.get(f"{gateway.url}/bot1:guess{number}/madeUp{number}")
    with gateway_of(service, gateway_wait=0) as another:
        another.http.post(
            f"{another.url}/bot{tool.token}/", data={"method": "sendMessage", "chat_id": ADA, "text": "2"}
        )

    eventually(lambda: call_counts.read(service.conn).calls.total() == 16)
    counted = call_counts.read(service.conn)
    assert (counted.calls["gateway", "nas", "sendMessage"], counted.calls["gateway", "token", "getMe"]) == (2, 1)
    assert counted.refused == {
        ("gateway", "nas", "getUpdates", "forbidden"): 1,
        ("gateway", "nas", "download", "forbidden"): 1,
        ("gateway", "nas", "other", "forbidden"): 5,
        ("gateway", "gone", "sendMessage", "revoked"): 1,
        ("gateway", "unknown", "other", "unknown"): 5,
    }


def test_the_metrics_show_the_gateways_calls(service, gateway, api):
    Tool(gateway).call("getUpdates")

    line = 'tellwell_refused_calls_total{key="nas",method="getUpdates",reason="forbidden",via="gateway"} 1.0'
    eventually(lambda: line in api.get("/metrics").text)
    assert 'tellwell_calls_total{key="nas",method="getUpdates",via="gateway"} 1.0' in api.get("/metrics").text


def test_what_one_key_has_queued_is_dropped_and_the_rest_arrives(service, gateway, tellwell):
    noisy, other = Tool(gateway, "noisy"), Tool(gateway, "other")
    ids = [notification_of(noisy.send(chat)) for chat in (GROUP, GROUP, GROUP, ADA)]
    other.send(GROUP, "Wanted")
    service.run_due()

    assert json.loads(tellwell.run("drop", "--key", "noisy", "--yes", "--json").stdout)["dropped"] == 2
    noisy.send(GROUP, "Later")
    drain(service)

    assert service.texts(GROUP) == ["Hello", "Wanted", "Later"]
    assert [service.fate(each) for each in ids[1:3]] == [("suppressed", "withdrawn")] * 2
