"""One notification in full."""

from db.core.connection import Conn, Row, one, scalar
from db.monitoring import incidents
from db.support.deliveries import entries, retries
from db.support.paging import SIZE, Cursor, Page
from domain.health.incidents import WHATEVER_THE_SERVICE, Incident, to_blame

OTHERS_ANSWERS = 5


def read(conn: Conn, notification_id: int) -> Row | None:
    """`which_bot` is the username of its bot, where there are several."""
    found = entries.read(conn, [notification_id])
    if not found:
        return None
    more = one(
        conn,
        """
        SELECT coalesce(r.timezone, 'UTC') AS timezone, coalesce(d.deadline, e.deadline) AS deadline,
               e.action_id, e.published_at, e.has_steps, e.step,
               CASE WHEN i.by_audience THEN e.audiences END AS audiences,
               d.digest_id, d.address, d.doubts, d.parts_sent,
               CASE WHEN d.id IS NOT NULL THEN (tellwell.status_of(d) ->> 'next_attempt_at')::timestamptz END
                   AS next_attempt_at,
               (SELECT pause_reason FROM tellwell.address_of(wanted.recipient, coalesce(d.sender, e.bot)) AS link
                  JOIN tellwell.endpoints AS own ON own.sender = coalesce(d.sender, e.bot)
                   AND own.address = tellwell.current_address(coalesce(d.sender, e.bot), link.address))
                   AS pause_reason,
               (SELECT is_polled FROM tellwell.senders WHERE name = coalesce(d.sender, e.bot)) AS has_commands,
               (SELECT username FROM tellwell.current_credential(coalesce(d.sender, e.bot))
                 WHERE (SELECT count(*) FROM tellwell.routes WHERE channel = 'telegram') > 1) AS which_bot
          FROM (SELECT %(id)s::bigint, %(recipient)s::text) AS wanted (id, recipient)
          LEFT JOIN tellwell.inbox AS i USING (id)
          LEFT JOIN tellwell.events AS e ON e.id = i.event_id
          LEFT JOIN tellwell.deliveries AS d ON d.id = %(delivery_id)s
          LEFT JOIN tellwell.recipients AS r ON r.id = wanted.recipient
        """,
        found[0],
    )
    delivery_id = found[0]["delivery_id"]
    return (
        found[0]
        | more
        | {
            "earlier": _earlier(conn, delivery_id),
            "prospect": retries.prospect(conn, delivery_id),
            "outage": _outage(conn, delivery_id),
        }
    )


def _outage(conn: Conn, delivery_id: int | None) -> Incident | None:
    """The one that keeps the delivery back, or did so when its fate was decided."""
    query = """
        SELECT *, least(finished_at, deadline, tellwell.now()) AS decided_at FROM tellwell.deliveries
         WHERE id = %s AND state NOT IN ('sent', 'suppressed') AND reason <> ALL (%s)
    """
    delivery = conn.execute(query, [delivery_id, [*map(str, WHATEVER_THE_SERVICE)]]).fetchone()
    return to_blame(incidents.met_by(conn, delivery), delivery["decided_at"]) if delivery else None


def deliveries(conn: Conn, notification_id: int) -> list[Row]:
    """All that was done for it, in order: each channel that was tried, and each later edit or deletion.

    `version` is the other notification where one took the other's place in the chat.
    """
    query = """
        WITH own AS (SELECT id FROM tellwell.deliveries WHERE inbox_id = %(id)s OR id = %(id)s)
        SELECT d.*, tellwell.status_of(d) ->> 'reason' AS standing, false AS is_newer,
               (SELECT nullif(inbox_id, %(id)s) FROM tellwell.deliveries WHERE id = d.message_of) AS version
          FROM tellwell.deliveries AS d WHERE id = ANY (ARRAY(SELECT id FROM own))
         UNION ALL
        SELECT d.*, d.reason, true, d.inbox_id
          FROM tellwell.inbox AS i
          JOIN tellwell.inbox AS later ON later.recipient_id = i.recipient_id AND later.series = i.series
           AND later.id <> i.id
          JOIN tellwell.deliveries AS d ON d.inbox_id = later.id AND d.purpose = 'notification'
         WHERE i.id = %(id)s AND d.message_of IN (SELECT id FROM own)
         ORDER BY id
    """
    return conn.execute(query, {"id": notification_id}).fetchall()


def answers(conn: Conn, notification_id: int, action_id: str | None) -> list[Row]:
    """Its own answer, and then the latest of others to the same action."""
    query = """
        SELECT a.*, i.recipient_id AS recipient FROM (
            (SELECT * FROM tellwell.answers WHERE notification_id = %(id)s)
             UNION ALL
            (SELECT * FROM tellwell.answers WHERE action_id = %(action)s AND notification_id <> %(id)s
              ORDER BY at DESC LIMIT %(others)s)) AS a
          JOIN tellwell.inbox AS i ON i.id = a.notification_id
         ORDER BY a.notification_id <> %(id)s, a.at DESC, a.notification_id
    """
    return conn.execute(query, {"id": notification_id, "action": action_id, "others": OTHERS_ANSWERS}).fetchall()


def _earlier(conn: Conn, delivery_id: int | None) -> list[Row]:
    """The deliveries from which it fell back, in order. `pause_reason` is why the chat of each is paused now."""
    query = """
        SELECT sender, channel, state, reason, finished_at,
               (SELECT pause_reason FROM tellwell.address_of(d.recipient_id, d.sender) AS link
                  JOIN tellwell.endpoints AS own ON own.sender = d.sender
                   AND own.address = tellwell.current_address(d.sender, link.address)) AS pause_reason
          FROM tellwell.deliveries AS d
         WHERE id = ANY (tellwell.deliveries_of(%(id)s::bigint)) AND id < %(id)s ORDER BY id
    """
    return conn.execute(query, {"id": delivery_id}).fetchall()


def carrier(conn: Conn, delivery_id: int | None) -> Row | None:
    """None unless it is a digest, a batch or a joined backlog that has items."""
    query = """
        SELECT id, purpose, items FROM tellwell.deliveries AS d,
               LATERAL (SELECT count(*) FROM tellwell.deliveries WHERE digest_id = d.id) AS carried (items)
         WHERE id = %s AND items > 0
    """
    return conn.execute(query, [delivery_id]).fetchone()


def carried(conn: Conn, carrier_id: int, after: Cursor | None = None) -> Page:
    query = "SELECT id FROM tellwell.deliveries WHERE digest_id = %s AND id > %s ORDER BY id LIMIT %s"
    return entries.page(conn, conn.execute(query, [carrier_id, after[0] if after else 0, SIZE + 1]).fetchall(), "id")


def steps(conn: Conn, key: str, recipient: str) -> list[Row]:
    """As the event's status has them, each with this recipient's `notification`, or None."""
    query = """
        SELECT e.step, i.id FROM tellwell.events AS e JOIN tellwell.inbox AS i ON i.event_id = e.id
         WHERE e.id = ANY (tellwell.events_under(%s)) AND i.recipient_id = %s
    """
    numbers = {row["id"]: row["step"] for row in conn.execute(query, [key, recipient])}
    own = {numbers[row["id"]]: row for row in entries.read(conn, list(numbers))}
    listed = scalar(conn, "SELECT tellwell.steps_json(%s)", [key])
    # A first message that went to its recipients at once has no step of its own.
    if not any(each["number"] == 0 for each in listed):
        at = scalar(conn, "SELECT tellwell.iso(published_at) FROM tellwell.events WHERE key = %s AND step = 0", [key])
        first = {"number": 0, "state": "done", "explanation": None, "sends": True, "started_at": at, "ended_at": at}
        listed = [first | {"due_at": None}, *listed]
    return [each | {"notification": own.get(each["number"])} for each in listed]
