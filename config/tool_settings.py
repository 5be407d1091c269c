"""What to paste into each sort of tool, so that it sends under a new key."""

import socket
from collections.abc import Mapping
from typing import Any

from config.settings import Settings


def takes_tools(key: Mapping[str, Any]) -> bool:
    """These tools name no recipient, so the key has to."""
    return bool(key["recipients"] and {"send", "admin"} & set(key["scopes"]))


def tool_lines(settings: Settings, secret: str) -> dict[str, str]:
    host = socket.gethostname() if settings.gateway_host in ("0.0.0.0", "::") else settings.gateway_host
    place = f"[{host}]:{settings.gateway_port}" if ":" in host else f"{host}:{settings.gateway_port}"
    url = f"http://{place}"
    receiver = f'url: "{url}/alerts", http_config: {{authorization: {{credentials: {secret}}}}}'
    return {
        "A script": f"curl -fsS -u :{secret} -d 'Hello' {url}/news",
        "ntfy": f"server {url}, any topic, access token {secret}",
        "Slack, Mattermost": f"{url}/hooks/{secret}",
        "Gotify": f"server {url}, token {secret}",
        "Apprise": f"apprise://{place}/{secret}",
        "Shoutrrr": f"ntfy://:{secret}@{place}/news?scheme=http",
        "Any webhook": f"{url}/in/{secret}",
        "Alertmanager": f"webhook_configs: [{{{receiver}}}]",
        "Grafana": f"a Webhook contact point with the URL {url}/alerts and the credentials {secret}",
        "A heartbeat": f"curl -fsS '{url}/ping/{secret}/backup?every=1d'",
    }


def gateway_note(settings: Settings) -> str | None:
    if settings.wants_gateway:
        return None
    return f"`tellwell up` opens that port only with TELLWELL_GATEWAY_PORT={settings.gateway_port}."
