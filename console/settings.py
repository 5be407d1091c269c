"""Settings that only the console reads."""

import re
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

from config import PREFIX, SettingsError
from config.fields import AnyCase, BaseUrl, WebUrl, checked_by
from config.settings import Places

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


def _networks(listed: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(each, strict=False) for each in listed.replace(",", " ").split()]
    except ValueError:
        raise ValueError("must list addresses or networks, such as 10.0.0.5,10.1.0.0/16") from None


def _plain_path(url: str) -> str:
    if not re.fullmatch(r"[^/]+//[^/?#]+(/[\w~-][\w.~-]*)*", url, re.ASCII):
        raise ValueError("must look like https://example.com or https://example.com/support/tellwell")
    return url


class ConsoleSettings(Places):
    console_sign_in: Annotated[Literal["password", "oidc", "proxy"], AnyCase] = "password"
    """Or `oidc` or `proxy`."""
    console_url: Annotated[BaseUrl, AfterValidator(_plain_path)] | None = None
    """The address that staff use, such as `https://example.com/support`."""
    console_allowed_hosts: str = ""
    """Host names to accept besides loopback and `CONSOLE_URL`'s, separated by commas."""
    console_session_hours: float = Field(12, gt=0, le=24 * 365)
    """How long a sign-in by password lasts."""

    console_proxy_header: str = "X-Forwarded-Email"
    """The header in which a proxy names the account."""
    console_proxy_addresses: Annotated[str, checked_by(_networks)] = "127.0.0.1,::1"
    """The addresses or networks of trusted proxies."""

    console_oidc_metadata_url: WebUrl | None = None
    """The OpenID Connect provider's discovery document."""
    console_oidc_client_id: str | None = None
    """The client that is registered there."""
    console_oidc_client_secret: SecretStr | None = None
    """That client's secret."""

    # Not for people to set: it counts only if it equals what this run of the demo put in its own database.
    demo_pass: SecretStr | None = None

    def check(self) -> None:
        if self.console_sign_in != "oidc":
            return
        for name in ("url", "oidc_metadata_url", "oidc_client_id", "oidc_client_secret"):
            if getattr(self, f"console_{name}") is None:
                raise SettingsError(f"{PREFIX}CONSOLE_{name.upper()} is not set, and signing in with OIDC needs it.")
        if find_spec("authlib") is None:
            raise SettingsError("Signing in with OIDC needs the oidc extra. From the source: pip install '.[oidc]'")

    @property
    def base_path(self) -> str:
        """What every path of the console begins with: nothing, or such as `/support`."""
        return urlsplit(self.console_url or "").path

    @property
    def hosts(self) -> set[str]:
        listed = self.console_allowed_hosts.lower().replace(",", " ").split()
        return {*LOOPBACK_NAMES, *listed, urlsplit(self.console_url or "").hostname or "localhost"}

    def is_proxy(self, address: str) -> bool:
        return any(ip_address(address) in network for network in _networks(self.console_proxy_addresses))
