"""Which URLs can be the target of a link or a button."""

import re
from ipaddress import IPv6Address

# Telegram publishes no limit for one URL. This one lets any link fit into a part of a message.
MAX_URL_BYTES = 2048

_FORBIDDEN = re.compile(r"[\s\x00-\x1f\x7f\u202a-\u202e\ud800-\udfff]")
_URL = re.compile(
    r"""
    https?://
    (?: (?: [a-z0-9._~!$&'()*+,;=:-] | %[0-9a-f]{2} )* @ )?
    (?: \[ (?P<ipv6> [0-9a-f:.]+ ) \] | (?P<host> [a-z0-9._\x80-\U0010ffff-]+ ) )
    (?: : (?P<port> [0-9]{1,5} ) )?
    (?: [/?\#] .* )?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def usable_url(url: str) -> bool:
    """True for an absolute http(s) URL that Telegram accepts in entities and buttons."""
    if len(url) > MAX_URL_BYTES or _FORBIDDEN.search(url) or len(url.encode()) > MAX_URL_BYTES:
        return False
    match = _URL.fullmatch(url)
    if match is None or not 0 < int(match["port"] or 80) < 65536:
        return False
    if match["host"]:
        return "." in match["host"].strip(".")
    try:
        IPv6Address(match["ipv6"])
    except ValueError:
        return False
    return True
