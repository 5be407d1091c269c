"""The ways in for a forwarded update, and what the health model says of such a bot."""

import json

import httpx
import pytest
from aiogram.types import Update

from cli.doctor.telegram_checks import examine_telegram
from db.core import calls
from db.core.connection import connect
from db.monitoring import health
from db.updates import forwarding, stored_updates
from domain.health import problems
from domain.updates.polling import Trouble
from tellwell_client import Conflict, Invalid, Tellwell
from tests.client.support import as_application
from tests.harness import ADA, NOON, hold_lease

SHOP_TOKEN = "7000000002:another-sandbox-token-of-no-use"


@pytest.fixture
def shop(telegram):
    return telegram.add_bot(SHOP_TOKEN, "shop_bot")


@pytest.fixture
def settings(shop):
    return {"bots": {"shop": {"token": SHOP_TOKEN, "updates": "forwarded"}}}


def found(service):
    return {(each.sender, each.name): each.fix for each in problems(health.snapshot(service.conn))}


def test_the_applications_role_forwards_an_update_in_any_form(service, shop):
    shop.type(ADA, "/start " + calls.make_link(service.conn, "ada", {"bot": "shop"})["url"].partition("start=")[2])
    shop.type(ADA, "Hello \x00 \ud800 \\u0000")
    link, hello = shop.pending_updates
    with_preview = hello | {"message": hello["message"] | {"text": "a.example", "link_preview_options": {"url": "a"}}}

    with connect(as_application(service.url)) as conn:
        tellwell = Tellwell(conn)
        forms = [
            Update.model_validate(link),
            link,
            json.dumps(link).encode(),
            hello,
            Update.model_validate(with_preview),
        ]
        assert [tellwell.forward_update(each, bot="shop") for each in forms] == [True, True, True, False, False]
        with pytest.raises(Conflict, match="Set TELLWELL_UPDATES=forwarded"):
            tellwell.forward_update(link)
        for odd in (object(), "{", [link], {"update_id": "1"}):
            with pytest.raises(Invalid):
                tellwell.forward_update(odd, bot="shop")


def test_a_forwarded_bot_is_well_until_an_update_is_left_waiting(service, api, shop):
    assert list(found(service)) == [("default", "poller_dead")]

    shop.block(ADA)
    assert api.post("/updates?bot=shop", json=shop.pending_updates[0]).json() == {"handled": False}
    assert api.post("/updates?bot=nobody", json=shop.pending_updates[0]).status_code == 422
    service.after(seconds=59)
    assert ("shop", "updates_unhandled") not in found(service)
    service.after(seconds=1)

    ready = api.get("/ready")
    assert (ready.status_code, ready.json()["problems"][-1]["name"]) == (200, "updates_unhandled")

    # A worker that was started without the setting does not overrule the process that has the updates.
    hold_lease(service.conn, 7000000002, "bot")
    forwarding.note_mode(service.conn, "shop", is_polled=True)
    assert not forwarding.is_polled(service.conn, "shop")
    assert "/inbox" not in api.get("/inbox/expired?bot=shop").text


def test_a_polled_bot_that_meets_a_rival_is_told_of_the_setting(service, telegram):
    bot_id = int(telegram.token.partition(":")[0])
    hold_lease(service.conn, bot_id, "bot")
    stored_updates.note_trouble(service.conn, bot_id, "conflict", Trouble(conflicts=1, conflict_at=NOON))
    assert "TELLWELL_UPDATES=forwarded" in found(service)["default", "poller_dead"]

    stored_updates.store(service.conn, bot_id, [])
    assert found(service) == {}
    stored_updates.note_trouble(service.conn, bot_id, "conflict", Trouble(conflicts=2, conflict_at=NOON))
    assert "TELLWELL_UPDATES=forwarded" in found(service)["default", "poller_conflict"]


@pytest.mark.long
def test_the_doctor_judges_a_webhook_by_who_has_the_updates(service, telegram, shop):
    def verdict(bot, name, allowed):
        hook = {"url": "https://hooks.example/in", "allowed_updates": allowed}
        httpx.post(f"{telegram.url}/bot{bot.token}/setWebhook", json=hook)
        finding = list(examine_telegram(service.settings, bot.token, name, is_polled=name == "default"))[-1]
        return f"{finding.status}: {finding.message} {finding.fix}"

    assert verdict(shop, "shop", []).startswith("ok")
    assert "warning: The application's allowed_updates leaves out callback_query, my_chat_member," in verdict(
        shop, "shop", ["message"]
    )
    assert "set TELLWELL_UPDATES=forwarded" in verdict(telegram, "default", [])
