"""Gives a notification's next channel a delivery of its own."""

from collections.abc import Collection
from datetime import datetime

from db.core.connection import Conn, column, id_array, to_json
from db.monitoring import workers

# As the index deliveries_with_fallback has it. Until then, a delivery would wait even without a hold.
WAITS_FOR_SENDER_FROM = """
    CASE WHEN reason IN ('scheduled', 'outside_hours', 'event_paused', 'awaiting_link', 'snoozed') THEN check_at
         ELSE '-infinity' END"""


def next_senders(conn: Conn, ids: Collection[int]) -> dict[int, str]:
    """For each delivery, the first sender of its fallback that has an endpoint which would take it."""
    # If no worker runs, a command is delivering, and no sender counts as removed.
    served = sorted(workers.senders_served(conn)) or None
    rows = conn.execute(
        """
        SELECT DISTINCT ON (d.id) d.id, s.name
          FROM tellwell.deliveries AS d
         CROSS JOIN unnest(d.fallback) WITH ORDINALITY AS listed (name, place)
          JOIN tellwell.senders AS s ON s.name = listed.name
         CROSS JOIN tellwell.address_of(d.recipient_id, s.name) AS target
          LEFT JOIN LATERAL (
               SELECT * FROM tellwell.endpoints WHERE address = target.address AND sender = s.name OFFSET 0
               ) AS e ON true
         WHERE d.id = ANY (%s::bigint[]) AND target.address IS NOT NULL AND e.paused_at IS NULL
           AND (s.name = ANY (%s::text[])) IS NOT FALSE
           AND (s.channel = 'telegram' OR e.preference IS DISTINCT FROM 'off')
         ORDER BY d.id, listed.place
        """,
        [id_array(ids), served],
    )
    return {row["id"]: row["name"] for row in rows}


def hand_over(conn: Conn, senders: dict[int, str], now: datetime) -> None:
    """Queues each ended delivery's fallback.

    `senders` maps the ended delivery's id to the next sender. Uncertain attempts stay with the ended delivery, where
    `channel_in_doubt` finds them.
    """
    conn.execute(
        """
        WITH next AS (
            SELECT key::bigint AS after, value AS sender, nextval('tellwell.notification_ids') AS id
              FROM json_each_text(%(senders)s::json)
        ), followed AS (
            UPDATE tellwell.deliveries AS d SET followed_by = next.id FROM next WHERE d.id = next.after
        )
        INSERT INTO tellwell.deliveries (id, inbox_id, event_id, recipient_id, kind, channel, sender, fallback,
                                         priority, created_at, due_at, deadline, not_before, check_at)
        SELECT next.id, inbox_id, event_id, recipient_id, kind, s.channel, s.name,
               nullif(fallback[array_position(fallback, next.sender) + 1:], '{}'), priority,
               %(now)s, due_at, deadline, %(now)s, %(now)s
          FROM next JOIN tellwell.deliveries AS d ON d.id = next.after
          JOIN tellwell.senders AS s ON s.name = next.sender
        """,
        {"senders": to_json(senders), "now": now},
    )


def call_off(conn: Conn, confirmed: Collection[int]) -> None:
    """Cancels the fallbacks of deliveries that were confirmed after they had fallen back.

    It is written on the fallback's own row, so that a claim of that either sees it or came first.
    The confirmation is dated after that, for the record to show which it was.
    """
    ids = [id_array(confirmed)]
    conn.execute(
        """
        UPDATE tellwell.deliveries SET sent_otherwise = true, touched = true WHERE id = ANY (ARRAY(
            SELECT later FROM unnest(%s::bigint[]) AS first, unnest(tellwell.deliveries_of(first)) AS later
             WHERE later > first))
        """,
        ids,
    )
    conn.execute("UPDATE tellwell.deliveries SET finished_at = tellwell.now() WHERE id = ANY (%s::bigint[])", ids)


def held_too_long(conn: Conn, sender: str, now: datetime, *, deadlines_until: datetime, limit: int) -> list[int]:
    """The deliveries that have a fallback, and wait only for the sender's hold or for a retry that it caused."""
    return column(
        conn,
        f"""
        SELECT id FROM tellwell.deliveries
         WHERE sender = %(sender)s AND deadline <= %(until)s
           AND fallback IS NOT NULL AND (check_at IS NOT NULL OR waits_on IS NOT NULL) AND NOT outwaits_hold
           AND digest_id IS NULL
           AND {WAITS_FOR_SENDER_FROM} <= %(now)s
         LIMIT %(limit)s
        """,
        {"sender": sender, "now": now, "until": deadlines_until, "limit": limit},
    )


def let_outwait_hold(conn: Conn, ids: Collection[int]) -> None:
    """Keeps these deliveries out of `held_too_long` until their recipient changes."""
    conn.execute("UPDATE tellwell.deliveries SET outwaits_hold = true WHERE id = ANY (%s::bigint[])", [id_array(ids)])


def after_a_doubt(conn: Conn, ids: Collection[int]) -> set[int]:
    """The deliveries that took over from a channel on which the notification may have arrived."""
    query = """
        SELECT id FROM tellwell.deliveries AS d
         WHERE id = ANY (%s::bigint[]) AND tellwell.channel_in_doubt(d) IS NOT NULL
    """
    return set(column(conn, query, [id_array(ids)]))
