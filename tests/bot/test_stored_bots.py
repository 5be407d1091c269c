"""Bots that are added, changed and removed while Tellwell runs."""

import asyncio
import json
import threading
from contextlib import contextmanager, suppress

import pytest

from bot.incoming.process import run_bot
from config import Settings
from db.core.connection import scalar
from db.monitoring import health
from db.senders.roster import Roster
from domain.health import problems
from sandbox import faults
from tellwell_client import Conflict, Tellwell, Unavailable
from tests.harness import ADA, eventually, free_port

CLUB, OTHER = "7000000002:token-of-the-club-in-the-sandbox", "7000000003:token-of-another-sandbox-bot"


@pytest.fixture
def settings(tmp_path):
    return {"state_dir": tmp_path / "state"}


@pytest.fixture
def api(api, service):
    api.app.state.settings = service.settings
    return api


@pytest.fixture
def club(api, telegram):
    bot = telegram.add_bot(CLUB, "club_bot")
    api.put("/bots/club", json={"token": CLUB}).raise_for_status()
    return bot


@contextmanager
def polling(service):
    loop = asyncio.new_event_loop()
    task = loop.create_task(run_bot(service.settings, service.url))

    def run():
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(task)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()


def refusal(answer):
    return answer.status_code, answer.json()["error"]["field"]


def test_an_added_bot_sends_without_a_restart_and_its_token_is_nowhere_to_be_read(service, api, club, caplog):
    service.put("ada", bot="club", chat_id=ADA)
    service.publish("message", text="From the club", bot="club")
    service.run_due()
    listed = api.get("/bots")

    assert [each.text for each in club.messages(ADA)] == ["From the club"]
    assert [(each["name"], each["username"], each["source"]) for each in listed.json()["items"]] == [
        ("club", "club_bot", "stored"),
        ("default", "sandbox_bot", "settings"),
    ]
    assert CLUB.partition(":")[2] not in service.everything_stored() + listed.text + caplog.text
    assert service.rows("SELECT actor FROM tellwell.audit WHERE action = 'put_bot'") == [{"actor": "application"}]


def test_a_link_can_be_made_at_once_and_the_endpoints_tell_who_is_linked_to_which_bot(service, api, club):
    assert api.post("/recipients/ada/link", json={"bot": "club"}).json()["url"].startswith("https://t.me/club_bot?")
    service.put("ben", bot="club", chat_id=5)

    senders = [[each["sender"] for each in service.recipient(name)["endpoints"]] for name in ("ada", "ben")]
    assert senders == [["default"], ["default", "club"]]


def test_bad_input_is_refused_by_field_and_stores_nothing(service, api, club, telegram):
    telegram.add_bot(OTHER, "other_bot")
    cases = [
        ("new", {}, 422, "token"),
        ("new", [], 422, "body"),
        ("new", {"token": "no token"}, 422, "token"),
        ("new", {"token": 7}, 422, "token"),
        ("new", {"token": "7000000009:a-token-that-Telegram-does-not-know"}, 422, "token"),
        ("new", {"token": OTHER, "updates": "webhook"}, 422, "updates"),
        ("new", {"token": OTHER, "rate_per_second": True}, 422, "rate_per_second"),
        ("new", {"token": OTHER, "rate": 1}, 422, "rate"),
        ("New%00", {"token": OTHER}, 422, "name"),
        ("email", {"token": OTHER}, 422, "name"),
        ("default", {"token": OTHER}, 409, "name"),
        ("new", {"token": CLUB}, 409, "token"),
        ("new", {"token": telegram.token}, 409, "token"),
        ("club", {"token": OTHER}, 409, "token"),
    ]
    before = api.get("/bots").json()
    answers = [api.put(f"/bots/{name}", json=body) for name, body, *_ in cases]

    assert [refusal(each) for each in answers] == [case[2:] for case in cases]
    assert not any(token.partition(":")[2] in each.text for each in answers for token in (CLUB, OTHER))
    assert [refusal(api.delete(f"/bots/{name}")) for name in ("new", "default")] == [(404, "name"), (409, "name")]
    assert api.get("/bots").json() == before


def test_a_token_that_cannot_be_checked_is_not_stored(api, telegram):
    telegram.add_bot(CLUB, "club_bot").will_answer(faults.HtmlError(502), faults.Disconnect(), method="getMe")
    answers = [api.put("/bots/club", json={"token": CLUB}) for _ in range(2)]

    assert [(refusal(each), CLUB in each.text) for each in answers] == [((503, "token"), False)] * 2
    assert len(api.get("/bots").json()["items"]) == 1


def test_a_new_token_lifts_the_hold_of_a_revoked_one(service, api, club):
    service.run_due()
    club.replace_token()
    notification = service.publish("message", f"chat:{ADA}", bot="club")
    service.run_due()
    assert club.messages(ADA) == []

    api.put("/bots/club", json={"token": club.token}).raise_for_status()
    service.after(seconds=1)

    assert service.fate(notification)[0] == "sent"


def test_what_waits_for_a_removed_bot_fails_and_its_people_stay_linked(service, api, club, clock):
    service.put("ada", bot="club", chat_id=ADA)
    service.run_due()
    waiting = [service.publish(bot="club"), service.publish(bot="club", send_at=clock.ahead(days=3))]

    assert api.delete("/bots/club").status_code == 204
    service.run_due()

    assert [service.fate(each) for each in waiting] == [("failed", "no_sender")] * 2
    assert refusal(api.post("/events", json=service.event(bot="club"))) == (422, "bot")
    assert [each.name for each in health.snapshot(service.conn).senders] == ["default"]
    assert (club.messages(ADA), service.rows("SELECT FROM tellwell.bots")) == ([], [])

    api.put("/bots/club", json={"token": CLUB}).raise_for_status()
    service.retry(waiting[0])
    service.run_due()

    assert len(club.messages(ADA)) == 1


def test_another_bot_gets_a_removed_bots_name_but_none_of_its_messages(service, api, club, telegram):
    other = telegram.add_bot(OTHER, "other_bot")
    service.publish("message", f"chat:{ADA}", bot="club")
    api.delete("/bots/club")

    assert refusal(api.put("/bots/club", json={"token": OTHER})) == (503, "name")
    service.run_due()
    assert api.put("/bots/club", json={"token": OTHER}).json()["username"] == "other_bot"
    assert api.put("/bots/again", json={"token": CLUB}).json()["username"] == "club_bot"
    service.run_due()
    assert other.messages(ADA) == []


def test_the_running_bot_process_follows_each_change(service, api, telegram):
    club, holders = telegram.add_bot(CLUB, "club_bot"), "SELECT count(holder) FROM tellwell.pollers"
    with polling(service):
        eventually(lambda: telegram.calls("getUpdates"))
        api.put("/bots/club", json={"token": CLUB}).raise_for_status()
        service.put("ada", bot="club", chat_id=ADA)
        club.type(ADA, "/stop")
        eventually(lambda: service.recipient("ada")["preference"] == "off")

        api.put("/bots/club", json={"token": CLUB, "updates": "forwarded"}).raise_for_status()
        blocked = {"chat": {"id": ADA, "type": "private"}, "date": 1, "new_chat_member": {"status": "kicked"}}
        api.post("/updates?bot=club", json={"update_id": 9, "my_chat_member": blocked}).raise_for_status()
        eventually(lambda: service.recipient("ada")["endpoints"][1]["access"] == "paused")

        api.delete("/bots/club")
        eventually(lambda: scalar(service.conn, holders) == 1)


def test_a_roster_keeps_unchanged_bots_and_one_with_the_wrong_key_says_so(service, api, club, telegram, caplog):
    roster = Roster(service.settings)
    assert (roster.refresh(service.conn), roster.refresh(service.conn)) == (True, False)
    before = roster.bots["club"]
    api.put("/bots/other", json={"token": telegram.add_bot(OTHER, "other_bot").token, "rate_per_second": 7})
    assert roster.refresh(service.conn)
    assert (roster.bots["club"] is before, roster.bots["other"].rates.bot_per_second) == (True, 7)

    stranger = Roster(Settings(_env_file=None, secret_key="k" * 32))
    stranger.refresh(service.conn)

    assert (stranger.bots, "secret key in TELLWELL_SECRET_KEY is not the one" in caplog.text) == ({}, True)
    assert "wrong_secret_key" in [each.name for each in problems(health.snapshot(service.conn))]


def test_a_new_token_keeps_the_options_that_are_left_out(api, club, tellwell):
    def options(**given):
        bot = api.put("/bots/club", json={"token": CLUB, **given}).json()
        return bot["updates"], bot["rate_per_second"]

    options(updates="forwarded", rate_per_second=5)
    assert tellwell.run("bots", "add", "club", stdin=CLUB + "\n").returncode == 0

    assert [options(), options(rate_per_second=None), options(updates="poll")] == [
        ("forwarded", 5),
        ("forwarded", None),
        ("poll", None),
    ]


def test_the_commands_work_with_no_bot_in_the_settings(tellwell, telegram):
    del tellwell.settings["bot_token"]

    assert "@sandbox_bot" in tellwell.run("bots", "add", "default", stdin=telegram.token + "\n").stdout
    assert tellwell.run("send", "--to", f"chat:{ADA}", "Hello").returncode == 0
    assert [each.text for each in telegram.messages(ADA)] == ["Hello"]
    assert "Telegram accepts it, for @sandbox_bot" in tellwell.run("doctor").stdout
    assert "is not the one that encrypted" in tellwell.run("doctor", secret_key="k" * 32).stdout
    assert tellwell.run("bots", "remove", "default", "--yes").returncode == 0
    assert json.loads(tellwell.run("bots", "list", "--json").stdout) == {"items": []}


def test_the_client_manages_bots_over_http_and_never_gives_a_token_to_the_database(tellwell, telegram, conn):
    telegram.add_bot(CLUB, "club_bot")
    port = free_port()
    tellwell.start("api", api_port=port, api_key="test-key")
    with Tellwell(f"http://127.0.0.1:{port}", api_key="test-key") as client:
        eventually(lambda: _is_up(client))
        added = client.put_bot("club", CLUB, rate_per_second=5)
        assert (added["rate_per_second"], client.list_bots()) == (5, [added])
        with pytest.raises(Conflict):
            client.put_bot("second", CLUB)
        client.remove_bot("club")
        assert client.list_bots() == []
    with pytest.raises(TypeError, match="HTTP only"):
        Tellwell(conn).put_bot("club", CLUB)


def _is_up(client):
    with suppress(Unavailable):
        return client.list_bots() == []


def test_a_name_is_not_given_to_another_bot_while_a_request_of_the_removed_one_is_out(service, api, club, telegram):
    telegram.add_bot(OTHER, "other_bot")
    club.will_answer(held := faults.Held())
    notification = service.publish("message", f"chat:{ADA}", bot="club")
    with service.in_flight(held):
        api.delete("/bots/club")
        assert refusal(api.put("/bots/club", json={"token": OTHER})) == (503, "name")

    assert service.fate(notification)[0] == "sent"


def test_a_worker_that_has_not_heard_of_a_new_bot_sends_nothing_with_the_removed_ones_token(
    service, api, club, telegram
):
    other = telegram.add_bot(OTHER, "other_bot")
    service.sweep()
    api.delete("/bots/club")
    api.put("/bots/club", json={"token": OTHER}).raise_for_status()
    service.publish("message", f"chat:{ADA}", bot="club")
    service.worker.deliver("club")
    service.run_due()

    assert (len(club.messages(ADA)), len(other.messages(ADA))) == (0, 1)


def test_a_changed_bot_sends_on_while_its_earlier_request_is_out(service, api, club):
    club.will_answer(held := faults.Held())
    first = service.publish("message", "chat:1", bot="club")
    with service.in_flight(held):
        api.put("/bots/club", json={"token": CLUB, "rate_per_second": 500}).raise_for_status()
        second = service.publish("message", "chat:2", bot="club")
        service.run_due()
        assert eventually(lambda: service.fate(second)[0] == "sent", timeout=10)

    assert service.outcomes(first) == ["sent"]
