"""A test message through any sender, and what became of the latest."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import streamlit as st

from console import lists, ui
from console.auth.access import Visit
from console.wording import words
from db.core.calls import Refusal
from db.senders import controls
from db.support import people
from db.support.deliveries import entries
from domain.health import Snapshot

_DOUBLE_CLICK = timedelta(seconds=10)
_LATEST = "test.latest"


@dataclass(frozen=True, slots=True)
class _Test:
    to: str
    sender: str
    at: datetime
    # It has one of these two.
    notification_id: int | None = None
    refusal: str | None = None


def offer(visit: Visit, seen: Snapshot) -> None:
    if not visit.member.is_operator:
        return
    ui.heading("Send a test message", "It obeys the person's settings, like any other.")
    with st.form("test", border=False):
        to = ui.cleaned(st.text_input("Recipient id, or chat:ID", max_chars=200)).strip()
        names = {words.sender(each.name, each.channel): each.name for each in seen.senders}
        sender = names[st.selectbox("Through", names) if len(names) > 1 else next(iter(names))]
        submitted = st.form_submit_button("Send test", icon=":material/send:")
    if submitted:
        # Taken out first, so that an older success never stands for a test that the database did not take.
        st.session_state[_LATEST] = _send(visit, to, sender, st.session_state.pop(_LATEST, None))
    if latest := st.session_state.get(_LATEST):
        _show(visit, latest)


def _send(visit: Visit, to: str, sender: str, last: _Test | None) -> _Test:
    if last and last.notification_id and (last.to, last.sender) == (to, sender) and visit.now - last.at < _DOUBLE_CLICK:
        return last
    if not to.startswith("chat:") and people.person(visit.conn, to) is None:
        return _Test(to, sender, visit.now, refusal=f"There is no recipient “{to}”.")
    try:
        sent = controls.send_test(visit.conn, to, actor=visit.operator(), sender=sender)
    except Refusal as refusal:
        return _Test(to, sender, visit.now, refusal=words.refusal(refusal.field, refusal.problem))
    return _Test(to, sender, visit.now, notification_id=sent)


def _show(visit: Visit, latest: _Test) -> None:
    headline = f"Your test of {words.utc(latest.at)}:"
    if latest.notification_id is None:
        ui.notice("bad", headline, f"Not sent. {latest.refusal}")
        return
    for test in entries.read(visit.conn, [latest.notification_id]):
        error = test["last_error"] if test["state"] != "sent" else None
        more = ui.with_note(test["explanation"] or lists.PRUNED, error)
        ui.notice(lists.TONES[test["state"]], headline, more, link=ui.notification_link(test["id"]))
