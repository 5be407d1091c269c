import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from db.core import calls
from db.core.connection import connect, scalar
from db.recipients import erasure, imports
from db.recipients.imports import Outcome, Row
from tests.harness import eventually

IDS = [*(f"p{number}" for number in range(80)), "chat:5", "chat:-7:2", "chat:@news"]
GOOD = {
    "chat_id": [5, 6, None],
    "thread_id": [2, None],
    "bot": ["alerts", "default"],
    "email": ["a@example.org", "B@example.org", None],
    "timezone": ["asia/tokyo", None],
    "locale": ["de", "en", None],
    "preference": ["off", "normal"],
    "permitted": [True, False],
    "eligible": [False],
    "muted": [["reminder"], None],
    "ignored_organizers": [["loud", "loud"]],
    "availability": [[{"days": ["Mon"], "from": "9:00", "to": "17:00"}], None],
    "digest_at": ["08:00", None],
}
BAD = {
    "chat_id": [0],
    "bot": ["nobody", "a\0"],
    "email": ["a b@example.org", "a\0@example.org"],
    "timezone": ["Mars/Base"],
    "preference": [None],
    "muted": [["unheard of"], [float("nan")], ["\ud800"]],
}
STORED = {
    "recipients": "SELECT * FROM tellwell.recipients ORDER BY id",
    "addresses": "SELECT * FROM tellwell.addresses ORDER BY recipient_id, sender",
    "history": "SELECT recipient_id, at, actor, changes FROM tellwell.recipient_changes ORDER BY id",
    "changes": "SELECT at, type, data FROM tellwell.new_changes ORDER BY id",
    "rechecks": "SELECT recipient_id, sender, with_texts FROM tellwell.rechecks ORDER BY 1, 2, 3",
    "staged": "SELECT * FROM tellwell.import_rows",
}


def generated(rng, choices):
    """Sparse, so that many rows are alike in their settings."""
    share = rng.choice([0.08, 0.3])
    return [
        Row(line, id, {name: rng.choice(values) for name, values in choices.items() if rng.random() < share})
        for line, id in enumerate(rng.sample(IDS, 50), start=2)
    ]


def one_by_one(conn, rows):
    faults = {}
    for row in rows:
        try:
            with conn.transaction():
                calls.change_recipient(conn, row.id, dict(row.fields), actor="cli:sam")
        except calls.Refusal as refusal:
            faults[row.line] = str(refusal)
    return faults


def stored(conn):
    return {name: conn.execute(query).fetchall() for name, query in STORED.items()}


def store(conn, rows, *, override=False):
    with conn.transaction():
        return imports.store(conn, rows, actor="cli:sam", override=override)


@pytest.fixture
def two_bots(conn):
    conn.execute("INSERT INTO tellwell.senders (name, channel, is_route) VALUES ('alerts', 'telegram', true)")


@pytest.mark.usefixtures("two_bots")
def test_an_import_stores_what_changing_each_recipient_in_turn_does(conn, clock, monkeypatch):
    monkeypatch.setattr(imports, "_ROWS_AT_ONCE", 40)
    rng = random.Random(1)
    for _ in range(8):
        clock.advance(minutes=1)
        rows = generated(rng, GOOD)
        with conn.transaction(force_rollback=True):
            faults = one_by_one(conn, rows)
            expected = stored(conn)

        assert store(conn, [row for row in rows if row.line not in faults], override=True) == Outcome()
        assert stored(conn) == expected


@pytest.mark.usefixtures("two_bots")
def test_an_import_finds_every_row_that_would_be_refused_by_itself(conn):
    rng = random.Random(2)
    bad = [(f"{name}-{n}", {name: value}) for name, values in BAD.items() for n, value in enumerate(values)]
    bad += [("chat:x", {}), ("a\0", {}), ("topic", {"thread_id": 3}), ("again", {"timezone": "Mars/Base"})]
    faulty = [Row(line, id, fields) for line, (id, fields) in enumerate(bad, start=100)]
    for _ in range(3):
        rows = generated(rng, GOOD) + faulty
        with conn.transaction(force_rollback=True):
            faults = store(conn, rows, override=True).faults

        assert faults == one_by_one(conn, rows)
        assert faults.keys() >= {row.line for row in faulty}


def test_a_no_from_someone_who_is_created_during_the_import_stands(conn, database_url):
    rows = [Row(2, "ada", {"preference": "normal", "locale": "de"}), Row(3, "ben", {"locale": "de"})]
    with connect(database_url) as importer, connect(database_url) as application, ThreadPoolExecutor(1) as thread:
        with application.transaction():
            calls.put_recipient(application, "ada", {"preference": "off"})
            outcome = thread.submit(store, importer, rows)
            eventually(lambda: scalar(conn, "SELECT true FROM pg_locks WHERE NOT granted"))

        assert outcome.result() == Outcome(kept_their_no=[2])
    assert [calls.get_recipient(conn, "ada")[name] for name in ("preference", "locale")] == ["off", "de"]
    assert [each["recipient_id"] for each in stored(conn)["history"]] == ["ada", "ben", "ada"]


def test_an_erasure_takes_the_addresses_and_the_history_that_an_import_made(conn):
    rows = [Row(2, "ada", {"chat_id": 5, "email": "ada@example.org"})]
    store(conn, rows)
    erasure.erase(conn, "ada", actor="tester")

    assert store(conn, rows) == Outcome(stayed_erased=[2])
    assert not any(stored(conn).values())
