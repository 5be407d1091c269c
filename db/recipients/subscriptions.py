"""The audiences that a chat is in, has left, or may join."""

from dataclasses import dataclass

from db.core.connection import Conn
from db.recipients.people import Occupants
from db.steps import audiences

_QUERY = """
    WITH own AS (
        SELECT * FROM tellwell.members
         WHERE recipient_id = ANY (ARRAY(SELECT tellwell.everyone_at(%(bot)s, %(chat)s)))
    ), held AS (
        SELECT audience AS name, array_agg(recipient_id) FILTER (WHERE NOT has_left) AS members,
               (array_agg(recipient_id ORDER BY recipient_id LIKE 'chat:%%', recipient_id) FILTER (WHERE is_listed))[1]
                   AS listed
          FROM own GROUP BY 1
    ), fitting AS (
        SELECT name COLLATE "C", (array_agg(id ORDER BY place))[1] AS account
          FROM unnest(%(accounts)s::text[]) WITH ORDINALITY AS given (id, place), tellwell.audiences_for(id) AS name
         GROUP BY 1
    )
    SELECT name, token, label, coalesce(members, '{}') AS members,
           coalesce(listed, account, %(address)s) AS joins_as
      FROM tellwell.audiences LEFT JOIN held USING (name) LEFT JOIN fitting USING (name)
     WHERE listed IS NOT NULL
        OR is_public AND bot = %(bot)s AND (held.name IS NOT NULL OR account IS NOT NULL OR token = %(token)s)
     ORDER BY held.name IS NULL, lower(label), name
"""


@dataclass(frozen=True, slots=True)
class Subscription:
    name: str
    token: str
    label: str
    # The chat's recipients that are in it.
    members: list[str]
    # Only one of them joins, or the chat would get everything twice.
    joins_as: str


def of_chat(conn: Conn, here: Occupants, *, invited_to: str | None = None) -> list[Subscription]:
    """Its own come first. `invited_to` is the token of a link, which also opens another club's public audience."""
    address = f"chat:{here.chat_id}"
    listening_first = sorted(here.recipients, key=lambda each: each["preference"] == "off" or not each["permitted"])
    accounts = [each["id"] for each in listening_first] if here.linked else [address]
    given = {"bot": here.bot, "chat": str(here.chat_id), "address": address, "accounts": accounts, "token": invited_to}
    return [Subscription(label=" ".join(row.pop("label").split()), **row) for row in conn.execute(_QUERY, given)]


def choose(conn: Conn, subscription: Subscription, *, follows: bool, actor: str) -> None:
    if follows and subscription.members:
        return
    for recipient in [subscription.joins_as] if follows else subscription.members:
        audiences.choose(conn, subscription.name, recipient, follows=follows, actor=actor)
