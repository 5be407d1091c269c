"""The values that a test asserts on."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """As the application published it. `recipients` and `audiences` are sorted, and `choices` holds ids."""

    key: str
    kind: str
    recipients: list[str]
    audiences: list[str]
    data: dict[str, Any]
    send_at: datetime | None
    series: str | None
    action_id: str | None
    action_url: str | None
    choices: list[str]

    @classmethod
    def of(cls, body: Mapping[str, Any]) -> Self:
        action, send_at = body.get("action") or {}, body.get("send_at") or body.get("occurred_at")
        return cls(
            key=body["key"],
            kind=body["kind"],
            recipients=sorted(set(body.get("recipients") or ()) - set(body.get("except") or ())),
            audiences=sorted(set(body.get("audiences") or ())),
            data=body.get("data") or {},
            send_at=datetime.fromisoformat(send_at) if send_at else None,
            series=body.get("series"),
            action_id=action.get("id"),
            action_url=action.get("url"),
            choices=[choice["id"] for choice in action.get("choices") or []],
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """As it now stands in the chat. `buttons` holds every label, and `links` the URL of each button that has one."""

    text: str
    buttons: list[str]
    links: dict[str, str]
    silent: bool
    edited: bool
    # The name or the URL of its photo or document.
    file: str | None

    @classmethod
    def of(cls, shown: Mapping[str, Any]) -> Self:
        return cls(
            text=shown["text"],
            buttons=[button["text"] for button in shown["buttons"]],
            links={button["text"]: button["url"] for button in shown["buttons"] if "url" in button},
            silent=shown["silent"],
            edited=shown["edited"],
            file=shown["file"],
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Mail:
    subject: str
    text: str
