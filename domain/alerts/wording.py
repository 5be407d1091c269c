"""What a message says of its alerts' state. No template can leave that out, so no message goes on saying "firing"."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from domain.alerts.state import Alert, Status
from domain.content.events import Event
from domain.text.dates import format_when
from domain.text.formatted import Text, bold, join
from domain.text.splitting import lead
from domain.text.words import Words, translatable

LISTED = 30
# These leave room in one message for the state, and for links that have to be written out.
_BODY_UNITS, _LINE_UNITS, _NAME_UNITS, _MOST_NAMES = 3000, 110, 24, 3
_SIGNS = {Status.FIRING: "🔴", Status.ACKNOWLEDGED: "👀", Status.SILENCED: "🔕", Status.RESOLVED: "✅"}
_NAMES = {
    Status.FIRING: translatable("Firing"),
    Status.ACKNOWLEDGED: translatable("Acknowledged"),
    Status.SILENCED: translatable("Silenced"),
    Status.RESOLVED: translatable("Resolved"),
}


def with_own_labels(event: Event, words: Words) -> Event:
    """The links of an alert are labelled by Tellwell."""
    return replace(event, links=tuple(replace(each, label=words.gettext(each.label)) for each in event.links))


def framed(body: Text, alert: Alert, words: Words, timezone: str) -> Text:
    text = f"{_SIGNS[alert.status]} {words.gettext(_NAMES[alert.status])}: " + lead(body, _BODY_UNITS)
    return _with_handling(text, [alert], words, timezone)


def by_need(alerts: Iterable[Alert]) -> list[Alert]:
    order = list(Status)
    return sorted(alerts, key=lambda each: (order.index(each.status), each.id))


def storm(alerts: Sequence[Alert], events: Mapping[int, Event], words: Words, timezone: str, *, command: str) -> Text:
    """One message for many. `events` has those of the first LISTED `by_need`, and `command` lists the rest."""
    listed = by_need(alerts)[:LISTED]
    text = counts(alerts, words) + "\n\n" + lines(listed, events)
    if more := len(alerts) - len(listed):
        text += "\n" + words.gettext("and {count} more", count=more)
        text += f": {command}" if sum(not each.resolved_at for each in alerts) > LISTED else ""
    return _with_handling(text, alerts, words, timezone)


def counts(alerts: Iterable[Alert], words: Words) -> Text:
    found = Counter(each.status for each in alerts)
    return bold(
        " · ".join(f"{_SIGNS[each]} {words.gettext(_NAMES[each])}: {found[each]}" for each in Status if found[each])
    )


def lines(alerts: Iterable[Alert], events: Mapping[int, Event]) -> Text:
    def line(alert: Alert) -> Text:
        data = events[alert.event_id].data
        said = " · ".join(str(data[name]) for name in ("title", "severity", "where", "summary") if data.get(name))
        return f"{_SIGNS[alert.status]} " + lead(Text(" ".join(said.split())), _LINE_UNITS)

    return join(map(line, alerts), "\n")


def _with_handling(text: Text, alerts: Sequence[Alert], words: Words, timezone: str) -> Text:
    def when(moment: datetime) -> str:
        return format_when(moment, timezone=timezone, locale=words.locale)

    said = []
    if acknowledgers := [each.acknowledged_by for each in alerts if each.acknowledged_by is not None]:
        said.append("👀 " + words.gettext("Acknowledged by {names}", names=_names(acknowledgers, words)))
    if ends := {each.silenced_until: each.silenced_by or "" for each in alerts if each.silenced_until}:
        names = _names(ends.values(), words)
        said.append("🔕 " + words.gettext("Silenced by {names} until {when}", names=names, when=when(max(ends))))
    resolutions = [each.resolved_at for each in alerts if each.resolved_at]
    if len(resolutions) == len(alerts):
        said.append("✅ " + words.gettext("Resolved at {when}", when=when(max(resolutions))))
    return text + "\n\n" + "\n".join(said) if said else text


def _names(names: Iterable[str], words: Words) -> str:
    each_once = [lead(Text(each), _NAME_UNITS).text or words.gettext("someone") for each in dict.fromkeys(names)]
    return ", ".join(each_once[:_MOST_NAMES]) + ", …" * (len(each_once) > _MOST_NAMES)
