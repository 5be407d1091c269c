"""Who did what, and when."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import partial

import streamlit as st

from console import lists, ui
from console.auth.access import Visit
from console.wording import words
from db.core.connection import Row
from db.support.access import trail

_ACTIONS = {
    "acknowledge_alerts": "Acknowledged alerts",
    "remove_heartbeat": "Removed a heartbeat",
    "resolve_alerts": "Marked alerts as resolved",
    "silence_alerts": "Silenced alerts",
    "unacknowledge_alerts": "Undid an acknowledgement",
    "unsilence_alerts": "Ended a silence",
    "add_key": "Added a key",
    "add_member": "Added a member to an audience",
    "add_staff": "Added an account",
    "change_members": "Changed an audience's members",
    "delete_audience": "Deleted an audience",
    "delete_schedule": "Deleted a schedule",
    "put_audience": "Added or changed an audience",
    "put_schedule": "Added or changed a schedule",
    "check_token": "Asked for a check of every sender",
    "dismiss_dead_keys": "Dismissed the problem of dead keys",
    "drop_waiting": "Dropped what waited",
    "erase_recipient": "Erased a recipient",
    "export": "Exported a list",
    "export_recipient": "Exported a recipient",
    "forget_bot": "Forgot a bot",
    "lock_sign_in": "Locked a name after wrong passwords",
    "no_sender": "Found no sender for a channel",
    "pause_event": "Paused a broadcast",
    "pause_sending": "Paused all sending",
    "recall_event": "Recalled a broadcast",
    "remove_member": "Removed a member from an audience",
    "remove_staff": "Removed an account",
    "restore": "Restored or moved the database",
    "resubscribe": "Subscribed again, by the link in a mail",
    "resume_event": "Resumed a broadcast",
    "resume_mailbox": "Resumed a mailbox",
    "resume_sending": "Resumed sending",
    "retry": "Retried",
    "retry_webhook": "Had the webhook send again",
    "reveal": "Revealed content",
    "reveal_schedule": "Revealed a schedule's content",
    "reveal_reply": "Revealed a reply",
    "answer_reply": "Answered a reply",
    "dismiss_reply": "Marked a reply as needing no answer",
    "reopen_reply": "Marked a reply as needing an answer",
    "review": "Marked as reviewed",
    "revoke_key": "Revoked a key",
    "send_announcement": "Sent or scheduled an announcement",
    "test_announcement": "Sent a test of an announcement",
    "send_test": "Sent a test message",
    "set_chat_preference": "Changed a chat's preference",
    "set_staff_password": "Set a password",
    "snooze_chat": "Changed a chat's snooze",
    "set_staff_role": "Changed a role",
    "sign_in": "Signed in",
    "sign_out": "Signed out",
    "skip_change": "Had the webhook skip a change",
    "slow_sign_in": "Slowed tries at a name after wrong passwords",
    "token_accepted": "Accepted a token again",
    "put_bot": "Added or changed a bot",
    "remove_bot": "Removed a bot",
    "token_refused": "Refused a token",
    "token_rejected": "Rejected a replacement token",
    "token_replaced": "Replaced a token",
    "unsubscribe": "Unsubscribed, by the link in a mail",
    "withdraw_event": "Withdrew a broadcast",
}
_FIRST_DAY, _LAST_DAY = date(2000, 1, 1), date(2099, 12, 31)


def show(visit: Visit) -> None:
    ui.title("Audit", "Who did what, and when.")
    who, what, start, end = st.columns([3, 3, 2, 2])
    with who:
        actor = _choice("Who", "who", trail.distinct(visit.conn, "actor"), "Anyone", str)
    with what:
        action = _choice("What", "what", trail.distinct(visit.conn, "action"), "Anything", _did)
    with start:
        first = _day("From (UTC)", "from")
    with end:
        last = _day("To (UTC)", "to")
    filters = (actor, action, first, last)
    if any(filters):
        ui.say(ui.link("Clear the filters", "audit"))
    if first and last and first > last:
        when_empty = "The first day is after the last."
    elif any(filters):
        when_empty = "Nothing on record matches these filters."
    else:
        when_empty = "Nothing is on record. Sign-ins, retries, reviews, reveals and pauses would appear here."
    since = datetime.combine(first, time(), UTC) if first else None
    until = datetime.combine(last, time(), UTC) + timedelta(days=1) if last else None
    fetch = partial(trail.page, visit.conn, actor=actor, action=action, since=since, until=until)
    lists.paged("audit", filters, fetch, partial(_table, visit), when_empty)


def _choice(label: str, name: str, options: list[str], unset: str, shown_as: Callable[[str], str]) -> str | None:
    asked = st.session_state[f"audit.{name}"] = ui.asked(name) or None
    # A value that is not on record finds nothing. Dropping it would show everything, as if that were the answer.
    offered = sorted({*options, asked} if asked else options, key=shown_as)
    return st.selectbox(
        label,
        offered,
        index=None,
        format_func=shown_as,
        placeholder=unset,
        key=f"audit.{name}",
        on_change=partial(_keep_in_address, name),
    )


def _day(label: str, name: str) -> date | None:
    asked = ui.asked(name)
    day = st.session_state[f"audit.{name}"] = _as_day(asked)
    st.date_input(
        label,
        value=None,
        min_value=_FIRST_DAY,
        max_value=_LAST_DAY,
        format="YYYY-MM-DD",
        key=f"audit.{name}",
        on_change=partial(_keep_in_address, name),
    )
    if asked and day is None:
        ui.notice("warn", f"“{asked}” is not a day that can be used, so it is ignored.")
    return day


def _as_day(text: str) -> date | None:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return None
    return day if _FIRST_DAY <= day <= _LAST_DAY else None


def _keep_in_address(name: str) -> None:
    """The address is the filters' only memory, so they survive a reload and can be shared."""
    if chosen := st.session_state[f"audit.{name}"]:
        st.query_params[name] = str(chosen)
    else:
        st.query_params.pop(name, None)


def _did(action: str) -> str:
    return _ACTIONS.get(action, words.label(action))


def _table(visit: Visit, rows: list[Row]) -> None:
    ui.table(
        {
            "When": lists.moment(row["at"], visit.now),
            "Who": row["actor"],
            "What": _did(row["action"]),
            "Notification": ui.notification_link(row["delivery_id"]) if row["delivery_id"] else "",
            "Details": " · ".join(
                f"{words.label(name)}: {words.value(value)}" for name, value in row["detail"].items()
            ),
        }
        for row in rows
    )
