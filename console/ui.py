"""The pieces of a page. Most Streamlit labels are Markdown, so users' text goes only through here, escaped."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal
from urllib.parse import urlencode

import streamlit as st
from markupsafe import Markup, escape

from console import deployment

Tone = Literal["good", "bad", "warn", "info", "plain", "late"]

_NEWS, _PLACE, _HERE = "news", "place", "here"


def draw(html: Markup) -> None:
    st.html(str(Markup('<div class="tw">{}</div>').format(html)))


def joined(pieces: Iterable[object], between: str = "") -> Markup:
    return Markup(between).join(map(escape, pieces))


def title(text: str, about: object = "") -> None:
    draw(Markup('<h1>{}</h1><p class="muted">{}</p>').format(text, about))


def heading(text: str, about: object = "") -> None:
    draw(Markup("<h2>{}</h2><small>{}</small>").format(text, about))


def say(text: object) -> None:
    draw(Markup("<p>{}</p>").format(text))


def empty(text: str) -> None:
    draw(Markup('<div class="empty">{}</div>').format(text))


def notice_html(tone: Tone, headline: str, more: object = "", *, link: object = "") -> Markup:
    html = Markup('<div class="notice {}" role="status"><p><strong>{}</strong> {}</p>{}</div>')
    return html.format(tone, headline, more, link)


def notice(tone: Tone, headline: str, more: object = "", *, link: object = "") -> None:
    draw(notice_html(tone, headline, more, link=link))


def tile(label: str, value: object, note: object = "", tone: Tone | None = None) -> Markup:
    html = Markup('<div class="tile {}"><small>{}</small><b>{}</b><small>{}</small></div>')
    return html.format(tone or "", label, value, note)


def tiles(*each: Markup) -> None:
    draw(Markup('<div class="tiles">{}</div>').format(joined(each)))


def table(rows: Iterable[Mapping[str, object]]) -> None:
    """Each row has its cells by heading. Short of room a row becomes a card, so every cell carries its heading."""
    rows = list(rows)
    head = joined(map(Markup('<th scope="col">{}</th>').format, rows[0] if rows else ()))
    cell = Markup('<td data-label="{}"><div>{}</div></td>')
    body = joined(Markup("<tr>{}</tr>").format(joined(map(cell.format, row, row.values()))) for row in rows)
    html = Markup('<div class="sheet"><table class="rows"><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>')
    draw(html.format(head, body))


def facts(pairs: Iterable[tuple[str, object]]) -> None:
    """A pair whose value is None is left out."""
    row = Markup('<tr><th scope="row">{}</th><td>{}</td></tr>')
    rows = joined(row.format(name, value) for name, value in pairs if value is not None)
    draw(Markup('<div class="sheet"><table>{}</table></div>').format(rows))


def badge(text: str, tone: Tone) -> Markup:
    return Markup('<span class="badge {}">{}</span>').format(tone, text)


def meter(done: int, total: int) -> Markup:
    return Markup('<progress value="{}" max="{}"></progress>').format(done, max(total, 1))


def with_note(main: object, note: object) -> Markup:
    return Markup("{}<small>{}</small>").format(main, note or "")


def unbroken(text: object) -> Markup:
    return Markup('<span class="whole">{}</span>').format(text)


def verbatim(text: str) -> Markup:
    return Markup('<span class="verbatim">{}</span>').format(text)


def address(path: str, /, **params: object) -> str:
    query = urlencode({name: value for name, value in params.items() if value is not None})
    return (
        f"{deployment.current().settings.base_path}/{'' if path == 'overview' else path}{'?' if query else ''}{query}"
    )


def link(text: object, path: str, /, **params: object) -> Markup:
    return Markup('<a class="tw-link" href="{}">{}</a>').format(address(path, **params), text)


def notification_link(notification_id: int) -> Markup:
    return link(unbroken(f"#{notification_id}"), "notification", id=notification_id)


def person_link(recipient: str) -> Markup:
    return link(recipient, "recipients", id=recipient)


def asked(name: str) -> str:
    """A parameter of the page's address, as text that the database can take."""
    return cleaned(st.query_params.get(name, ""))


def cleaned(text: str) -> str:
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()[:1000]


def note_place(path: str) -> None:
    """Forgets what was kept for another address, even if the visitor comes back to it."""
    place = (path, st.query_params.to_dict())
    if st.session_state.get(_PLACE) != place:
        st.session_state[_PLACE] = place
        # Emptied, since Streamlit would keep a value that was only replaced until its next run.
        kept_while_here().clear()


def kept_while_here() -> dict[str, Any]:
    """State that lasts through refreshes, and ends with leaving the page."""
    kept: dict[str, Any] = st.session_state.setdefault(_HERE, {})
    return kept


def announce(news: str) -> None:
    """Draws the page afresh, and tells what was done. This is Markdown: never pass users' text."""
    st.session_state[_NEWS] = news
    st.rerun()


def show_news() -> None:
    if news := st.session_state.pop(_NEWS, None):
        st.toast(news, duration="long")
