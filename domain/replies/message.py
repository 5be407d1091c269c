"""A message that a person wrote to a bot, and how much of that is kept."""

import re
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

_MEGABYTE = 1024 * 1024
# The most that Telegram lets a bot download.
MAX_FILE_MEGABYTES = 20
MAX_FILE_BYTES = MAX_FILE_MEGABYTES * _MEGABYTE
# What one chat can store with one bot.
PERIOD = timedelta(hours=24)
MOST_MESSAGES = 100
MOST_BYTES = 50 * _MEGABYTE
# An album's parts come as separate updates, so its files wait this long for the rest.
ALBUM_GATHERS = timedelta(seconds=2)
_FETCH_DELAYS = tuple(timedelta(seconds=each) for each in (10, 60, 600, 3600, 21600))
_LONGEST_NAME = 200
# Paths, and the controls that can disguise an extension.
_NOT_IN_A_NAME = re.compile(r"^.*[/\\]|[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]", re.DOTALL)


class FileState(StrEnum):
    FETCHING = "fetching"
    STORED = "stored"
    TOO_BIG = "too_big"
    OVER_LIMIT = "over_limit"
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True, slots=True, kw_only=True)
class ReceivedFile:
    telegram_file_id: str
    type: str
    name: str
    media_type: str
    size: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Received:
    """One of Telegram's messages. With neither text nor file it is of a sort that cannot be kept, such as a poll."""

    message_id: int
    text: str = ""
    file: ReceivedFile | None = None
    album: str | None = None
    # Telegram's id of the message on which the person used Reply.
    replies_to: int | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    """What a chat has stored in the last `PERIOD`. A file of unknown size counts as the largest."""

    messages: int
    bytes: int

    @property
    def is_full(self) -> bool:
        return self.messages >= MOST_MESSAGES

    def state_of(self, file: ReceivedFile) -> FileState:
        size = file.size or MAX_FILE_BYTES
        if size > MAX_FILE_BYTES:
            return FileState.TOO_BIG
        return FileState.OVER_LIMIT if self.bytes + size > MOST_BYTES else FileState.FETCHING


def next_fetch_in(failures: int) -> timedelta | None:
    """None when it is time to give up."""
    return _FETCH_DELAYS[failures - 1] if failures <= len(_FETCH_DELAYS) else None


def file_name(given: str, otherwise: str) -> str:
    name = _NOT_IN_A_NAME.sub("", given)[-_LONGEST_NAME:]
    return name if name.strip(". ") else otherwise
