"""What an application published, as a message is made from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from domain.content.attachments import Attachment
from domain.content.choices import Choice
from domain.text.locales import fallbacks

Translations = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class Action:
    id: str | None = None
    url: str | None = None
    label: str | None = None
    deadline: datetime | None = None
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True, slots=True)
class Link:
    label: str
    url: str
    # It opens as a Mini App.
    is_app: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    id: int | None = None
    kind: str
    data: Mapping[str, Any]
    occurred_at: datetime
    organizer: str | None = None
    action: Action | None = None
    silent: bool = False
    preview: bool = False
    protect: bool = False
    attachments: tuple[Attachment, ...] = ()
    links: tuple[Link, ...] = ()
    translations: Translations = field(default_factory=dict)
    action_translations: Translations = field(default_factory=dict)
    # The size of `data` and its translations, in bytes of JSON.
    size: int = 0

    def in_locale(self, locale: str) -> "Event":
        if not self.translations and not self.action_translations:
            return self
        action = self.action
        for labels in _applying(self.action_translations, locale):
            action = action and _relabelled(action, labels)
        data = translated(self.data, self.translations, locale)
        return replace(self, data=data, action=action, translations={}, action_translations={})


def translated(data: Mapping[str, Any], translations: Translations | None, locale: str) -> dict[str, Any]:
    """Each field from the closest locale that has it: de-AT, then de, then `data` itself."""
    merged = dict(data)
    for fields in _applying(translations or {}, locale):
        merged |= fields
    return merged


def _applying(translations: Translations, locale: str) -> list[Mapping[str, Any]]:
    """The closest comes last."""
    by_name = {name: fields for given, fields in translations.items() for name in fallbacks(given)[:1]}
    return [by_name[name] for name in reversed(fallbacks(locale)) if name in by_name]


def _relabelled(action: Action, labels: Mapping[str, Any]) -> Action:
    choices = tuple(replace(each, label=labels.get("choices", {}).get(each.id, each.label)) for each in action.choices)
    return replace(action, label=labels.get("label", action.label), choices=choices)
