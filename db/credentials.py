"""What is known of each bot token. Only its fingerprint is ever stored."""

from datetime import datetime, timedelta

import config
from config import SettingsError, bot_id_of
from db import dispatch, workers
from db.calls import Refusal
from db.connection import Conn, Row, scalar
from db.history import audit
from domain.delivery import Result
from domain.states import Reason

_WHEN_REFUSED = timedelta(seconds=60)
_WHEN_UNREACHABLE = timedelta(seconds=5)
_WHEN_WELL = timedelta(minutes=10)


def require_same_bot(conn: Conn, token: str) -> None:
    """A token that Telegram never accepted, such as a mistyped one, ties the database to no bot."""
    query = "SELECT bot_id, username FROM tellwell.credentials WHERE username IS NOT NULL AND bot_id <> %s"
    if known := conn.execute(query, [bot_id_of(token)]).fetchone():
        raise SettingsError(
            f"The token belongs to bot {bot_id_of(token)}, but this database's chats are those of "
            f"@{known['username']} ({known['bot_id']}). To another bot they would all look blocked, and be paused. "
            f"Use a token of @{known['username']}, or run `tellwell forget-bot` if you mean to change bots."
        )


def forget_bot(conn: Conn, *, actor: str) -> None:
    """Lets the next token be any bot's."""
    with conn.transaction():
        dispatch.lock(conn)
        if workers.alive(conn):
            raise Refusal("workers", "some are still running. Stop them and the bot first", 409)
        conn.execute("DELETE FROM tellwell.credentials")
        # The new bot numbers its messages afresh, so an edit would hit another message.
        conn.execute("UPDATE tellwell.deliveries SET message_id = NULL WHERE state = 'sent' AND message_id IS NOT NULL")
        conn.execute("DELETE FROM tellwell.deliveries WHERE purpose IN ('reply', 'button_removal')")
        audit(conn, actor, "forget_bot")


def adopt(conn: Conn, token: str) -> None:
    require_same_bot(conn, token)
    conn.execute(
        """
        INSERT INTO tellwell.credentials (fingerprint, bot_id, adopted_at) VALUES (%s, %s, tellwell.now())
            ON CONFLICT (fingerprint) DO UPDATE SET adopted_at = excluded.adopted_at
        """,
        [config.fingerprint(token), bot_id_of(token)],
    )


def current(conn: Conn) -> Row | None:
    return conn.execute("SELECT * FROM tellwell.current_credential").fetchone()


def refuse(conn: Conn, fingerprint: str, now: datetime) -> bool:
    """Hold all sending with this token. True if it was not held before."""
    cursor = conn.execute(
        "UPDATE tellwell.credentials SET refused_at = %s WHERE fingerprint = %s AND refused_at IS NULL",
        [now, fingerprint],
    )
    if cursor.rowcount:
        audit(conn, "telegram", "token_refused", fingerprint=fingerprint)
    return cursor.rowcount == 1


def claim_probe(conn: Conn, fingerprint: str) -> bool:
    """True for the one process that should call getMe now."""
    claimed = scalar(
        conn,
        """
        UPDATE tellwell.credentials AS c SET probe_claimed_at = clock.now
          FROM tellwell.dispatch, tellwell.now() AS clock (now)
         WHERE fingerprint = %(fingerprint)s
           AND (probe_not_before > clock.now) IS NOT TRUE
           AND (probe_claimed_at IS NULL OR clock.now >= CASE
                    WHEN refused_at IS NOT NULL THEN greatest(probe_claimed_at, refused_at) + %(refused)s
                    WHEN unreachable_since IS NOT NULL OR username IS NULL
                        THEN greatest(probe_claimed_at, unreachable_since) + %(unreachable)s
                    ELSE probe_claimed_at + %(well)s END)
        RETURNING true
        """,
        {
            "fingerprint": fingerprint,
            "refused": _WHEN_REFUSED,
            "unreachable": _WHEN_UNREACHABLE,
            "well": _WHEN_WELL,
        },
    )
    return bool(claimed)


def record_probe(conn: Conn, fingerprint: str, result: Result, username: str | None) -> None:
    with conn.transaction():
        shared = dispatch.lock(conn)
        accepted = result.reason is Reason.CONFIRMED
        conn.execute(
            """
            UPDATE tellwell.credentials
               SET probed_at = %s, probe_error = %s, probe_not_before = %s, username = coalesce(%s, username),
                   refused_at = CASE WHEN NOT %s THEN refused_at END
             WHERE fingerprint = %s
            """,
            [shared.now, result.error, shared.now + result.retry_after, username, accepted, fingerprint],
        )
        if result.reason is Reason.TOKEN_REFUSED:
            refuse(conn, fingerprint, shared.now)
        elif accepted and fingerprint in shared.refused_tokens:
            audit(conn, "telegram", "token_accepted", fingerprint=fingerprint)
        if result.reason in (Reason.CONFIRMED, Reason.TOKEN_REFUSED, Reason.RATE_LIMITED):
            dispatch.save_holds(conn, shared.holds.reachable())
