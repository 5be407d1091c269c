"""When a message that stands in a chat no longer says what is true, and what is done about it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from domain.alerts.state import mark_of
from domain.delivery import Result
from domain.delivery.facts import Facts, action_status
from domain.delivery.lifecycle import MAX_ATTEMPTS
from domain.messages.message import Message
from domain.messages.sent import NOTICE_ROOM, Form, Notice, Presence, SentMessage, form_of
from domain.senders.channels import channel_of
from domain.states import PERMANENT, ActionStatus, Operation, Outcome, Reason
from domain.text.formatted import Text
from domain.text.splitting import MAX_CAPTION_UNITS, MAX_UNITS, lead

WORTH_TRYING_FOR = timedelta(hours=24)

_FIRST, _LAST = 0, 9
# At 0, a storm's edits would not collapse into one, and would keep a critical alert waiting.
_OF_ALERTS = 2
_TRIES_FOR_A_LINK = 3
_WHY_DEAD = {
    ActionStatus.WITHDRAWN: Notice.WITHDRAWN,
    ActionStatus.CLOSED: Notice.CLOSED,
    ActionStatus.EXPIRED: Notice.LAPSED,
}


@dataclass(frozen=True, slots=True)
class Revision:
    operation: Operation
    # None for an edit that restores the message as it was meant.
    notice: Notice | None = None
    is_of_alerts: bool = False


def why_button_is_dead(facts: Facts, now: datetime) -> Notice | None:
    """And so why a press on it does not count."""
    # Someone who has accepted must learn that it is off.
    if facts.answer is not None and not facts.withdrawn:
        return Notice.ANSWERED
    # A link from an earlier version still leads somewhere, but an answer would be to what no longer holds.
    available = facts.action_available and not (facts.has_choices and facts.superseded)
    status = action_status(withdrawn=facts.withdrawn, available=available, deadline=facts.action_deadline, now=now)
    return _WHY_DEAD.get(status)


def revision(facts: Facts, sent: SentMessage | None, now: datetime) -> Revision | None:
    """None if the message is right as it is, or if nothing can be done about it."""
    if sent is None or sent.state is not Presence.STANDS or sent.notice is Notice.RECALLED:
        return None
    can_pin = channel_of(facts.delivery.channel).replaces_messages and not (facts.withdrawn or facts.superseded)
    return _correction(facts, sent, now) or (Revision(Operation.PIN) if sent.to_pin and can_pin else None)


def _correction(facts: Facts, sent: SentMessage, now: datetime) -> Revision | None:
    if facts.recalled and sent.can_delete and channel_of(facts.delivery.channel).replaces_messages:
        return Revision(Operation.DELETE)
    if sent.alerts and not facts.recalled:
        is_stale = sent.shows != mark_of(sent.alerts) or sent.notice is Notice.UNKNOWN
        return Revision(Operation.EDIT, is_of_alerts=True) if is_stale and sent.can_edit else None
    notice = Notice.RECALLED if facts.recalled else why_button_is_dead(facts, now) if sent.has_button else None
    if notice is Notice.CLOSED and facts.taken:
        notice = Notice.TAKEN
    if not sent.can_edit or notice is sent.notice:
        return None
    # Buttons are retired once, and do not come back.
    if sent.notice in _WHY_DEAD.values() and notice not in (Notice.ANSWERED, Notice.TAKEN, Notice.RECALLED):
        return None
    if sent.notice is Notice.TAKEN and notice not in (Notice.ANSWERED, Notice.WITHDRAWN, Notice.RECALLED):
        return None
    if notice is None and (facts.superseded or facts.withdrawn):
        return None
    return Revision(Operation.EDIT, notice)


def urgency(facts: Facts, wanted: Revision) -> tuple[int, int]:
    """Its priority, and how many attempts it gets. A dead link misleads least, so it gives way to all else."""
    if wanted.notice is Notice.ANSWERED:
        return _FIRST, MAX_ATTEMPTS
    if wanted.is_of_alerts:
        return _OF_ALERTS, MAX_ATTEMPTS
    if facts.kind is None or (wanted.notice in _WHY_DEAD.values() and not (facts.has_choices or facts.taken)):
        return _LAST, _TRIES_FOR_A_LINK
    return facts.kind.priority, MAX_ATTEMPTS


def revised(last: Message, form: Form | None, notice: Notice | None, words: Text) -> Message:
    """`last` is the notification's last part as it renders now, and `words` say the notice."""
    form = form or form_of(last)
    document = last.document if form is Form.FILE else None
    edit = replace(last, attachments=(), document=document, in_caption=form is not Form.TEXT)
    if notice is Notice.RECALLED:
        return replace(edit, text=words, buttons=())
    # The person's language may have changed since, and the text with it.
    room = MAX_CAPTION_UNITS if edit.in_caption else MAX_UNITS
    if notice is None:
        # An older edit may have changed the picture too.
        is_single = len(last.attachments) == 1 and last.attachments[0].type.can_be_edited_in
        picture = last.attachments if form is Form.CAPTION and is_single else ()
        return replace(edit, text=lead(last.text, room), attachments=picture)
    staying = tuple(row for row in last.buttons if all(each.stays for each in row))
    line = "\n\n" + lead(words, NOTICE_ROOM - 2)
    return replace(edit, text=lead(last.text, room - line.units) + line, buttons=staying)


def after_request(
    sent: SentMessage, operation: Operation, result: Result, notice: Notice | None, *, tried: Form | None = None
) -> SentMessage:
    """The message after a deletion, or after an edit that took it for `tried` and was to make it say `notice`."""
    is_out_of_reach = result.reason in (Reason.MESSAGE_GONE, Reason.TOO_OLD_TO_DELETE)
    if operation is Operation.DELETE:
        state = Presence.DELETED if result.outcome is Outcome.SENT else sent.state
        return replace(sent, state=state, can_delete=not is_out_of_reach)
    if is_out_of_reach and sent.form is None and tried is not None:
        # Telegram also refuses to edit a text as a caption, and a caption as a text.
        return replace(sent, form=Form.CAPTION if tried is Form.TEXT else Form.TEXT)
    if result.outcome is Outcome.FAILED:
        return replace(sent, can_edit=not is_out_of_reach)
    return replace(sent, notice=notice if result.outcome is Outcome.SENT else Notice.UNKNOWN)


def after_pin(sent: SentMessage, result: Result) -> SentMessage:
    return replace(sent, to_pin=result.outcome is not Outcome.SENT and result.reason not in PERMANENT)
