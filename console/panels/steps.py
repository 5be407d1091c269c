"""Draws a notification's timeline, with each time in UTC and in the person's zone."""

from datetime import datetime

from markupsafe import Markup

from console import lists, ui
from console.wording import words
from db.core.connection import Row
from db.delivery.timeline import Step

_MANUAL = {"review": "marked it as reviewed", "reveal": "revealed its content", "send_test": "sent it as a test"}
_MANUAL |= {"drop_waiting": "dropped what waited for this chat"}
_BY_THE_LINK = {"unsubscribe": "unsubscribed", "resubscribe": "subscribed again"}
_CAUSES = ("created", "attempt", "decision", "withdrawn", "recalled", "answered")
# Facts that are worth a mention only when they stand in the way.
_OBSTACLES = {
    ("permitted", False): "no permission",
    ("eligible", False): "not eligible",
    ("muted", True): "kind muted",
    ("organizer_ignored", True): "organizer ignored",
    ("withdrawn", True): "withdrawn",
    ("superseded", True): "superseded",
    ("action_available", False): "action closed",
}


def draw(found: Row, steps: list[Step]) -> None:
    zone = found["timezone"]
    items = [_step(step, zone) for step in steps]
    if found["state"] is None:
        items.insert(0, _item(found["published_at"], zone, "info", f"Published as the event {found['event_key']}."))
    elif found["finished_at"] and found["state"] != "sent" and not _is_told(found, steps):
        place = sum(step.at <= found["finished_at"] and step.type != "audit" for step in steps)
        place += sum(step.at < found["finished_at"] and step.type == "audit" for step in steps)
        ending = f"Ended as {found['state']}. {lists.what_happened(found)}"
        items.insert(place, _item(found["finished_at"], zone, lists.TONES[found["state"]], ending))
    ui.draw(Markup('<ol class="timeline">{}</ol>').format(ui.joined(items)))


def _is_told(found: Row, steps: list[Step]) -> bool:
    causes = [step.detail.get("reason") or step.detail.get("error") or "" for step in steps if step.type in _CAUSES]
    return any(cause.partition(":")[0] == found["reason"] for cause in causes[-1:])


def _step(step: Step, zone: str) -> Markup:
    detail = step.detail
    if step.type == "attempt":
        took = "" if detail["elapsed_ms"] is None else f"Took {detail['elapsed_ms']:,} ms."
        timing = ui.with_note("", f"{took} {detail['error'] or ''}")
        return _item(step.at, zone, lists.TONES.get(detail["outcome"], "info"), step.text, timing)
    if step.type == "incident":
        text = _readable(_readable(step.text, detail["started_at"], None), detail["ended_at"], None)
        return _item(step.at, zone, "bad", text)
    if step.type == "decision":
        return _item(step.at, zone, "plain", _readable(step.text, detail["until"], zone), _facts(detail["facts"]))
    if step.type == "audit" and detail["action"] in _MANUAL:
        text = f"{detail.get('actor')} {_MANUAL[detail['action']]}."
        return _item(step.at, zone, "late", text, ui.with_note("", detail.get("note")))
    if step.type == "audit" and detail["action"] in _BY_THE_LINK:
        return _item(step.at, zone, "late", f"The person {_BY_THE_LINK[detail['action']]}, by the link in this mail.")
    tone: ui.Tone = "late" if step.type == "audit" else "info"
    return _item(step.at, zone, tone, _readable(step.text, detail.get("due_at"), zone))


def _readable(text: str, iso: str | None, zone: str | None) -> str:
    if iso is None:
        return text
    at = datetime.fromisoformat(iso)
    return text.replace(iso, f"{words.utc(at)} ({words.local(at, zone)})" if zone else words.utc(at))


def _facts(facts: Row) -> Markup:
    usual = ("access", "preference", "hours", "digest_at", "snoozed_until", "timezone")
    badges = [
        ui.badge(f"{words.label(name)}: {words.value(facts[name])}", "plain") for name in usual if facts.get(name)
    ]
    obstacles = [ui.badge(text, "warn") for (name, value), text in _OBSTACLES.items() if facts.get(name) is value]
    return ui.with_note("", ui.joined(["At that moment: ", *obstacles, *badges]))


def _item(at: datetime, zone: str, tone: ui.Tone, text: str, more: object = "") -> Markup:
    html = Markup('<li class="{}"><small>{} · {}</small><p>{}</p>{}</li>')
    return html.format(tone, words.utc(at), words.local(at, zone), text, more)
