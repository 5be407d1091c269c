"""The alerts that a chat has been sent."""

from dataclasses import dataclass

from db.core.connection import Conn, column, read_as, scalar
from domain.alerts.state import Alert


@dataclass(frozen=True, slots=True)
class Pressed:
    delivery_id: int
    alerts: list[Alert]
    # False for a copy that Telegram never confirmed.
    is_on_record: bool


def open_in(conn: Conn, bot: str, chat_id: int) -> list[Alert]:
    query = """
        SELECT tellwell.alert_of(own.e) FROM tellwell.alerts AS a,
               LATERAL (SELECT events FROM tellwell.events WHERE id = a.event_id AND bot = %(bot)s OFFSET 0) AS own (e)
         WHERE resolved_at IS NULL AND EXISTS (
               SELECT FROM tellwell.events AS e JOIN tellwell.inbox ON event_id = e.id
                WHERE e.alert_id = a.id
                  AND recipient_id = ANY (ARRAY(SELECT tellwell.recipients_at(%(bot)s, %(chat)s))))
    """
    return [read_as(Alert, each) for each in column(conn, query, {"bot": bot, "chat": str(chat_id)})]


def has_had_any(conn: Conn, bot: str, chat_id: int) -> bool:
    """Among its newest notifications, since an inbox can be very long."""
    query = """
        SELECT true FROM tellwell.recipients_at(%(bot)s, %(chat)s) AS recipient,
               LATERAL (SELECT event_id FROM tellwell.inbox WHERE recipient_id = recipient
                         ORDER BY id DESC LIMIT 1000) AS i,
               LATERAL (SELECT alert_id, bot FROM tellwell.events WHERE id = i.event_id OFFSET 0) AS e
         WHERE e.alert_id IS NOT NULL AND e.bot = %(bot)s LIMIT 1
    """
    return bool(scalar(conn, query, {"bot": bot, "chat": str(chat_id)}))


def pressed(conn: Conn, bot: str, data: str, chat_id: int, message_id: int) -> Pressed | None:
    """None unless the message is one of ours about alerts, in a chat that is still its recipient's."""
    query = """
        SELECT id, tellwell.alerts_in(id, %(message)s) AS alerts,
               EXISTS (SELECT FROM tellwell.sent_messages
                        WHERE delivery_id = d.id AND address = %(chat)s AND message_id = %(message)s) AS is_on_record
          FROM tellwell.deliveries AS d
         WHERE id = (SELECT tellwell.pressed_alerts(%(bot)s, %(data)s, %(chat)s, %(message)s::text))
           AND tellwell.current_address(sender, %(chat)s) = (
               SELECT tellwell.current_address(sender, address) FROM tellwell.address_of(d.recipient_id, d.sender))
    """
    row = conn.execute(query, {"bot": bot, "data": data, "chat": str(chat_id), "message": message_id}).fetchone()
    if row is None or not row["alerts"]:
        return None
    return Pressed(row["id"], [read_as(Alert, each) for each in row["alerts"]], row["is_on_record"])
