"""Reads a call as Telegram's server does: the query, then the body, and the first of a name wins."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO
from urllib.parse import parse_qsl

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from domain.content.attachments import MAX_FILE_BYTES
from domain.gateway.replies import Refused
from gateway import json_body

NOTIFICATION_HEADER = "Tellwell-Notification"
MAX_PARAMETER_BYTES = 1024 * 1024
_MAX_FILES = 50
_MAX_PARTS = 1000
_PIECE_BYTES = 256 * 1024
# These characters would end a header, or a quoted string in one, when the request is encoded again.
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f"\\\ud800-\udfff]')


@dataclass(slots=True)
class Upload:
    """An uploaded file. It is spooled to disk, so that many at once do not fill the memory."""

    field: str
    name: str
    spool: IO[bytes]
    size: int = 0
    digest: bytes = b""

    async def pieces(self) -> AsyncIterator[bytes]:
        self.spool.seek(0)
        while piece := await asyncio.to_thread(self.spool.read, _PIECE_BYTES):
            yield piece


@dataclass(slots=True)
class Call:
    params: dict[str, str] = field(default_factory=dict)
    uploads: list[Upload] = field(default_factory=list)

    def take(self, pairs: Iterable[tuple[str, str]]) -> None:
        for name, value in pairs:
            value.encode()
            # PostgreSQL cannot hold a NUL, and Telegram would make a space of it.
            self.params.setdefault(_NOT_IN_A_NAME.sub("", name), value.replace("\x00", " "))


async def invite_body(request: web.BaseRequest) -> None:
    """For a caller who has been admitted, so that one with a wrong token or key sends no upload."""
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0


async def read_call(request: web.BaseRequest, cleanup: ExitStack) -> Call:
    call = Call()
    if (request.content_length or 0) > MAX_FILE_BYTES + MAX_PARAMETER_BYTES:
        raise _too_large()
    try:
        call.take(_form(request.rel_url.raw_query_string))
        if request.content_type == "multipart/form-data" and request.body_exists:
            await _read_parts(request, call, cleanup)
        elif request.content_type == "application/x-www-form-urlencoded":
            call.take(_form((await request.read()).decode()))
        elif request.content_type == "application/json":
            call.take(islice(json_body.fields((await request.read()).decode()), _MAX_PARTS))
    except web.HTTPRequestEntityTooLarge:
        raise _too_large() from None
    except UnicodeError:
        raise Refused(400, "Bad Request: strings must be encoded in UTF-8") from None
    except (ValueError, RecursionError, AssertionError, HttpProcessingError, web.RequestPayloadError):
        raise Refused(400, f"Bad Request: the body cannot be read as {request.content_type}") from None
    return call


def _too_large() -> Refused:
    return Refused(413, "Request Entity Too Large: a call may have 1 MiB of parameters, and 50 files of 50 MB in all")


def _form(encoded: str) -> list[tuple[str, str]]:
    return parse_qsl(encoded, keep_blank_values=True, errors="strict", max_num_fields=_MAX_PARTS)


async def _read_parts(request: web.BaseRequest, call: Call, cleanup: ExitStack) -> None:
    room = {"text": MAX_PARAMETER_BYTES, "file": MAX_FILE_BYTES}

    async def pieces(part: BodyPartReader, kind: str) -> AsyncIterator[bytes]:
        while piece := await part.read_chunk(_PIECE_BYTES):
            room[kind] -= len(piece)
            if room[kind] < 0:
                raise _too_large()
            yield piece

    parts = 0
    async for part in await request.multipart():
        if (parts := parts + 1) > _MAX_PARTS:
            raise _too_large()
        if not isinstance(part, BodyPartReader) or part.name is None:
            raise ValueError
        if part.filename is None:
            call.take([(part.name, b"".join([each async for each in pieces(part, "text")]).decode())])
            continue
        if len(call.uploads) == _MAX_FILES:
            raise _too_large()
        name, digest = _NOT_IN_A_NAME.sub(" ", part.filename)[-255:].strip() or "file", sha256()
        spool = cleanup.enter_context(SpooledTemporaryFile(_PIECE_BYTES))  # noqa: SIM115
        upload = Upload(_NOT_IN_A_NAME.sub("", part.name), name, spool)
        async for piece in pieces(part, "file"):
            upload.size += upload.spool.write(piece)
            digest.update(piece)
        upload.digest = digest.digest()
        call.uploads.append(upload)
