"""The words in which a delivery's fate is recorded. They are stored, so a value never changes."""

from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    PENDING = "pending"
    SENDING = "sending"
    SENT = "sent"
    FAILED = "failed"
    EXPIRED = "expired"
    SUPPRESSED = "suppressed"
    UNCERTAIN = "uncertain"

    @property
    def is_open(self) -> bool:
        return self in (State.PENDING, State.SENDING)


class Outcome(StrEnum):
    """How one attempt went."""

    STARTED = "started"
    SENT = "sent"
    FAILED = "failed"
    UNCERTAIN = "uncertain"


class Purpose(StrEnum):
    """What a delivery says. All that goes to an endpoint is a delivery, so that one pace covers it."""

    NOTIFICATION = "notification"
    # The one value that is not stored as such: its row is a notification whose payload is the call.
    GATEWAY_CALL = "gateway_call"
    # These three carry notifications, their items, in one message: at a person's time, when a kind's window closes,
    # and when too many texts wait for one chat.
    DIGEST = "digest"
    BATCH = "batch"
    BACKLOG = "backlog"
    WELCOME_BACK = "welcome_back"
    # Brings a sent message up to date: retires its buttons, shows the answer, or takes it back.
    REVISION = "revision"
    REPLY = "reply"

    @property
    def policy(self) -> "Policy":
        return _POLICIES[self]


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    """The rules that differ between purposes."""

    # It has an event and that event's kind. So it can be paused and checked live, and its outcome is a change.
    has_event: bool = False
    # It goes to wherever the person is then, and obeys their settings. Otherwise it stays in one chat.
    follows_person: bool = False
    # It is not sent if it fell due while the endpoint was paused.
    drops_backlog: bool = False
    tries_paused_chat: bool = False
    can_be_listed: bool = False
    carries_items: bool = False
    # It has no time or consent of its own: each item is decided on as if it went alone.
    defers_to_items: bool = False


_POLICIES = {
    Purpose.NOTIFICATION: Policy(has_event=True, follows_person=True, drops_backlog=True, can_be_listed=True),
    # Where the application takes the bot's updates, Tellwell may not hear that a person has come back.
    Purpose.GATEWAY_CALL: Policy(has_event=True, follows_person=True, tries_paused_chat=True),
    # A digest is no backlog itself: each of its items is judged by when it fell due.
    Purpose.DIGEST: Policy(follows_person=True, carries_items=True),
    Purpose.BATCH: Policy(follows_person=True, carries_items=True, defers_to_items=True),
    Purpose.BACKLOG: Policy(follows_person=True, carries_items=True, defers_to_items=True),
    Purpose.WELCOME_BACK: Policy(follows_person=True, drops_backlog=True),
    Purpose.REVISION: Policy(),
    Purpose.REPLY: Policy(),
}


class Operation(StrEnum):
    SEND = "send"
    EDIT = "edit"
    DELETE = "delete"
    PIN = "pin"


class Recall(StrEnum):
    """How far a notification has been taken back."""

    PENDING = "pending"
    STAYS = "stays"
    UNKNOWN = "unknown"
    FILE_STAYS = "file_stays"
    BLANKED = "blanked"
    DELETED = "deleted"
    REPLACED = "replaced"
    NOT_SENT = "not_sent"


class ActionStatus(StrEnum):
    AVAILABLE = "available"
    WITHDRAWN = "withdrawn"
    CLOSED = "closed"
    EXPIRED = "expired"


class Preference(StrEnum):
    NORMAL = "normal"
    SILENT = "silent"
    OFF = "off"


class Reason(StrEnum):
    # Why it is still open.
    QUEUED = "queued"
    SCHEDULED = "scheduled"
    RETRY_SCHEDULED = "retry_scheduled"
    MANUAL_RETRY = "manual_retry"
    OUTSIDE_HOURS = "outside_hours"
    SNOOZED = "snoozed"
    ALERT_SILENCED = "alert_silenced"
    AWAITING_LINK = "awaiting_link"
    AWAITING_DIGEST = "awaiting_digest"
    AWAITING_BATCH = "awaiting_batch"
    CHAT_BUSY = "chat_busy"
    BEHIND_EARLIER = "behind_earlier"
    CHAT_HELD = "chat_held"
    BOT_HELD = "bot_held"
    SENDING_PAUSED = "sending_paused"
    TELEGRAM_UNREACHABLE = "telegram_unreachable"
    SENDER_UNREACHABLE = "sender_unreachable"
    SENDER_FAILING = "sender_failing"
    AWAITING_CHECK = "awaiting_check"
    CHECK_UNANSWERED = "check_unanswered"
    EVENT_PAUSED = "event_paused"
    AWAITING_UPLOAD = "awaiting_upload"
    IN_FLIGHT = "in_flight"
    BETWEEN_PARTS = "between_parts"

    # What a request met.
    CONFIRMED = "confirmed"
    CONFIRMED_BY_PRESS = "confirmed_by_press"
    TOPIC_IGNORED = "topic_ignored"
    ATTACHMENT_MISSING = "attachment_missing"
    CONNECT_FAILED = "connect_failed"
    NOT_STARTED = "not_started"
    TIMEOUT = "timeout"
    CONNECTION_DROPPED = "connection_dropped"
    SERVER_ERROR = "server_error"
    UNREADABLE_REPLY = "unreadable_reply"
    LEASE_LAPSED = "lease_lapsed"
    SENDER_ERROR = "sender_error"
    RATE_LIMITED = "rate_limited"
    BLOCKED = "blocked"
    DEACTIVATED = "deactivated"
    KICKED = "kicked"
    CHAT_NOT_FOUND = "chat_not_found"
    NO_WRITE_ACCESS = "no_write_access"
    DOCUMENTS_FORBIDDEN = "documents_forbidden"
    TOPIC_CLOSED = "topic_closed"
    TOPIC_UNKNOWN = "topic_unknown"
    CHAT_MIGRATED = "chat_migrated"
    FORMATTING_REFUSED = "formatting_refused"
    BUTTON_REFUSED = "button_refused"
    MESSAGE_GONE = "message_gone"
    TOO_OLD_TO_DELETE = "too_old_to_delete"
    PIN_REFUSED = "pin_refused"
    SERVER_TOO_OLD = "server_too_old"
    PHOTO_REFUSED = "photo_refused"
    ATTACHMENT_REFUSED = "attachment_refused"
    MEDIA_FORBIDDEN = "media_forbidden"
    FILE_ID_REFUSED = "file_id_refused"
    MALFORMED_REQUEST = "malformed_request"
    UNEXPECTED_REFUSAL = "unexpected_refusal"
    TOKEN_REFUSED = "token_refused"
    ACCOUNT_REFUSED = "account_refused"
    MAIL_DEFERRED = "mail_deferred"
    MAIL_REFUSED = "mail_refused"
    MAILBOX_UNKNOWN = "mailbox_unknown"
    # Only stored records have it.
    FORCED_FAILURE = "forced_failure"

    # Why Tellwell gave up.
    ATTEMPTS_EXHAUSTED = "attempts_exhausted"
    NOT_REPEATED = "not_repeated"
    RESTORED = "restored"
    SENDER_HELD = "sender_held"
    NO_SENDER = "no_sender"
    UNKNOWN_KIND = "unknown_kind"
    CANNOT_RENDER = "cannot_render"
    INTERNAL_ERROR = "internal_error"

    # Why it is too late.
    DEADLINE_PASSED = "deadline_passed"
    ACTION_EXPIRED = "action_expired"
    DEADLINE_BEFORE_RETRY = "deadline_before_retry"

    # Why it is not permitted, wanted or useful.
    WITHDRAWN = "withdrawn"
    SUPERSEDED = "superseded"
    ACTION_UNAVAILABLE = "action_unavailable"
    UNLINKED = "unlinked"
    NOT_PERMITTED = "not_permitted"
    PAUSED = "paused"
    MISSED_WHILE_PAUSED = "missed_while_paused"
    INELIGIBLE = "ineligible"
    MUTED = "muted"
    PREFERENCE_OFF = "preference_off"
    ORGANIZER_IGNORED = "organizer_ignored"
    LEFT_AUDIENCE = "left_audience"
    OVER_CAP = "over_cap"
    ALERT_RESOLVED = "alert_resolved"
    ALERT_ACKNOWLEDGED = "alert_acknowledged"
    NEVER_TOLD = "never_told"
    SHARES_MESSAGE = "shares_message"
    APPLICATION_DECLINED = "application_declined"
    NOTHING_LEFT = "nothing_left"
    ALREADY_SENT = "already_sent"
    ALREADY_ANSWERED = "already_answered"


CONFIRMS = frozenset({Reason.CONFIRMED, Reason.CONFIRMED_BY_PRESS, Reason.TOPIC_IGNORED, Reason.ATTACHMENT_MISSING})
MAY_HAVE_ARRIVED = frozenset(
    {
        Reason.TIMEOUT,
        Reason.CONNECTION_DROPPED,
        Reason.SERVER_ERROR,
        Reason.UNREADABLE_REPLY,
        Reason.LEASE_LAPSED,
        Reason.SENDER_ERROR,
    }
)
REFUSES_SENDER = frozenset({Reason.TOKEN_REFUSED, Reason.ACCOUNT_REFUSED})
REFUSES_ATTACHMENT = frozenset(
    {Reason.PHOTO_REFUSED, Reason.ATTACHMENT_REFUSED, Reason.MEDIA_FORBIDDEN, Reason.FILE_ID_REFUSED}
)
PAUSES_CHAT = frozenset(
    {Reason.BLOCKED, Reason.DEACTIVATED, Reason.KICKED, Reason.CHAT_NOT_FOUND, Reason.NO_WRITE_ACCESS}
    | {Reason.MAILBOX_UNKNOWN}
)
PERMANENT = PAUSES_CHAT | {
    Reason.DOCUMENTS_FORBIDDEN,
    Reason.TOPIC_CLOSED,
    Reason.TOPIC_UNKNOWN,
    Reason.MESSAGE_GONE,
    Reason.PIN_REFUSED,
    Reason.MALFORMED_REQUEST,
    Reason.MAIL_REFUSED,
    Reason.FORCED_FAILURE,
}
EXPIRES = frozenset({Reason.DEADLINE_PASSED, Reason.ACTION_EXPIRED, Reason.DEADLINE_BEFORE_RETRY})
SUPPRESSES = frozenset(
    {
        Reason.WITHDRAWN,
        Reason.SUPERSEDED,
        Reason.ACTION_UNAVAILABLE,
        Reason.UNLINKED,
        Reason.NOT_PERMITTED,
        Reason.PAUSED,
        Reason.MISSED_WHILE_PAUSED,
        Reason.INELIGIBLE,
        Reason.MUTED,
        Reason.PREFERENCE_OFF,
        Reason.ORGANIZER_IGNORED,
        Reason.LEFT_AUDIENCE,
        Reason.OVER_CAP,
        Reason.ALERT_RESOLVED,
        Reason.ALERT_ACKNOWLEDGED,
        Reason.NEVER_TOLD,
        Reason.SHARES_MESSAGE,
        Reason.APPLICATION_DECLINED,
        Reason.NOTHING_LEFT,
        Reason.ALREADY_SENT,
        Reason.ALREADY_ANSWERED,
    }
)


def unconfirmed_state(reason: Reason, *, doubts: int) -> State:
    """The state of a delivery that `reason` ended, after `doubts` attempts that may have arrived."""
    if doubts:
        return State.UNCERTAIN
    if reason in EXPIRES:
        return State.EXPIRED
    return State.SUPPRESSED if reason in SUPPRESSES else State.FAILED
