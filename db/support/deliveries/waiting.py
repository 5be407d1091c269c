"""What waits for one chat or from one key, and dropping it."""

from collections import Counter
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import LiteralString

from db.core.connection import Conn
from db.delivery.history import audit
from db.delivery.queue import QUEUED_SENDERS
from db.support.reading import without_jit

MOST_LISTED = 10

# What is on the wire no longer waits, and cannot be called back.
_WAITS = "d.state = 'pending' AND d.purpose = 'notification'"
_KEY = "(SELECT key_name FROM tellwell.events WHERE id = d.event_id)"
_IS_NOT_WITHDRAWN = "(SELECT withdrawn_at IS NULL FROM tellwell.inbox WHERE id = d.inbox_id)"
# Everyone who is reached at the chat: in any topic, and under any id or name that it has had.
_AT_THE_CHAT = f"""
    WITH RECURSIVE {QUEUED_SENDERS}
    SELECT s.name, recipient COLLATE "C"
      FROM queued JOIN tellwell.routes AS s USING (name), tellwell.current_address(s.name, %(chat)s) AS present,
           LATERAL (SELECT present UNION SELECT address FROM tellwell.endpoints
                                          WHERE migrated_to = present AND sender = s.name) AS named (address),
           tellwell.recipients_at(s.name, named.address) AS recipient
     WHERE s.channel = 'telegram'
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """Each that is given narrows it. A chat is its id or its @name, in lower case."""

    chat: str | None = None
    key: str | None = None
    bot: str | None = None

    @property
    def condition(self) -> LiteralString:
        assert self.chat or self.key, "nothing drops the whole queue"
        conditions: list[tuple[LiteralString, object]] = [
            (_WAITS, True),
            ("d.sender = %(bot)s", self.bot),
            # IS TRUE makes it a hashed look-up, and not a join.
            (f"((d.sender, d.recipient_id) IN ({_AT_THE_CHAT})) IS TRUE", self.chat),
            (f"{_KEY} = %(key)s", self.key),
        ]
        return " AND ".join(condition for condition, given in conditions if given)


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    kind: str
    key: str | None
    count: int
    # How many of them are not due yet.
    scheduled: int
    oldest_at: datetime
    oldest_id: int


@dataclass(frozen=True, slots=True)
class Preview:
    selection: Selection
    groups: list[Group]
    # The newest notification that it counts. What is published after the preview is not dropped.
    through: int

    @property
    def total(self) -> int:
        return sum(each.count for each in self.groups)


def preview(conn: Conn, selection: Selection) -> Preview:
    query = f"""
        SELECT kind, key, count(*), count(*) FILTER (WHERE due_at > (SELECT tellwell.now())) AS scheduled,
               min(created_at) AS oldest_at, min(inbox_id) AS oldest_id, max(inbox_id) AS through
          FROM (SELECT kind, due_at, created_at, inbox_id, {_KEY} AS key FROM tellwell.deliveries AS d
                 WHERE {selection.condition} AND {_IS_NOT_WITHDRAWN}) AS waiting
         GROUP BY kind, key ORDER BY count(*) DESC, kind, key
    """
    rows = without_jit(conn, query, asdict(selection))
    through = max([row.pop("through") for row in rows], default=0)
    return Preview(selection, [Group(**row) for row in rows], through)


def drop(conn: Conn, shown: Preview, *, actor: str) -> int:
    """Withdraws those of the preview that still wait, and returns how many. None of them starts after the commit.

    Like any withdrawal it locks no delivery, so sending goes on. Workers then end them in batches.
    """
    query = f"""
        WITH withdrawn AS (
            UPDATE tellwell.inbox SET withdrawn_at = (SELECT tellwell.now())
             WHERE withdrawn_at IS NULL AND id = ANY (ARRAY(
                   SELECT inbox_id FROM tellwell.deliveries AS d
                    WHERE {shown.selection.condition} AND inbox_id <= %(through)s))
            RETURNING id, withdrawn_at
        ), rechecked AS (
            INSERT INTO tellwell.rechecks (sender, delivery_id, cause, place)
            SELECT d.sender, d.id, 'event', row_number() OVER () FROM withdrawn, LATERAL (
                SELECT sender, id FROM tellwell.deliveries WHERE inbox_id = withdrawn.id AND purpose <> 'revision'
                OFFSET 0) AS d
        )
        SELECT count(*), min(id) AS oldest_id, min(withdrawn_at) AS at FROM withdrawn
    """
    named = {name: value for name, value in asdict(shown.selection).items() if value}
    with conn.transaction():
        [done] = without_jit(conn, query, named | {"through": shown.through})
        count: int = done["count"]
        if count:
            # A private chat's id is a person's. Erasure finds the row by one of their notifications.
            about = done["oldest_id"] if shown.selection.chat else None
            audit(conn, actor, "drop_waiting", delivery_id=about, at=done["at"], **named, dropped=count)
    return count


def longest_queues(conn: Conn) -> tuple[list[tuple[str, int]], list[tuple[str, int]]]:
    """The chats and the keys for which the most waits, with how much."""
    by_chat = f"""
        SELECT tellwell.current_address(sender, address) AS chat, count
          FROM (SELECT sender, recipient_id, count(*) FROM tellwell.deliveries AS d
                 WHERE {_WAITS} AND channel = 'telegram' GROUP BY 1, 2 ORDER BY 3 DESC, 2 LIMIT 200) AS most,
               tellwell.address_of(recipient_id, sender)
         WHERE address IS NOT NULL
    """
    by_key = f"""
        SELECT key, sum(count)::bigint AS count
          FROM (SELECT {_KEY} AS key, count(*) FROM tellwell.deliveries AS d WHERE {_WAITS} GROUP BY d.event_id) AS each
         WHERE key IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MOST_LISTED}
    """
    chats = Counter[str]()
    for row in without_jit(conn, by_chat, {}):
        chats[row["chat"]] += row["count"]
    return chats.most_common(MOST_LISTED), [(row["key"], row["count"]) for row in without_jit(conn, by_key, {})]
