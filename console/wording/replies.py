"""A reply that staff can paste to the person. It never quotes the message, or claims more than is known."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from console.wording.advice import way_back
from db.core.connection import Row
from domain.health.incidents import Incident
from domain.health.problem import TYPES
from domain.recipients.timezones import shown
from domain.senders.channels import channel_of
from domain.senders.holds import SERVER_FAILURES
from domain.senders.routes import TELEGRAM
from domain.states import EXPIRES, PAUSES_CHAT, Reason, Recall, State

# A kind's own name need not be a noun, or mean anything to the person: "shipped", "gateway".
_NOUNS = {
    **{kind: kind for kind in ("digest", "invitation", "message", "reminder")},
    "commitment_update": "update about your plans",
    "discovery": "suggestion",
    "feed": "activity update",
    "gateway": "message",
    "seat_offer": "seat offer",
    "welcome_back": "welcome-back message",
}
_NO_ACCESS = "our bot was not able to write to your Telegram chat at the time."
_BECAUSE: dict[str, str] = {
    **dict.fromkeys((*PAUSES_CHAT, Reason.PAUSED, Reason.MISSED_WHILE_PAUSED), _NO_ACCESS),
    Reason.DEADLINE_PASSED: "we could not send it promptly, and we do not send it late. We are sorry.",
    Reason.DEADLINE_BEFORE_RETRY: "our attempts to send it failed. We are sorry.",
    Reason.BLOCKED: "our bot was blocked in your Telegram at the time.",
    Reason.PREFERENCE_OFF: "your notifications were switched off.",
    Reason.MUTED: "you had muted this kind of notification.",
    Reason.ORGANIZER_IGNORED: "you had chosen to ignore its organizer.",
    Reason.OVER_CAP: "you had already had as many messages of that kind as we send in such a time.",
    Reason.SHARES_MESSAGE: "it concerned a text that shares its message with others.",
    Reason.LEFT_AUDIENCE: "you were no longer subscribed to it when it was to go out.",
    Reason.ALREADY_ANSWERED: "you had already answered it.",
    Reason.UNLINKED: "our bot was not connected to your account. Connect it to get future notifications.",
    Reason.NOT_PERMITTED: "we did not have your permission to send you notifications.",
    Reason.INELIGIBLE: "your account was not eligible for notifications at the time.",
    Reason.WITHDRAWN: "it was withdrawn first.",
    Reason.SUPERSEDED: "a newer update replaced it.",
    Reason.ACTION_UNAVAILABLE: "what it offered was no longer available.",
    Reason.APPLICATION_DECLINED: "it no longer applied when it was about to go out.",
    Reason.NOTHING_LEFT: "nothing in it applied any more.",
    Reason.DOCUMENTS_FORBIDDEN: "it had to go as a file, and the group does not let our bot send files.",
    Reason.TOPIC_CLOSED: "the group's topic was closed. An admin of the group can reopen it.",
    Reason.TOPIC_UNKNOWN: "the group's topic could not be found.",
}
_BECAUSE_ELSEWHERE: dict[str, str] = {
    **_BECAUSE,
    **dict.fromkeys((*PAUSES_CHAT, Reason.PAUSED, Reason.MISSED_WHILE_PAUSED), "we could not write to you there."),
    Reason.UNLINKED: "we had no address for you.",
    Reason.PREFERENCE_OFF: "you had unsubscribed, or switched your notifications off.",
    Reason.MAIL_REFUSED: "the mail server refused it. Could you check the address in your account?",
    Reason.MAILBOX_UNKNOWN: "the mail server did not know your address. Could you check it in your account?",
}
_RAN_OUT = "its time ran out before we could deliver it. We are sorry."
_OUR_FAULT = "of a technical problem on our side. We are sorry."
_WAITS: dict[str, str] = {
    Reason.SCHEDULED: "It is scheduled for later.",
    Reason.OUTSIDE_HOURS: "It is waiting for the hours in which you chose to get such messages.",
    Reason.SNOOZED: "Your notifications are snoozed, and it is waiting for that to end.",
    Reason.ALERT_SILENCED: "Someone has silenced that alert. It will come if it is still firing when the silence ends.",
    Reason.AWAITING_LINK: "It will come as soon as you connect our bot to your account.",
    Reason.AWAITING_DIGEST: "It is waiting for your next digest.",
    Reason.AWAITING_BATCH: "It will come together with others like it, in one message.",
    Reason.BEHIND_EARLIER: "It is waiting for an earlier message, so that you get the two in order.",
    Reason.EVENT_PAUSED: "We have paused it for now.",
}
_AFTER_A_RECALL: dict[str, str] = {
    Recall.DELETED: "We withdrew it afterwards, and deleted it from the chat.",
    Recall.BLANKED: "We withdrew it afterwards, and removed its text.",
    Recall.FILE_STAYS: "We withdrew it afterwards, and removed its text.",
    Recall.REPLACED: "We withdrew it afterwards, and a newer version has taken its place.",
}
_WITHDRAWN_SINCE = "We withdrew it afterwards, so please disregard it."
_WITHOUT_ATTACHMENT = "An attachment could not be sent with it."


def reply(found: Row) -> str:
    text = _reply(found) + _outage(found) + _back_to_telegram(found)
    if found["which_bot"] is None:
        return text
    return re.sub(r"\b(our|the) bot\b", lambda words: f"{words[0]} @{found['which_bot']}", text, count=1)


def _moment(timezone: str, moment: datetime) -> str:
    place = shown(timezone).rpartition("/")[2].replace("_", " ")
    return f"{moment.astimezone(ZoneInfo(timezone)):%-d %B at %H:%M} ({place} time)"


def _outage(found: Row) -> str:
    outage: Incident | None = found["outage"]
    server = channel_of(found["channel"]).words.server_to_recipients
    if outage is None:
        # Too few failures for an incident can still have cost this one its time.
        has_met_one = (found["last_error"] or "").partition(":")[0] in SERVER_FAILURES
        return f" When we last tried, we got no proper answer from {server}." if has_met_one else ""
    what = TYPES[outage.cause].excuse.format(server=server)
    zone, began = ZoneInfo(found["timezone"]), _moment(found["timezone"], outage.started_at)
    if outage.ended_at is None:
        return f" From {began}, {what}, and that is not mended yet."
    end = outage.ended_at.astimezone(zone)
    day = "" if end.date() == outage.started_at.astimezone(zone).date() else f"{end:%-d %B} at "
    return f" From {began} until {day}{end:%H:%M}, {what}."


def _reply(found: Row) -> str:
    at = partial(_moment, found["timezone"])
    thing = _NOUNS.get(found["kind"], "notification")
    state = found["state"]
    if state is None:
        return f"Your {thing} dates from {at(found['due_at'])}. We no longer keep the record of its delivery."
    if not (State(state).is_open or channel_of(found["channel"]).has_bots):
        return _on_another_channel(found, thing, at)
    if state == State.SENT and found["recall"]:
        since = _AFTER_A_RECALL.get(found["recall"], _WITHDRAWN_SINCE)
        return f"Telegram accepted your {thing} on {at(found['finished_at'])}. {since}"
    if state == State.SENT:
        twice = " You may have received it twice." if found["doubts"] else ""
        if found["reason"] == Reason.TOPIC_IGNORED:
            twice = f" It is in the main chat, which has no topics.{twice}"
        if found["reason"] == Reason.ATTACHMENT_MISSING:
            twice = f" {_WITHOUT_ATTACHMENT}{twice}"
        if found["digest_id"]:
            twice = f" It is in one message with others.{twice}"
        if found["is_answered"]:
            return f"Telegram accepted your {thing} on {at(found['finished_at'])}, and we have your answer.{twice}"
        if found["operation"] == "edit":
            twice = f" It changed an earlier message there, without a sound.{twice}"
        return f"Telegram accepted your {thing} on {at(found['finished_at'])}. Look in the chat with our bot.{twice}"
    if State(state).is_open:
        opening = (
            "has not been confirmed yet, though it may have reached you" if found["doubts"] else "has not gone out yet"
        )
        waits = _WAITS.get(found["reason"], "We are still trying to send it.")
        expected = None if found["outage"] else found["next_attempt_at"]
        upcoming = f" We expect to try on {at(expected)}." if expected else ""
        if found["reason"] == Reason.SNOOZED and found["has_commands"]:
            upcoming += " You can end the snooze by sending /snooze off to our bot."
        return f"Your {thing} {opening}. {waits}{upcoming}"
    if state == State.UNCERTAIN:
        text = (
            f"We tried to send your {thing} of {at(found['due_at'])}, but Telegram never confirmed it, "
            "so we cannot tell whether it reached you. Could you look in the chat with our bot?"
        )
    else:
        because = _because(found, _BECAUSE, at)
        fate = "reached you only in part" if found["parts_sent"] else "was not delivered"
        text = f"Your {thing} of {at(found['due_at'])} {fate}, because {because}"
        if found["reason"] in (Reason.PREFERENCE_OFF, Reason.MUTED) and found["has_commands"]:
            text += " You can change that by sending /settings to our bot."
    if found["pause_reason"]:
        way = way_back(found["pause_reason"], found["channel"])
        text += f" To get notifications again, {way[0].lower()}{way[1:]}"
    return text


def _on_another_channel(found: Row, thing: str, at: Callable[[datetime], str]) -> str:
    words = channel_of(found["channel"]).words
    how = words.means.format(name=found["channel"])
    if found["state"] == State.SENT:
        twice = " You may have received it twice." if found["doubts"] else ""
        missing = f" {_WITHOUT_ATTACHMENT}" if found["reason"] == Reason.ATTACHMENT_MISSING else ""
        more = f" {_WITHDRAWN_SINCE}" if found["recall"] else f"{words.where_to_look}{missing}{twice}"
        return f"We sent your {thing} {how} on {at(found['finished_at'])}{_instead(found)}.{more}"
    if found["state"] == State.UNCERTAIN:
        return f"We tried to send your {thing} of {at(found['due_at'])} {how}, but cannot tell whether it reached you."
    because = _because(found, _BECAUSE_ELSEWHERE, at)
    text = f"Your {thing} of {at(found['due_at'])} was not delivered {how}, because {because}"
    if any(each["state"] == State.UNCERTAIN for each in found["earlier"]):
        return f"{text} We had tried another way first, and cannot tell whether that reached you."
    return text + (" We could not reach you in Telegram either." if _telegram_first(found) else "")


def _because(found: Row, causes: dict[str, str], at: Callable[[datetime], str]) -> str:
    """A delivery can expire while its offer is still open, so the reason alone does not say that time ran out."""
    because, prospect = causes.get(found["reason"], _OUR_FAULT), found["prospect"]
    if found["reason"] not in EXPIRES:
        return because
    if prospect.ran_out:
        return _RAN_OUT
    return f"{because} What it offered is open until {at(prospect.open_until)}." if prospect.open_until else because


def _telegram_first(found: Row) -> Row | None:
    return next((each for each in found["earlier"] if each["channel"] == TELEGRAM), None)


def _back_to_telegram(found: Row) -> str:
    first = _telegram_first(found)
    if first is None or not first["pause_reason"] or (found["pause_reason"] and found["channel"] == TELEGRAM):
        return ""
    way = way_back(first["pause_reason"])
    return f" To get notifications in Telegram again, {way[0].lower()}{way[1:]}"


def _instead(found: Row) -> str:
    first = _telegram_first(found)
    if first is None:
        return ""
    if first["state"] == State.UNCERTAIN:
        return ", because Telegram had not confirmed it"
    return ", because we could not reach you in Telegram"
