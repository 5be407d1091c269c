"""Each sender with its health, its pace and its incidents on a time line."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial

from markupsafe import Markup

from console import lists, ui
from console.auth.access import Visit
from console.panels import attention, sender_list
from console.wording import words
from db.monitoring import incidents, readings
from db.monitoring.health import snapshot
from domain.health import Problem, Snapshot, problems
from domain.health.facts import SURGE_WINDOW, SenderHealth
from domain.health.incidents import OUTAGES, Incident, in_words
from domain.senders.routes import TELEGRAM

_BAR = timedelta(minutes=15)
_LISTED_FOR = timedelta(days=30)
_MOST_LISTED = 10


def show(visit: Visit) -> None:
    ui.title("Senders", "Each way out, with its last 24 hours. This page refreshes itself.")
    seen = snapshot(visit.conn)
    found = problems(seen)
    ui.draw(attention.notices((attention.of_problem(p, seen) for p in found if p.sender is None), on="senders"))
    sender_list.paged("senders", seen, partial(_senders, visit, seen, found))
    past = incidents.since(visit.conn, visit.now - _LISTED_FOR, senders=[])
    if others := [each for each in past if each.cause not in OUTAGES]:
        ui.heading("Other incidents")
        _incidents(others, TELEGRAM, visit.now)


def _senders(visit: Visit, seen: Snapshot, found: Sequence[Problem], senders: Sequence[SenderHealth]) -> None:
    names = [each.name for each in senders]
    past = incidents.since(visit.conn, visit.now - _LISTED_FOR, senders=names)
    recent = readings.since(visit.conn, visit.now - SURGE_WINDOW)
    paces = readings.by_minute(visit.conn, names, visit.now - attention.RECENT)
    for sender in senders:
        ui.heading(words.sender(sender.name, sender.channel))
        own = (attention.of_problem(each, seen) for each in found if each.sender == sender.name)
        ui.draw(attention.notices(own, on="senders"))
        _tiles(sender, seen, recent.get(sender.name, readings.Totals()), paces[sender.name])
        met = [each for each in past if each.sender == sender.name or (not each.sender and each.cause in OUTAGES)]
        _time_line(paces[sender.name], met, sender.channel, visit.now)
        _incidents(met, sender.channel, visit.now)


def _tiles(sender: SenderHealth, seen: Snapshot, recent: readings.Totals, pace: Mapping[datetime, int]) -> None:
    state, last = words.sending(sender, seen), sender.last_request_at
    note = f"Last attempt {words.relative(last, seen.now)}" if last else "It has made no attempt yet"
    limit = f"Its limit is {sender.per_second * 60:,}" if sender.per_second else ""
    tiles = [
        ui.tile("Sending", state, note, "good" if state == "Running" else "bad"),
        ui.tile("Last 5 minutes", f"{recent.confirmed:,} confirmed", f"{recent.failures:,} failed or unconfirmed"),
        ui.tile("Busiest minute", f"{max(pace.values(), default=0):,} confirmed", limit),
    ]
    if sender.poller:
        polling = sender.poller.state(seen.now)
        tiles.append(ui.tile("Poller", words.label(polling), "", attention.POLLING_TONES[polling]))
    ui.tiles(*tiles)


def _time_line(pace: Mapping[datetime, int], met: Iterable[Incident], channel: str, now: datetime) -> None:
    start = now - attention.RECENT
    counts = [0] * (attention.RECENT // _BAR)
    for minute, count in pace.items():
        counts[min((minute - start) // _BAR, len(counts) - 1)] += count

    def across(moment: datetime) -> float:
        return 100 * max((moment - start) / attention.RECENT, 0)

    most = max(counts)
    bar = Markup('<i style="height:{:.0f}%" title="{:,} confirmed from {}"></i>')
    bars = (
        bar.format(count and max(100 * count / most, 4), count, words.utc(start + place * _BAR))
        for place, count in enumerate(counts)
    )
    span = Markup('<u class="{}" style="right:{:.2f}%;width:{:.2f}%" title="{}"></u>')
    spans = (
        span.format(
            "bad" if each.cause in OUTAGES else "warn",
            100 - across(each.ended_at or now),
            across(each.ended_at or now) - across(each.started_at),
            in_words(each.cause, channel),
        )
        for each in met
        if (each.ended_at or now) > start
    )
    html = Markup(
        '<figure class="day"><div class="bars">{}</div><div class="spans">{}</div>'
        "<figcaption><small>24 h ago</small><small>12 h ago</small><small>Now</small></figcaption>"
        "<small>The bars are confirmed requests in each quarter of an hour. The marks below are incidents.</small>"
        "</figure>"
    )
    ui.draw(html.format(ui.joined(bars), ui.joined(spans)))


def _incidents(met: Sequence[Incident], channel: str, now: datetime) -> None:
    if not met:
        ui.empty("No incident is on record for the last 30 days.")
        return

    def lasted(incident: Incident) -> Markup:
        length = words.span((incident.ended_at or now) - incident.started_at)
        return ui.joined([length, *([] if incident.ended_at else [ui.badge("Ongoing", "bad")])], " ")

    ui.table(
        {
            "Incident": in_words(each.cause, channel) + ".",
            "Began": lists.moment(each.started_at, now),
            "Lasted": lasted(each),
        }
        for each in met[:_MOST_LISTED]
    )
    if len(met) > _MOST_LISTED:
        ui.say(f"These are the latest {_MOST_LISTED} of {len(met):,} in the last 30 days.")
