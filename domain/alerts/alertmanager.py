"""Reads the webhook of Alertmanager, and Grafana's, which adds fields to it."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from domain.alerts.report import Report, Urgency
from domain.content.events import Link
from domain.text.words import translatable

MOST_ALERTS = 5000
_MOST_LABELS, _LONGEST_LABEL, _LONGEST_SUMMARY, _LONGEST_DESCRIPTION, _LONGEST_URL = 50, 200, 500, 1500, 2000
_FINGERPRINT = re.compile(r"[\w-]{1,64}", re.ASCII)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_URGENCIES = {
    **dict.fromkeys(("critical", "crit", "emergency", "fatal", "page"), Urgency.CRITICAL),
    **dict.fromkeys(("info", "informational", "none"), Urgency.LOW),
}
# The first of these that an alert has says where it is.
_PLACES = ("instance", "host", "hostname", "node", "pod", "service", "namespace", "job")
# Go writes a time that is not set as the year 1.
_EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)
_LATEST_AHEAD = timedelta(days=1)


class NotAlerts(ValueError):
    """The message is for the caller, and quotes nothing that they sent."""


def read_reports(body: object, now: datetime) -> list[Report]:
    alerts = body.get("alerts") if isinstance(body, dict) else None
    if not isinstance(body, dict) or not isinstance(alerts, list) or not alerts:
        raise NotAlerts("alerts: must list at least one alert, as the webhooks of Alertmanager and Grafana do")
    if len(alerts) > MOST_ALERTS:
        raise NotAlerts(f"alerts: may hold at most {MOST_ALERTS:,} entries. Set the receiver's max_alerts")
    if not all(isinstance(each, dict) for each in alerts):
        raise NotAlerts("alerts: each entry must be a JSON object")
    return [_report(each, body.get("status"), now) for each in alerts]


def _report(alert: Mapping[str, object], group_status: object, now: datetime) -> Report:
    labels, notes = _texts(alert.get("labels"), _LONGEST_LABEL), _texts(alert.get("annotations"), _LONGEST_URL + 1)
    place = next(filter(labels.__contains__, _PLACES), "")
    title = labels.get("alertname") or _text(notes.get("summary"), _LONGEST_LABEL) or "Alert"
    summary = _text(notes.get("summary"), _LONGEST_SUMMARY)
    said = ("alertname", "severity", place)
    data = {
        "title": title,
        "severity": labels.get("severity"),
        "summary": None if summary == title else summary,
        "description": _text(notes.get("description") or notes.get("message"), _LONGEST_DESCRIPTION),
        "where": labels.get(place),
        "details": _pairs({name: each for name, each in labels.items() if name not in said}),
        "measured": _pairs(_texts(alert.get("values"), _LONGEST_LABEL)),
        "labels": labels,
        # For a key whose kind is a plain message.
        "text": f"{title}: {summary}" if summary else title,
    }
    links = (
        _link(translatable("Graph"), *map(alert.get, ("panelURL", "dashboardURL", "generatorURL"))),
        _link(translatable("Runbook"), *map(notes.get, ("runbook_url", "runbook"))),
    )
    return Report(
        fingerprint=_fingerprint(alert),
        started_at=_moment(alert.get("startsAt"), now),
        is_resolved=_text(alert.get("status") or group_status, 20).lower() == "resolved",
        ended_at=_moment(alert.get("endsAt"), now),
        urgency=_URGENCIES.get(labels.get("severity", "").lower(), Urgency.USUAL),
        data={name: value for name, value in data.items() if value},
        links=tuple(filter(None, links)),
    )


def _fingerprint(alert: Mapping[str, object]) -> str:
    if isinstance(given := alert.get("fingerprint"), str) and _FINGERPRINT.fullmatch(given):
        return given
    identity = json.dumps(given or alert.get("labels") or alert.get("annotations"), sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def _moment(value: object, now: datetime) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(value))
        return moment.astimezone(UTC) if _EARLIEST < moment < now + _LATEST_AHEAD else None
    except (ValueError, TypeError):
        return None


def _link(label: str, *candidates: object) -> Link | None:
    urls = (_text(each, _LONGEST_URL + 1) for each in candidates)
    return next((Link(label, url) for url in urls if re.match("https?://", url) and len(url) <= _LONGEST_URL), None)


def _texts(value: object, longest: int) -> dict[str, str]:
    """Grafana marks its internal labels and annotations with two underscores."""
    pairs = value.items() if isinstance(value, dict) else ()
    found = {_text(name, 60): text for name, each in pairs if (text := _text(each, longest)) and name[:2] != "__"}
    usual = ("alertname", "severity", *_PLACES, "summary", "description", "message", "runbook_url", "runbook")
    return dict(sorted(found.items(), key=lambda pair: pair[0] not in usual)[:_MOST_LABELS])


def _pairs(values: Mapping[str, str]) -> str:
    return _text(", ".join(f"{name}={value}" for name, value in values.items()), _LONGEST_SUMMARY)


def _text(value: object, longest: int) -> str:
    text = _UNSTORABLE.sub("\ufffd", str(value).strip()) if isinstance(value, str | int | float) else ""
    return text if len(text) <= longest else text[: longest - 1] + "…"
