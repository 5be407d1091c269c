"""All that a notification's message was made from, so that it can be made again."""

from dataclasses import dataclass, field

from db.core.connection import Conn, Row, column, id_array, scalar
from db.delivery import digests
from db.delivery.deliveries import PURPOSE
from db.delivery.facts import attachments_from, read_events
from db.messages import sent_messages
from domain.content.choices import Chosen
from domain.content.composition import Progress
from domain.content.events import Event
from domain.delivery.facts import Person
from domain.gateway.call import Relay, relay_from_json
from domain.messages.sent import SentMessage
from domain.senders.routes import TELEGRAM
from domain.states import Purpose, State


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    recipient: str
    # Their language and zone when it was sent.
    reader: Person
    # Its own event, or those that it carries.
    events: list[Event]
    # The purpose of the message that has it with others: its own, or that of `digest_id`.
    carrier: Purpose | None = None
    digest_id: int | None = None
    # None once its delivery has been pruned.
    state: State | None = None
    channel: str = TELEGRAM
    progress: Progress = field(default_factory=Progress)
    confirmed: int = 0
    sent: dict[int, SentMessage] = field(default_factory=dict)
    relay: Relay | None = None
    chosen: Chosen | None = None
    # What a worker rendered for this reader's inbox, with the templates that it had.
    inbox_text: str | None = None


def read(conn: Conn, notification_id: int) -> Source | None:
    row = conn.execute(
        f"""
        SELECT d.id, i.event_id, coalesce(i.recipient_id, d.recipient_id) AS recipient, d.state, d.digest_id,
               {PURPOSE} AS purpose, (SELECT purpose FROM tellwell.deliveries WHERE id = d.digest_id) AS carrier,
               coalesce(d.channel, e.channel) AS channel, d.payload, d.plain, d.as_documents, d.left_out, d.parts_sent,
               d.finished_at, a.choice, a.actor_name, tellwell.carried_files(d) AS carried
          FROM (SELECT %s::bigint) AS wanted (id)
          LEFT JOIN tellwell.inbox AS i USING (id) LEFT JOIN tellwell.events AS e ON e.id = i.event_id
          LEFT JOIN tellwell.deliveries AS d ON d.id = tellwell.latest_delivery(wanted.id)
          LEFT JOIN tellwell.answer_under(e.key, i.recipient_id) AS a ON true
         WHERE i.id IS NOT NULL OR d.purpose = ANY (%s)
        """,
        [notification_id, [each.value for each in Purpose if each.policy.carries_items]],
    ).fetchone()
    if row is None:
        return None
    is_carrier, reader = row["event_id"] is None, _reader(conn, row)
    ids = _listed_by(conn, row) if is_carrier else [row["event_id"]]
    events = read_events(conn, ids)
    records = conn.execute("SELECT * FROM tellwell.sent_messages WHERE delivery_id = %s", [row["id"]]).fetchall()
    return Source(
        recipient=row["recipient"],
        reader=reader,
        events=[events[each] for each in ids],
        carrier=Purpose(row["purpose"]) if is_carrier else row["carrier"] and Purpose(row["carrier"]),
        digest_id=row["digest_id"],
        state=row["state"] and State(row["state"]),
        channel=row["channel"],
        progress=Progress(
            plain=bool(row["plain"]),
            as_documents=tuple(row["as_documents"] or ()),
            left_out=tuple(row["left_out"] or ()),
            carried=attachments_from(row["carried"]),
        ),
        confirmed=row["parts_sent"] or 0,
        sent={each["part"]: sent_messages.from_row(each) for each in records},
        relay=relay_from_json(row["payload"]) if row["purpose"] == Purpose.GATEWAY_CALL else None,
        chosen=row["choice"] and Chosen(row["choice"], row["actor_name"]),
        inbox_text=_inbox_text(conn, row, reader),
    )


def is_gone(conn: Conn, notification_id: int) -> bool:
    """Whether its event, or one that its digest lists, has lost its content."""
    query = """
        SELECT true FROM tellwell.events WHERE emptied_at IS NOT NULL AND id = ANY (ARRAY(
            SELECT event_id FROM tellwell.inbox WHERE id = %(id)s
             UNION ALL
            SELECT event_id FROM tellwell.deliveries WHERE digest_id = %(id)s))
    """
    return bool(scalar(conn, query, {"id": notification_id}))


def carried_by(conn: Conn, carrier_id: int) -> list[int]:
    """The notifications in its message."""
    query = "SELECT inbox_id FROM tellwell.deliveries WHERE digest_id = %s AND state <> 'suppressed' ORDER BY id"
    return column(conn, query, [carrier_id])


def successor(conn: Conn, notification_id: int) -> int | None:
    """The newest version that has been edited into this notification's message."""
    found: int | None = scalar(
        conn,
        """
        SELECT newer.id FROM tellwell.inbox AS own
          JOIN tellwell.sent_messages AS old ON old.delivery_id = tellwell.latest_delivery(own.id)
          JOIN tellwell.inbox AS newer ON newer.recipient_id = own.recipient_id AND newer.series = own.series
          JOIN tellwell.deliveries AS d ON d.inbox_id = newer.id
          JOIN tellwell.sent_messages AS m ON m.delivery_id = d.id
         WHERE own.id = %s AND old.state = 'replaced' AND m.state <> 'replaced'
           AND (m.sender, m.address, m.message_id) = (old.sender, old.address, old.message_id)
         ORDER BY newer.version_at DESC, newer.id DESC LIMIT 1
        """,
        [notification_id],
    )
    return found


def _reader(conn: Conn, row: Row) -> Person:
    present = conn.execute("SELECT timezone, locale FROM tellwell.recipients WHERE id = %(recipient)s", row).fetchone()
    query = """
        SELECT changes FROM tellwell.recipient_changes
         WHERE recipient_id = %(recipient)s AND at > %(finished_at)s AND changes ?| '{timezone,locale}' ORDER BY id DESC
    """
    then = dict(present or {})
    for changes in column(conn, query, row):
        then |= {name: changes[name]["from"] for name in ("timezone", "locale") if name in changes}
    return Person(**{name: value for name, value in then.items() if value})


def _listed_by(conn: Conn, digest: Row) -> list[int]:
    states = [State.SENT] if digest["state"] == State.SENT else [each for each in State if each is not State.SUPPRESSED]
    query = "SELECT event_id FROM tellwell.deliveries WHERE id = ANY (%s::bigint[]) ORDER BY id"
    return column(conn, query, [id_array(digests.items(conn, digest["id"], states))])


def _inbox_text(conn: Conn, row: Row, reader: Person) -> str | None:
    query = """
        SELECT words ->> 'text' FROM tellwell.inbox_texts
         WHERE (event_id, locale, timezone) = (%s::bigint, %s, %s) AND recipient_id IN ('', %s)
         ORDER BY recipient_id DESC LIMIT 1
    """
    text: str | None = scalar(conn, query, [row["event_id"], reader.locale, reader.timezone, row["recipient"]])
    return text
