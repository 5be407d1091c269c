"""The size of a picture, read from its header, and a picture of any size for a test to send."""

import struct
import zlib
from contextlib import suppress
from typing import NamedTuple

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class Image(NamedTuple):
    content_type: str
    width: int
    height: int


def read_image(content: bytes) -> Image | None:
    with suppress(struct.error):
        if content.startswith(PNG_SIGNATURE) and content[12:16] == b"IHDR":
            return Image("image/png", *struct.unpack_from(">II", content, 16))
        if content.startswith((b"GIF87a", b"GIF89a")):
            return Image("image/gif", *struct.unpack_from("<HH", content, 6))
        if content.startswith(b"\xff\xd8"):
            return _read_jpeg(content)
    return None


def png(width: int = 64, height: int = 48, color: tuple[int, int, int] = (42, 120, 200)) -> bytes:
    """A valid picture in one colour."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 1, 3, 0, 0, 0),
        b"PLTE" + bytes(color),
        b"IDAT" + zlib.compress(bytes((1 + (width + 7) // 8) * height)),
        b"IEND",
    )
    return PNG_SIGNATURE + b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)


def _read_jpeg(content: bytes) -> Image | None:
    at = 2
    while True:
        lead, marker, length = struct.unpack_from(">BBH", content, at)
        if lead != 0xFF:
            return None
        if marker in JPEG_FRAMES:
            height, width = struct.unpack_from(">HH", content, at + 5)
            return Image("image/jpeg", width, height)
        # Any number of 0xFF bytes may pad the space before a marker.
        at += 1 if marker == 0xFF else 2 + length
