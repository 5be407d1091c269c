"""Which proxy, if any, leads to Telegram."""

import os
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr

from config.errors import PREFIX, SettingsError
from config.fields import checked_by

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_SHAPE = (
    "must look like http://user:password@host:port, or the same with https, socks5 or socks5h. "
    "Write /, ? and # in a password as %2F, %3F and %23"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Proxy:
    variable: str
    scheme: str
    host: str
    port: int
    # Some proxies take a key as the user's name, so neither is ever shown.
    username: str = field(repr=False)
    password: str = field(repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"


def _parsed(url: str, variable: str) -> Proxy:
    try:
        parts = urlsplit(url.strip())
        port = parts.port
    except ValueError:
        # The original error's message can quote the password.
        raise ValueError(_SHAPE) from None
    has_more = parts.path.strip("/") or parts.query or parts.fragment
    if parts.scheme not in _PORTS or not parts.hostname or port == 0 or has_more:
        raise ValueError(_SHAPE)
    return Proxy(
        variable=variable,
        scheme=parts.scheme,
        host=parts.hostname,
        port=port or _PORTS[parts.scheme],
        username=unquote(parts.username or ""),
        password=unquote(parts.password or ""),
    )


ProxyUrl = Annotated[SecretStr, checked_by(lambda url: _parsed(url, ""))]


def proxy_for(url: str, setting: SecretStr | None) -> Proxy | None:
    """The setting holds for any URL. The usual variables are meant for every program, so they have exceptions."""
    if setting is not None:
        return _parsed(setting.get_secret_value(), PREFIX + "TELEGRAM_PROXY")
    parts = urlsplit(url)
    host, port = (parts.hostname or "").rstrip("."), parts.port or _PORTS[parts.scheme]
    variable = _first_set(f"{parts.scheme}_proxy", "all_proxy")
    if variable is None or _is_this_machine(host) or _is_exempt(host, port):
        return None
    given = os.environ[variable].strip()
    try:
        return _parsed(given if "://" in given else f"http://{given}", variable)
    except ValueError as error:
        raise SettingsError(f"{variable}: {error}. To go without a proxy, add {host} to NO_PROXY.") from None


def _first_set(*names: str) -> str | None:
    spellings = (spelling for name in names for spelling in (name, name.upper()))
    return next((each for each in spellings if os.environ.get(each, "").strip()), None)


def _is_this_machine(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _is_exempt(host: str, port: int) -> bool:
    variable = _first_set("no_proxy")
    entries = os.environ[variable].lower().replace(",", " ").split() if variable else []
    return any(entry == "*" or _covers(entry.removesuffix(f":{port}"), host) for entry in entries)


def _covers(entry: str, host: str) -> bool:
    """urllib's reading of NO_PROXY knows no ranges of addresses, which clusters rely on."""
    try:
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return f".{host}".endswith("." + entry.strip("*."))
