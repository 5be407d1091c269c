"""The last look at an announcement, and sending what was looked at."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import streamlit as st

from console import ui
from console.actions import clicks
from console.auth.access import Visit
from console.wording import words
from db.content import previews
from db.core.calls import Json, Refusal
from db.support.announcing import announcement_outlook, announcements
from db.support.announcing.announcement_outlook import Outlook
from db.support.announcing.announcements import Sending
from domain.content.announcement import Draft, Timing, Unfinished
from domain.content.kinds import Kind
from domain.delivery.prospects import Way
from domain.states import Reason

_REVIEW, _CONFIRMED = "review", "confirmed"
# People join and leave all the time, so only a change beyond this share asks for another look.
_DRIFT = 0.05
_WAYS = {
    Way.NEVER: "Will not get it",
    Way.LATER: "Will get it later",
    Way.BY_FALLBACK: "By another channel",
    Way.IF_THEY_LINK: "Only if they connect in time",
}
_RESULTS = {
    Sending.DONE_BEFORE: "It had been sent already, and was not sent again.",
    Sending.DRAFT_CHANGED: "Nothing was sent: the draft has changed since you reviewed it.",
}


@dataclass(frozen=True, slots=True)
class Ready:
    """A draft whose every version can be rendered."""

    draft: Draft
    kind: Kind
    # The event's fields for what it says, and its bot.
    content: Json
    # How many messages Telegram counts for one person.
    weight: int


@dataclass(frozen=True, slots=True)
class _Review:
    of: Ready
    outlook: Outlook
    at: datetime
    token: str = field(default_factory=lambda: secrets.token_hex(8))


def offer(visit: Visit, ready: Ready | None) -> None:
    here = ui.kept_while_here()
    if _REVIEW in here and here[_REVIEW].of != ready:
        del here[_REVIEW]
    if st.button("Review", icon=":material/fact_check:", disabled=ready is None) and ready:
        here.pop(_REVIEW, None)
        try:
            here[_REVIEW] = _reviewed(visit, ready)
        except (Unfinished, Refusal) as problem:
            ui.notice("warn", "It cannot be sent yet.", explained(problem, ready.draft))
    if review := here.get(_REVIEW):
        _show(review)


def was_confirmed_here(key: str) -> bool:
    return bool(ui.kept_while_here().get(_CONFIRMED) == key)


def explained(problem: Exception, draft: Draft) -> str:
    if not isinstance(problem, Refusal):
        return str(problem)
    name, _, rest = problem.field.partition("[")
    place = int(rest.partition("]")[0] or 0)
    if name == "attachments" and rest:
        return f"The file “{draft.files[place]['name']}” is no longer stored. Remove it, and add it again."
    if name == "audiences" and rest:
        return f"The audience “{draft.audiences[place]}” has been deleted. Remove it."
    return f"{problem}."


def _reviewed(visit: Visit, ready: Ready) -> _Review:
    draft = ready.draft
    event = ready.content | draft.addressing(visit.now) | {"key": draft.key}
    with previews.rehearsal(visit.conn, event):
        pass
    found = announcement_outlook.outlook(visit.conn, draft, ready.content, ready.kind, visit.now, weight=ready.weight)
    return _Review(ready, found, visit.now)


def _show(review: _Review) -> None:
    outlook, draft = review.outlook, review.of.draft
    about = "about " if outlook.checked < outlook.total else ""

    def figure(count: int) -> str:
        return f"{about}{count:,}" if count or not about else "hardly any"

    missed, later = outlook.count(Way.NEVER, Way.IF_THEY_LINK), outlook.count(Way.LATER)
    reached = outlook.total - missed
    takes = words.span(max(outlook.takes, timedelta(seconds=1)))
    spread = "In all, spread over the time zones" if draft.timing is Timing.LOCAL else "If nothing else is waiting"
    ui.tiles(
        ui.tile("Will get it", figure(reached), f"{figure(later)} of them later" if later else "", "good"),
        ui.tile(
            "Will not",
            figure(missed),
            f"Of {words.counted(outlook.total, 'person', 'people')}",
            "warn" if missed else None,
        ),
        ui.tile("Sending takes", f"about {takes}", spread),
    )
    if reasons := [(each, count) for each, count in outlook.counts.most_common() if each.reason]:
        ui.table(
            {"People": ui.unbroken(figure(count)), "Outcome": _WAYS[each.way], "Why": _why(each.reason, review.of.kind)}
            for each, count in reasons
            if each.reason
        )
    sample = f" The shares come from a sample of {outlook.checked:,}." if about else ""
    st.caption(f"As things stood at {words.utc(review.at)}. Someone in several audiences counts once.{sample}")
    ui.facts(
        [
            ("To", ", ".join(draft.audiences)),
            ("As", f"{words.label(review.of.kind.name)}, through the bot {review.of.content['bot']}"),
            ("When", _when(draft, review.at)),
        ]
    )
    if not outlook.has_worker:
        ui.notice("warn", "No worker is running.", "Nothing is sent until one starts.")
    elif outlook.held_for:
        ui.notice("warn", "This bot is not sending at the moment.", words.why(outlook.held_for))
    is_now = draft.timing is Timing.NOW
    if is_now and not outlook.total:
        ui.notice("warn", "These audiences have no members.", "There is nobody to send it to.")
        return
    label = f"{'Send now to' if is_now else 'Schedule for'} {words.counted(outlook.total, 'person', 'people')}"
    # The key names the review, so a click that was meant for an earlier one cannot confirm this one.
    clicks.button(label, partial(_send, review), key=f"send.{review.token}", type="primary", icon=":material/send:")


def _why(reason: Reason, kind: Kind) -> str:
    if reason is Reason.DEADLINE_PASSED and kind.lifetime:
        return f"This kind expires {words.span(kind.lifetime)} after it is due, and their turn would come later."
    return words.why(reason)


def _when(draft: Draft, now: datetime) -> object:
    if draft.timing is Timing.NOW:
        return "Now"
    if draft.timing is Timing.LOCAL:
        late = "Where that time has passed, it goes at once, unless it has expired."
        return ui.with_note(f"{draft.reading:%a %-d %b %Y %H:%M} on each person's clock", late)
    moment = draft.moment(now, draft.zone)
    return ui.with_note(words.local(moment, draft.zone), f"{words.utc(moment)}, {words.relative(moment, now)}")


def _send(review: _Review, visit: Visit) -> str:
    author, draft, counted = visit.operator(), review.of.draft, review.outlook.total
    ui.kept_while_here().pop(_REVIEW, None)
    ui.kept_while_here()[_CONFIRMED] = draft.key
    if announcements.was_sent(visit.conn, draft):
        return _RESULTS[Sending.DONE_BEFORE]
    total = announcement_outlook.head_count(visit.conn, draft.audiences)
    if abs(total - counted) > _DRIFT * counted:
        return f"Nothing was sent: the audiences now have {total:,} members, not {counted:,}. Review it again."
    try:
        event = review.of.content | draft.addressing(visit.now)
        result = announcements.send(visit.conn, author, draft, event, recipients=total)
    except (Unfinished, Refusal):
        return "Nothing was sent: its time has passed, or something that it needs is gone. Review it again."
    done = "The announcement is on its way." if draft.timing is Timing.NOW else "The announcement is scheduled."
    return _RESULTS.get(result, done)
