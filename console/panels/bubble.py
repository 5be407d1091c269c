"""A message as a phone shows it. Nothing in it is a link or is fetched, so staff cannot act for the person."""

import re
from collections.abc import Mapping

from markupsafe import Markup

from console import ui
from console.wording import words
from domain.content.attachments import Attachment
from domain.messages.message import Button, Message
from domain.text.formatted import Text
from domain.text.html import to_html

# Exact, because `to_html` has escaped every other angle bracket and quote.
_BARE_LINK = re.compile(r'<a href="([^"]*)">\1</a>')
_LINK = re.compile(r'<a href="([^"]*)">')
_COLOURS = {"primary": "info", "success": "good", "danger": "bad"}


def bubble(
    message: Message, note: object = "", *, is_in_chat: bool = True, pictures: Mapping[int, str] | None = None
) -> Markup:
    files = [_file(each, (pictures or {}).get(each.file or 0)) for each in message.attachments]
    if message.document is not None:
        files.append(Markup('<div class="file">{}</div>').format(ui.with_note("Document", "The whole text, as a file")))
    subject = Markup("<p><b>{}</b></p>").format(message.subject) if message.subject else ""
    keys = (Markup('<div class="keys">{}</div>').format(ui.joined(map(_key, row))) for row in message.buttons)
    html = Markup('<figure class="message {}"><div class="bubble">{}{}<div dir="auto">{}</div></div>{}{}</figure>')
    caption = Markup("<figcaption>{}</figcaption>").format(note) if note else ""
    absent = "" if is_in_chat else "absent"
    return html.format(absent, subject, ui.joined(files), _inert(message.text), ui.joined(keys), caption)


def phone(heading: str, content: object) -> Markup:
    return Markup('<section class="phone"><small>{}</small>{}</section>').format(heading, content)


def _inert(text: Text) -> Markup:
    html = _BARE_LINK.sub(r"\1", to_html(text, styled=False))
    return Markup(_LINK.sub(r'<span class="link" title="\1">', html).replace("</a>", "</span>"))


def _file(file: Attachment, picture: str | None) -> Markup:
    if picture:
        return Markup('<img src="{}" alt="{}">').format(picture, file.name or "")
    size = f"{file.size / 1000:,.0f} kB" if file.size >= 1000 else words.counted(file.size, "byte") if file.size else ""
    about = " · ".join(filter(None, (words.label(file.type), size, None if file.point else file.url)))
    about += " · Telegram may not take it as a photo" if picture == "" else ""
    return Markup('<div class="file">{}</div>').format(ui.with_note(file.name or "No name", about))


def _key(button: Button) -> Markup:
    label = ui.with_note(button.label, f"Mini App · {button.url}" if button.is_app else button.url)
    colour = _COLOURS.get(button.style or "")
    return (
        Markup('<span class="{}">{}</span>').format(colour, label)
        if colour
        else Markup("<span>{}</span>").format(label)
    )
