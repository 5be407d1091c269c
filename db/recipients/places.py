"""The chats at which a bot reaches the recipients that a key is limited to."""

from db.core.connection import Conn
from domain.keys.gateway_rule import Place
from domain.keys.key import Key


def places_of(conn: Conn, key: Key, bot: str) -> list[Place]:
    """In the order of the key's recipients. One that has no chat with this bot is left out."""
    query = """
        SELECT address AS chat, tellwell.current_address(%(bot)s, address) AS now_at, thread_id AS topic
          FROM unnest(%(recipients)s::text[]) WITH ORDINALITY AS given (id, place), tellwell.address_of(id, %(bot)s)
         WHERE address IS NOT NULL ORDER BY place
    """
    return [Place(**row) for row in conn.execute(query, {"bot": bot, "recipients": list(key.recipients or ())})]
