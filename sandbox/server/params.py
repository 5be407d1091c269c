"""A call's parameters, in one typed form whether they came as query, form, multipart or JSON."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import parse_qsl

from aiohttp import BodyPartReader, web

from sandbox.errors import BadRequest, Refusal
from sandbox.records import File, Json
from sandbox.server.json_reader import first_of_each, read_fields, read_value
from sandbox.state.files import FILE_TYPES

Fields = Sequence[tuple[str, object]]

MAX_UPLOAD_BYTES = 50 * 1024 * 1024
MAX_PARAMETER_BYTES = 1024 * 1024
MAX_FILES = 50
INTEGER = re.compile(r"-?[0-9]{1,19}(?![0-9])")
INTEGERS = {
    "chat_id",
    "close_date",
    "correct_option_id",
    "draft_id",
    "duration",
    "ephemeral_message_id",
    "from_chat_id",
    "heading",
    "height",
    "length",
    "limit",
    "live_period",
    "max_connections",
    "message_id",
    "message_thread_id",
    "offset",
    "open_period",
    "proximity_alert_radius",
    "receiver_user_id",
    "reply_to_message_id",
    "timeout",
    "user_id",
    "width",
}
BOOLEANS = {
    "allow_paid_broadcast",
    "allow_sending_without_reply",
    "allows_multiple_answers",
    "allows_revoting",
    "disable_content_type_detection",
    "disable_notification",
    "disable_web_page_preview",
    "drop_pending_updates",
    "is_anonymous",
    "is_closed",
    "members_only",
    "protect_content",
    "remove_caption",
    "show_alert",
}
STRUCTURES = {
    "allowed_updates",
    "caption_entities",
    "commands",
    "correct_option_ids",
    "entities",
    "ephemeral_message_parameters",
    "explanation_entities",
    "link_preview_options",
    "media",
    "message_ids",
    "options",
    "question_entities",
    "reaction",
    "reply_markup",
    "reply_parameters",
    "rich_message",
    "scope",
}


async def read_params(request: web.Request) -> Json:
    try:
        fields = [*request.query.items(), *await _read_body(request)]
        files = sum(isinstance(value, File) for _, value in fields)
        size = sum(len(name) + len(value.encode()) for name, value in fields if isinstance(value, str))
        if files > MAX_FILES or size > MAX_PARAMETER_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_PARAMETER_BYTES, size)
        params = {name: _typed(name, value) for name, value in first_of_each(fields).items()}
    except web.HTTPRequestEntityTooLarge:
        raise Refusal(413, "Request Entity Too Large") from None
    except UnicodeError:
        raise BadRequest("strings must be encoded in UTF-8") from None
    except (ValueError, RecursionError, web.RequestPayloadError):
        raise BadRequest("can't parse the request body") from None
    for kind in FILE_TYPES:
        reference = params.get(kind)
        if isinstance(reference, str) and reference.startswith("attach://"):
            params[kind] = params.pop(reference.removeprefix("attach://"), None)
    return {name: value for name, value in params.items() if value is not None}


async def _read_body(request: web.Request) -> Fields:
    if request.content_type == "multipart/form-data":
        return await _read_multipart(request)
    body = await request.read()
    if request.content_type == "application/json":
        return read_fields(body.decode())
    if request.content_type == "application/x-www-form-urlencoded":
        return parse_qsl(body.decode(), keep_blank_values=True, errors="strict")
    return []


async def _read_multipart(request: web.Request) -> Fields:
    fields: list[tuple[str, object]] = []
    size = 0
    async for part in await request.multipart():
        if not isinstance(part, BodyPartReader):
            continue
        # aiohttp's own reading of this header gives up on a file name with several semicolons.
        header = Message()
        header["Content-Disposition"] = part.headers.get("Content-Disposition", "")
        name = collapse_rfc2231_value(header.get_param("name", "", "Content-Disposition"))
        filename = header.get_filename()
        content = bytearray()
        while chunk := await part.read_chunk(1 << 16):
            content += chunk
            size += len(chunk)
            if len(content) > MAX_UPLOAD_BYTES or size > request.client_max_size:
                raise web.HTTPRequestEntityTooLarge(MAX_UPLOAD_BYTES, size)
        fields.append((name, content.decode() if filename is None else File(filename, bytes(content))))
    return fields


def _typed(name: str, value: object) -> object:
    """A value that cannot be decoded stays text, for the method to refuse in its own words."""
    if not isinstance(value, str):
        return value
    # Telegram stops at the first character that is no digit, so 601.0 is 601.
    if name in INTEGERS and (digits := INTEGER.match(value)):
        return int(digits[0])
    if name in BOOLEANS:
        return value.strip().lower() in ("true", "yes", "1")
    if name in STRUCTURES:
        with suppress(json.JSONDecodeError):
            return read_value(value) if value else None
    return value
