"""Where the link in a mail leads. A mail program unsubscribes with one POST (RFC 8058); opening it changes nothing."""

from importlib.resources import files

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from jinja2 import Template

from api.inbox_page import PRIVATE_PAGE_HEADERS
from api.inputs import Database
from db import endpoints, tickets
from db.connection import brief_transaction, now
from db.history import audit
from domain.senders import EMAIL
from domain.states import Preference

router = APIRouter(include_in_schema=False)

_PAGE = Template((files("api") / "unsubscribe_page.html").read_text(encoding="utf-8"), autoescape=True)


@router.get("/unsubscribe/{ticket}")
def ask(ticket: str, pool: Database) -> HTMLResponse:
    return _page(pool, ticket, None)


@router.post("/unsubscribe/{ticket}")
def unsubscribe(ticket: str, pool: Database, undo: bool = False) -> HTMLResponse:
    return _page(pool, ticket, Preference.NORMAL if undo else Preference.OFF)


def _page(pool: Database, ticket: str, chosen: Preference | None) -> HTMLResponse:
    with pool.connection() as conn, brief_transaction(conn):
        mailbox = tickets.mailbox_of(conn, ticket, now(conn))
        if mailbox is None:
            return HTMLResponse(_PAGE.render(mailbox=None), 403, PRIVATE_PAGE_HEADERS)
        preference = endpoints.preference(conn, EMAIL, mailbox)
        if chosen not in (None, preference):
            assert chosen is not None
            endpoints.set_preference(conn, EMAIL, mailbox, preference := chosen)
            action = "unsubscribe" if chosen is Preference.OFF else "resubscribe"
            audit(conn, EMAIL, action, delivery_id=int(ticket.partition(".")[0]))
    page = _PAGE.render(mailbox=mailbox, ticket=ticket, is_off=preference is Preference.OFF)
    return HTMLResponse(page, headers=PRIVATE_PAGE_HEADERS)
