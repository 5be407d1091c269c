"""Who did what, and when."""

from functools import partial

import streamlit as st

from console import lists, ui, words
from console.access import Visit
from db.connection import Row
from db.support import trail

_ACTIONS = {
    "add_staff": "Added an account",
    "check_token": "Asked for a check of every sender",
    "erase_recipient": "Erased a recipient",
    "export": "Exported a list",
    "forget_bot": "Forgot a bot",
    "lock_sign_in": "Locked a name after wrong passwords",
    "no_sender": "Found no sender for a channel",
    "pause_sending": "Paused all sending",
    "remove_staff": "Removed an account",
    "skip_change": "Had the webhook skip a change",
    "resubscribe": "Subscribed again, by the link in a mail",
    "resume_sending": "Resumed sending",
    "retry": "Retried",
    "reveal": "Revealed content",
    "review": "Marked as reviewed",
    "send_test": "Sent a test message",
    "set_chat_preference": "Changed a chat's preference",
    "set_staff_password": "Set a password",
    "set_staff_role": "Changed a role",
    "sign_in": "Signed in",
    "sign_out": "Signed out",
    "token_accepted": "Accepted a token again",
    "token_refused": "Refused a token",
    "unsubscribe": "Unsubscribed, by the link in a mail",
}


def show(visit: Visit) -> None:
    ui.title("Audit", "Who did what, and when.")
    left, right = st.columns(2)
    actor = left.selectbox("Who", trail.actors(visit.conn), index=None, placeholder="Anyone")
    action = right.selectbox("What", trail.actions(visit.conn), index=None, placeholder="Anything", format_func=_did)
    fetch = partial(trail.page, visit.conn, actor=actor, action=action)
    when_empty = "Nothing is on record. Sign-ins, retries, reviews, reveals and pauses would appear here."
    lists.paged("audit", (actor, action), fetch, partial(_table, visit), when_empty)


def _did(action: str) -> str:
    return _ACTIONS.get(action, words.label(action))


def _table(visit: Visit, rows: list[Row]) -> None:
    ui.table(
        ("When", "Who", "What", "Notification", "Details"),
        (
            (
                lists.moment(row["at"], visit.now),
                row["actor"],
                _did(row["action"]),
                ui.notification_link(row["delivery_id"]) if row["delivery_id"] else "",
                " · ".join(f"{words.label(name)}: {words.value(value)}" for name, value in row["detail"].items()),
            )
            for row in rows
        ),
    )
