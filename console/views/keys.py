"""Keys for the API and the gateway. A new one's secret is shown once, and kept only while it is on the page."""

import re
from functools import partial

import streamlit as st

from config.tool_settings import gateway_note, takes_tools, tool_lines
from console import deployment, lists, ui
from console.actions import adding_form, clicks, confirmation
from console.actions.adding_form import AddingForm
from console.actions.confirmation import Question
from console.auth.access import Visit
from console.panels import attention
from console.wording import words
from db.core.calls import Json
from db.core.connection import Row
from db.keys import stored_keys
from db.monitoring import call_counts
from db.support.access import keys
from domain.health.dead_keys import of_dead_keys
from domain.keys.key import Scope

_ADDED = "added key"
_SCOPES = (
    "Send publishes, read looks things up, manage changes people, audiences and schedules, relay passes on any call of "
    "the Bot API, and admin does everything."
)
_MOST_NAMED = 5


def show(visit: Visit) -> None:
    clicks.carry_out(visit)
    form, name = adding_form.here(), ui.asked("name")
    form.carry_out(visit, _add)
    if found := name and keys.find(visit.conn, name):
        _one(visit, found)
        return
    ui.title("Keys", "What applications and tools sign in with. Those in the settings are not listed.")
    if not visit.member.is_admin:
        ui.kept_while_here().pop(_ADDED, None)
    if added := ui.kept_while_here().get(_ADDED):
        _secret(added)
        return
    if name:
        ui.notice("warn", f"There is no key “{name}”.")
    if dead := of_dead_keys(call_counts.dead_keys(visit.conn), visit.now):
        ui.notice("warn", dead.summary, attention.with_code(dead.fix))
    if visit.member.is_admin:
        _form(form)
    else:
        st.caption("Only an admin can add or revoke a key.")
    typed = lists.search_box("keys", "Find a key by its name or its bot")
    when_empty = f"No key's name or bot has “{typed}”." if typed else "No key has been added."
    lists.paged("keys", typed, partial(keys.page, visit.conn, typed), partial(_table, visit), when_empty)


def _table(visit: Visit, rows: list[Row]) -> None:
    ui.table({"Key": ui.link(row["name"], "keys", name=row["name"])} | _facts(visit, row) for row in rows)


def _facts(visit: Visit, key: Row) -> dict[str, object]:
    to = key["recipients"] or []
    named = ", ".join(to[:_MOST_NAMED]) + (f" and {len(to) - _MOST_NAMED:,} more" if len(to) > _MOST_NAMED else "")
    limits = {"Bot": key["bot"], "Kind": key["kind"], "To": named, "Prefix": key["prefix"]}
    return {
        "Scopes": ", ".join(key["scopes"]),
        "Limits": " · ".join(f"{name}: {value}" for name, value in limits.items() if value) or "None",
        "Added": lists.moment(key["created_at"], visit.now),
        "Last used": lists.moment(key["last_used_at"], visit.now) if key["last_used_at"] else "Never",
    }


def _form(form: AddingForm) -> None:
    with st.expander("Add a key", icon=":material/add:"), form.drawn("Add the key"):
        st.text_input("Name", max_chars=100, key=form.key("name"), placeholder="nas", autocomplete="off")
        st.multiselect("Scopes", [*map(str, Scope)], default=[Scope.SEND.value], key=form.key("scopes"))
        st.caption(_SCOPES)
        about = "Ids or chat:ID, with commas between. A tool that names nobody itself sends to these."
        st.text_input("Only to these recipients", max_chars=20_000, key=form.key("recipients"))
        st.caption(about)
        bot, kind, prefix = st.columns(3)
        bot.text_input("Only this bot", max_chars=100, key=form.key("bot"))
        kind.text_input("Only this kind", max_chars=100, key=form.key("kind"))
        prefix.text_input("Only ids with this prefix", max_chars=100, key=form.key("prefix"))


def _add(visit: Visit, form: AddingForm) -> None:
    actor, here = visit.admin(), ui.kept_while_here()
    to = form.text("recipients")
    body = {name: form.text(name) or None for name in ("name", "bot", "kind", "prefix")}
    # A lone comma is refused as an empty list, and never taken for no limit.
    recipients = [each for each in re.split(r"\s*,\s*", to) if each] if to else None
    more = {"scopes": form.value("scopes"), "recipients": recipients}
    here[_ADDED] = stored_keys.add(visit.conn, body | more, deployment.current().service, actor=actor)


def _secret(key: Json) -> None:
    settings = deployment.current().service
    more = "Copy it now. It is shown only this once, and is gone when you leave or reload this page."
    ui.notice("good", f"Added the key {key['name']}.", more)
    lines = {"Secret, for the HTTP API": key["secret"], "Bot token, for the gateway": key["bot_token"]}
    for about, line in (lines | (tool_lines(settings, key["secret"]) if takes_tools(key) else {})).items():
        if line:
            with st.container(gap=None, key=f"secret {about}"):
                st.caption(about)
                st.code(line, language=None, wrap_lines=True)
    if not takes_tools(key):
        st.caption("A key that can send and has recipients also gets the lines to paste into ntfy, Grafana and others.")
    elif note := gateway_note(settings):
        ui.say(attention.with_code(note))
    st.button("I have copied it", type="primary", on_click=ui.kept_while_here().pop, args=(_ADDED, None))


def _one(visit: Visit, key: Row) -> None:
    ui.title(key["name"], ui.joined(["A key · ", ui.link("All keys", "keys")]))
    ui.facts([*_facts(visit, key).items(), ("Its queue", ui.link("What waits", "waiting", key=key["name"]))])
    if visit.member.is_admin:
        confirmation.button("Revoke…", ("key", key["name"]), partial(_question, visit, key), icon="key_off")
    else:
        st.caption("Only an admin can revoke a key.")


def _question(visit: Visit, key: Row) -> Question:
    counts, used = keys.dependants(visit.conn, key["name"]), key["last_used_at"]
    effects = [
        f"It was last used {words.relative(used, visit.now)}." if used else "It has never been used.",
        "Whatever calls with it is refused from now on.",
        f"Still sent, unless you drop it first: {words.counted(counts['waiting'], 'waiting notification')}."
        if counts["waiting"]
        else "Nothing that it published is in a queue.",
        counts["schedules"] and f"Goes on publishing: {words.counted(counts['schedules'], 'schedule')}.",
        counts["heartbeats"] and f"No longer watched: {words.counted(counts['heartbeats'], 'heartbeat')}.",
    ]
    action = confirmation.leaving(partial(_revoke, key))
    return Question(f"Revoke “{key['name']}” for good?", " ".join(filter(None, effects)), "Revoke the key", action)


def _revoke(seen: Row, visit: Visit) -> str:
    if keys.revoke(visit.conn, seen, actor=visit.admin()):
        return "Revoked the key."
    return "Nothing was done: that key had already been revoked."
