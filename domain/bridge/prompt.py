"""What a person meant as one request, put together from the messages in which Telegram delivers it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# An app cuts a paste into parts of at most so many UTF-16 units. Telegram Desktop looks for a gap in the second
# half, and the ends of a part are trimmed, so a part that is followed by more can be a little under half as long.
_FULL_PART = 4096
_SHORTEST_PART = 2000
# How long the next part is waited for, in seconds. Only a message that may have one waits at all.
QUIET = 2.0
# Seconds by which the parts' dates may differ. After an outage, messages written hours apart arrive together.
_FURTHEST_APART = 10
# The limit for all the files of a prompt together.
MAX_FILE_MEGABYTES = 10
MAX_FILE_BYTES = MAX_FILE_MEGABYTES * 1024 * 1024


@dataclass(frozen=True, slots=True)
class SentFile:
    """A file that Telegram still has. `size` is 0 where Telegram did not say."""

    file_id: str
    name: str
    media_type: str
    size: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Piece:
    """One message."""

    # Without a group's prefix, and with the targets of its links.
    text: str = ""
    # The length of the original text, in UTF-16 units.
    units: int = 0
    date: int = 0
    # False for what is said in a group without the prefix.
    is_for_us: bool = True
    # True if the message is plainly a request of its own, whatever came before it.
    stands_alone: bool = False
    album: str | None = None
    file: SentFile | None = None
    # A video, a sticker or the like.
    is_unsupported: bool = False
    quote: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Extras:
    """What a prompt has beside its text."""

    quote: str = ""
    files: tuple[SentFile, ...] = ()
    has_unsupported: bool = False
    # True if Telegram may have withheld other parts of the prompt from the bot.
    may_be_partial: bool = False


def with_targets(text: str, links: Iterable[tuple[int, int, str]]) -> str:
    """Writes each link's URL after its label. A link is an offset and a length in UTF-16 units, and the URL."""
    raw, pieces, done = text.encode("utf-16-le", "surrogatepass"), [], 0
    for offset, length, url in sorted(links, key=lambda link: link[0] + link[1]):
        end = min(max(2 * (offset + length), done), len(raw))
        if raw[2 * offset : end].decode("utf-16-le", "replace") != url:
            pieces += [raw[done:end].decode("utf-16-le", "replace"), f" ({url})"]
            done = end
    return "".join(pieces) + raw[done:].decode("utf-16-le", "replace")


def may_go_on(piece: Piece) -> bool:
    return piece.album is not None or (piece.file is None and piece.units >= _SHORTEST_PART)


def continues(last: Piece, piece: Piece) -> bool:
    """Both are from one person in one conversation."""
    if last.album is not None or piece.album is not None:
        return last.album == piece.album
    is_more_text = piece.file is None and not piece.is_unsupported and not piece.stands_alone
    return may_go_on(last) and is_more_text and piece.date - last.date <= _FURTHEST_APART


def joined(pieces: Sequence[Piece], *, hears_all: bool) -> tuple[str, Extras]:
    """`hears_all` is false in a group with privacy mode on, where a part without the prefix does not reach the bot."""
    text, seam = "", ""
    for piece in pieces:
        if piece.text:
            text += seam + piece.text
            # A full part was cut in the middle of a word. Any other lost the gap at which it was cut.
            seam = "" if _FULL_PART in (piece.units, len(piece.text)) else "\n"
    return text, Extras(
        quote=next((piece.quote for piece in pieces if piece.quote), ""),
        files=tuple(piece.file for piece in pieces if piece.file),
        has_unsupported=any(piece.is_unsupported for piece in pieces),
        may_be_partial=not hears_all and len(pieces) == 1 and may_go_on(pieces[0]),
    )


def for_agent(text: str, quote: str) -> str:
    if not quote:
        return text
    quoted = "\n".join(f"> {line}" for line in quote.split("\n"))
    # An agent knows a command of its own only at the very start.
    return f"{text}\n\n{quoted}" if text.startswith("/") else f"{quoted}\n\n{text}"


def are_too_big(files: Iterable[SentFile]) -> bool:
    return sum(file.size for file in files) > MAX_FILE_BYTES
