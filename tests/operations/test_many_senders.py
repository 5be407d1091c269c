"""The health model with many senders."""

from datetime import timedelta
from unittest.mock import patch

import psycopg

from db.monitoring import health, incidents
from domain.health.facts import Verdict


def add_bots(conn, count):
    conn.execute(
        """
        INSERT INTO tellwell.senders (name, channel)
        SELECT 'bot' || n, 'telegram' FROM generate_series(1, %s) AS n ON CONFLICT DO NOTHING
        """,
        [count],
    )


def statements_of_a_look(service):
    service.clock.advance(minutes=1)
    with patch.object(psycopg.Cursor, "execute", autospec=True, side_effect=psycopg.Cursor.execute) as execute:
        incidents.bring_up_to_date(service.conn)
        health.snapshot(service.conn)
    return execute.call_count


def test_a_look_takes_as_many_statements_for_a_thousand_senders_as_for_two(service):
    service.clock.advance(minutes=1)
    incidents.bring_up_to_date(service.conn)
    add_bots(service.conn, 1)
    few = statements_of_a_look(service)
    add_bots(service.conn, 1000)

    assert statements_of_a_look(service) == few
    query = "SELECT FROM tellwell.incidents WHERE cause = 'poller_dead' AND sender LIKE 'bot%%' AND ended_at IS NULL"
    assert len(service.rows(query)) == 1000

    service.conn.execute("UPDATE tellwell.senders SET is_removed = true WHERE name LIKE 'bot%'")
    assert (statements_of_a_look(service), service.rows(query)) == (few + 1, [])


def test_a_successful_poll_counts_as_a_check_of_the_token(service):
    service.run_due()
    service.clock.advance(minutes=4)
    seen = health.snapshot(service.conn)
    [bot] = seen.senders
    assert bot.verdict(seen.now) is Verdict.NOT_CHECKED_LATELY

    query = "INSERT INTO tellwell.pollers (bot_id, polled_at) VALUES (%s, %s)"
    service.conn.execute(query, [bot.credential.bot_id, seen.now - timedelta(seconds=20)])

    assert health.snapshot(service.conn).senders[0].verdict(seen.now) is Verdict.ACCEPTED
