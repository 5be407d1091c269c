"""What staff can do about a delivery that has ended. Whether to retry is said by the retry's own checks."""

from collections.abc import Mapping

from db.delivery.manual_retry import CannotRetry
from db.delivery.notifications import UNDELIVERED
from domain.senders.channels import channel_of
from domain.senders.routes import TELEGRAM
from domain.states import EXPIRES, Reason, State

_WAYS_BACK = {
    Reason.BLOCKED: "Open the chat with the bot in Telegram and unblock it.",
    Reason.DEACTIVATED: "Connect another Telegram account, with a new link from the application.",
    Reason.KICKED: "Have an admin of the group add the bot again.",
    Reason.CHAT_NOT_FOUND: "Open the bot in Telegram and press Start, or connect again with a new link.",
    Reason.NO_WRITE_ACCESS: "Open the bot in Telegram and press Start. In a group, have an admin allow it to post.",
    Reason.MAILBOX_UNKNOWN: "Correct their address in the application, or have staff resume it if it works again.",
}
_THEIR_CHOICE = "It is the person's choice, and staff cannot override it."
_NO_LONGER_TRUE = "Sending it now would mislead."
_PUBLISH_AGAIN = "If it still matters, the application must publish a new event."
_ASK_FIRST = "Ask the person whether it arrived. Retry only if a duplicate would do less harm than a loss."

# Mending these shows in the checks, which then let a retry through.
_MENDING_IS_SEEN: Mapping[str, str] = {
    **{reason: f"Ask them to {way[0].lower()}{way[1:]}" for reason, way in _WAYS_BACK.items()},
    Reason.PAUSED: "The Recipients page says what the person must do to come back.",
    Reason.UNKNOWN_KIND: "Have a developer define the kind again on every worker.",
    Reason.UNLINKED: "Ask the person to connect that bot, or give that address, in the application.",
    Reason.NOT_PERMITTED: "The person can give permission in the application.",
    Reason.INELIGIBLE: "If this is wrong, correct it in the application.",
}
# Whether these have been mended shows only on trying.
_MENDING_IS_UNSEEN: Mapping[str, str] = {
    **dict.fromkeys(
        (Reason.MALFORMED_REQUEST, Reason.FORMATTING_REFUSED, Reason.BUTTON_REFUSED, Reason.INTERNAL_ERROR),
        "Have a developer fix what the last error names.",
    ),
    Reason.DOCUMENTS_FORBIDDEN: "Ask an admin of the group to let the bot send files.",
    Reason.TOPIC_CLOSED: "Ask an admin of the group to reopen the topic.",
    Reason.TOPIC_UNKNOWN: "Have the application correct the topic's id.",
    Reason.ATTEMPTS_EXHAUSTED: "Read the last error, and make sure that the trouble is over.",
    Reason.MAIL_REFUSED: "Read the last error. If the address is wrong, have the application correct it.",
    Reason.MAILBOX_UNKNOWN: "Have the application correct the address. If it is right, a retry resumes the mailbox.",
    Reason.NO_SENDER: "Have a developer set up that sender on every worker.",
    Reason.CANNOT_RENDER: "Have a developer fix the kind's template.",
}
_REMARKS: Mapping[str, str] = {
    **dict.fromkeys((Reason.MUTED, Reason.PREFERENCE_OFF, Reason.ORGANIZER_IGNORED), _THEIR_CHOICE),
    **dict.fromkeys(
        (Reason.WITHDRAWN, Reason.SUPERSEDED, Reason.ACTION_UNAVAILABLE, Reason.NOTHING_LEFT), _NO_LONGER_TRUE
    ),
    **dict.fromkeys(EXPIRES, _PUBLISH_AGAIN),
    Reason.MISSED_WHILE_PAUSED: "It is in the person's inbox, and new notifications reach them again.",
    Reason.OVER_CAP: "It is in the person's inbox. A developer can change the kind's cap.",
    Reason.SHARES_MESSAGE: "If the tool edits or deletes its messages, have a developer switch off join_backlog.",
    Reason.LEFT_AUDIENCE: "Their page shows whether they left by themselves, which only they can undo.",
    Reason.APPLICATION_DECLINED: "The notification's page gives the application's reason.",
}


def what_to_do(state: str, reason: str, obstacle: CannotRetry | None) -> str:
    """`obstacle` is what would refuse a retry of a failed or uncertain delivery now."""
    mend = _MENDING_IS_UNSEEN.get(reason)
    if state not in UNDELIVERED:
        return _joined("It cannot be retried.", _REMARKS.get(reason) or _MENDING_IS_SEEN.get(reason) or mend)
    if obstacle is None:
        if state == State.UNCERTAIN:
            return _joined(mend, _ASK_FIRST)
        return f"{mend} Then retry." if mend else "Nothing that Tellwell knows of stops it now, so you can retry it."
    if obstacle.reason in _MENDING_IS_SEEN:
        cause = reason if obstacle.reason == Reason.PAUSED and reason in _WAYS_BACK else obstacle.reason
        return _joined("It cannot be retried yet.", obstacle.explanation, _MENDING_IS_SEEN[cause])
    # The cause is still worth mending, for the sake of the next notification.
    return _joined("It cannot be retried.", obstacle.explanation, _REMARKS.get(obstacle.reason), mend)


def way_back(pause_reason: str, channel: str = TELEGRAM) -> str:
    if not channel_of(channel).has_bots and pause_reason != Reason.MAILBOX_UNKNOWN:
        return "Give the application another address for this channel."
    return next((text for cause, text in _WAYS_BACK.items() if cause == pause_reason), "Write to the bot in Telegram.")


def _joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))
