"""Events for many people: how far each is, and pausing, resuming, withdrawing or recalling one."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import partial

import streamlit as st
from markupsafe import Markup

from console import lists, ui
from console.actions import clicks
from console.auth.access import Visit
from console.wording import words
from db.core import calls
from db.core.connection import Row
from db.monitoring import workers
from db.support.announcing import broadcasts
from domain.content.broadcasts import Broadcast, Control, Phase
from domain.delivery.explanations import RECALLS
from domain.states import Recall

_TONES: dict[Phase, ui.Tone] = {
    Phase.SCHEDULED: "plain",
    Phase.UNDER_WAY: "info",
    Phase.PAUSED: "warn",
    Phase.FINISHED: "plain",
    Phase.WITHDRAWN: "late",
    Phase.BEING_RECALLED: "info",
    Phase.RECALLED: "late",
    Phase.PARTLY_RECALLED: "warn",
    Phase.RECALL_FAILED: "bad",
    Phase.RECALL_ASKED: "late",
}
_DONE = {
    Control.PAUSE: "The event is paused.",
    Control.RESUME: "The event is resumed.",
    Control.WITHDRAW: "The event is withdrawn.",
    Control.RECALL: "The event is withdrawn, and what was sent is being taken back.",
}
# An estimate counts every recipient and all that is queued ahead, so a list makes only so many.
_ESTIMATED_EVENTS, _ESTIMATED_RECIPIENTS = 5, 100_000


def show(visit: Visit) -> None:
    clicks.carry_out(visit)
    key = ui.asked("key")
    event = broadcasts.find(visit.conn, key) if key else None
    if event is None:
        _all(visit, key)
    else:
        _one(visit, event)


def _all(visit: Visit, asked: str) -> None:
    ui.title("Broadcasts", "Events for more than one person. This page refreshes itself.")
    st.text_input("Open any event by its key", key="broadcasts.key", on_change=_open_typed, max_chars=1000)
    if asked:
        ui.empty(f"There is no event with the key “{asked}”.")
    counts = broadcasts.waiting(visit.conn)
    ui.heading("Still to finish")
    when_empty = "No broadcast is waiting. One that is scheduled, under way or paused would appear here."
    lists.paged("open", None, partial(broadcasts.under_way, visit.conn, counts), partial(_open, visit), when_empty)
    ui.heading("Ended", f"Among the latest {broadcasts.LOOKS_BACK:,} events. Open an older one by its key.")
    when_empty = "None of those is a broadcast that has ended."
    lists.paged("ended", None, partial(broadcasts.ended, visit.conn, counts), partial(_ended, visit), when_empty)


def _open_typed() -> None:
    st.query_params["key"] = st.session_state["broadcasts.key"].strip()


def _open(visit: Visit, rows: list[Row]) -> None:
    lines, recipients, events = [], 0, [Broadcast(**row) for row in rows]
    recalls = broadcasts.recalls(visit.conn, events)
    for place, event in enumerate(events):
        if place < _ESTIMATED_EVENTS and recipients < _ESTIMATED_RECIPIENTS:
            recipients += event.total
            estimate = _estimate(visit, event, calls.get_event(visit.conn, event.key))
        else:
            estimate = ui.link("Open it to see", "broadcasts", key=event.key)
        phase = _state(visit, event, recalls.get(event.id, {}))
        lines.append({"Event": _name(event), "State": phase, "Progress": _progress(event), "Should be done": estimate})
    ui.table(lines)


def _ended(visit: Visit, rows: list[Row]) -> None:
    events = [Broadcast(**row) for row in rows]
    recalls = broadcasts.recalls(visit.conn, events)
    ui.table(
        {
            "Event": _name(event),
            "State": _state(visit, event, recalls.get(event.id, {})),
            "Recipients": f"{event.recipients:,}",
            "Published": lists.moment(event.published_at, visit.now),
        }
        for event in events
    )


def _one(visit: Visit, event: Broadcast) -> None:
    progress = calls.get_event(visit.conn, event.key)
    to = f"{words.label(event.kind)} to {words.counted(event.recipients, 'recipient')} "
    phase = _phase(visit, event, progress["recall"] or {})
    ui.title(event.key, ui.joined([to, phase, " · ", ui.link("All broadcasts", "broadcasts")]))
    _controls(visit, event, progress["states"])
    counts = progress["states"] | {None: progress["pruned"]}
    ui.tiles(
        *(
            ui.tile(words.label(state or "pruned"), f"{counts[state]:,}", tone=tone)
            for state, tone in lists.TONES.items()
            if counts[state]
        )
    )

    def time(at: datetime | None) -> Markup | None:
        return lists.moment(at, visit.now) if at else None

    operators = broadcasts.operators(visit.conn, event)

    def deed(name: str, at: datetime | None) -> Markup | None:
        return ui.with_note(time(at), f"By {operators[name] or 'the application'}") if at else None

    ui.facts(
        [
            ("Progress", _progress(event)),
            ("Should be done", _estimate(visit, event, progress) if event.is_open else None),
            ("Audiences", ", ".join(progress["audiences"]) or None),
            ("Not in an inbox yet", _unexpanded(progress["unexpanded"])),
            ("Published", time(event.published_at)),
            ("Due", time(event.due_at) if event.due_at > event.published_at else None),
            ("Deadline", time(event.deadline)),
            ("Paused", None if event.withdrawn_at else deed("paused", event.paused_at)),
            ("Withdrawn", deed("withdrawn", event.withdrawn_at)),
            ("Recall asked", deed("recalled", event.recalled_at)),
            ("Notifications", ui.link("List them", "search", q=event.key)),
        ]
    )
    if progress["steps"]:
        ui.heading("Steps", "Nothing of a step is in an inbox before it starts.")
        ui.table(_step(visit, each) for each in progress["steps"])
    if recall := progress["recall"]:
        ui.heading("Recall")
        ui.table({"Notifications": f"{recall[each]:,}", "Outcome": RECALLS[each]} for each in Recall if each in recall)


def _unexpanded(count: int) -> Markup | None:
    return ui.with_note(f"{count:,}", "Counted as pending. It changes as people join and leave.") if count else None


def _step(visit: Visit, step: calls.Json) -> dict[str, object]:
    about = [
        step["after_seconds"] and f"{words.span(timedelta(seconds=step['after_seconds']))} after the one before",
        step["send_at_local"] and f"at {step['send_at_local']} on each person's clock",
        f"by {step['channel']}" if step["sends"] else "sends nothing",
        step["exclusive"] and "ends the earlier offers",
    ]
    at = step["started_at"] or step["ended_at"] or step["due_at"]
    return {
        "Step": ui.with_note(words.step(step["number"]), ", ".join(filter(None, about))),
        "State": ui.with_note(words.label(step["state"]), step["explanation"]),
        "When": lists.moment(datetime.fromisoformat(at), visit.now) if at else "After the one before",
        "Notified": f"{step['notified']:,}",
    }


def _controls(visit: Visit, event: Broadcast, states: dict[str, int]) -> None:
    if not visit.member.is_operator:
        st.caption("Only an operator can pause, resume, withdraw or recall.")
        return

    def button(control: Control, label: str, icon: str, *, is_allowed: bool = True) -> None:
        act, key = partial(_carry_out, event, control), f"{control}.{event.id}"
        clicks.button(label, act, key=key, icon=f":material/{icon}:", disabled=not is_allowed)

    def confirmed(control: Control, label: str, icon: str, warning: str) -> None:
        is_allowed = event.allows(control)
        # A new key closes it once it has been used.
        key = f"{control}.{event.id}.{is_allowed}"
        with st.popover(label, key=key, icon=f":material/{icon}:", disabled=not is_allowed):
            if is_allowed:
                ui.notice("warn", f"{label} “{event.key}” for good?", warning)
                button(control, f"{label} for {words.counted(event.recipients, 'recipient')}", icon)

    stops = (
        f"What is still unsent, now {event.waiting:,}, will never be sent. "
        f"{'No further step starts. ' if event.has_open_steps else ''}"
        "The event leaves every inbox, and its buttons are retired."
    )
    # Each keeps its place, so that the second half of a double click cannot land on another.
    with st.container(horizontal=True):
        button(Control.PAUSE, "Pause", "pause", is_allowed=event.allows(Control.PAUSE))
        button(Control.RESUME, "Resume", "play_arrow", is_allowed=event.allows(Control.RESUME))
        confirmed(Control.WITHDRAW, "Withdraw", "block", f"{stops} What was sent stays in the chats.")
        takes_back = (
            f"What was sent, now {states['sent']:,}, is deleted from the chats, or blanked if it is too old. "
            "A mail or a line of a digest or a batch cannot be taken back."
        )
        confirmed(Control.RECALL, "Recall", "delete", takes_back if event.withdrawn_at else f"{stops} {takes_back}")


def _carry_out(shown: Broadcast, control: Control, visit: Visit) -> str:
    if not broadcasts.control(visit.conn, shown, control, actor=visit.operator()):
        return "Nothing was done: the event had changed since it was shown."
    if control is Control.RECALL and not workers.alive(visit.conn):
        return "The event is withdrawn. No worker is running, so nothing is taken back yet."
    return _DONE[control]


def _name(event: Broadcast) -> Markup:
    return ui.with_note(ui.link(event.key, "broadcasts", key=event.key), words.label(event.kind))


def _state(visit: Visit, event: Broadcast, recalls: Mapping[str, int]) -> Markup:
    checked, counts = sum(recalls.values()), {Recall.PENDING: "still to do", Recall.STAYS: "can still be read"}
    note = ", ".join(f"{recalls[each]:,} {said}" for each, said in counts.items() if each in recalls)
    if 0 < checked < event.total:
        note = f"Of {checked:,} checked: {note or 'none refused'}. Open it for all."
    return ui.with_note(_phase(visit, event, recalls), note)


def _phase(visit: Visit, event: Broadcast, recalls: Mapping[str, int]) -> Markup:
    phase = event.phase(visit.now, recalls)
    return ui.badge(words.label(phase), _TONES[phase])


def _progress(event: Broadcast) -> Markup:
    ended = event.total - event.waiting
    return ui.with_note(ui.meter(ended, event.total), f"{ended:,} of {event.total:,} ended, {event.waiting:,} to go")


def _estimate(visit: Visit, event: Broadcast, progress: calls.Json) -> Markup:
    if progress["done"]:
        return ui.with_note("It has just ended", "")
    if progress["withdrawn"]:
        return ui.with_note("No more is sent", "The counts follow as a worker puts that on record.")
    # Each of these has a deadline of its own, and not the event's.
    has_later_steps = any(each["number"] or each["send_at_local"] for each in progress["steps"])
    if progress["paused"]:
        expiry = "Its deadline has passed." if event.deadline <= visit.now else f"It expires {_when(visit, event)}."
        return ui.with_note("Not while it is paused", "" if has_later_steps else expiry)
    if not workers.alive(visit.conn):
        return ui.with_note("No estimate", "No worker is running.")
    if has_later_steps and event.has_open_steps:
        return ui.with_note("No estimate", "A follow-up, or someone's local time, is still to come.")
    if progress["estimated_done_at"] is None:
        return ui.with_note("No estimate", "Its sender is on hold, or has never run.")
    at = datetime.fromisoformat(progress["estimated_done_at"])
    if at >= event.deadline and not has_later_steps:
        return ui.with_note("Not before its deadline", f"What is still unsent expires {_when(visit, event)}.")
    return ui.with_note(f"in {words.span(at - visit.now)}" if at > visit.now else "any moment", words.utc(at))


def _when(visit: Visit, event: Broadcast) -> str:
    return words.relative(event.deadline, visit.now)
