"""The message for one alert or a storm of them, as they stand. Sending and editing both use it."""

from collections.abc import Sequence
from dataclasses import replace

from actors.render.renderer import Events, Texts
from db.core.connection import Conn
from db.senders import credentials
from domain.alerts import buttons, wording
from domain.alerts.state import Alert, Status, mark_of
from domain.content.plan import in_plain
from domain.delivery.facts import Facts
from domain.messages.message import Message
from domain.senders.channels import channel_of
from domain.senders.routes import command_in
from domain.text.words import Words


def storm(conn: Conn, texts: Texts, facts: Facts, alerts: Sequence[Alert], words: Words) -> Message:
    delivery, person = facts.delivery, facts.person
    credential = credentials.current(conn, delivery.sender)
    is_private = facts.endpoint is None or channel_of(delivery.channel).is_private_chat(facts.endpoint.address)
    command = command_in("alerts", credential["username"] if credential else None, is_private=is_private)

    def make(events: Events) -> Message:
        message = Message(wording.storm(alerts, events, words, person.timezone, command=command), locale=person.locale)
        return in_plain(message) if delivery.plain else message

    listed = [each.event_id for each in wording.by_need(alerts)[: wording.LISTED]]
    return texts.get((tuple(alerts), command, person.timezone, person.locale, delivery.plain), listed, make)


def with_state(message: Message, alerts: Sequence[Alert], delivery_id: int, channel: str, words: Words) -> Message:
    """`delivery_id` is of the delivery that sends it, or has sent it."""
    # Without a subject, a mail takes the first line, which says the state.
    message = replace(
        message, subject=None, silent=message.silent or all(each.status is not Status.FIRING for each in alerts)
    )
    if not channel_of(channel).shows_choices:
        return message
    return replace(
        message, buttons=buttons.keyboard(alerts, delivery_id, words) + message.buttons, shows=mark_of(alerts)
    )
