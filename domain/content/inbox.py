"""The words of an event in the inbox that a site shows."""

from domain.content.choices import Chosen
from domain.content.composition import fixed_notice, notice_text
from domain.content.events import Event
from domain.content.kinds import Kind
from domain.delivery.facts import Person
from domain.messages.sent import Notice
from domain.text.formatted import Text
from domain.text.html import to_html
from domain.text.templates import Templates

# By the status of the action.
_NOTICES = {"closed": Notice.CLOSED, "expired": Notice.LAPSED, "taken": Notice.TAKEN}


def inbox_words(templates: Templates, event: Event, kind: Kind, person: Person, text: Text) -> dict[str, object]:
    """With a line for each thing that can become of its action, so that no later change needs a template."""
    timezone, locale, action = person.timezone, person.locale, event.in_locale(person.locale).action
    words: dict[str, object] = {"text": text.text, "html": to_html(text, styled=False)}
    if action is None:
        return words
    return words | {
        "label": action.label or kind.button_in(templates.words(locale)),
        "choices": [{"id": each.id, "label": each.label, "closes": each.closes} for each in action.choices],
        "notices": {status: fixed_notice(templates, each, timezone, locale).text for status, each in _NOTICES.items()},
        "answers": {
            each.id: notice_text(templates, Notice.ANSWERED, event, person, Chosen(each.id)).text
            for each in action.choices
        },
    }
