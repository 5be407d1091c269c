"""Which links Telegram takes, and the form in which it stores them."""

import ipaddress
import re

APP_SCHEME = re.compile(r"(tg|tonsite|ton):(?://)?", re.IGNORECASE)
SCHEME = re.compile(r"([^:/?#@\[\]]*)://")
PORT = re.compile(r":([^:\]@]*)\Z")
NAME_CHARACTERS = r"a-zA-Z0-9._!$,~*'();&+=\x80-\U0010ffff-"
HOST = re.compile(rf"(?:[{NAME_CHARACTERS}]|%[0-9a-fA-F]{{2}})*")
USERINFO = re.compile(rf"(?:[:{NAME_CHARACTERS}]|%[0-9a-fA-F]{{2}})*")
USER_LINK = re.compile(r"tg:(?://)?user/?\?(?:[^#]*&)?id=([1-9][0-9]{0,11})(?:[&#].*)?", re.IGNORECASE)


class BadUrl(ValueError):
    """Its text is Telegram's reason."""


def checked_url(link: str) -> str:
    if app := APP_SCHEME.match(link):
        return _checked_app_link(app[1].lower(), link[app.end() :])
    scheme, userinfo, host, port, path = _split(link)
    if "." not in host and not host.startswith("["):
        raise BadUrl("Wrong HTTP URL")
    return f"{scheme or 'http'}://{userinfo}{'@' if userinfo else ''}{host}{f':{port}' if port else ''}{path}"


def mentioned_user(link: str) -> int | None:
    match = USER_LINK.fullmatch(link)
    return int(match[1]) if match else None


def _checked_app_link(app: str, rest: str) -> str:
    scheme, userinfo, host, port, path = _split(rest)
    if scheme or userinfo or port or host.startswith("["):
        raise BadUrl("Wrong tg URL" if app == "tg" else "Wrong ton URL")
    if not re.fullmatch(r"[a-z0-9_.-]+" if app == "tonsite" else r"[a-z0-9_-]+", host):
        raise BadUrl("Unallowed characters in URL host")
    return f"{app}://{host}{path[1:] if path.startswith('/?') else path}"


def _split(link: str) -> tuple[str, str, str, int, str]:
    scheme = ""
    if match := SCHEME.match(link):
        scheme, link = match[1].lower(), link[match.end() :]
        if scheme not in ("http", "https"):
            raise BadUrl("Unsupported URL protocol")
    authority = re.split(r"[/?#]", link, maxsplit=1)[0]
    path = link[len(authority) :].rstrip(" \t\r\n\0\v")
    port = 0
    if match := PORT.search(authority, 1):
        if not re.fullmatch(r"0*[0-9]{1,5}", match[1]) or not 0 < (port := int(match[1][-5:])) < 65536:
            raise BadUrl("Wrong port number specified in the URL")
        authority = authority[: match.start()]
    userinfo, _, host = authority.rpartition("@")
    _check_host(host, userinfo)
    path = re.sub(r"[\0- ]", lambda space: f"%{ord(space[0]):02X}", path)
    return scheme, userinfo, host.encode().lower().decode(), port, path if path[:1] == "/" else f"/{path}"


def _check_host(host: str, userinfo: str) -> None:
    if host.startswith("[") and host.endswith("]"):
        try:
            ipaddress.IPv6Address(host[1:-1])
        except ValueError:
            raise BadUrl("Wrong IPv6 address specified in the URL") from None
    elif not host:
        raise BadUrl("URL host is empty")
    elif host == ".":
        raise BadUrl("Host is invalid")
    else:
        for name, stray in (("host", HOST.sub("", host)), ("userinfo", USERINFO.sub("", userinfo))):
            if stray:
                fault = "Wrong percent-encoded symbol" if stray[0] == "%" else "Disallowed character"
                raise BadUrl(f"{fault} in URL {name}")
