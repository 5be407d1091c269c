"""Times the console in Chromium with 1,000 bots and an audience of a million: `python -m benchmarks.console.bots`."""

import argparse
import sys
import tempfile
from pathlib import Path

from actors.render.catalog import load_catalog
from benchmarks.console.pages import BUDGET_MS, signed_in, timed
from db.core import calls, catalog, schema
from db.core.connection import Conn, connect
from db.embedded import embedded_database
from db.senders import controls

_WAITING_FOR_EACH = 5
# Each bot has a key, a day of readings and ten incidents. Every tenth one's token is refused.
_FILL = """
    CREATE TEMPORARY TABLE made AS SELECT 'bot_' || n AS name, n FROM generate_series(1, {bots}) AS n;
    INSERT INTO tellwell.senders (name, channel, per_second) SELECT name, 'telegram', 30 FROM made;
    INSERT INTO tellwell.bots (name, encrypted_token, is_polled) SELECT name, '', false FROM made;
    UPDATE tellwell.senders SET is_polled = false;
    INSERT INTO tellwell.credentials (sender, fingerprint, bot_id, username, adopted_at, probed_at, refused_at)
    SELECT name, name, n, name, now(), now(), CASE WHEN n % 10 = 0 THEN now() END FROM made;
    INSERT INTO tellwell.keys (secret_hash, name, scopes, bot, created_at)
    SELECT name, name, '{{send}}', name, now() FROM made;
    INSERT INTO tellwell.readings
    SELECT name, date_trunc('minute', now()) + ago * interval '1 min', ago, 0
      FROM made, generate_series(-1440, 0) AS ago;
    INSERT INTO tellwell.incidents (cause, sender, started_at, ended_at)
    SELECT 'telegram_unreachable', name, at, at + interval '5 min'
      FROM made, generate_series(now() - interval '10 d', now() - interval '1 d', '1 d') AS at;
    INSERT INTO tellwell.workers SELECT 'benchmark', now() + interval '1 h', array_agg(name) FROM made;

    SELECT tellwell.put_audience('club');
    INSERT INTO tellwell.members (audience, recipient_id, joined_at, has_left)
    SELECT 'club', 'person-' || n, now(), n % 100000 = 0 FROM generate_series(1, {members}) AS n;
    SELECT tellwell.note_size_change('club', {members} - {members} / 100000);
"""
_PAGES = [
    ("Overview", "/", "First deadline"),
    ("Senders", "/senders", "Busiest minute"),
    ("Credentials", "/credentials", "Updates set aside"),
    ("Bots", "/bots", "Page 1"),
    ("Bots, a search", "/bots?q=bot_99", "Stored, encrypted"),
    ("Keys", "/keys", "Page 1"),
    ("Audiences", "/audiences", "Private"),
    ("An audience", "/audiences?name=club", "Page 1"),
    ("An audience, a search", "/audiences?name=club&q=person-99", "Page 1"),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bots", type=int, default=1000)
    parser.add_argument("--members", type=int, default=1_000_000)
    parser.add_argument("--loads", type=int, default=5)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        embedded_database(Path(folder) / "postgres", durable=False) as url,
        connect(url) as conn,
    ):
        _fill(conn, options.bots, options.members)
        with signed_in(conn, url, folder) as page:
            medians = [timed(page, *each, loads=options.loads) for each in _PAGES]
            controls.pause_sending(conn, actor="benchmark")
            medians.append(timed(page, "Credentials, paused", "/credentials", "Will send on", loads=options.loads))
    return int(max(medians) >= BUDGET_MS)


def _fill(conn: Conn, bots: int, members: int) -> None:
    schema.migrate(conn)
    catalog.sync(conn, load_catalog(None).kinds.values(), drop_others=True)
    conn.execute(_FILL.format(bots=bots, members=members).encode(), prepare=False)
    event = {"kind": "message", "data": {"text": "Hi"}, "recipients": [f"p{n}" for n in range(_WAITING_FOR_EACH)]}
    calls.publish_many(conn, [event | {"key": f"event-{n}", "bot": f"bot_{n}"} for n in range(1, bots + 1)])
    conn.execute("VACUUM ANALYZE")


if __name__ == "__main__":
    sys.exit(main())
