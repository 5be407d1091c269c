"""What a call reaches through the id that it names, for `domain/keys/rights.py` to judge.

An id that names nothing reaches anything, so that a refusal does not tell whether it exists.
"""

import re
from typing import Any, LiteralString

from db.core import calls
from db.core.connection import Conn, column, one
from db.keys import stored_keys
from domain.keys.key import Key
from domain.keys.rights import Named, Sort, reach_of

_ANYTHING = [Named("id", sort, [None]) for sort in (Sort.BOT, Sort.KIND, Sort.RECIPIENT, Sort.PUBLISHER)]
_ANY_ID = Named("id", Sort.ID, [None])


def of_event(conn: Conn, key: Key, id: str, body: Any) -> list[Named]:
    return _of_events(conn, key, "key", id)


def of_action(conn: Conn, key: Key, id: str, body: Any) -> list[Named]:
    return _of_events(conn, key, "action_id", id)


def of_notification(conn: Conn, key: Key, id: str, body: Any) -> list[Named]:
    return _of_notifications(conn, [int(id)] if re.fullmatch("[0-9]{1,18}", id) else [])


def of_retry(conn: Conn, key: Key, id: str, body: Any) -> list[Named]:
    """Retrying a digest, or one of its items, sends all of them."""
    query = """
        SELECT item.id FROM tellwell.deliveries AS d
          JOIN tellwell.deliveries AS item ON item.digest_id = coalesce(d.digest_id, d.id)
         WHERE d.id = tellwell.latest_delivery(%s)
    """
    ids = [int(id)] if re.fullmatch("[0-9]{1,18}", id) else []
    return _of_notifications(conn, ids and ids + column(conn, query, ids))


def of_addresses(conn: Conn, key: Key, id: str, body: Any) -> list[Named]:
    """Those who are already reached at the chats and mailboxes that this body would give the recipient."""
    if key.prefix is None and key.recipients is None:
        return []
    if not isinstance(body, dict) or not body.keys() & {"chat_id", "thread_id", "email", "addresses"}:
        return []
    query = "SELECT tellwell.sharing_addresses(%s, %s::jsonb)"
    return [Named("id", Sort.RECIPIENT, column(conn, query, [id, calls.body_json(body)]))]


def of_key(conn: Conn, key: Key, id: str, body: Any) -> list[Named]:
    found = stored_keys.named(conn, id)
    return reach_of(found) if found else _ANYTHING


def _of_events(conn: Conn, key: Key, by: LiteralString, id: str) -> list[Named]:
    # An event may have 100,000 recipients. The first and the last decide whether all have a prefix, and one more than
    # the key lists decides whether all are listed.
    query = f"""
        SELECT array_agg(DISTINCT key) AS keys, array_agg(DISTINCT bot) AS bots, array_agg(DISTINCT kind) AS kinds,
               array_agg(DISTINCT key_name) AS publishers,
               array_remove(array_agg(DISTINCT recipient_id), NULL) AS people
          FROM tellwell.events AS e LEFT JOIN LATERAL (
               (SELECT recipient_id FROM tellwell.inbox WHERE event_id = e.id ORDER BY recipient_id LIMIT %s)
                UNION ALL
               (SELECT recipient_id FROM tellwell.inbox WHERE event_id = e.id ORDER BY recipient_id DESC LIMIT 1)
               ) AS i ON true
         WHERE e.{by} = %s
    """
    found = one(conn, query, [len(key.recipients or ()) + 1, id])
    return _named(**found) if found["keys"] else _ANYTHING


def _of_notifications(conn: Conn, ids: list[int]) -> list[Named]:
    # A digest or a reply has no event, so no key published it, and it has no kind or bot that a limit could name.
    query = """
        SELECT array_remove(array_agg(key), NULL) AS keys, array_agg(bot) AS bots, array_agg(e.kind) AS kinds,
               array_agg(key_name) AS publishers, array_agg(coalesce(i.recipient_id, d.recipient_id, '')) AS people
          FROM unnest(%s::bigint[]) AS given (id)
          LEFT JOIN LATERAL (SELECT * FROM tellwell.deliveries WHERE id = given.id OFFSET 0) AS d ON true
          LEFT JOIN LATERAL (SELECT * FROM tellwell.inbox WHERE id = coalesce(d.inbox_id, given.id) OFFSET 0)
               AS i ON true
          LEFT JOIN LATERAL (SELECT * FROM tellwell.events WHERE id = i.event_id OFFSET 0) AS e ON true
    """
    return _named(**one(conn, query, [ids])) if ids else [*_ANYTHING, _ANY_ID]


def _named(**found: list[object]) -> list[Named]:
    sorts = {"keys": Sort.ID, "bots": Sort.BOT, "kinds": Sort.KIND, "publishers": Sort.PUBLISHER}
    return [Named("id", sorts.get(name, Sort.RECIPIENT), values) for name, values in found.items()]
