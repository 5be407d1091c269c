"""Adds, lists and revokes keys."""

import secrets
import string
import time
from contextlib import suppress
from dataclasses import asdict

from config import Settings, SettingsError, bot_id_of
from db.core import calls
from db.core.calls import Json, Refusal
from db.core.connection import Conn, read_as, scalar, to_json
from db.delivery.history import audit
from db.keys.keyring import FRESH_SECONDS
from domain.keys.key import RANDOM_CHARACTERS, SECRET_START, Key, bot_token, hashed
from domain.keys.new_key import fault_in
from domain.senders.routes import DEFAULT_BOT

_ALPHABET = string.ascii_letters + string.digits
_SHOWN = """
    name, scopes, bot, kind, recipients, prefix, tellwell.iso(created_at) AS created_at,
    tellwell.iso(last_used_at) AS last_used_at
"""


def add(conn: Conn, body: object, settings: Settings | None, *, actor: str) -> Json:
    """Takes the body of `POST /keys`. Its answer is the only place where the secret ever shows."""
    # A bot from the settings is not in the database until a worker has run.
    bots = {bot.name: bot for bot in settings.all_bots} if settings else {}
    key = read_as(Key, calls.call(conn, "SELECT tellwell.read_key(%s::jsonb, %s)", calls.body_json(body), list(bots)))
    if fault := fault_in(key):
        raise Refusal(*fault)
    secret = SECRET_START + "".join(secrets.choice(_ALPHABET) for _ in range(RANDOM_CHARACTERS))
    fields = asdict(key) | {"scopes": sorted(key.scopes)}
    query = f"""
        INSERT INTO tellwell.keys (secret_hash, name, scopes, bot, kind, recipients, prefix, created_at)
        SELECT %s, name, scopes, bot, kind, recipients, prefix, tellwell.now()
          FROM json_populate_record(NULL::tellwell.keys, %s::json)
            ON CONFLICT (name) WHERE revoked_at IS NULL DO NOTHING
        RETURNING {_SHOWN}
    """
    bot = key.bot or DEFAULT_BOT
    bot_id = scalar(conn, "SELECT (tellwell.current_credential(%s)).bot_id", [bot])
    if bot_id is None and bot in bots:
        with suppress(SettingsError):
            bot_id = bot_id_of(bots[bot].current_token())
    with conn.transaction():
        if (added := conn.execute(query, [hashed(secret), to_json(fields)]).fetchone()) is None:
            raise Refusal("name", "there is already a key of this name. Revoke it first, or choose another", 409)
        # The recipients are only counted, since erasure does not look for them here.
        detail: Json = fields | {"recipients": key.recipients and len(key.recipients)}
        audit(conn, actor, "add_key", **detail)
    return added | {"secret": secret, "bot_token": bot_id and bot_token(bot_id, secret)}


def listed(conn: Conn) -> list[Json]:
    """Those that have not been revoked."""
    return conn.execute(f"SELECT {_SHOWN} FROM tellwell.keys WHERE revoked_at IS NULL ORDER BY name").fetchall()


def named(conn: Conn, name: str) -> Key | None:
    query = "SELECT * FROM tellwell.keys WHERE name = %s AND revoked_at IS NULL"
    row = conn.execute(query, [calls.storable(name, "name")]).fetchone()
    return read_as(Key, row) if row else None


def revoke(conn: Conn, name: str, *, actor: str) -> None:
    """Other processes may admit the key until `wait_for_keyrings` has returned."""
    query = "UPDATE tellwell.keys SET revoked_at = tellwell.now() WHERE name = %s AND revoked_at IS NULL"
    with conn.transaction():
        if not conn.execute(query, [calls.storable(name, "name")]).rowcount:
            raise Refusal("name", "there is no such key", 404)
        audit(conn, actor, "revoke_key", name=name)


def wait_for_keyrings() -> None:
    time.sleep(FRESH_SECONDS)
