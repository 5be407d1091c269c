"""The few pages that recipients open, each in its reader's language."""

from functools import cache, partial
from importlib.resources import files
from typing import Annotated

from fastapi import APIRouter, Path, Request
from fastapi.responses import HTMLResponse
from jinja2 import Template

from api.inputs import Cursor, Database
from api.writes import write
from db.changes import change_log
from db.core import calls
from db.core.connection import Conn, brief_transaction, now
from db.delivery.history import audit
from db.messages import link_answers
from db.recipients import locales, people, tickets
from db.senders import endpoints
from db.updates import forwarding
from domain.senders.routes import DEFAULT_BOT, EMAIL
from domain.states import Preference
from domain.text.dates import format_when
from domain.text.words import Words, words

# Whoever has the URL can open the page, so it must not leak as a referrer or stay in a cache.
PRIVATE_PAGE_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
}
router = APIRouter(include_in_schema=False)
_INBOX, _ANSWER, _UNSUBSCRIBE = "inbox_page.html", "answer_page.html", "unsubscribe_page.html"
ChoicePlace = Annotated[int, Path(ge=0)]
_INBOX_ENTRIES = 20


@router.get("/inbox/{ticket}")
def inbox_page(
    request: Request, ticket: str, pool: Database, bot: str = DEFAULT_BOT, cursor: Cursor = None
) -> HTMLResponse:
    """A small inbox, for deployments whose application has no notifications page."""
    with pool.connection() as conn:
        chat_id = tickets.chat_of(conn, calls.storable(bot, "bot"), ticket, now(conn))
        here = people.occupants(conn, bot, chat_id) if chat_id else None
        if here is None or not here.recipients:
            return _page(
                _INBOX, _words_for(request, None), 403, inbox=None, has_commands=forwarding.is_polled(conn, bot)
            )
        inbox = people.inbox(conn, here, cursor=cursor, limit=_INBOX_ENTRIES)
        ticket_for = partial(tickets.for_answering_from_inbox, tickets.secret(conn), now=now(conn))
    reader = _words_for(request, here.settings["locale"])
    when = partial(format_when, timezone=here.settings["timezone"], locale=reader.locale)
    return _page(_INBOX, reader, inbox=inbox, when=when, bot=bot, is_first=cursor is None, ticket_for=ticket_for)


@router.get("/answer/{ticket}/{place}")
def ask_to_confirm(request: Request, ticket: str, place: ChoicePlace, pool: Database) -> HTMLResponse:
    """Opening it changes nothing, since mail servers open links to scan them."""
    return _answer_page(request, pool, ticket, place, is_confirmed=False)


@router.post("/answer/{ticket}/{place}")
def confirm(request: Request, ticket: str, place: ChoicePlace, pool: Database) -> HTMLResponse:
    return _answer_page(request, pool, ticket, place, is_confirmed=True)


def _answer_page(request: Request, pool: Database, ticket: str, place: int, *, is_confirmed: bool) -> HTMLResponse:
    def page(conn: Conn) -> HTMLResponse:
        if (found := tickets.answerer(conn, ticket, now(conn))) is None:
            return _page(_ANSWER, _words_for(request, None), 403, asked=None)
        notification_id, by = found
        reader = _words_for(request, locales.of_notification(conn, notification_id))
        asked = link_answers.answer(conn, notification_id, place, reader, by=by if is_confirmed else None)
        return _page(_ANSWER, reader, asked=asked)

    return write(pool, page)


@router.get("/unsubscribe/{ticket}")
def ask(request: Request, ticket: str, pool: Database) -> HTMLResponse:
    """Where the link in a mail leads. Opening it changes nothing."""
    return _unsubscribe_page(request, pool, ticket, None)


@router.post("/unsubscribe/{ticket}")
def unsubscribe(request: Request, ticket: str, pool: Database, undo: bool = False) -> HTMLResponse:
    """A mail program unsubscribes with this one request (RFC 8058)."""
    return _unsubscribe_page(request, pool, ticket, Preference.NORMAL if undo else Preference.OFF)


def _unsubscribe_page(request: Request, pool: Database, ticket: str, chosen: Preference | None) -> HTMLResponse:
    with pool.connection() as conn, brief_transaction(conn):
        mailbox = tickets.mailbox_of(conn, ticket, now(conn))
        if mailbox is None:
            return _page(_UNSUBSCRIBE, _words_for(request, None), 403, mailbox=None)
        notification_id = int(ticket.partition(".")[0])
        reader = _words_for(request, locales.of_notification(conn, notification_id))
        preference = endpoints.preference(conn, EMAIL, mailbox)
        if chosen not in (None, preference):
            assert chosen is not None
            endpoints.set_preference(conn, EMAIL, mailbox, preference := chosen)
            change_log.note_choice_at(conn, EMAIL, mailbox, {"unsubscribed": chosen is Preference.OFF})
            action = "unsubscribe" if chosen is Preference.OFF else "resubscribe"
            audit(conn, EMAIL, action, delivery_id=notification_id)
    return _page(_UNSUBSCRIBE, reader, mailbox=mailbox, ticket=ticket, is_off=preference is Preference.OFF)


def _words_for(request: Request, locale: str | None) -> Words:
    """A link that no longer works names nobody, so then the browser's first language counts."""
    first = request.headers.get("accept-language", "").partition(",")[0].partition(";")[0].strip()
    return words(locale or first, request.app.state.languages)


def _page(file: str, reader: Words, status: int = 200, **values: object) -> HTMLResponse:
    html = _template(file).render(values, language=reader.language, _=reader.gettext)
    return HTMLResponse(html, status, PRIVATE_PAGE_HEADERS)


@cache
def _template(file: str) -> Template:
    source = (files("api") / file).read_text(encoding="utf-8")
    template: Template = Template(source, autoescape=True, trim_blocks=True)
    return template
