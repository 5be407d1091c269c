"""The longest queues by chat and by key, and dropping one."""

from dataclasses import asdict

import streamlit as st

from console import lists, ui
from console.actions.transient_state import Held, Slot
from console.auth.access import Visit
from console.wording import words
from db.support.deliveries import waiting
from domain.senders.routes import chat_named

_PREVIEW: Slot[waiting.Preview] = Slot("waiting.preview")


def show(visit: Visit) -> None:
    ui.title("Waiting", "What has not been sent yet, by chat and by key.")
    left, right = st.columns(2)
    with left:
        chat = _typed("Chat's id or @name", "chat")
    with right:
        key = _typed("Key's name", "key")
    if chat and chat_named(chat) is None:
        ui.empty(f"“{chat}” is not a chat's id or @name.")
    elif chat or key:
        ui.say(ui.link("All queues", "waiting"))
        _one(visit, waiting.Selection(chat=chat_named(chat), key=key or None))
    else:
        _all(visit)


def _typed(label: str, name: str) -> str:
    def keep_in_address() -> None:
        st.query_params[name] = st.session_state[f"waiting.{name}"].strip()

    asked = st.session_state[f"waiting.{name}"] = ui.asked(name)
    st.text_input(label, key=f"waiting.{name}", on_change=keep_in_address, max_chars=1000)
    return asked


def _all(visit: Visit) -> None:
    for name, queues in zip(("chat", "key"), waiting.longest_queues(visit.conn), strict=True):
        ui.heading(f"By {name}", f"The {waiting.MOST_LISTED} longest queues.")
        if not queues:
            ui.empty(f"Nothing waits {'for any chat' if name == 'chat' else 'from any key'}.")
            continue
        ui.table(
            {name.capitalize(): ui.link(each, "waiting", **{name: each}), "Waiting": f"{count:,}"}
            for each, count in queues
        )


def _one(visit: Visit, selection: waiting.Selection) -> None:
    # The figures stay as they are until the operator has decided, so that what is dropped is what was shown.
    held = _PREVIEW.get(selection) if visit.member.is_operator else None
    shown = held.value if held else waiting.preview(visit.conn, selection)
    if not shown.total:
        ui.empty("Nothing waits there.")
        return
    ui.table(
        {
            "Kind": words.label(each.kind),
            "Key": each.key or "",
            "Waiting": ui.with_note(f"{each.count:,}", each.scheduled and f"{each.scheduled:,} scheduled for later"),
            "Oldest": ui.with_note(ui.notification_link(each.oldest_id), lists.moment(each.oldest_at, visit.now)),
        }
        for each in shown.groups
    )
    if not visit.member.is_operator:
        st.caption("Only an operator can drop what waits.")
    elif held:
        _confirm(visit, held)
    # The key names the selection, so a click that was meant for another one is lost rather than misapplied.
    elif st.button("Drop…", icon=":material/delete_sweep:", key=f"waiting.ask {asdict(selection)}"):
        _PREVIEW.put(shown, selection)
        st.rerun()


def _confirm(visit: Visit, held: Held[waiting.Preview]) -> None:
    counted = words.counted(held.value.total, "notification")
    more = "They will never be sent, and leave the inbox. What is published from now on is not affected."
    ui.notice("warn", f"Drop these {counted} for good?", more)
    with st.container(horizontal=True):
        is_clicked = st.button(f"Drop {counted}", type="primary", key=f"{held.token}.confirm")
        _PREVIEW.dismissal(held, "Cancel")
    if is_clicked:
        dropped = waiting.drop(visit.conn, held.value, actor=visit.operator())
        _PREVIEW.drop()
        ui.announce(f"Dropped {words.counted(dropped, 'notification')}." if dropped else "None of them waits any more.")
