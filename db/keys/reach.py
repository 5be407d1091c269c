"""What a call reaches through the id that it names, for `domain/keys/rights.py` to judge.

An id that names nothing reaches anything, so that a refusal does not tell whether it exists.
"""

import re
from typing import Any, LiteralString

from db.core import calls
from db.core.connection import Conn, column, one, scalar, to_json
from db.keys import stored_keys
from domain.keys.key import Key, Scope
from domain.keys.rights import Named, Sort, limits_of, reach_of

_ANYTHING = [Named("id", sort, [None]) for sort in (Sort.BOT, Sort.KIND, Sort.RECIPIENT, Sort.PUBLISHER)]
_ANY_ID = Named("id", Sort.ID, [None])
_SORTS = {
    "keys": Sort.ID,
    "bots": Sort.BOT,
    "kinds": Sort.KIND,
    "publishers": Sort.PUBLISHER,
    "people": Sort.RECIPIENT,
    "audiences": Sort.AUDIENCE,
}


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


def of_audience(conn: Conn, key: Key, id: str, body: Any, *, may_be_new: bool = False) -> list[Named]:
    if bots := column(conn, "SELECT bot FROM tellwell.audiences WHERE name = %s", [id]):
        return [Named("name", Sort.BOT, bots)]
    return [] if may_be_new else _ANYTHING


def of_schedule(conn: Conn, key: Key, id: str, body: Any, *, may_be_new: bool = False) -> list[Named]:
    """A key may use the schedules that its list shows."""
    query = "SELECT tellwell.sees_schedule(%s::jsonb, s) FROM tellwell.schedules AS s WHERE name = %s"
    if (is_seen := scalar(conn, query, [to_json(limits_of(key)), id])) is None:
        return [] if may_be_new else _ANYTHING
    return [] if is_seen else [*_ANYTHING, _ANY_ID]


def of_message_file(conn: Conn, key: Key, id: str, body: Any) -> list[Named]:
    """A key may read the files of the messages that its list shows."""
    query = """
        SELECT tellwell.sees_message(%s::jsonb, recipient_id, sender, (tellwell.event_replied_to(m)).id)
          FROM tellwell.received_messages AS m WHERE id = (SELECT message_id FROM tellwell.received_files WHERE id = %s)
    """
    is_seen = re.fullmatch("[0-9]{1,18}", id) and scalar(conn, query, [to_json(limits_of(key)), int(id)])
    return [] if is_seen else [*_ANYTHING, _ANY_ID]


def of_key(conn: Conn, key: Key, id: str, body: Any) -> list[Named]:
    found = stored_keys.named(conn, id)
    return reach_of(found) if found else _ANYTHING


def _of_events(conn: Conn, key: Key, by: LiteralString, id: str) -> list[Named]:
    query = f"""
        SELECT array_agg(DISTINCT key) AS keys, array_agg(DISTINCT bot) AS bots, array_agg(DISTINCT kind) AS kinds,
               array_agg(DISTINCT key_name) AS publishers,
               array_remove(array_agg(DISTINCT audience), NULL) AS audiences
          FROM tellwell.events LEFT JOIN LATERAL unnest(audiences) AS audience ON true WHERE {by} = %s
    """
    found = one(conn, query, [id])
    if not found["keys"]:
        return _ANYTHING
    # A kind's follow-ups can take a key's own event to people whom the key could not have named.
    is_own = key.has(Scope.SEND) and found["publishers"] == [key.name]
    if is_own or (key.recipients is None and key.prefix is None):
        return _named(**found)
    return _named(**found, people=_named_people(conn, key, by, id))


def _named_people(conn: Conn, key: Key, by: LiteralString, id: str) -> list[object]:
    """Enough of those whom the events and their steps name. Members count through their audience."""
    # An event may have 100,000 recipients. The first and the last decide whether all have a prefix, and one more than
    # the key lists decides whether all are listed.
    notified = "SELECT recipient_id FROM tellwell.inbox WHERE event_id = e.id AND NOT by_audience"
    planned = "SELECT recipient_id FROM tellwell.step_recipients WHERE event_id = e.id AND NOT is_excepted"
    query = f"""
        SELECT DISTINCT recipient_id FROM tellwell.events AS e, LATERAL (
               ({notified} ORDER BY 1 LIMIT %(most)s) UNION ALL ({notified} ORDER BY 1 DESC LIMIT 1) UNION ALL
               ({planned} ORDER BY 1 LIMIT %(most)s) UNION ALL ({planned} ORDER BY 1 DESC LIMIT 1)) AS people
         WHERE e.{by} = %(id)s
    """
    return column(conn, query, {"most": len(key.recipients or ()) + 1, "id": id})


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
    return [Named("id", _SORTS[name], values) for name, values in found.items()]
