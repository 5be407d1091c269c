"""What depends on a bot, and removing the one that was shown."""

from db.core.connection import Conn, Row, brief_transaction, one, scalar
from db.senders import stored_bots


def lock(conn: Conn, name: str) -> int | None:
    """Keeps all bots as they are until the transaction ends. Gives this one's version, or None unless it is stored."""
    conn.execute("LOCK tellwell.bots IN SHARE ROW EXCLUSIVE MODE")
    found: int | None = scalar(conn, "SELECT version FROM tellwell.bots WHERE name = %s", [name])
    return found


def dependants(conn: Conn, name: str) -> Row:
    """Counts, and the bot's `version`, which changes whenever it is given a token."""
    query = """
        SELECT (SELECT version FROM tellwell.bots WHERE name = %(name)s) AS version,
               (SELECT count(*) FROM tellwell.deliveries
                 WHERE sender = %(name)s AND finished_at IS NULL AND NOT on_wire) AS waiting,
               (SELECT count(*) FROM tellwell.steps AS s JOIN tellwell.events AS e ON e.id = s.event_id
                 WHERE s.ended_at IS NULL AND s.sends AND e.bot = %(name)s AND e.channel = 'telegram') AS steps,
               (SELECT count(*) FROM tellwell.schedules
                 WHERE check_at IS NOT NULL AND coalesce(event ->> 'bot', 'default') = %(name)s
                   AND coalesce(event ->> 'channel', 'telegram') = 'telegram') AS schedules,
               (SELECT count(*) FROM tellwell.audiences WHERE bot = %(name)s AND is_public) AS audiences,
               (SELECT count(*) FROM tellwell.keys WHERE bot = %(name)s AND revoked_at IS NULL) AS keys
    """
    return one(conn, query, {"name": name})


def remove(conn: Conn, name: str, seen_version: int | None, *, actor: str) -> int | None:
    """How many deliveries waited for it. None if it is gone, or has been given another token."""
    with brief_transaction(conn):
        if seen_version is None or lock(conn, name) != seen_version:
            return None
        return stored_bots.remove(conn, name, actor=actor)
