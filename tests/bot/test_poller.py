"""The real polling loop. Its waits are noted and skipped, and move the clock."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from datetime import timedelta
from unittest.mock import patch

import httpx
import psycopg
import pytest

from bot.incoming import handlers
from bot.incoming.process import run_bot
from bot.incoming.update_queue import handle_stored
from config import fingerprint
from db.core import clock as movable_clock
from db.core.connection import connect
from db.senders import credentials, endpoints
from db.support import health
from db.updates import stored_updates
from domain.delivery import Result
from domain.states import Reason
from domain.text.words import LANGUAGES, words
from domain.updates.polling import GiveUp, Trouble
from sandbox import faults
from tests.harness import ADA, BEN, CY, NOON, eventually, hold_lease

CONFLICT = faults.Error(409, "Conflict: terminated by other getUpdates request")


class Running:
    def __init__(self):
        self.waits = []
        self.gave_up = None


@pytest.fixture
def polling(service):
    @contextmanager
    def polling():
        running, loop = Running(), asyncio.new_event_loop()

        async def sleep(seconds):
            running.waits.append(seconds)
            with connect(service.url) as conn:
                movable_clock.advance(conn, timedelta(seconds=seconds))

        task = loop.create_task(run_bot(service.settings, service.url, sleep=sleep))

        def run():
            with suppress(asyncio.CancelledError):
                running.gave_up = loop.run_until_complete(task)

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield running
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.join()
            loop.close()

    return polling


def preference(service, name="ada"):
    return service.recipient(name)["preference"]


def poller(service):
    return next(iter(service.rows("SELECT * FROM tellwell.pollers")), {})


def test_an_update_that_was_stored_but_never_confirmed_takes_effect_once(service, telegram, polling):
    telegram.type(ADA, "/stop")
    service.receive()
    assert len(telegram.pending_updates) == 1
    service.put("ada", preference="normal")

    with polling():
        telegram.type(BEN, "/stop")
        eventually(lambda: preference(service, "ben") == "off")
    service.run_paced()

    assert (preference(service), len(service.texts(ADA))) == ("normal", 1)


def test_a_poller_that_freezes_with_a_chat_locked_does_not_stop_sending(service, telegram, monkeypatch):
    monkeypatch.setattr("db.core.connection.LONGEST_FREEZE", "1s")
    notification = service.publish()
    stored_updates.store(service.conn, 1, [{"update_id": 1}])

    def freeze(conn, _):
        endpoints.resume(conn, "default", str(ADA), NOON)
        service.run_due()
        return []

    with pytest.raises(psycopg.Error), connect(service.url) as conn:
        handle_stored(conn, 1, freeze)

    assert service.fate(notification)[0] == "sent"


def test_an_update_that_was_confirmed_but_never_handled_is_not_lost(service, telegram, polling):
    chat = {"id": ADA, "type": "private"}
    update = {"update_id": 1, "message": {"message_id": 1, "date": 1, "chat": chat, "text": "/stop"}}
    stored_updates.store(service.conn, int(telegram.token.partition(":")[0]), [update])

    with polling():
        assert eventually(lambda: preference(service) == "off")


def test_no_offset_is_confirmed_while_its_update_cannot_be_stored(service, telegram, polling, database_url):
    waiting = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%INTO tellwell.updates%'"
    with polling():
        with connect(database_url) as blocker, blocker.transaction():
            blocker.execute("LOCK tellwell.updates IN SHARE MODE")
            telegram.type(ADA, "/stop")
            eventually(lambda: service.rows(waiting))
            assert len(telegram.pending_updates) == 1
        eventually(lambda: preference(service) == "off" and not telegram.pending_updates)


def test_updates_that_cannot_be_read_or_handled_are_set_aside_and_the_rest_go_on(
    service, telegram, polling, monkeypatch
):
    def broken(*_):
        raise RuntimeError("Moonlight")

    monkeypatch.setattr(handlers.Handlers, "_membership", broken)
    telegram.push_update({"message": {"chat": {"id": ADA}, "from": {}, "text": "Moonlight \x00 \ud800"}})
    telegram.block(BEN)
    telegram.type(ADA, "/stop")

    with polling():
        eventually(lambda: preference(service) == "off" and not telegram.pending_updates)

    aside = health.set_aside(service.conn).rows
    assert [(each["chat_id"], each["error"].partition(":")[0]) for each in aside] == [
        (BEN, "could not be handled"),
        (ADA, "could not be read"),
    ]
    assert "Moonlight" not in str(aside)


def refuse_the_first_change(conn, condition):
    conn.execute(
        f"""
        CREATE SEQUENCE tellwell.tries;
        CREATE FUNCTION tellwell.refuse_once() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF nextval('tellwell.tries') = 1 THEN RAISE {condition}; END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER refuse_once BEFORE INSERT ON tellwell.recipient_changes
            FOR EACH ROW EXECUTE FUNCTION tellwell.refuse_once()
        """,
        prepare=False,
    )


@pytest.mark.parametrize("trouble", ["disk_full", "out_of_memory", "io_error", "query_canceled"])
def test_a_stop_that_meets_trouble_of_the_database_counts_once_that_has_passed(service, telegram, polling, trouble):
    refuse_the_first_change(service.conn, trouble)
    telegram.type(ADA, "/stop")

    with polling():
        eventually(lambda: preference(service) == "off")

    assert health.set_aside(service.conn).rows == []


def test_an_update_past_a_fixed_limit_of_the_database_is_set_aside(service, telegram, polling):
    refuse_the_first_change(service.conn, "program_limit_exceeded")
    telegram.type(ADA, "/stop")

    with polling():
        [aside] = eventually(lambda: health.set_aside(service.conn).rows)

    assert "ProgramLimitExceeded" in aside["error"]


@pytest.mark.parametrize("is_one_unreadable", [False, True])
def test_presses_that_arrive_together_count_in_their_order(service, telegram, polling, is_one_unreadable):
    choices = [{"id": "take", "label": "Take", "closes": True}, {"id": "pass", "label": "Pass"}]
    chats = [ADA, BEN, CY, 1004]
    service.put("dee", chat_id=1004, locale="de")
    service.publish(to=["ada", "ben", "cy", "dee"], action={"id": "seat", "choices": choices})
    service.run_due()
    for chat, label in zip(chats, ["Pass", "Take", "Take", "Pass"], strict=True):
        telegram.press(chat, label)
    if is_one_unreadable:
        telegram.push_update({"callback_query": {"message": {"chat": {"id": 1005}}}})
    telegram.press(ADA, "Take")

    with polling():
        eventually(lambda: all(each.answer for each in telegram.presses))
    service.run_paced()

    assert [each.answer for each in telegram.presses] == [
        *("Your answer: Pass", "Your answer: Take", "This is no longer available."),
        *(words("de", None).gettext("This is no longer available."), "Already answered: Pass"),
    ]
    assert [(each["recipient"], each["choice"]) for each in service.changes("action.answered")] == [
        ("ada", "pass"),
        ("ben", "take"),
    ]
    assert service.texts(BEN)[-1].endswith("✓ Take")


def test_a_second_process_stands_by_and_takes_over(service, telegram, polling, caplog):
    caplog.set_level("INFO", "tellwell")
    first = polling()
    first.__enter__()
    eventually(lambda: poller(service).get("polled_at"))
    with polling() as second:
        eventually(lambda: "Standing by" in caplog.text)
        eventually(lambda: "Что делает этот бот" in str(telegram.commands_for("ru")))
        assert len(telegram.calls("setMyCommands")) == len(LANGUAGES)
        first.__exit__(None, None, None)
        telegram.type(ADA, "/stop")
        eventually(lambda: preference(service) == "off")

    assert second.waits == []


def test_the_lease_of_a_dead_poller_lapses(service, clock):
    assert hold_lease(service.conn, 1, "dead")
    clock.advance(seconds=19)
    assert not hold_lease(service.conn, 1, "standby")
    clock.advance(seconds=1)
    assert hold_lease(service.conn, 1, "standby")


def test_one_conflict_is_waited_out_and_health_follows_the_last_good_poll(service, telegram, polling):
    telegram.will_answer(CONFLICT, method="getUpdates")
    with polling() as running:
        telegram.type(ADA, "/stop")
        eventually(lambda: preference(service) == "off")

    assert running.waits == [15]
    assert (poller(service)["polled_at"], poller(service)["error"]) == (NOON + timedelta(seconds=15), None)


def test_lasting_conflicts_end_polling_for_good_and_sending_goes_on(service, telegram, polling):
    telegram.will_answer(CONFLICT, method="getUpdates", times=None)
    with polling() as running:
        eventually(lambda: running.gave_up)
    notification = service.publish()
    service.run_due()

    assert (running.waits, running.gave_up) == ([15, 25, 35, 45, 55], GiveUp.OWNED_ELSEWHERE)
    assert (poller(service)["polled_at"], "webhook" in poller(service)["gave_up"]) == (None, True)
    assert service.fate(notification)[0] == "sent"


def test_somebody_elses_webhook_stays_and_the_log_names_the_setting(telegram, polling, caplog):
    url = f"{telegram.url}/bot{telegram.token}"
    httpx.post(f"{url}/setWebhook", json={"url": "https://hooks.example/in"})
    with polling() as running:
        eventually(lambda: running.gave_up)

    assert "set TELLWELL_UPDATES=forwarded" in caplog.text
    assert httpx.get(f"{url}/getWebhookInfo").json()["result"]["url"] == "https://hooks.example/in"


def test_only_five_quiet_minutes_start_the_count_of_conflicts_afresh():
    trouble, _ = Trouble().after_conflict(NOON)
    trouble = trouble.after_success()

    assert trouble.after_conflict(NOON + timedelta(seconds=299))[1] == 25
    assert trouble.after_conflict(NOON + timedelta(seconds=300))[1] == 15


def test_network_errors_back_off_and_then_ask_for_a_restart(telegram, polling):
    telegram.refuse_connections()
    with polling() as running:
        eventually(lambda: running.gave_up)

    assert (running.waits, running.gave_up) == ([5, 10, 20, 40, 60, 60, 60, 60], GiveUp.UNREACHABLE)


def test_a_flood_wait_is_obeyed_and_a_refused_token_is_waited_out(service, telegram, polling):
    telegram.will_answer(faults.Flood(700), *[faults.Error(401, "Unauthorized")] * 10, method="getUpdates")
    with polling() as running:
        telegram.type(ADA, "/stop")
        eventually(lambda: preference(service) == "off")

    assert running.waits == [700] + [60] * 10


def test_a_refusal_from_before_the_token_was_found_good_holds_nothing(service, telegram, polling):
    note_trouble = stored_updates.note_trouble

    def after_a_good_probe(conn, *trouble):
        movable_clock.advance(conn, timedelta(seconds=1))
        credentials.record_probe(conn, fingerprint(telegram.token), Result(Reason.CONFIRMED), None)
        note_trouble(conn, *trouble)

    telegram.will_answer(faults.Error(401, "Unauthorized"), method="getUpdates")
    with patch.object(stored_updates, "note_trouble", after_a_good_probe), polling() as running:
        eventually(lambda: running.waits)

    assert service.rows("SELECT action FROM tellwell.audit WHERE action = 'token_refused'") == []


@pytest.mark.parametrize(("gave_up", "code"), [(GiveUp.OWNED_ELSEWHERE, 78), (GiveUp.UNREACHABLE, 75)])
def test_the_exit_code_says_whether_to_restart(gave_up, code):
    from cli.commands.processes import end_polling
    from cli.exits import Stop

    with pytest.raises(Stop) as stop:
        end_polling(gave_up)

    assert stop.value.code == code
