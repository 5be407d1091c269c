"""Sending costs the same for each message, although the statistics are from when the tables were nearly empty."""

import pytest

from db.core import calls
from db.core.connection import scalar
from db.core.writes import write
from db.delivery import facts
from db.messages import answers
from db.senders import endpoints, registry

BATCH, BATCHES = 50, 60
ENTRIES_READ = "SELECT pg_stat_get_xact_tuples_returned('tellwell.endpoints_pkey'::regclass)"


def test_the_first_broadcast_beside_one_known_chat_does_not_read_every_endpoint(conn):
    conn.execute("ALTER TABLE tellwell.endpoints SET (autovacuum_enabled = off)")
    conn.execute("INSERT INTO tellwell.endpoints (address) VALUES ('1')")
    conn.execute("ANALYZE")
    chats = [str(chat) for chat in range(1000, 1000 + BATCH * BATCHES)]
    body = {"key": "all", "kind": "message", "recipients": [f"chat:{chat}" for chat in chats], "data": {"text": "Hi"}}
    ids = [each["id"] for each in calls.publish(conn, body)["notifications"]]

    for start in range(0, len(ids), BATCH):
        with conn.transaction():
            now, before = registry.lock(conn, "default").now, scalar(conn, ENTRIES_READ)
            bookings = [endpoints.Booking(chat, int(chat), now) for chat in chats[start : start + BATCH]]
            facts.read(conn, ids[start : start + BATCH])
            write(conn, endpoints.booking("default", bookings))
            write(conn, endpoints.releasing(bookings))
            read = scalar(conn, ENTRIES_READ) - before

    assert BATCH <= read <= 5 * BATCH


def test_presses_read_only_their_own_deliveries_before_any_statistics_exist(conn):
    conn.execute("ALTER TABLE tellwell.deliveries SET (autovacuum_enabled = off)")
    chats = range(1000, 1600)
    body = {"key": "all", "kind": "message", "recipients": [f"chat:{chat}" for chat in chats], "data": {"text": "Hi"}}
    published = calls.publish(conn, body)["notifications"]
    pressed = {int(each["recipient"].removeprefix("chat:")): each["id"] for each in published[:BATCH]}
    rows_read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'deliveries'"

    with conn.transaction():
        before = scalar(conn, rows_read)
        offers = answers.offers(conn, "default", pressed)
        read = scalar(conn, rows_read) - before

    assert offers.keys() == pressed.keys()
    assert BATCH <= read <= 5 * BATCH


@pytest.mark.parametrize("listing", ["list_notifications('ada', size => 10)", "view_inbox('ada', size => 10)"])
def test_a_page_s_plans_made_on_few_deliveries_read_only_its_own_once_there_are_many(conn, listing):
    conn.execute("ALTER TABLE tellwell.deliveries SET (autovacuum_enabled = off)")
    event = {"kind": "message", "data": {"text": "Hi"}}
    calls.publish_many(conn, [event | {"key": f"own-{n}", "recipients": ["ada"]} for n in range(10)])
    conn.execute("ANALYZE tellwell.inbox")
    scalar(conn, f"SELECT tellwell.{listing}")
    calls.publish(conn, event | {"key": "all", "recipients": [f"p{n}" for n in range(1000)]})
    rows_read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'deliveries'"

    with conn.transaction():
        before = scalar(conn, rows_read)
        page = scalar(conn, f"SELECT tellwell.{listing}")
        read = scalar(conn, rows_read) - before

    assert len(page["items"]) == 10
    assert 10 <= read <= 100
