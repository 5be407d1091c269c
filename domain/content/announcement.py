"""An announcement as staff write it, and the event that it becomes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any
from zoneinfo import ZoneInfo

from domain.content.attachments import type_by_name
from domain.content.kinds import Kind
from domain.recipients.hours import moment_of
from domain.steps.local_time import WESTMOST
from domain.text.characters import is_visible
from domain.text.urls import usable_url

# In place of a locale: the version for everyone who has no translation.
MAIN = "main"
MOST_FILES = 10
# Their events come from other programs, and are treated as those programs' own.
_NOT_FOR_STAFF = ("alert", "feed", "gateway")


class Timing(StrEnum):
    NOW = "now"
    IN_ZONE = "in_zone"
    LOCAL = "local"


class Unfinished(Exception):
    """Says what the writer has yet to do."""


def kinds_for_staff(kinds: Iterable[Kind]) -> dict[str, Kind]:
    """Those that need nothing but words, and start no follow-ups."""
    return {
        kind.name: kind
        for kind in kinds
        if kind.lifetime
        and not kind.then
        and not {kind.name, kind.like} & {*_NOT_FOR_STAFF}
        and _text_field(kind) in kind.data
        and all(type.endswith("?") or name in ("title", _text_field(kind)) for name, type in kind.data.items())
    }


def _text_field(kind: Kind) -> str:
    return "text" if "text" in kind.data else "body"


@dataclass(frozen=True, slots=True)
class Draft:
    # That of its event. None until something has been written.
    key: str | None = None
    # The form's, by name. One that has a version for each language ends in a dot and the locale, or MAIN.
    fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def versions(self) -> list[str]:
        return [MAIN, *self.fields.get("languages", ())]

    @property
    def files(self) -> list[dict[str, Any]]:
        return list(self.fields.get("files", ()))

    @property
    def audiences(self) -> list[str]:
        return list(self.fields.get("audiences", ()))

    @property
    def timing(self) -> Timing:
        return Timing(self.fields.get("timing") or Timing.NOW)

    @property
    def zone(self) -> str:
        return str(self.fields.get("zone") or "UTC")

    def content(self, kind: Kind, *, only: str | None = None) -> dict[str, Any]:
        """The event's fields for what it says. With `only`, that one version is for everybody."""
        first, *others = [only] if only else self.versions
        event: dict[str, Any] = {
            "kind": kind.name,
            "data": self._data(kind, first),
            "translations": {each: self._data(kind, each) for each in others},
            "attachments": [{"type": type_by_name(each["name"]), "file": each["id"]} for each in self.files],
            "silent": bool(self.fields.get("silent")),
        }
        if url := self._typed("url"):
            if not usable_url(url):
                raise Unfinished("The button's link must be a whole public address, such as https://example.com/news.")
            labels = {each: {"label": label} for each in others if (label := self._typed(f"label.{each}"))}
            own = self._typed(f"label.{first}") or self._typed(f"label.{MAIN}") or None
            event["action"] = {"url": url, "label": own, "translations": labels}
        elif any(self._typed(f"label.{each}") for each in self.versions):
            raise Unfinished("The button has a label but no link. Add the link, or clear the label.")
        return event

    def addressing(self, now: datetime) -> dict[str, Any]:
        """The event's fields for who gets it, and when."""
        if not self.audiences:
            raise Unfinished("Choose at least one audience.")
        event: dict[str, Any] = {"audiences": self.audiences}
        if self.timing is Timing.NOW:
            return event
        if self.timing is Timing.LOCAL:
            if moment_of(self.reading, WESTMOST) <= now:
                raise Unfinished("That time has passed on every clock. Choose a later one.")
            return event | {"send_at_local": self.reading.isoformat()}
        if (moment := self.moment(now, "UTC")) <= now:
            raise Unfinished("That time has passed. Choose a later one, or send it now.")
        return event | {"send_at": moment.isoformat()}

    @property
    def reading(self) -> datetime:
        """The day and the time that were chosen, without a zone."""
        if not (self.fields.get("day") and self.fields.get("time")):
            raise Unfinished("Choose a day and a time.")
        return datetime.fromisoformat(f"{self.fields['day']}T{self.fields['time']}")

    def moment(self, now: datetime, timezone: str) -> datetime:
        """When it falls due for someone who lives in that zone."""
        if self.timing is Timing.NOW:
            return now
        return moment_of(self.reading, ZoneInfo(timezone if self.timing is Timing.LOCAL else self.zone))

    def _typed(self, name: str) -> str:
        return str(self.fields.get(name) or "").strip()

    def _data(self, kind: Kind, version: str) -> dict[str, str]:
        text, title = self._typed(f"text.{version}"), self._typed(f"title.{version}")
        for name, typed, is_needed in (("text", text, True), ("title", title, kind.data.get("title") == "text")):
            if is_needed and not is_visible(typed):
                translation = "" if version == MAIN else f" of the translation “{version}”, or remove that language"
                raise Unfinished(f"Write the {name}{translation}.")
        data = {_text_field(kind): text} | ({"format": "markdown"} if "format" in kind.data else {})
        return data | ({"title": title} if "title" in kind.data else {})
