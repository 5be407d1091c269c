"""An event's messages as a worker would compose them, for whoever wants to see them without sending."""

from dataclasses import dataclass
from typing import Any

from domain.alerts.state import Alert
from domain.content.attachments import MediaType
from domain.content.composition import Progress, compose, messages_of
from domain.content.events import Event
from domain.content.kinds import Kind
from domain.delivery.facts import Person
from domain.messages.message import Button, Message
from domain.senders.channels import channel_of
from domain.senders.routes import TELEGRAM
from domain.text.html import to_html
from domain.text.templates import Templates


@dataclass(frozen=True, slots=True, kw_only=True)
class Subject:
    """What is previewed."""

    event: Event
    kind: Kind
    channel: str = TELEGRAM
    # For a template that names its reader.
    recipient: str | None = None
    alert: Alert | None = None


@dataclass(frozen=True, slots=True)
class Previewer:
    templates: Templates
    max_parts: int

    def messages(self, subject: Subject, person: Person, progress: Progress | None = None) -> list[Message]:
        """Raises TemplateError where a worker would fail the notification."""
        plan, _ = compose(
            self.templates,
            subject.event,
            subject.kind,
            person,
            progress or Progress(),
            recipient=subject.recipient,
            channel=subject.channel,
            max_parts=channel_of(subject.channel).most_parts(self.max_parts),
            alert=subject.alert,
        )
        return messages_of(plan, subject.event, person.locale)


def message_json(message: Message) -> dict[str, Any]:
    point = next((each.point for each in message.attachments if each.point), None)
    return {
        "text": message.text.text,
        "html": to_html(message.text, styled=False),
        "subject": message.subject,
        "buttons": [list(map(_button_json, row)) for row in message.buttons],
        "attachments": [
            {"type": each.type, "name": each.name, "url": each.url, "size": each.size or None}
            for each in message.attachments
            if each.type is not MediaType.LOCATION
        ],
        "location": point and {"latitude": point[0], "longitude": point[1]},
        "document": message.document,
        "silent": message.silent,
        "preview": message.preview,
        "protect": message.protected,
    }


def _button_json(button: Button) -> dict[str, Any]:
    url, web_app = (None, button.url) if button.is_app else (button.url, None)
    return {"label": button.label, "url": url, "web_app": web_app, "style": button.style}
