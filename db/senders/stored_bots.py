"""Adds, changes, lists and removes the bots whose tokens the database holds, encrypted."""

from config import bot_id_of, fingerprint
from config.bots import NewBot
from db.core.calls import Json, Refusal
from db.core.connection import Conn, brief_transaction, scalar
from db.delivery import attempts
from db.delivery.history import audit
from db.monitoring import workers
from db.senders import credentials, registry
from db.updates import forwarding
from domain.delivery import Result
from domain.senders.holds import Holds
from domain.senders.routes import bot_route
from domain.states import Reason

_LISTING = f"""
    SELECT s.name, c.bot_id AS id, c.username, CASE WHEN s.is_polled THEN 'poll' ELSE 'forwarded' END AS updates,
           b.rate_per_second, CASE WHEN b.name IS NULL THEN 'settings' ELSE 'stored' END AS source
      FROM tellwell.routes AS r JOIN tellwell.senders AS s USING (name) LEFT JOIN tellwell.bots AS b USING (name)
      LEFT JOIN {credentials.ALL_CURRENT} AS c ON c.sender = s.name
     WHERE s.channel = 'telegram' AND NOT s.is_removed AND (s.name <> 'default' OR c.bot_id IS NOT NULL)
       AND s.name = coalesce(%s, s.name)
     ORDER BY s.name
"""


def listed(conn: Conn, name: str | None = None) -> list[Json]:
    """Those from the settings too, once a process has registered them."""
    return conn.execute(_LISTING, [name]).fetchall()


def token_in_use(conn: Conn) -> str | None:
    """The encrypted token of some stored bot that a running worker has, and so can decrypt."""
    query = "SELECT encrypted_token FROM tellwell.bots WHERE name = ANY (%s) ORDER BY version DESC LIMIT 1"
    encrypted: str | None = scalar(conn, query, [list(workers.senders_served(conn))])
    return encrypted


def put(conn: Conn, name: str, bot: NewBot, *, encrypted: str, username: str, actor: str) -> Json:
    """For a token that Telegram has just accepted. An option that is left out stays as it was."""
    token = bot.token.get_secret_value()
    with brief_transaction(conn):
        # Otherwise two callers could give one bot two names.
        conn.execute("LOCK tellwell.bots IN SHARE ROW EXCLUSIVE MODE")
        registry.lock(conn, name)
        _claim(conn, name, token)
        registry.register(conn, [bot_route(name)])
        replacing = """
            DELETE FROM tellwell.bots WHERE name = %s
            RETURNING CASE WHEN is_polled THEN 'poll' ELSE 'forwarded' END AS updates, rate_per_second
        """
        before = conn.execute(replacing, [name]).fetchone() or {}
        bot = bot.model_copy(update={each: before[each] for each in before.keys() - bot.model_fields_set})
        is_polled = bot.updates == "poll"
        query = "INSERT INTO tellwell.bots (name, encrypted_token, is_polled, rate_per_second) VALUES (%s, %s, %s, %s)"
        conn.execute(query, [name, encrypted, is_polled, bot.rate_per_second])
        conn.execute(
            "DELETE FROM tellwell.credentials WHERE sender = %s AND fingerprint <> %s", [name, fingerprint(token)]
        )
        credentials.take_into_use(conn, name, fingerprint(token), bot_id=bot_id_of(token))
        credentials.record_probe(conn, fingerprint(token), Result(Reason.CONFIRMED), username, name)
        forwarding.note_mode(conn, name, is_polled=is_polled, overrule=True)
        options: Json = {"updates": bot.updates, "rate_per_second": bot.rate_per_second}
        audit(conn, actor, "put_bot", bot=name, username=username, fingerprint=fingerprint(token), **options)
        return listed(conn, name)[0]


def remove(conn: Conn, name: str, *, actor: str) -> int:
    """No attempt starts after this has returned. The next sweep ends the open deliveries, whose number it gives."""
    with brief_transaction(conn):
        conn.execute("LOCK tellwell.bots IN SHARE ROW EXCLUSIVE MODE")
        registry.lock(conn, name)
        if not conn.execute("DELETE FROM tellwell.bots WHERE name = %s", [name]).rowcount:
            if listed(conn, name):
                raise Refusal("name", "this bot comes from the settings. Remove it there", 409)
            raise Refusal("name", "there is no such bot", 404)
        conn.execute("UPDATE tellwell.senders SET is_removed = true WHERE name = %s", [name])
        waiting = conn.execute(
            "UPDATE tellwell.deliveries SET touched = true WHERE sender = %s AND finished_at IS NULL AND NOT on_wire",
            [name],
        )
        audit(conn, actor, "remove_bot", bot=name, waiting=waiting.rowcount)
    return waiting.rowcount


def _claim(conn: Conn, name: str, token: str) -> None:
    """Refuses a name or a bot that is in other use. A removed bot gives way."""
    if scalar(conn, "SELECT channel <> 'telegram' FROM tellwell.senders WHERE name = %s", [name]):
        raise Refusal("name", "that is the name of a channel. Give the bot another", 409)
    if scalar(conn, "SELECT is_bridge FROM tellwell.pollers WHERE bot_id = %s", [bot_id_of(token)]):
        raise Refusal("token", "belongs to the agent bridge's bot, which serves nothing else", 409)
    while known := credentials.conflicting(conn, token, name):
        sender, username = known["sender"], known["username"]
        if not scalar(conn, "SELECT is_removed FROM tellwell.senders WHERE name = %s", [sender]):
            if sender != name:
                raise Refusal("token", f"belongs to @{username}, which is already here as the bot {sender}", 409)
            raise Refusal("token", f"is not a token of @{username}. To change bots, remove {name} first", 409)
        query = "SELECT true FROM tellwell.deliveries WHERE sender = %s AND finished_at IS NULL AND NOT on_wire LIMIT 1"
        if sender == name and (scalar(conn, query, [name]) or attempts.is_any_out(conn, name)):
            raise Refusal("name", f"a worker has yet to end what waited for @{username}. Repeat the request", 503)
        credentials.forget_identity(conn, sender)
        registry.save_holds(conn, sender, Holds())
