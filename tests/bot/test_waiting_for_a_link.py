"""A kind with `unlinked = "wait"`."""

import pytest

from db.delivery.timeline import timeline
from db.monitoring import health
from domain.health import problems
from tests.bot.test_subscriptions import by_the_api, link
from tests.harness import ADA

DOT = 555


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "kinds.toml").write_text('[message]\nunlinked = "wait"\nlifetime = "7d"\npriority = 1\n')
    return {"kinds_dir": tmp_path}


@pytest.fixture
def welcome(service):
    notification = service.publish("message", "dot", text="Welcome")
    service.run_due()
    assert service.fate(notification) == ("pending", "awaiting_link")
    return notification


def test_it_follows_the_bot_s_own_greeting(service, welcome):
    service.after(days=6)
    link(service, DOT, "dot")

    assert [text[:9] for text in service.texts(DOT)] == ["Connected", "Welcome"]
    assert "Decided not" not in " ".join(step.text for step in timeline(service.conn, welcome))


@pytest.mark.parametrize("connect", [link, by_the_api])
@pytest.mark.parametrize("had_blocked", [False, True])
def test_it_arrives_however_they_link_and_whatever_the_chat_did_before(
    service, telegram, welcome, connect, had_blocked
):
    service.type(DOT, "/start")
    for change in (telegram.block, telegram.unblock) if had_blocked else ():
        service.clock.advance(hours=1)
        change(DOT)
        service.receive()

    connect(service, DOT, "dot")
    service.run_paced()

    assert service.texts(DOT).count("Welcome") == 1


def test_someone_who_returns_from_a_block_still_gets_no_backlog(service, telegram):
    telegram.block(ADA)
    service.receive()
    missed = service.publish("message", send_at=service.clock.ahead(minutes=1))
    service.clock.advance(hours=1)
    telegram.unblock(ADA)
    link(service, ADA, "ada")

    assert service.fate(missed) == ("suppressed", "missed_while_paused")


def test_after_its_deadline_it_says_that_they_never_linked(service, welcome):
    service.after(days=7)
    link(service, DOT, "dot")

    assert (service.fate(welcome), len(service.texts(DOT))) == (("suppressed", "unlinked"), 1)
    assert "has not connected" in service.status(welcome)["explanation"]


def test_waiting_for_a_link_or_a_snooze_is_no_problem_and_no_work(service, welcome):
    service.type(ADA, "/snooze 8h")
    service.publish()
    service.run_paced()
    versions = "SELECT id, xmin::text FROM tellwell.deliveries WHERE state = 'pending' ORDER BY id"
    before = service.rows(versions)

    service.live(hours=5)

    assert (len(before), service.rows(versions)) == (2, before)
    assert problems(health.snapshot(service.conn)) == []
