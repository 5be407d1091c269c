"""What staff can do about each cause."""

from domain.states import Reason

_WAYS_BACK = {
    Reason.BLOCKED: "Open the chat with the bot in Telegram and unblock it.",
    Reason.DEACTIVATED: "Connect another Telegram account, with a new link from the application.",
    Reason.KICKED: "Have an admin of the group add the bot again.",
    Reason.CHAT_NOT_FOUND: "Open the bot in Telegram and press Start, or connect again with a new link.",
    Reason.NO_WRITE_ACCESS: "Open the bot in Telegram and press Start. In a group, have an admin allow it to post.",
}
_THEIR_CHOICE = "Nothing. It is the person's choice, and staff cannot override it."
_NO_LONGER_TRUE = "Nothing. Sending it now would mislead."
_TOO_LATE = "It cannot be retried. If it still matters, the application must publish a new event."
_FOR_A_DEVELOPER = "Pass the last error to a developer, and retry once it is fixed."

_ADVICE = {
    **{reason: f"Ask them to {way[0].lower()}{way[1:]} Then retry." for reason, way in _WAYS_BACK.items()},
    **dict.fromkeys((Reason.MUTED, Reason.PREFERENCE_OFF, Reason.ORGANIZER_IGNORED), _THEIR_CHOICE),
    **dict.fromkeys(
        (Reason.WITHDRAWN, Reason.SUPERSEDED, Reason.ACTION_UNAVAILABLE, Reason.NOTHING_LEFT), _NO_LONGER_TRUE
    ),
    **dict.fromkeys((Reason.ACTION_EXPIRED, Reason.DEADLINE_BEFORE_RETRY), _TOO_LATE),
    **dict.fromkeys(
        (Reason.MALFORMED_REQUEST, Reason.FORMATTING_REFUSED, Reason.BUTTON_REFUSED, Reason.INTERNAL_ERROR),
        _FOR_A_DEVELOPER,
    ),
    Reason.DEADLINE_PASSED: f"{_TOO_LATE} Many at once point to a hold, or to too few workers.",
    Reason.DOCUMENTS_FORBIDDEN: "Ask an admin of the group to let the bot send files, then retry.",
    Reason.TOPIC_CLOSED: "Ask an admin of the group to reopen the topic, then retry.",
    Reason.TOPIC_UNKNOWN: "Have the application correct the topic's id.",
    Reason.ATTEMPTS_EXHAUSTED: "Read the last error. If the trouble is over, a retry gives it one more attempt.",
    Reason.NOT_REPEATED: "Ask the person whether it arrived. Retry only if a duplicate would do less harm than a loss.",
    Reason.FORCED_FAILURE: "Nothing. It was a test.",
    Reason.MAIL_REFUSED: "Read the last error. If the address is wrong, have the application correct it, then retry.",
    Reason.NO_SENDER: "Have a developer set up that sender on every worker, then retry.",
    Reason.UNKNOWN_KIND: "Have a developer define the kind again on every worker, then retry.",
    Reason.CANNOT_RENDER: "Have a developer fix the kind's template, then retry.",
    Reason.UNLINKED: "Ask the person to connect that bot, or give that address, in the application.",
    Reason.NOT_PERMITTED: "The person can give permission in the application.",
    Reason.PAUSED: "The Recipients page says what the person must do to come back.",
    Reason.MISSED_WHILE_PAUSED: "Nothing. It is in the person's inbox, and new notifications reach them again.",
    Reason.INELIGIBLE: "If this is wrong, correct it in the application.",
    Reason.APPLICATION_DECLINED: "The notification's page gives the application's reason.",
}


def what_to_do(reason: str) -> str:
    return next((text for cause, text in _ADVICE.items() if cause == reason), "Read its timeline and its last error.")


def way_back(pause_reason: str) -> str:
    return next((text for cause, text in _WAYS_BACK.items() if cause == pause_reason), "Write to the bot in Telegram.")
