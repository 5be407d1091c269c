"""What a refusal means for a relayed call, which can ask for more than an event does."""

from domain.content.attachments import MediaType, blamed
from domain.delivery import Result
from domain.gateway.call import Relay
from domain.gateway.methods import SEND_MESSAGE
from domain.messages.message import Message
from domain.states import PAUSES_CHAT, REFUSES_ATTACHMENT, Reason

# These refusals are also fixed by sending the text plain and in parts.
_TOO_LONG = (b"message is too long", b"text is too long", b"caption is too long", b"_too_long", b"parse_mode")
_OF_A_FILE = REFUSES_ATTACHMENT | {Reason.DOCUMENTS_FORBIDDEN}


def meaning(message: Message, call: Relay, result: Result) -> Reason:
    """MALFORMED_REQUEST ends the call, and does nothing to its chat or its bot."""
    reason, said = result.reason, result.raw[1].lower() if result.raw else b""
    if reason is Reason.MALFORMED_REQUEST and any(words in said for words in _TOO_LONG):
        return Reason.FORMATTING_REFUSED
    # The gateway's rescue of formatting leaves out whatever entity the server does not know.
    if reason is Reason.SERVER_TOO_OLD:
        return Reason.FORMATTING_REFUSED
    # Only this caller asked for a paid broadcast, so the bot's other messages need not be held.
    if b"floodskip_not_allowed" in said or _says_nothing_of_other_messages(call, reason):
        return Reason.MALFORMED_REQUEST
    if reason is Reason.TOO_OLD_TO_DELETE or (reason is Reason.CHAT_MIGRATED and not call.traits.posts):
        return Reason.MESSAGE_GONE
    if reason not in _OF_A_FILE:
        return reason
    if message.document is None and call.traits.posts and call.items:
        return _of_a_file(call, result)
    return reason if reason is Reason.DOCUMENTS_FORBIDDEN else Reason.MALFORMED_REQUEST


def _says_nothing_of_other_messages(call: Relay, reason: Reason) -> bool:
    """Whether a refusal that would pause the chat, or hold the bot, may be of something that only this call has."""
    if not call.is_own_send:
        return reason in PAUSES_CHAT or reason in (Reason.ACCOUNT_REFUSED, Reason.CHAT_MIGRATED)
    if call.names_another_chat:
        return reason in PAUSES_CHAT or reason is Reason.CHAT_MIGRATED
    # Each sort of file needs a right of its own, and so does a pin.
    return reason is Reason.NO_WRITE_ACCESS and call.method != SEND_MESSAGE


def _of_a_file(call: Relay, result: Result) -> Reason:
    """The call goes on without that file only if something is left to send."""
    refused = blamed(call.media, result.culprit)
    if result.reason is Reason.PHOTO_REFUSED and refused[0].type is MediaType.PHOTO:
        return Reason.PHOTO_REFUSED
    is_forbidden = result.reason in (Reason.MEDIA_FORBIDDEN, Reason.DOCUMENTS_FORBIDDEN)
    has_words = call.has_rest or call.get("caption") or any(each.get("caption") for each in call.items)
    if not has_words and (is_forbidden or len(refused) == len(call.items)):
        return Reason.MALFORMED_REQUEST
    return Reason.MEDIA_FORBIDDEN if is_forbidden else Reason.ATTACHMENT_REFUSED
