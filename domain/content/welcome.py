"""The greeting for someone who is back, which stands in for all that they missed."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from domain.content.composition import render
from domain.content.plan import Offered, in_plain, plan
from domain.delivery.facts import Person
from domain.messages.message import Button, Message, message_from_json
from domain.text.splitting import MAX_UNITS, lead
from domain.text.templates import Templates


@dataclass(frozen=True, slots=True)
class Welcome:
    """It leads to a page of notifications, or lists them where a phone could open no such page."""

    url: str | None = None
    listing: Message | None = None


def welcome_to_json(welcome: Welcome, address: str) -> dict[str, Any]:
    listed = {"listing": asdict(welcome.listing), "address": address} if welcome.listing else {}
    return {"url": welcome.url, **listed}


def welcome_for(payload: Mapping[str, Any], address: str) -> Welcome:
    """The list is that of one chat, with all its accounts, so it does not follow a person to another."""
    is_listed = "listing" in payload and payload["address"] == address
    return Welcome(payload["url"], message_from_json(payload["listing"]) if is_listed else None)


def greeting(templates: Templates, welcome: Welcome, person: Person, *, plain: bool) -> Message:
    text = render(templates, "welcome_back", person)
    if welcome.listing:
        message = replace(welcome.listing, text=lead(text + "\n\n" + welcome.listing.text, MAX_UNITS))
        return in_plain(message) if plain else message
    label = templates.words(person.locale).gettext("Current notifications")
    return plan(text, Offered(Button(label, welcome.url) if welcome.url else None), plain=plain, max_parts=1).message(0)
