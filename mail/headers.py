"""A mail's header lines.

They are written here because `EmailMessage` decodes any text that looks like an encoded word, line breaks
included, and breaks a long URL into encoded words that no mail reader follows.
"""

import re
from datetime import datetime
from email.header import Header
from email.utils import format_datetime, formataddr
from urllib.parse import quote

from config.mail import Author
from domain.messages.message import Message
from domain.text.characters import Graphemes, is_visible

MAX_LINE_BYTES = 998
MAX_SUBJECT_LENGTH = 500
FIRST_LINE_LENGTH = 78

# RFC 2047's limit for a line that holds an encoded word.
_ENCODED_LINE_LENGTH = 76
_SPACES_AND_CONTROLS = re.compile(r"[ \x00-\x1f\x7f-\x9f\u2028\u2029]+")
_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")
_SAFE_IN_A_URL = "!#$%&'()*+,/:;=?@[]"


def subject_of(message: Message) -> str:
    if message.subject and is_visible(message.subject):
        return _one_line(message.subject, MAX_SUBJECT_LENGTH)
    return _one_line(next(filter(is_visible, message.text.text.splitlines()), ""), FIRST_LINE_LENGTH)


def header_lines(
    *, author: Author, to: str, subject: str, date: datetime, message_id: str, unsubscribe_url: str | None
) -> bytes:
    """`to` is a wire address, and the only thing here that can be other than ASCII."""
    lines = [
        f"From: {_from(author)}",
        f"To: {to}",
        f"Subject: {subject if _reads_as_itself(subject) else _encoded('Subject', subject)}",
        f"Date: {format_datetime(date)}",
        f"Message-ID: <{quote(message_id, safe='+=/')}@{author.domain}>",
        "Auto-Submitted: auto-generated",
    ]
    if unsubscribe_url:
        line = f"List-Unsubscribe: <{quote(unsubscribe_url, safe=_SAFE_IN_A_URL)}>"
        # A server may refuse the whole mail for one long line, and the footer has the link too.
        if len(line) <= MAX_LINE_BYTES:
            lines.append(line)
            if not unsubscribe_url.startswith("mailto:"):
                lines.append("List-Unsubscribe-Post: List-Unsubscribe=One-Click")
    return "".join(f"{line}\r\n" for line in lines).encode()


def _one_line(text: str, limit: int) -> str:
    line = _SPACES_AND_CONTROLS.sub(" ", _LONE_SURROGATE.sub("\ufffd", text)).strip()
    if len(line) <= limit:
        return line
    end = line.rfind(" ", limit // 2, limit)
    if end < 0:
        end = Graphemes(line[:limit]).floor(limit - 1) or limit - 1
    return line[:end] + "…"


def _from(author: Author) -> str:
    if _reads_as_itself(author.name):
        return formataddr((author.name, author.address))
    return f"{_encoded('From', author.name)}\r\n <{author.address}>"


def _reads_as_itself(text: str) -> bool:
    return text.isascii() and text.isprintable() and "=?" not in text


def _encoded(name: str, text: str) -> str:
    return Header(text, "utf-8", _ENCODED_LINE_LENGTH, name).encode(linesep="\r\n")
