"""A small read-only inbox, for deployments whose application has no notifications page."""

from contextlib import suppress
from importlib.resources import files

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from jinja2 import Template

from api.inputs import Database
from db import people, tickets
from db.connection import Row, now
from domain.senders import DEFAULT_BOT
from domain.text.dates import format_when

router = APIRouter()

_PAGE = Template((files("api") / "inbox_page.html").read_text(encoding="utf-8"), autoescape=True, trim_blocks=True)
_ENTRIES = 50
_LONGEST_TEXT = 4000
# The address is the key to the page, so it must not travel on as a referrer or stay in a cache.
PRIVATE_PAGE_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
}


@router.get("/inbox/{ticket}", include_in_schema=False)
def inbox_page(ticket: str, pool: Database, bot: str = DEFAULT_BOT) -> HTMLResponse:
    with pool.connection() as conn:
        at = now(conn)
        chat_id = tickets.chat_of(conn, bot, ticket, at)
        if chat_id is None:
            return HTMLResponse(_PAGE.render(entries=None), 403, PRIVATE_PAGE_HEADERS)
        current = people.current_notifications(conn, bot, chat_id, at, _ENTRIES)
    return HTMLResponse(_PAGE.render(entries=[_entry(row) for row in current]), headers=PRIVATE_PAGE_HEADERS)


def _entry(row: Row) -> dict[str, str | None]:
    def when(value: object) -> str | None:
        with suppress(ValueError):
            return format_when(value, timezone=row["timezone"], locale=row["locale"])
        return None

    data, url = row["data"], row["action_url"] or ""
    text = str(data.get("body") or data.get("text") or "")
    return {
        "when": when(row["due_at"]),
        "title": data.get("title") or data.get("subject") or (None if text else row["kind"].replace("_", " ")),
        "starts": when(data.get("starts_at")),
        "text": text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…",
        "deadline": when(row["action_deadline"]),
        "url": url if url.lower().startswith(("https://", "http://")) else None,
        "label": row["action_label"],
    }
