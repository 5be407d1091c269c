"""Small pictures of the photos that staff have attached, to put into a page."""

from base64 import b64encode
from collections.abc import Iterable
from io import BytesIO

from PIL import Image, ImageOps

from console import ui
from db.content import files
from db.core.connection import Conn
from domain.content.attachments import MediaType
from domain.messages.message import Message

_SIZE = (560, 560)
# Telegram takes no larger photo, in width and height together.
_MOST_PIXELS_ACROSS = 10_000


def of(conn: Conn, messages: Iterable[Message]) -> dict[int, str]:
    """By stored file, as data URLs. One that cannot be read as a photo has an empty one."""
    made: dict[int, str] = ui.kept_while_here().setdefault("thumbnails", {})
    for each in (file for message in messages for file in message.attachments):
        if each.type is MediaType.PHOTO and each.file is not None and each.file not in made:
            made[each.file] = _shrunk(files.whole(conn, each.file))
    return made


def _shrunk(content: bytes) -> str:
    small = BytesIO()
    try:
        with Image.open(BytesIO(content), formats=("JPEG", "PNG")) as photo:
            if sum(photo.size) > _MOST_PIXELS_ACROSS:
                return ""
            photo.thumbnail(_SIZE)
            ImageOps.exif_transpose(photo).convert("RGB").save(small, "JPEG")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return ""
    return f"data:image/jpeg;base64,{b64encode(small.getvalue()).decode()}"
