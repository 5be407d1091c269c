"""What is known of each sender's credentials. Of a bot's token, this table has only the fingerprint."""

from datetime import datetime

import config
from config import SettingsError, bot_id_of
from db.core.calls import Refusal
from db.core.connection import Conn, Row, one, scalar
from db.delivery.history import audit
from db.monitoring import workers
from db.replies import received
from db.senders import registry
from domain.delivery import Result
from domain.senders.holds import SERVER_FAILURES, next_probe
from domain.senders.routes import DEFAULT_BOT, token_variable
from domain.states import Reason

# A process repeats its complaint about a new token every second, so one that has stopped leaves none behind.
REJECTION_LASTS = workers.SILENT_FOR

# The credential that each sender adopted last.
ALL_CURRENT = "(SELECT DISTINCT ON (sender) * FROM tellwell.credentials ORDER BY sender, adopted_at DESC)"


def conflicting(conn: Conn, token: str, bot: str) -> Row | None:
    """Another bot under this name, or this bot under another. A token that Telegram never accepted does not count."""
    query = """
        SELECT sender, bot_id, username FROM tellwell.credentials
         WHERE username IS NOT NULL AND (sender = %s) <> (bot_id = %s) ORDER BY sender <> %s
    """
    return conn.execute(query, [bot, bot_id_of(token), bot]).fetchone()


def require_same_bot(conn: Conn, token: str, bot: str = DEFAULT_BOT) -> None:
    if (known := conflicting(conn, token, bot)) is None:
        return
    forget = "tellwell forget-bot" + ("" if known["sender"] == DEFAULT_BOT else f" --bot {known['sender']}")
    if known["sender"] != bot:
        raise SettingsError(
            f"{token_variable(bot)} is a token of @{known['username']}, which this database knows as the bot "
            f"{known['sender']}, with that name's chats. Give it that name again, or run `{forget}`."
        )
    raise SettingsError(
        f"The token{'' if bot == DEFAULT_BOT else f' of {bot}'} belongs to bot {bot_id_of(token)}, but this "
        f"database's chats are those of @{known['username']} ({known['bot_id']}). To another bot they would all "
        f"look blocked, and be paused. Use a token of @{known['username']}, or run `{forget}` if you mean to "
        "change bots."
    )


def forget_bot(conn: Conn, *, actor: str, bot: str = DEFAULT_BOT) -> None:
    """Lets the name's next token be any bot's. Until there is one, no event can name a further bot."""
    with conn.transaction():
        registry.lock_all(conn)
        if bot not in (known := registry.bots(conn)) and current(conn, bot) is None:
            raise Refusal("bot", f"must be one of {', '.join(known)}")
        if scalar(conn, "SELECT true FROM tellwell.bots WHERE name = %s", [bot]):
            raise Refusal("bot", f"was added at run time. Run `tellwell bots remove {bot}` instead", 409)
        if workers.alive(conn):
            raise Refusal("workers", "some are still running. Stop them and the bot first", 409)
        forget_identity(conn, bot)
        conn.execute("DELETE FROM tellwell.senders WHERE name = %s AND name <> 'default'", [bot])
        audit(conn, actor, "forget_bot", bot=bot)


def forget_identity(conn: Conn, bot: str) -> None:
    # The name's next bot numbers its messages afresh, so an edit would hit another message.
    for table in ("credentials", "sent_messages", "rechecks", "uploads"):
        conn.execute(f"DELETE FROM tellwell.{table} WHERE sender = %s", [bot])
    conn.execute("DELETE FROM tellwell.deliveries WHERE sender = %s AND purpose IN ('reply', 'revision')", [bot])
    received.forget_ids(conn, bot)


def adopt(conn: Conn, token: str, bot: str = DEFAULT_BOT) -> None:
    require_same_bot(conn, token, bot)
    fingerprint = config.fingerprint(token)
    with conn.transaction():
        # Every process notices the same replacement, and only the first records it.
        conn.execute("SELECT FROM tellwell.credentials WHERE sender = %s ORDER BY fingerprint FOR UPDATE", [bot])
        old = current(conn, bot)
        take_into_use(conn, bot, fingerprint, bot_id=bot_id_of(token))
        if old and old["fingerprint"] != fingerprint:
            audit(conn, "tellwell", "token_replaced", bot=bot, fingerprint=fingerprint, replaced=old["fingerprint"])


def note_rejection(conn: Conn, fingerprint: str, why: str | None) -> None:
    """Why this token stays in use although another has been put in its place. None when that is over."""
    with conn.transaction():
        query = """
            SELECT sender, CASE WHEN rejected_at > tellwell.now() - %s THEN rejection END AS rejection
              FROM tellwell.credentials WHERE fingerprint = %s FOR UPDATE
        """
        old = conn.execute(query, [REJECTION_LASTS, fingerprint]).fetchone()
        if old is None:
            return
        conn.execute(
            """
            UPDATE tellwell.credentials SET rejection = %s, rejected_at = tellwell.now(),
                   rejected_since = CASE WHEN %s THEN tellwell.now() ELSE rejected_since END
             WHERE fingerprint = %s
            """,
            [why, old["rejection"] is None, fingerprint],
        )
        if why is not None and why != old["rejection"]:
            audit(conn, "tellwell", "token_rejected", bot=old["sender"], why=why)


def take_into_use(conn: Conn, sender: str, fingerprint: str, *, bot_id: int | None = None) -> None:
    conn.execute(
        """
        INSERT INTO tellwell.credentials (sender, fingerprint, bot_id, adopted_at) VALUES (%s, %s, %s, tellwell.now())
            ON CONFLICT (fingerprint) DO UPDATE SET adopted_at = excluded.adopted_at, sender = excluded.sender
        """,
        [sender, fingerprint, bot_id],
    )


def current(conn: Conn, sender: str = DEFAULT_BOT) -> Row | None:
    query = "SELECT * FROM tellwell.current_credential(%s) WHERE fingerprint IS NOT NULL"
    return conn.execute(query, [sender]).fetchone()


def refuse(conn: Conn, fingerprint: str, now: datetime, *, asked_at: datetime | None = None) -> bool:
    """Hold all sending with this token, unless a probe has found it good since `asked_at`. True if that is news."""
    cursor = conn.execute(
        """
        UPDATE tellwell.credentials SET refused_at = %(now)s
         WHERE fingerprint = %(fingerprint)s AND refused_at IS NULL
           -- A probe in the future means that the clock has been set back.
           AND (probe_error IS NULL AND probed_at > %(asked_at)s AND probed_at <= %(now)s) IS NOT TRUE
        """,
        {"now": now, "fingerprint": fingerprint, "asked_at": asked_at},
    )
    if cursor.rowcount:
        audit(conn, "telegram", "token_refused", fingerprint=fingerprint)
    return cursor.rowcount == 1


def want_probe(conn: Conn, sender: str) -> None:
    """Makes the next one due at once."""
    conn.execute("UPDATE tellwell.credentials SET probe_claimed_at = NULL WHERE sender = %s", [sender])


def claim_probe(conn: Conn, fingerprint: str, *, at_once: bool = False) -> datetime | None:
    """The time, for the one process that should probe now. `at_once` does not wait for a hold's next probe."""
    seen = one(
        conn,
        """
        SELECT c.*, s.unreachable_since, tellwell.now() AS now
          FROM tellwell.credentials AS c JOIN tellwell.senders AS s ON s.name = c.sender WHERE fingerprint = %s
        """,
        [fingerprint],
    )
    last, met = seen["probe_claimed_at"], (seen["probe_error"] or "").partition(":")[0]
    due = last and next_probe(
        last,
        token_refused_at=seen["refused_at"],
        is_confirmed=seen["bot_id"] is None or seen["username"] is not None,
        is_bot=seen["bot_id"] is not None,
        is_failing=met in SERVER_FAILURES or seen["unreachable_since"] is not None,
        met_refusal=met == Reason.TOKEN_REFUSED and seen["probed_at"] >= last,
    )
    if at_once and (seen["refused_at"] or seen["unreachable_since"]):
        due = None
    if any(at is not None and seen["now"] < at for at in (due, seen["probe_not_before"])):
        return None
    query = """
        UPDATE tellwell.credentials SET probe_claimed_at = %s
         WHERE fingerprint = %s AND probe_claimed_at IS NOT DISTINCT FROM %s
    """
    return seen["now"] if conn.execute(query, [seen["now"], fingerprint, last]).rowcount else None


def record_probe(
    conn: Conn,
    fingerprint: str,
    result: Result,
    username: str | None,
    sender: str = DEFAULT_BOT,
    *,
    asked_at: datetime | None = None,
) -> None:
    with conn.transaction():
        locked = registry.lock(conn, sender)
        # A late answer to a probe that left before the token was refused says nothing about now.
        is_stale = asked_at is not None and asked_at < locked.refused_tokens.get(fingerprint, asked_at) <= locked.now
        accepted = result.reason is Reason.CONFIRMED
        if accepted and is_stale:
            return
        is_new_refusal = result.credential is not None and fingerprint not in locked.refused_tokens
        if is_new_refusal and not refuse(conn, fingerprint, locked.now, asked_at=asked_at):
            return
        conn.execute(
            """
            UPDATE tellwell.credentials
               SET probed_at = %s, probe_error = %s, probe_not_before = %s, username = coalesce(%s, username),
                   refused_at = CASE WHEN NOT %s THEN refused_at END
             WHERE fingerprint = %s
            """,
            [locked.now, result.error, locked.now + result.retry_after, username, accepted, fingerprint],
        )
        if accepted and fingerprint in locked.refused_tokens:
            audit(conn, "telegram", "token_accepted", fingerprint=fingerprint)
        registry.change_holds(conn, locked, locked.holds.after_probe(result, locked.now))
        if accepted and (fingerprint in locked.refused_tokens or locked.holds.unreachable_since):
            registry.note_end_of_hold(conn, sender, locked.now)
