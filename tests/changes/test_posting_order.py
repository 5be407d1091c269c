"""What a person did is posted ahead of a backlog, and the order that programs rely on holds."""

import random

import pytest

from benchmarks.faults.checks.webhook_audit import out_of_order
from benchmarks.faults.stage.webhook import Posted
from db.changes import change_log, webhook
from db.core.connection import scalar, to_json
from domain.changes.webhook import LEASE, Failure

ROWS_READ = """
    SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_user_tables
     WHERE relname IN ('changes', 'posted_ahead')
"""


@pytest.fixture
def turn(conn, clock):
    """A turn at a new webhook, with one change waiting."""
    webhook.announce(conn, "settings")
    log(conn, ("notification.sent", {"recipient": "first"}))
    return webhook.take_turn(conn)


def log(conn, *changes):
    for type, data in changes:
        conn.execute("SELECT tellwell.note_change(%s, %s)", [type, to_json(data)])
    change_log.place_all(conn)


def broadcast(conn, count, recipient="'p' || n"):
    data = f"jsonb_build_object('recipient', {recipient})"
    conn.execute(f"SELECT tellwell.note_change('notification.sent', {data}) FROM generate_series(1, {count}) AS n")
    change_log.place_all(conn)


def post(conn, turn, count=None):
    webhook.advance(conn, turn, [])
    line = webhook.next_in_line(conn)[:count]
    webhook.advance(conn, turn, [each.place for each in line])
    return line


def said(line):
    return [(each.body["type"], each.recipient) for each in line]


def test_what_people_did_goes_first_with_their_earlier_changes(conn, turn):
    broadcast(conn, 500)
    log(
        conn,
        ("recipient.changed", {"recipient": "p3", "by": "operator"}),
        ("recipient.paused", {"recipient": "p4"}),
        ("action.unanswered", {}),
        ("action.answered", {"recipient": "p400"}),
        ("recipient.changed", {"recipient": "p300", "by": "person"}),
        ("notification.failed", {"recipient": "p400"}),
    )

    assert said(post(conn, turn, 6)) == [
        ("action.unanswered", None),
        ("notification.sent", "p400"),
        ("action.answered", "p400"),
        ("notification.sent", "p300"),
        ("recipient.changed", "p300"),
        ("notification.sent", "first"),
    ]
    backlog = webhook.backlog(conn)
    assert (backlog.count, said(backlog.first)[0]) == (501, ("notification.sent", "p1"))


def test_an_answer_does_not_pass_its_recipients_own_backlog_of_several_pages(conn, turn):
    broadcast(conn, 250, recipient="'ada'")
    log(conn, ("action.answered", {"recipient": "ada"}))

    taken = said(each for _ in range(4) for each in post(conn, turn))

    assert taken == [("notification.sent", "ada")] * 250 + [("action.answered", "ada"), ("notification.sent", "first")]


def test_the_lag_is_that_of_the_oldest_change_which_still_waits(conn, turn, clock):
    began = clock.now
    clock.advance(seconds=5)
    log(conn, ("action.answered", {"recipient": "ada"}))
    clock.advance(seconds=5)
    log(conn, ("notification.sent", {"recipient": "ben"}))
    since = []
    for _ in range(3):
        post(conn, turn, 1)
        since.append(webhook.health(conn).unposted_since)

    assert since == [began, clock.now, None]


def test_skipping_an_answer_skips_nothing_that_it_had_passed(conn, turn):
    log(conn, ("action.answered", {"recipient": "ada"}))
    answer, first = webhook.next_in_line(conn)
    webhook.record_failure(conn, turn, answer.place, Failure("HTTP 400"))

    webhook.skip(conn, answer.body["id"], actor="olga")

    assert (post(conn, webhook.take_turn(conn)), webhook.backlog(conn).count) == ([first], 0)


def test_a_failure_lasts_until_its_own_change_is_posted_or_erased(conn, turn):
    [first] = webhook.next_in_line(conn)
    webhook.record_failure(conn, turn, first.place, Failure("HTTP 500"))
    log(conn, ("action.answered", {"recipient": "ada"}))
    assert (webhook.advance(conn, turn, []).failures, webhook.next_in_line(conn)[0].place) == (1, first.place)

    conn.execute("SELECT tellwell.erase_changes('{first}')")

    assert (webhook.advance(conn, turn, []).failures, webhook.health(conn).is_failing) == (0, False)


@pytest.mark.parametrize("seed", range(4))
def test_every_change_is_posted_in_the_promised_order_through_failures_and_deaths(conn, turn, clock, monkeypatch, seed):
    monkeypatch.setattr(webhook, "_PAGE", 4)
    rng, taken = random.Random(seed), []
    types = ["notification.sent"] * 6 + ["recipient.changed", "recipient.paused", "action.answered"]
    for _ in range(50):
        log(conn, *((rng.choice(types), {"recipient": rng.choice("abcdefg")}) for _ in range(rng.randrange(5))))
        log(conn, *[("alert.resolved", {})] * (rng.random() < 0.1))
        webhook.advance(conn, turn, [])
        line, count = webhook.next_in_line(conn), rng.randrange(4)
        taken += line[:count]
        if rng.random() < 0.2 and line:
            clock.advance(seconds=LEASE.total_seconds())
            dead, turn = turn, webhook.take_turn(conn)
            assert webhook.advance(conn, dead, [each.place for each in line]) is None
            continue
        turn = webhook.advance(conn, turn, [each.place for each in line[:count]])
        if rng.random() < 0.2 and line[count:]:
            webhook.record_failure(conn, turn, line[count].place, Failure("HTTP 500"))
            clock.advance(seconds=1)
            conn.execute("UPDATE tellwell.webhook SET retry_at = NULL")
    while line := post(conn, turn):
        taken += line

    logged = change_log.read(conn, limit=1000)["items"]
    first_taken = {each.body["id"]: Posted(each.body["type"], None, each.recipient, None, None) for each in taken}
    assert sorted(first_taken) == [each["id"] for each in logged] != list(first_taken)
    assert list(out_of_order(first_taken)) == []
    last_heard = {each.recipient: each.body for each in taken}
    assert last_heard == {each["data"].get("recipient"): each for each in logged}
    assert scalar(conn, "SELECT count(*) FROM tellwell.posted_ahead") == 0


@pytest.mark.parametrize("is_analyzed", [False, True])
def test_a_long_backlog_is_read_once_and_not_for_each_answer(conn, turn, is_analyzed):
    def rows_read_for_an_answer():
        conn.execute("SELECT pg_stat_force_next_flush()")
        before = scalar(conn, ROWS_READ)
        log(conn, ("action.answered", {"recipient": "ada"}))
        assert said(post(conn, turn, 1)) == [("action.answered", "ada")]
        webhook.health(conn)
        conn.execute("SELECT pg_stat_force_next_flush()")
        return scalar(conn, ROWS_READ) - before

    conn.execute("ALTER TABLE tellwell.changes SET (autovacuum_enabled = false)")
    conn.execute("VACUUM ANALYZE tellwell.changes, tellwell.posted_ahead")
    # Enough for PostgreSQL to cache its plans while the tables are small.
    for _ in range(7):
        rows_read_for_an_answer()
    broadcast(conn, 10_000)
    if is_analyzed:
        conn.execute("ANALYZE tellwell.changes")
    rows_read_for_an_answer()

    assert 0 < rows_read_for_an_answer() < 500
