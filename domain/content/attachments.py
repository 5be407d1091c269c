"""Which attachments go, as what and together with which others, and when a file has to be uploaded."""

from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from domain.senders.channels import channel_of
from domain.states import Reason

MAX_FILE_BYTES = 50 * 1024 * 1024
_MAX_PHOTO_BYTES = 10 * 1024 * 1024
_SLOWEST_BYTES_PER_SECOND = 256 * 1024
# One refusal may be the chat's doing. After this many, no more people's requests upload it for nothing.
_REFUSALS_THAT_SETTLE_IT = 3
_REFUSAL_COUNTS_FOR = timedelta(hours=1)


class MediaType(StrEnum):
    """In the order in which they are sent. Documents go last, so that a file which is refused can still join them."""

    LOCATION = "location"
    PHOTO = "photo"
    VIDEO = "video"
    ANIMATION = "animation"
    AUDIO = "audio"
    VOICE = "voice"
    DOCUMENT = "document"

    @property
    def makes_albums(self) -> bool:
        return self not in (MediaType.LOCATION, MediaType.ANIMATION, MediaType.VOICE)

    @property
    def can_be_edited_in(self) -> bool:
        """Whether an edit can put one into a message."""
        return self not in (MediaType.LOCATION, MediaType.VOICE)

    @property
    def can_go_as_document(self) -> bool:
        return self not in (MediaType.LOCATION, MediaType.DOCUMENT)


_BY_EXTENSION = {
    **dict.fromkeys(("jpg", "jpeg", "png"), MediaType.PHOTO),
    **dict.fromkeys(("mp3", "m4a"), MediaType.AUDIO),
    "mp4": MediaType.VIDEO,
    "gif": MediaType.ANIMATION,
    "opus": MediaType.VOICE,
}


def type_by_name(name: str) -> MediaType:
    """Only formats that Telegram's apps play are taken for more than a document."""
    _, dot, extension = name.lower().rpartition(".")
    return _BY_EXTENSION.get(extension if dot else "", MediaType.DOCUMENT)


@dataclass(frozen=True, slots=True, kw_only=True)
class Attachment:
    # In the event's list.
    place: int
    type: MediaType
    name: str | None = None
    # Either a stored file and its size, or a URL.
    file: int | None = None
    size: int = 0
    url: str | None = None
    # A location's latitude and longitude. Its URL is that of a map.
    point: tuple[float, float] | None = None
    # Telegram's id of the stored file, once this bot has uploaded it.
    file_id: str | None = None

    @property
    def needs_upload(self) -> bool:
        return self.file is not None and self.file_id is None


Album = tuple[Attachment, ...]
# Gives a stored file's bytes, a piece at a time.
ReadFile = Callable[[Attachment], AsyncIterator[bytes]]


def usable(
    attachments: Iterable[Attachment], channel: str, *, as_documents: Collection[int], left_out: Collection[int]
) -> list[Attachment]:
    """Those that a delivery can still send, each as the type that it goes as. A plug-in is given none."""
    found = [
        replace(each, type=MediaType.DOCUMENT) if each.place in as_documents or _is_too_large(each) else each
        for each in attachments
        if each.place not in left_out
    ]
    room, going = channel_of(channel).attachment_bytes, []
    for each in found:
        if room is not None and each.size <= room:
            going.append(each)
            room -= each.size
    return going


def _is_too_large(attachment: Attachment) -> bool:
    return attachment.type is MediaType.PHOTO and attachment.size > _MAX_PHOTO_BYTES


def albums(going: Sequence[Attachment], *, of: Sequence[Attachment]) -> tuple[Album, ...]:
    """One for each request.

    `of` is all that the event has. Those decide where a request is full, so that leaving one out never moves
    another into a request that has already gone.
    """
    loads: list[list[Attachment]] = [[]]
    for each in of:
        if each.size + sum(other.size for other in loads[-1]) > MAX_FILE_BYTES:
            loads.append([])
        loads[-1].append(each)
    found = (
        tuple(each for each in going if each.type is wanted and each.place in {other.place for other in load})
        for load in loads
        for wanted in MediaType
    )
    return tuple(
        album
        for alike in found
        if alike
        for album in ([alike] if alike[0].type.makes_albums else zip(alike, strict=True))
    )


def time_to_carry(attachments: Iterable[Attachment]) -> timedelta:
    """How much longer than one with only text a request may take."""
    return time_for_bytes(sum(each.size for each in attachments if each.needs_upload))


def time_for_bytes(size: int) -> timedelta:
    return timedelta(seconds=size // _SLOWEST_BYTES_PER_SECOND)


def blamed(attachments: Album, culprit: int | None) -> Album:
    """Of a refused request's attachments, the one at the position that the refusal named, or else all."""
    return (attachments[culprit],) if culprit is not None and 0 <= culprit < len(attachments) else attachments


@dataclass(frozen=True, slots=True, kw_only=True)
class Upload:
    """What a bot knows of one file, as one type and under one name."""

    file_id: str | None = None
    busy_until: datetime | None = None
    refusals: int = 0
    refused_at: datetime | None = None
    refusal: Reason | None = None

    def is_busy(self, now: datetime) -> bool:
        return self.file_id is None and self.busy_until is not None and now < self.busy_until

    def settled_refusal(self, now: datetime) -> Reason | None:
        """What any further upload of it would meet."""
        if self.file_id is not None or self.refused_at is None or now >= self.refused_at + _REFUSAL_COUNTS_FOR:
            return None
        is_settled = self.refusal is Reason.PHOTO_REFUSED or self.refusals >= _REFUSALS_THAT_SETTLE_IT
        return self.refusal if is_settled else None

    def after(self, sent: Attachment, refusal: Reason | None, file_id: str | None, now: datetime) -> "Upload":
        """`refusal` is what the request met, if this attachment is blamed for it."""
        if not sent.needs_upload:
            is_void = refusal is Reason.FILE_ID_REFUSED and self.file_id == sent.file_id
            return Upload() if is_void else self
        if file_id is not None:
            return Upload(file_id=file_id)
        if refusal in (Reason.PHOTO_REFUSED, Reason.ATTACHMENT_REFUSED):
            return replace(self, busy_until=None, refusals=self.refusals + 1, refused_at=now, refusal=refusal)
        return replace(self, busy_until=None)
