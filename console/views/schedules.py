"""Schedules, and one schedule's coming times."""

import json
from datetime import datetime
from functools import partial

import streamlit as st
from cronsim import CronSim
from markupsafe import Markup

from console import lists, ui
from console.actions import clicks, confirmation
from console.actions.confirmation import Question
from console.auth.access import Visit
from console.wording import words
from db.core.connection import Row, read_as
from db.delivery.history import audit
from db.support.announcing import schedules
from domain.recipients.timezones import shown
from domain.steps.schedule import Schedule

_REVEALED = "revealed schedule"
_MOST_NAMED = 5


def show(visit: Visit) -> None:
    clicks.carry_out(visit)
    name = ui.asked("name")
    if found := name and schedules.find(visit.conn, name):
        _one(visit, found)
        return
    ui.title("Schedules", "Events that are published again and again. Those that fail come first.")
    if name:
        ui.notice("warn", f"There is no schedule “{name}”.")
    typed = lists.search_box("schedules", "Find a schedule")
    when_empty = f"No schedule's name has “{typed}”."
    if not typed:
        when_empty = "There is no schedule yet. The application makes them, and so does “tellwell schedules”."
    lists.paged("schedules", typed, partial(schedules.page, visit.conn, typed), partial(_table, visit), when_empty)


def _table(visit: Visit, rows: list[Row]) -> None:
    ui.table(
        {
            "Schedule": ui.with_note(ui.link(row["name"], "schedules", name=row["name"]), words.label(row["kind"])),
            "When": ui.with_note(_in_words(row, visit.now), _zone(row)),
            "Next": next(iter(_coming(row, visit.now)), ui.badge("Ended", "plain")),
            "Last event": ui.with_note(ui.badge("Failed", "bad"), row["last_error"])
            if row["last_error"]
            else _last(row),
        }
        for row in rows
    )


def _in_words(schedule: Row, now: datetime) -> str:
    return CronSim(schedule["cron"], now).explain()


def _zone(schedule: Row) -> str:
    return f"In {shown(schedule['timezone'])}" if schedule["timezone"] else "On each recipient's own clock"


def _coming(schedule: Row, now: datetime) -> list[Markup]:
    """Worked out here, since the stored times grow old while no worker runs."""
    times = map(datetime.fromisoformat, read_as(Schedule, schedule).coming(now))
    return [ui.with_note(f"{at:%a %-d %b %Y, %H:%M}", words.relative(at, now) if at.tzinfo else "") for at in times]


def _last(schedule: Row) -> object:
    key = schedule["last_key"]
    return ui.link(key, "broadcasts", key=key) if key else "None yet"


def _to(schedule: Row) -> Markup:
    named = [ui.link(f"the audience {each}", "audiences", name=each) for each in schedule["audiences"] or ()]
    named += map(ui.person_link, schedule["recipients"] or ())
    more = f" and {len(named) - _MOST_NAMED:,} more" if len(named) > _MOST_NAMED else ""
    return ui.joined([ui.joined(named[:_MOST_NAMED], ", "), more])


def _one(visit: Visit, schedule: Row) -> None:
    ui.title(schedule["name"], ui.joined(["A schedule · ", ui.link("All schedules", "schedules")]))
    if schedule["last_error"]:
        ui.notice("bad", "Its last event could not be published.", schedule["last_error"])
    left, right = st.columns([3, 2], gap="large")
    with left:
        ui.heading("Details")
        ui.facts(
            [
                ("When", ui.with_note(_in_words(schedule, visit.now), ui.verbatim(schedule["cron"]))),
                ("Zone", _zone(schedule)),
                ("Until", schedule["until"] and lists.moment(schedule["until"], visit.now)),
                ("Kind", words.label(schedule["kind"])),
                ("To", _to(schedule)),
                ("Bot", schedule["bot"]),
                ("Set by the key", schedule["key_name"]),
                ("Last event", _last(schedule)),
            ]
        )
        ui.heading("Content")
        _content(visit, schedule)
    with right:
        ui.heading("Coming times", _zone(schedule))
        if coming := _coming(schedule, visit.now):
            ui.facts((str(place), each) for place, each in enumerate(coming, 1))
        else:
            ui.empty("It has no further time.")
    if visit.member.is_operator:
        question = partial(_question, schedule, visit.now)
        confirmation.button("Delete…", ("schedule", schedule["name"]), question, icon="delete")


def _content(visit: Visit, schedule: Row) -> None:
    here, which = ui.kept_while_here(), (schedule["name"], schedule["version"])
    if not visit.member.is_operator:
        here.pop(_REVEALED, None)
        st.caption("Hidden. Only an operator can reveal it, or delete the schedule.")
        return

    def reveal(visit: Visit) -> str:
        if here.get(_REVEALED) != which:
            audit(visit.conn, visit.operator(), "reveal_schedule", name=schedule["name"])
            here[_REVEALED] = which
        return "Revealing it is on record."

    # What a changed schedule says has not been revealed.
    if event := here.get(_REVEALED) == which and schedules.event(visit.conn, schedule):
        for file in event.get("attachments") or ():
            file.pop("content", None)
        st.code(json.dumps(event, indent=2, ensure_ascii=False), language=None, wrap_lines=True)
        st.button("Hide content", icon=":material/visibility_off:", on_click=here.pop, args=(_REVEALED, None))
    else:
        st.caption("Hidden. Revealing it is recorded under your name.")
        clicks.button("Reveal content", reveal, key=f"reveal {which}", icon=":material/visibility:")


def _question(schedule: Row, now: datetime) -> Question:
    what = ui.joined([f"{_in_words(schedule, now)}, to ", _to(schedule), "."])
    more = "It publishes nothing more, and time zones that it has yet to reach get nothing. What was sent stays."
    action = confirmation.leaving(partial(_delete, schedule))
    return Question(f"Delete “{schedule['name']}” for good?", ui.with_note(what, more), "Delete the schedule", action)


def _delete(seen: Row, visit: Visit) -> str:
    if schedules.delete(visit.conn, seen, actor=visit.operator()):
        return "Deleted the schedule."
    return "Nothing was done: the schedule was changed or deleted after you were asked."
