"""One bot's files: uploads, the ids that name them, and URLs, which are never fetched."""

import mimetypes
import re
import secrets
import unicodedata
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from sandbox.errors import UNKNOWN_FILE, BadRequest, Undelivered
from sandbox.records import File, Json
from sandbox.state.images import read_image
from sandbox.text.urls import BadUrl, checked_url

MAX_PHOTO_BYTES = 10 * 1024 * 1024
MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024
MAX_PHOTO_SIDES = 10_000
MAX_PHOTO_RATIO = 20
PHOTO_BOXES = (90, 320, 800, 1280)
SIZE_BY_URL = (800, 600)
MAX_STEM = 64
MAX_EXTENSION = 16
STICKER_EXTENSIONS = (".webp", ".tgs")
NOT_IN_A_NAME = set("<>:\"/\\|?*&'`")
# Each type, with its name in errors.
FILE_TYPES = {
    "photo": "Photo",
    "document": "Document",
    "video": "Video",
    "animation": "Animation",
    "audio": "Audio",
    "voice": "VoiceNote",
    "sticker": "Sticker",
    "video_note": "VideoNote",
}
# What a sender may say of a file. The sandbox decodes none, so these values stand in for what was left unsaid.
ATTRIBUTES: dict[str, Json] = {
    "video": {"duration": 0, "width": 320, "height": 320},
    "animation": {"duration": 0, "width": 320, "height": 320},
    "audio": {"duration": 0, "performer": "", "title": ""},
    "voice": {"duration": 0},
    "sticker": {"emoji": ""},
    "video_note": {"duration": 0, "length": 240},
}
USUAL_MIME_TYPES = {"video": "video/mp4", "animation": "video/mp4", "audio": "audio/mpeg", "voice": "audio/ogg"}
# The smaller sizes of a photo add their box to its id. Any of them sends the whole photo again.
FILE_ID = re.compile(rf"(({'|'.join(FILE_TYPES)})-[0-9a-f]{{24}})(-[0-9]+)?")


class Files:
    def __init__(self) -> None:
        self.broken_urls: dict[str, str] = {}
        self._contents: dict[bytes, bytes] = {}
        self._by_id: dict[str, File] = {}
        self._by_path: dict[str, File] = {}

    def share_contents(self, params: Json) -> None:
        """Make each upload point at the one copy of its bytes."""
        for name, value in params.items():
            if isinstance(value, File):
                params[name] = replace(value, content=self._contents.setdefault(value.content, value.content))

    def accept(self, kind: str, source: File | str, attributes: Json | None = None, detects_type: bool = False) -> File:
        """The file that an upload, an id or a URL stands for. Its id works once `keep` has it."""
        if isinstance(source, str) and "." not in source:
            return self._known(kind, source)
        file = _uploaded(kind, source) if isinstance(source, File) else self._linked(kind, source)
        if detects_type and kind == "document" and file.name.lower().endswith(STICKER_EXTENSIONS):
            file = replace(file, type="sticker")
        return replace(file, file_id=f"{kind}-{secrets.token_hex(12)}", attributes=attributes or {})

    def keep(self, file: File) -> None:
        self._by_id[file.file_id] = file

    def forget(self, file_id: str | None) -> None:
        if file_id is None:
            self._by_id.clear()
        elif not (match := FILE_ID.fullmatch(file_id)) or self._by_id.pop(match[1], None) is None:
            raise LookupError("The bot has no file with this id")

    def offer(self, file_id: str) -> Json:
        """The answer to getFile. Every size of a photo downloads as the photo that was sent."""
        match = FILE_ID.fullmatch(file_id)
        if match is None:
            raise BadRequest("invalid file_id" if file_id else "file_id not specified")
        if (file := self._by_id.get(match[1])) is None:
            raise BadRequest("wrong file_id or the file is temporarily unavailable")
        if len(file.content) > MAX_DOWNLOAD_BYTES:
            raise BadRequest("file is too big")
        extension = ".jpg" if file.type == "photo" else PurePosixPath(file.name).suffix
        path = f"{file.type}s/file_{len(self._by_path)}{extension}"
        self._by_path[path] = file
        return _ids(file_id) | {"file_size": len(file.content), "file_path": path}

    def at(self, path: str) -> File | None:
        return self._by_path.get(path)

    def _known(self, kind: str, file_id: str) -> File:
        match = FILE_ID.fullmatch(file_id)
        if match is None:
            raise BadRequest("wrong remote file identifier specified: can't unserialize it")
        # To Telegram every file but a photo is a document, which arrives as what it was when it was uploaded.
        if (match[2] == "photo") != (kind == "photo"):
            raise BadRequest(f"can't use file of type {FILE_TYPES[match[2]]} as {FILE_TYPES[kind]}")
        if match[1] not in self._by_id:
            raise Undelivered(UNKNOWN_FILE)
        return self._by_id[match[1]]

    def _linked(self, kind: str, url: str) -> File:
        try:
            checked = checked_url(url)
        except BadUrl as reason:
            raise BadRequest(f"invalid file HTTP URL specified: {reason}") from None
        if not checked.startswith(("http://", "https://")):
            raise BadRequest("invalid file HTTP URL specified: Unsupported URL protocol")
        if url in self.broken_urls:
            raise Undelivered(self.broken_urls[url])
        width, height = SIZE_BY_URL if kind == "photo" else (0, 0)
        return File(clean_name(re.split("[?#]", checked)[0]), b"", kind, url, width=width, height=height)


def clean_name(name: str) -> str:
    base = unquote(name).rpartition("/")[2]
    stem, _, extension = base.rpartition(".") if "." in base[1:] else (base, "", "")
    return ".".join(filter(None, (_clean_part(stem, MAX_STEM), _clean_part(extension, MAX_EXTENSION)))) or "file"


def file_json(file: File) -> Json:
    """The fields that a message gets for its file."""
    size = {"file_size": len(file.content)} if file.content else {}
    if file.type == "photo":
        return {"photo": _photo_sizes(file, size)}
    fields = _ids(file.file_id) | size
    if file.type == "sticker":
        is_animated, is_video = (file.name.lower().endswith(extension) for extension in (".tgs", ".webm"))
        fields |= {"type": "regular", "width": 512, "height": 512, "is_animated": is_animated, "is_video": is_video}
    elif file.type != "video_note":
        usual = USUAL_MIME_TYPES.get(file.type, "application/octet-stream")
        fields["mime_type"] = mimetypes.guess_type(file.name)[0] or usual
        fields |= {} if file.type == "voice" else {"file_name": file.name}
    # An animation is also a document, for the sake of old bots.
    return {file.type: fields | file.attributes} | ({"document": fields} if file.type == "animation" else {})


def _photo_sizes(file: File, size: Json) -> list[Json]:
    longest = max(file.width, file.height)
    *smaller, largest = sorted({min(box, longest) for box in PHOTO_BOXES})

    def scaled(file_id: str, box: int) -> Json:
        return _ids(file_id) | {"width": file.width * box // longest, "height": file.height * box // longest}

    return [*(scaled(f"{file.file_id}-{box}", box) for box in smaller), scaled(file.file_id, largest) | size]


def _ids(file_id: str) -> Json:
    return {"file_id": file_id, "file_unique_id": file_id.partition("-")[2]}


def _uploaded(kind: str, upload: File) -> File:
    if not upload.content:
        raise BadRequest("file must be non-empty")
    file = File(clean_name(upload.name), upload.content, kind)
    if kind != "photo":
        return file
    if (size := len(file.content)) > MAX_PHOTO_BYTES:
        raise BadRequest(
            f"file of size {size} bytes is too big for a photo; the maximum size is {MAX_PHOTO_BYTES} bytes"
        )
    image = read_image(file.content)
    if image is None or not (image.width and image.height):
        raise Undelivered("IMAGE_PROCESS_FAILED")
    short, long = sorted((image.width, image.height))
    if short + long > MAX_PHOTO_SIDES or long > MAX_PHOTO_RATIO * short:
        raise Undelivered("PHOTO_INVALID_DIMENSIONS")
    return replace(file, width=image.width, height=image.height)


def _clean_part(part: str, limit: int) -> str:
    return "".join(map(_clean_character, part)).lstrip(" .")[:limit].rstrip(" .")


def _clean_character(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] in "LN" or (" " <= character <= "~" and character not in NOT_IN_A_NAME):
        return character
    return "" if category[0] == "M" or category == "Cf" else " "
