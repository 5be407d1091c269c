"""Sorts Telegram's answers by what they mean."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from bot.outgoing.network import Obstacle
from config import redacted
from domain.delivery import Result
from domain.json_values import at, list_at, parsed
from domain.states import Reason

# Wording drifts between versions of the server, so these match anywhere and in any case. The first wins,
# and those that can quote someone's text come first, so that the quotation cannot pose as another error.
_PHRASES = (
    ("can't parse entities", Reason.FORMATTING_REFUSED),
    ("can't parse MessageEntity: Unsupported type", Reason.SERVER_TOO_OLD),
    ("entity url", Reason.FORMATTING_REFUSED),
    ("button url", Reason.BUTTON_REFUSED),
    ("button_url_invalid", Reason.BUTTON_REFUSED),
    ("entity begin", Reason.FORMATTING_REFUSED),
    ("entities_too_long", Reason.FORMATTING_REFUSED),
    ("file identifier", Reason.FILE_ID_REFUSED),
    ("can't use file of type", Reason.FILE_ID_REFUSED),
    ("too big for a photo", Reason.PHOTO_REFUSED),
    ("photo_invalid_dimensions", Reason.PHOTO_REFUSED),
    ("photo_save_file_invalid", Reason.PHOTO_REFUSED),
    ("photo_ext_invalid", Reason.PHOTO_REFUSED),
    ("photo has unsupported extension", Reason.PHOTO_REFUSED),
    ("image_process_failed", Reason.PHOTO_REFUSED),
    ("video_content_type_invalid", Reason.PHOTO_REFUSED),
    ("video_file_invalid", Reason.PHOTO_REFUSED),
    ("wrong type of the web page content", Reason.PHOTO_REFUSED),
    ("webpage_media_empty", Reason.PHOTO_REFUSED),
    ("http url", Reason.ATTACHMENT_REFUSED),
    ("webpage_curl_failed", Reason.ATTACHMENT_REFUSED),
    ("bot was blocked by the user", Reason.BLOCKED),
    # An album's errors come in the core's own words.
    ("user_is_blocked", Reason.BLOCKED),
    ("input_user_deactivated", Reason.DEACTIVATED),
    ("channel_private", Reason.KICKED),
    ("chat_admin_required", Reason.NO_WRITE_ACCESS),
    ("user is deactivated", Reason.DEACTIVATED),
    ("bot was kicked", Reason.KICKED),
    ("bot is not a member", Reason.KICKED),
    ("group chat was deleted", Reason.CHAT_NOT_FOUND),
    ("chat not found", Reason.CHAT_NOT_FOUND),
    ("peer_id_invalid", Reason.CHAT_NOT_FOUND),
    ("can't initiate conversation", Reason.NO_WRITE_ACCESS),
    ("can't send messages to", Reason.NO_WRITE_ACCESS),
    ("not enough rights to send documents", Reason.DOCUMENTS_FORBIDDEN),
    ("chat_send_docs_forbidden", Reason.DOCUMENTS_FORBIDDEN),
    ("not enough rights to send text", Reason.NO_WRITE_ACCESS),
    ("chat_send_plain_forbidden", Reason.NO_WRITE_ACCESS),
    ("not enough rights to send photos", Reason.MEDIA_FORBIDDEN),
    # Videos, music, stickers and the rest each need a right of their own, without which a text still passes.
    ("not enough rights to send", Reason.MEDIA_FORBIDDEN),
    ("chat_send_photos_forbidden", Reason.MEDIA_FORBIDDEN),
    ("chat_send_media_forbidden", Reason.MEDIA_FORBIDDEN),
    ("voice_messages_forbidden", Reason.MEDIA_FORBIDDEN),
    ("restricted receiving of voice", Reason.MEDIA_FORBIDDEN),
    ("not enough rights", Reason.NO_WRITE_ACCESS),
    ("need administrator rights", Reason.NO_WRITE_ACCESS),
    ("have no write access", Reason.NO_WRITE_ACCESS),
    ("chat_write_forbidden", Reason.NO_WRITE_ACCESS),
    ("topic_closed", Reason.TOPIC_CLOSED),
    ("topic_deleted", Reason.TOPIC_UNKNOWN),
    ("message thread not found", Reason.TOPIC_UNKNOWN),
    ("message to edit not found", Reason.MESSAGE_GONE),
    ("message can't be edited", Reason.MESSAGE_GONE),
    ("message_id_invalid", Reason.MESSAGE_GONE),
    ("in the message to edit", Reason.MESSAGE_GONE),
    ("message media can't be edited", Reason.MESSAGE_GONE),
    ("message can't be deleted", Reason.TOO_OLD_TO_DELETE),
    ("FROZEN_METHOD_INVALID", Reason.ACCOUNT_REFUSED),
    ("FLOODSKIP_NOT_ALLOWED", Reason.ACCOUNT_REFUSED),
    ("PEER_FLOOD", Reason.ACCOUNT_REFUSED),
    ("logged out", Reason.TOKEN_REFUSED),
)
_UNSTATED_WAIT = 5
# No wait is shortened. This only keeps an absurd number from overflowing a date.
_LONGEST_WAIT = 100 * 365 * 86400
_QUOTED = re.compile(r"""(?<!\w)['"].*['"](?!\w)|\S+://\S*""", re.DOTALL)
_ITEM_OF_AN_ALBUM = re.compile(r"failed to send message #([0-9]{1,2}) ")
_WORD = re.compile(r"\w+")
_PREFIX = re.compile(r"(Bad Request|Forbidden|Conflict): ")


@dataclass(frozen=True, slots=True)
class ApiReply:
    result: Result
    # Telegram's `result`, as JSON.
    value: Any = None
    status: int | None = None
    # What kept the request from the Bot API, where that is known.
    obstacle: Obstacle | None = None
    # False for a proxy's page, and when there was no answer.
    is_telegrams: bool = False


def read_answer(status: int, body: bytes, *, sent: str = "") -> ApiReply:
    """`sent` is the text of the request, which must not find its way into the record."""
    reply = parsed(body)
    if not isinstance(reply, dict) or not isinstance(reply.get("ok"), bool):
        return ApiReply(_not_from_telegram(status), status=status, obstacle=_behind_page(status))
    if reply["ok"]:
        value = reply.get("result")
        message_id = _whole_number(value, "message_id")
        return ApiReply(Result(Reason.CONFIRMED, message_id=message_id), value, status, is_telegrams=True)
    stated = _whole_number(reply, "error_code") if status < 400 else None
    description = str(reply.get("description") or "")
    refusal = _refusal(stated or status, description, reply.get("parameters"), sent)
    return ApiReply(refusal, status=stated or status, is_telegrams=True)


def ids_in(messages: list[dict[str, Any]]) -> tuple[tuple[int, str | None], ...]:
    """Of each message that Telegram has posted, its own id and its file's."""
    return tuple((each["message_id"], _file_id(each)) for each in messages if type(each.get("message_id")) is int)


def _file_id(message: Any) -> str | None:
    """Telegram may show a document as any other sort of file."""
    sorts = ("live_photo", "animation", "document", "video", "audio", "voice", "video_note", "sticker")
    files = [*(at(message, each) for each in sorts), *list_at(message, "photo")[-1:]]
    file_id = at(next(filter(None, files), None), "file_id")
    return file_id if isinstance(file_id, str) and file_id.isascii() and file_id.isprintable() else None


def _not_from_telegram(status: int) -> Result:
    """A proxy's page says nothing about the chat or the token, whatever its status."""
    detail = f"HTTP {status}, not an answer of the Bot API"
    if status == 407:
        return Result(Reason.CONNECT_FAILED, "HTTP 407, a proxy wants a user name and password")
    if status == 413:
        return Result(Reason.MALFORMED_REQUEST, detail)
    if status == 429:
        return Result(Reason.RATE_LIMITED, detail, retry_after=timedelta(seconds=_UNSTATED_WAIT))
    if 400 <= status < 500:
        return Result(Reason.UNEXPECTED_REFUSAL, detail)
    return Result(Reason.SERVER_ERROR if status >= 500 else Reason.UNREADABLE_REPLY, detail)


def _behind_page(status: int) -> Obstacle | None:
    if status == 407:
        return Obstacle.PROXY
    return Obstacle.URL if status < 400 or status in (400, 404, 405) else None


def _refusal(status: int, description: str, parameters: object, sent: str) -> Result:
    detail = f"{status} {_cleaned(description, sent)}".strip()
    lowered = description.lower()
    if not 400 <= status < 500:
        return Result(Reason.SERVER_ERROR if status >= 500 else Reason.UNREADABLE_REPLY, detail)
    if status == 429:
        stated = max(_whole_number(parameters, "retry_after") or 0, 0)
        wait = min(stated or _UNSTATED_WAIT, _LONGEST_WAIT)
        return Result(Reason.RATE_LIMITED, f"429 retry after {wait} s", retry_after=timedelta(seconds=wait))
    if new_chat_id := _whole_number(parameters, "migrate_to_chat_id"):
        return Result(Reason.CHAT_MIGRATED, f"{status} now chat {new_chat_id}", new_chat_id=new_chat_id)
    if status in (401, 421) or (status == 404 and "method" not in lowered):
        return Result(Reason.TOKEN_REFUSED, detail)
    culprit = int(item[1]) - 1 if (item := _ITEM_OF_AN_ALBUM.search(lowered)) else None
    for phrase, reason in _PHRASES:
        if phrase.lower() in lowered:
            return Result(reason, f"{status} {phrase}", culprit=culprit)
    if "message is not modified" in lowered or "message to delete not found" in lowered:
        return Result(Reason.CONFIRMED)
    # An unknown refusal pauses nobody. It is repeated only if its status suggests that it may pass.
    reason = Reason.MALFORMED_REQUEST if status in (400, 403, 404, 413) else Reason.UNEXPECTED_REFUSAL
    return Result(reason, detail, culprit=culprit)


def _cleaned(description: str, sent: str) -> str:
    """Descriptions can quote the request, with or without quotation marks."""
    text = _QUOTED.sub("…", redacted(_PREFIX.sub("", description[:500], count=1)))
    lowered = sent.lower()
    words = set(_WORD.findall(lowered))

    def unless_sent(match: re.Match[str]) -> str:
        word = match[0].lower()
        return "…" if word in words or (len(word) > 8 and word in lowered) else match[0]

    text = re.sub(r"…(\W*…)+", "…", _WORD.sub(unless_sent, text))
    return "".join(character if character.isprintable() else " " for character in text)[:160]


def _whole_number(container: object, key: str) -> int | None:
    value = container.get(key) if isinstance(container, dict) else None
    return value if type(value) is int and abs(value) < 2**63 else None
