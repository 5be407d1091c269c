"""The settings of the mail server, each with its check."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr

from config.fields import checked_by
from domain.text.mailboxes import wire_address

MAX_NAME_LENGTH = 100

_DEFAULT_PORTS = {"smtp": 587, "smtps": 465}
_URL_SHAPE = (
    "must be smtp://user:password@host:port or smtps://…, with nothing after the port. "
    "Percent-encode any / ? # [ ] or % in the user and the password"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class SmtpServer:
    host: str
    port: int
    # TLS from the first byte, and not by STARTTLS.
    implicit_tls: bool
    user: str | None = field(repr=False)
    password: str = field(repr=False)

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


@dataclass(frozen=True, slots=True)
class Author:
    """Whom the mails are from. The address is in ASCII."""

    name: str
    address: str

    @property
    def domain(self) -> str:
        return self.address.rpartition("@")[2]


def parse_smtp_url(url: str) -> SmtpServer:
    try:
        parts = urlsplit(url.strip())
        port = _DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
        user, password = (unquote(part or "", errors="strict") for part in (parts.username, parts.password))
    except (KeyError, ValueError):
        # The library's message can quote a piece of the password.
        raise ValueError(_URL_SHAPE) from None
    has_more = parts.path not in ("", "/") or parts.query or parts.fragment
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or " " in parts.hostname or not port or has_more:
        raise ValueError(_URL_SHAPE)
    if bool(user) != bool(password):
        raise ValueError("must have both a user and a password, or neither")
    return SmtpServer(
        host=parts.hostname, port=port, implicit_tls=parts.scheme == "smtps", user=user or None, password=password
    )


def parse_author(value: str) -> Author:
    name, written = "", value
    if named := re.fullmatch(r"([^<>]*)<([^<>]*)>", value.strip()):
        name, written = named[1].strip(), named[2]
    if quoted := re.fullmatch(r'"(.*)"', name):
        name = re.sub(r"\\(.)", r"\1", quoted[1])
    address = wire_address(written)
    if address is None or re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", name):
        raise ValueError("must be one address, as club@example.org or Chess Club <club@example.org>")
    if not address.isascii():
        raise ValueError("must be ASCII before the @, since many mail servers take nothing else")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"the name may have up to {MAX_NAME_LENGTH} characters")
    return Author(name, address)


SmtpUrl = Annotated[SecretStr, checked_by(parse_smtp_url)]
EmailFrom = Annotated[str, checked_by(parse_author)]
