"""A small read-only inbox, for deployments whose application has no notifications page."""

from contextlib import suppress

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from api.inputs import Database
from api.pages import page, words_for
from db import catalog, forwarding, people, tickets
from db.connection import Row, now
from domain.events import Action, Event
from domain.kinds import Kind
from domain.senders import DEFAULT_BOT
from domain.text.dates import format_when
from domain.text.words import Words

router = APIRouter()

_PAGE = "inbox_page.html"
_ENTRIES = 50
_LONGEST_TEXT = 4000


@router.get("/inbox/{ticket}", include_in_schema=False)
def inbox_page(request: Request, ticket: str, pool: Database, bot: str = DEFAULT_BOT) -> HTMLResponse:
    with pool.connection() as conn:
        at = now(conn)
        chat_id = tickets.chat_of(conn, bot, ticket, at)
        if chat_id is None:
            return page(
                _PAGE, words_for(request, None), 403, entries=None, has_commands=forwarding.is_polled(conn, bot)
            )
        here, kinds = people.occupants(conn, bot, chat_id), catalog.read_kinds(conn)
        current = people.current_notifications(conn, bot, chat_id, at, _ENTRIES)
    reader = words_for(request, here.settings["locale"] if here.recipients else None)
    return page(_PAGE, reader, entries=[_entry(row, kinds, reader) for row in current])


def _entry(row: Row, kinds: dict[str, Kind], reader: Words) -> dict[str, str | None]:
    def when(value: object) -> str | None:
        with suppress(ValueError):
            return format_when(value, timezone=row["timezone"], locale=row["locale"])
        return None

    event: Event = row["event"]
    data, action = event.data, event.action or Action()
    url, kind = action.url or "", kinds.get(event.kind) or Kind(name=event.kind, label=event.kind.replace("_", " "))
    text = str(data.get("body") or data.get("text") or "")
    return {
        "when": when(row["due_at"]),
        "title": data.get("title") or data.get("subject") or (None if text else kind.label_in(reader)),
        "starts": when(data.get("starts_at")),
        "text": text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…",
        "files": ", ".join(each.name for each in event.attachments if each.name),
        "deadline": when(action.deadline),
        "url": url if url.lower().startswith(("https://", "http://")) else None,
        "label": action.label or kind.button_in(reader),
    }
