"""Every state and reason in plain language. `{server}`, `{sender}` and `{place}` are a channel's nouns."""

from domain.senders.channels import capitalized, channel_of
from domain.senders.routes import TELEGRAM
from domain.states import Reason, Recall, State

_STATES = {
    State.PENDING: "Not sent yet.",
    State.SENDING: "Being sent.",
    State.SENT: "Sent.",
    State.FAILED: "Not delivered.",
    State.EXPIRED: "Not sent, because it was too late.",
    State.SUPPRESSED: "Not sent, on purpose.",
    State.UNCERTAIN: "It may have arrived: {server} never confirmed it, and there is no way to ask.",
}

_REASONS = {
    Reason.QUEUED: "It is waiting for its turn.",
    Reason.SCHEDULED: "It is scheduled for later.",
    Reason.RETRY_SCHEDULED: "The last attempt was not confirmed, and another is scheduled.",
    Reason.MANUAL_RETRY: "Someone asked for another attempt, which is waiting for its turn.",
    Reason.OUTSIDE_HOURS: "It is waiting for the hours in which the person wants such messages.",
    Reason.SNOOZED: "The person or the group has asked for quiet, and it waits for that to end.",
    Reason.ALERT_SILENCED: "Someone has silenced the alert. It goes if that is still firing when the silence ends.",
    Reason.AWAITING_LINK: "It is waiting for the person to connect a Telegram chat, and goes when they do.",
    Reason.AWAITING_DIGEST: "It goes out with the person's next digest.",
    Reason.AWAITING_BATCH: "It goes out in one message with others of its kind that came close together.",
    Reason.CHAT_BUSY: "It is waiting for its turn in a chat that has just had another message.",
    Reason.BEHIND_EARLIER: "It is waiting behind an earlier message, so that the two arrive in order.",
    Reason.CHAT_HELD: "{server} asked for a break in messages to this {place}, and it waits for that to end.",
    Reason.BOT_HELD: "{server} asked for a break in {sender}'s messages, and it waits for that to end.",
    Reason.SENDING_PAUSED: "An operator has paused all sending.",
    Reason.TELEGRAM_UNREACHABLE: "Telegram cannot be reached. Sending resumes by itself when it answers.",
    Reason.SENDER_UNREACHABLE: "The server of its channel cannot be reached. Sending resumes when it answers.",
    Reason.SENDER_FAILING: "{server} is failing, so messages go one at a time until one gets through.",
    Reason.AWAITING_CHECK: "The application is being asked whether it should still go.",
    Reason.CHECK_UNANSWERED: "The application did not say whether it should still go, and will be asked again.",
    Reason.EVENT_PAUSED: "The event has been paused. Its deadline keeps running.",
    Reason.AWAITING_UPLOAD: "It is waiting for its file, which is being uploaded with someone else's message.",
    Reason.IN_FLIGHT: "The request is on its way to {server}.",
    Reason.BETWEEN_PARTS: "It is a long message, and its next part is waiting for its turn.",
    Reason.CONFIRMED: "Telegram confirmed it. Whether the person has read it is not known.",
    Reason.CONFIRMED_BY_PRESS: "{server}'s answer was lost, but one of its buttons has been pressed since.",
    Reason.TOPIC_IGNORED: "It arrived in the main {place} and not in the topic, because that {place} has no topics.",
    Reason.ATTACHMENT_MISSING: "An attachment could not be sent. The text went without it, and says so.",
    Reason.CONNECT_FAILED: "No connection to {server} could be made.",
    Reason.NOT_STARTED: "The worker was held up, and did not send the request.",
    Reason.TIMEOUT: "{server} did not answer in time.",
    Reason.CONNECTION_DROPPED: "The connection broke before {server} had answered.",
    Reason.SERVER_ERROR: "{server} answered with an error of its own.",
    Reason.UNREADABLE_REPLY: "{server}'s answer could not be read.",
    Reason.LEASE_LAPSED: "The worker that was sending it stopped before it recorded an answer.",
    Reason.SENDER_ERROR: "The code that sends it failed part-way.",
    Reason.RATE_LIMITED: "{server} asked {sender} to slow down.",
    Reason.BLOCKED: "The person has blocked the bot. They can unblock it in Telegram.",
    Reason.DEACTIVATED: "The person's Telegram account has been deleted. They need to connect another.",
    Reason.KICKED: "{sender} is no longer in that group or channel. An admin there can add it again.",
    Reason.CHAT_NOT_FOUND: "Telegram does not know this chat: the id is wrong, or nobody started the bot there.",
    Reason.NO_WRITE_ACCESS: "{sender} may not write in that {place}. A person must start it, or an admin allow it.",
    Reason.DOCUMENTS_FORBIDDEN: "It was long enough to go as a file, and the bot may not send files in that chat.",
    Reason.TOPIC_CLOSED: "The topic is closed. Nothing was posted elsewhere in the group.",
    Reason.TOPIC_UNKNOWN: "The group has no such topic. Nothing was posted elsewhere in the group.",
    Reason.CHAT_MIGRATED: "The group became a supergroup, with a new id.",
    Reason.FORMATTING_REFUSED: "{server} refused the message's formatting.",
    Reason.BUTTON_REFUSED: "{server} refused the address of the message's button.",
    Reason.MESSAGE_GONE: "The message to change has been deleted, or can no longer be edited.",
    Reason.TOO_OLD_TO_DELETE: "{server} no longer lets {sender} delete the message.",
    Reason.PIN_REFUSED: "The message arrived, but could not be pinned. In a group, that takes a right of its own.",
    Reason.SERVER_TOO_OLD: "The Bot API server is too old to show a time in each reader's zone.",
    Reason.PHOTO_REFUSED: "{server} did not take a file as a photo, a video or a sound.",
    Reason.ATTACHMENT_REFUSED: "{server} refused an attachment, or could not fetch it.",
    Reason.MEDIA_FORBIDDEN: "{sender} may write in that {place}, but not send such files there.",
    Reason.FILE_ID_REFUSED: "{server} no longer knew a file that had been uploaded before.",
    Reason.MALFORMED_REQUEST: "{server} refused the request as it stands, so repeating it would not help.",
    Reason.UNEXPECTED_REFUSAL: "The request was refused in a way that Tellwell does not recognise.",
    Reason.TOKEN_REFUSED: "Telegram refuses the bot's token. That bot sends nothing until it is replaced.",
    Reason.ACCOUNT_REFUSED: "The sender's account is refused. Sending resumes by itself once that is mended.",
    Reason.MAIL_DEFERRED: "The mail server could not take it just then.",
    Reason.MAIL_REFUSED: "The mail server refused it for good.",
    Reason.MAILBOX_UNKNOWN: "The mail server says that this mailbox does not exist. Mail to it is paused.",
    Reason.FORCED_FAILURE: "It was a test, and an operator asked for it to fail.",
    Reason.ATTEMPTS_EXHAUSTED: "Every attempt was used up.",
    Reason.NOT_REPEATED: "This kind is not repeated automatically, to avoid a duplicate.",
    Reason.RESTORED: "The database was restored, and this may have been sent in the time that it has no record of.",
    Reason.SENDER_HELD: "Its sender was on hold for too long, so it went on to the next channel.",
    Reason.NO_SENDER: "Nothing is set up to send on the event's channel.",
    Reason.UNKNOWN_KIND: "The event's kind is no longer defined.",
    Reason.CANNOT_RENDER: "Its template could not make a message from the event's data.",
    Reason.INTERNAL_ERROR: "Tellwell met an error of its own while preparing it.",
    Reason.DEADLINE_PASSED: "The last moment at which it was worth sending has passed.",
    Reason.ACTION_EXPIRED: "The time to act on it has run out.",
    Reason.DEADLINE_BEFORE_RETRY: "An attempt was not confirmed, and the next would have come too late.",
    Reason.WITHDRAWN: "The event was withdrawn.",
    Reason.SUPERSEDED: "A newer event about the same thing replaced it.",
    Reason.ACTION_UNAVAILABLE: "What it offered is no longer available.",
    Reason.UNLINKED: "The person has not connected a Telegram chat.",
    Reason.NOT_PERMITTED: "The person has not given permission for Telegram messages.",
    Reason.PAUSED: "Messages to this chat are paused, because the bot cannot write there.",
    Reason.MISSED_WHILE_PAUSED: "It fell due before {sender} could write to the {place} again, and no backlog is sent.",
    Reason.INELIGIBLE: "The application marks the person as not eligible for notifications.",
    Reason.MUTED: "The person has muted this kind of notification.",
    Reason.PREFERENCE_OFF: "The person has switched notifications off.",
    Reason.ORGANIZER_IGNORED: "The person ignores this organizer.",
    Reason.LEFT_AUDIENCE: "It was for an audience that the person is no longer in.",
    Reason.OVER_CAP: "The person had already been sent as many of this kind as its cap allows.",
    Reason.ALERT_RESOLVED: "The alert had resolved by then.",
    Reason.ALERT_ACKNOWLEDGED: "Someone had acknowledged the alert, so nobody else was brought in.",
    Reason.NEVER_TOLD: "It tells that an alert has resolved, and the person had never been told of that alert.",
    Reason.SHARES_MESSAGE: "The text that it names was joined with others in one message, which must stay as it is.",
    Reason.APPLICATION_DECLINED: "The application was asked just before sending, and said no.",
    Reason.NOTHING_LEFT: "Nothing that it had to say was still true.",
    Reason.ALREADY_SENT: "An attempt on an earlier channel was confirmed after all.",
    Reason.ALREADY_ANSWERED: "It has been answered, so it is not sent again.",
}

# These may since have changed, so the record of what has ended must not say that they are so.
_AS_IT_WAS = {
    Reason.BLOCKED: "The person had blocked the bot.",
    Reason.DEACTIVATED: "The person's Telegram account had been deleted.",
    Reason.KICKED: "{sender} was no longer in that group or channel.",
    Reason.CHAT_NOT_FOUND: "Telegram did not know this chat: the id was wrong, or nobody had started the bot there.",
    Reason.NO_WRITE_ACCESS: "{sender} was not allowed to write in that {place}.",
    Reason.DOCUMENTS_FORBIDDEN: "It was long enough to go as a file, and the bot could not send files in that chat.",
    Reason.MEDIA_FORBIDDEN: "{sender} was not allowed to send such files in that {place}.",
    Reason.TOPIC_CLOSED: "The topic was closed. Nothing was posted elsewhere in the group.",
    Reason.TOPIC_UNKNOWN: "The group had no such topic. Nothing was posted elsewhere in the group.",
    Reason.TOKEN_REFUSED: "Telegram refused the bot's token.",
    Reason.ACCOUNT_REFUSED: "The sender's account was refused.",
    Reason.MAILBOX_UNKNOWN: "The mail server said that this mailbox did not exist.",
    Reason.NO_SENDER: "Nothing was set up to send on the event's channel.",
    Reason.UNKNOWN_KIND: "The event's kind was no longer defined.",
    Reason.ACTION_UNAVAILABLE: "What it offered was no longer available.",
    Reason.UNLINKED: "The person had not connected a Telegram chat.",
    Reason.NOT_PERMITTED: "The person had not given permission for Telegram messages.",
    Reason.PAUSED: "The chat was paused then, because the bot could not write there.",
    Reason.INELIGIBLE: "The application marked the person as not eligible for notifications.",
    Reason.MUTED: "The person had muted this kind of notification.",
    Reason.PREFERENCE_OFF: "The person had switched notifications off.",
    Reason.ORGANIZER_IGNORED: "The person was ignoring this organizer.",
    Reason.LEFT_AUDIENCE: "It was for an audience that the person was no longer in.",
}

RECALLS = {
    Recall.PENDING: "It is being taken back.",
    Recall.STAYS: "It could not be taken back, and the person can still read some or all of it.",
    Recall.UNKNOWN: "It was recalled, but a copy whose id is not on record may remain.",
    Recall.FILE_STAYS: "It was too old to delete. Its text has been blanked, but its file is still in the chat.",
    Recall.BLANKED: "It could not be deleted, so its text has been blanked.",
    Recall.DELETED: "It was recalled, and has been deleted from the chat. The person may have read it before.",
    Recall.REPLACED: "It was recalled, but a newer version had already taken its place.",
    Recall.NOT_SENT: "It was recalled before any of it had been sent.",
}

_ON_OTHER_CHANNELS = {
    Reason.BLOCKED: "The person has blocked the sender.",
    Reason.DEACTIVATED: "The person's account on this channel has been deleted. They need another address.",
    Reason.CHAT_NOT_FOUND: "The server does not know this address.",
    Reason.NO_WRITE_ACCESS: "The sender may not write to that address.",
    Reason.TOKEN_REFUSED: "The server refuses the sender's credentials.",
    Reason.NOT_PERMITTED: "The person has not given permission for notifications.",
    Reason.UNLINKED: "The person has no address on this channel.",
    Reason.PAUSED: "Messages to this address are paused, because the server refused the address itself.",
    Reason.CHAT_BUSY: "It is waiting for its turn at an address that has just had another message.",
    Reason.CONFIRMED: "The server accepted it. Whether it has reached the person is not known.",
    Reason.PREFERENCE_OFF: "The person has switched notifications off, or has unsubscribed on this channel.",
}
_AS_IT_WAS_ON_OTHER_CHANNELS = {
    Reason.BLOCKED: "The person had blocked the sender.",
    Reason.DEACTIVATED: "The person's account on this channel had been deleted.",
    Reason.CHAT_NOT_FOUND: "The server did not know this address.",
    Reason.NO_WRITE_ACCESS: "The sender was not allowed to write to that address.",
    Reason.TOKEN_REFUSED: "The server refused the sender's credentials.",
    Reason.NOT_PERMITTED: "The person had not given permission for notifications.",
    Reason.UNLINKED: "The person had no address on this channel.",
    Reason.PAUSED: "The address was paused then, because the server had refused the address itself.",
    Reason.PREFERENCE_OFF: "The person had switched notifications off, or had unsubscribed on this channel.",
}
CONFIRMED_AND_ANSWERED = "It was confirmed, and has been answered."
# By an answer's `by`, where that is no one in a chat.
BY_LINK = {"email": "by the link in a mail", "inbox": "on the inbox page"}


def explain_reason(reason: Reason, channel: str = TELEGRAM, *, past: bool = False) -> str:
    """`past` is for an attempt or a delivery that has ended."""
    if past and reason in _AS_IT_WAS:
        words, elsewhere = _AS_IT_WAS[reason], _AS_IT_WAS_ON_OTHER_CHANNELS
    else:
        words, elsewhere = _REASONS[reason], _ON_OTHER_CHANNELS
    return _filled(words if channel_of(channel).has_bots else elsewhere.get(reason, words), channel)


def explain(state: State, reason: Reason, channel: str = TELEGRAM) -> str:
    return f"{_filled(_STATES[state], channel)} {explain_reason(reason, channel)}"


def as_it_was(explanation: str, reason: Reason, channel: str) -> str:
    """The explanation that applications are given, for staff who read it long after the delivery ended."""
    return explanation.replace(explain_reason(reason, channel), explain_reason(reason, channel, past=True))


def _filled(sentence: str, channel: str) -> str:
    words = channel_of(channel).words
    return capitalized(sentence.format(server=words.server, sender=words.sender, place=words.place))
