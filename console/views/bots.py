"""The bots, those in trouble first. A token passes through here on its way to the database, and is never shown."""

import asyncio
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import streamlit as st
from markupsafe import Markup

from bot import registration
from config import SettingsError, encryption
from console import deployment, lists, ui
from console.actions import adding_form, clicks, confirmation
from console.actions.adding_form import AddingForm
from console.actions.confirmation import Question
from console.auth.access import Visit
from console.panels import attention, sender_list
from console.wording import words
from db.core.calls import Refusal
from db.core.connection import Row, brief_transaction
from db.monitoring.health import snapshot
from db.senders import stored_bots
from db.support import bots
from db.support.paging import SIZE
from domain.health import Problem, Snapshot, problems

_DONE = "stored bot"
_OWN_KEY = (
    "TELLWELL_SECRET_KEY is not set here, so the token is encrypted with a key in the console's state folder. Workers "
    "on another machine or in another container cannot read it, until all have the same TELLWELL_SECRET_KEY."
)


def show(visit: Visit) -> None:
    clicks.carry_out(visit)
    form, name = adding_form.here(), ui.asked("name")
    form.carry_out(visit, partial(_store, name))
    seen = snapshot(visit.conn)
    found = problems(seen)
    # Reversed, so that each bot keeps its gravest.
    troubles = {each.sender: each for each in reversed(found)}
    own = stored_bots.listed(visit.conn, name) if name else []
    if own:
        ui.title(name, ui.joined(["A bot · ", ui.link("All bots", "bots")]))
    else:
        ui.title("Bots", "The Telegram bots that Tellwell sends through. Those in trouble come first.")
    wanted = (each for each in found if each.name == "wrong_secret_key" or (own and each.sender == name))
    ui.draw(attention.notices((attention.of_problem(each, seen) for each in wanted), on="bots"))
    if done := ui.kept_while_here().get(_DONE):
        ui.notice("good", done, "Running processes take it up within seconds.")
    if own:
        _one(visit, own[0], _facts(own[0], seen, troubles), form)
        return
    if name:
        ui.notice("warn", f"There is no bot “{name}”.", link=ui.link("All bots", "bots"))
    elif visit.member.is_admin:
        with st.expander("Add a bot", icon=":material/add:"):
            _form(form, None)
    else:
        st.caption("Only an admin can add or remove a bot.")
    _list(visit, seen, troubles)


def _list(visit: Visit, seen: Snapshot, troubles: Mapping[str | None, Problem]) -> None:
    listed, rank = stored_bots.listed(visit.conn), sender_list.ranks(seen)
    typed = lists.search_box("bots", f"Find one of {len(listed):,} bots") if len(listed) > SIZE else ""
    found = [each for each in listed if sender_list.matches(typed, each["name"], each["username"])]
    found.sort(key=lambda each: rank(each["name"]))

    def table(rows: list[Row]) -> None:
        shown = [row["item"] for row in rows]
        ui.table({"Bot": ui.link(bot["name"], "bots", name=bot["name"])} | _facts(bot, seen, troubles) for bot in shown)

    when_empty = f"No bot's name or username has “{typed}”." if typed else "There is no bot yet."
    lists.paged("bots", typed, lists.slices(found), table, when_empty)


def _facts(bot: Row, seen: Snapshot, troubles: Mapping[str | None, Problem]) -> dict[str, object]:
    rate = bot["rate_per_second"] and f"At most {bot['rate_per_second']:,} messages a second"
    return {
        "At Telegram": ui.with_note(f"@{bot['username']}", f"Id {bot['id']}") if bot["username"] else "Not known yet",
        "State": _state(bot["name"], seen, troubles.get(bot["name"])),
        "Its updates": "Tellwell polls" if bot["updates"] == "poll" else "The application forwards",
        "Its token": ui.with_note("In the settings" if bot["source"] == "settings" else "Stored, encrypted", rate),
    }


def _state(name: str, seen: Snapshot, trouble: Problem | None) -> Markup:
    sender = next((each for each in seen.senders if each.name == name), None)
    state = words.sending(sender, seen) if sender else "Stopped"
    tone: ui.Tone = "bad" if state != "Running" else "warn" if trouble else "good"
    return ui.with_note(ui.badge(state, tone), trouble and trouble.summary)


def _one(visit: Visit, bot: Row, facts: Mapping[str, object], form: AddingForm) -> None:
    name = bot["name"]
    ui.facts([*facts.items(), ("More", ui.link("Its last 24 hours", "senders", q=name))])
    if bot["source"] == "settings":
        st.caption("This bot comes from the settings, so it is changed and removed there.")
    elif not visit.member.is_admin:
        st.caption("Only an admin can replace a bot's token, or remove it.")
    else:
        with st.expander("Replace its token", icon=":material/key:"):
            _form(form, bot)
        confirmation.button("Remove…", ("bot", name), partial(_question, visit, bot), icon="delete")


def _form(form: AddingForm, bot: Row | None) -> None:
    with form.drawn("Replace the token" if bot else "Add the bot"):
        if bot is None:
            st.text_input("Name", max_chars=200, key=form.key("name"), placeholder="club", autocomplete="off")
        st.text_input("Token, from @BotFather", type="password", max_chars=1000, key=form.key("token", is_secret=True))
        st.checkbox(
            "Our own program receives this bot's messages",
            value=bool(bot and bot["updates"] == "forwarded"),
            key=form.key("forwarded"),
        )
        st.number_input(
            "Messages a second, if it has a limit of its own",
            min_value=1,
            value=bot["rate_per_second"] if bot else None,
            key=form.key("rate"),
        )
        if isinstance(deployment.current().service.key_source("secret_key"), Path):
            st.caption(_OWN_KEY)


def _store(replaced: str, visit: Visit, form: AddingForm) -> None:
    """`replaced` is the bot whose page this is, if any."""
    token, here, name = form.take_secret("token"), ui.kept_while_here(), replaced or form.text("name")
    here.pop(_DONE, None)
    body = {
        "token": token,
        "updates": "forwarded" if form.value("forwarded") else "poll",
        "rate_per_second": form.value("rate"),
    }
    store = asyncio.run(registration.prepare(deployment.current().service, name, body, actor=visit.admin()))
    # Telegram may have taken a while to answer.
    visit.admin()
    _require_the_workers_key(visit)
    with brief_transaction(visit.conn):
        is_there = bots.lock(visit.conn, name) is not None
        if is_there and not replaced:
            raise Refusal("name", "there is already a bot of this name. Open it to replace its token", 409)
        if replaced and not is_there:
            raise Refusal("name", "this bot has been removed meanwhile", 409)
        username = store(visit.conn)["username"]
    here[_DONE] = f"Replaced the token of @{username}." if replaced else f"Added @{username} as the bot {name}."


def _require_the_workers_key(visit: Visit) -> None:
    """The console needs the key for nothing else, so it is the process most likely to have been left without."""
    try:
        if encrypted := stored_bots.token_in_use(visit.conn):
            encryption.decrypt(deployment.current().service, encrypted)
    except SettingsError:
        problem = "cannot be stored, since the workers could not decrypt it. Give the console their TELLWELL_SECRET_KEY"
        raise Refusal("token", problem, 503) from None


def _question(visit: Visit, bot: Row) -> Question:
    name = bot["name"]
    counts = bots.dependants(visit.conn, name)
    others = [
        counts["steps"] and words.counted(counts["steps"], "later step of an event", "later steps of events"),
        counts["schedules"] and words.counted(counts["schedules"], "schedule"),
        counts["audiences"] and words.counted(counts["audiences"], "public audience"),
        counts["keys"] and words.counted(counts["keys"], "key"),
    ]
    effects = [
        f"What waits for it fails: now {words.counted(counts['waiting'], 'delivery', 'deliveries')}."
        if counts["waiting"]
        else "No delivery waits for it now.",
        f"These depend on it too: {', '.join(filter(None, others))}." if any(others) else "",
        "Its people stay linked, so adding the same bot again brings them back.",
    ]
    action = confirmation.leaving(partial(_remove, name, counts["version"]))
    return Question(
        f"Remove the bot {name}, @{bot['username']}?", " ".join(filter(None, effects)), "Remove the bot", action
    )


def _remove(name: str, version: int | None, visit: Visit) -> str:
    waiting = bots.remove(visit.conn, name, version, actor=visit.admin())
    if waiting is None:
        return "Nothing was done: the bot was removed, or given another token, after you were asked."
    return f"Removed the bot. {words.counted(waiting, 'waiting delivery', 'waiting deliveries')} will fail."
