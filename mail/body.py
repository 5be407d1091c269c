"""A message as the body of a mail: the same content in plain text and in HTML."""

import re
from email import policy
from email.message import EmailMessage
from html import escape

from domain.message import Button, Message
from domain.text.formatted import as_plain
from domain.text.html import is_linkable, to_html

DOCUMENT_NAME = "message.txt"

_POLICY = policy.SMTP.clone(max_line_length=76)
_ENCODING = "quoted-printable"
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_PAGE = (
    '<!DOCTYPE html>\n<html><head><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1"></head>\n'
    '<body><div style="max-width:600px;padding:8px;font:16px/1.5 Helvetica,Arial,sans-serif;overflow-wrap:break-word">'
    "\n{}\n</div></body></html>"
)
_BUTTON = (
    "display:inline-block;margin:0 8px 8px 0;padding:10px 18px;border-radius:8px;"
    "background:#2477c4;color:#ffffff;font-weight:bold;text-decoration:none"
)
_FOOTER = "margin-top:24px;padding-top:12px;border-top:1px solid #dde3e9;font-size:13px"


def body_of(message: Message, unsubscribe_url: str | None) -> bytes:
    """The MIME headers, the blank line and all that follows, in 7 bits."""
    buttons = [button for row in message.buttons for button in row if is_linkable(button.url)]
    body = EmailMessage(_POLICY)
    body.set_content(_writable(_plain(message, buttons, unsubscribe_url)), cte=_ENCODING)
    body.add_alternative(_writable(_html(message, buttons, unsubscribe_url)), subtype="html", cte=_ENCODING)
    if message.document is not None:
        body.add_attachment(_writable(message.document), filename=DOCUMENT_NAME, cte=_ENCODING)
    return body.as_bytes()


def _plain(message: Message, buttons: list[Button], unsubscribe_url: str | None) -> str:
    paragraphs = [
        as_plain(message.text).text,
        "\n".join(f"{button.label}: {button.url}" for button in buttons),
        f"-- \nUnsubscribe: {unsubscribe_url}" if unsubscribe_url else "",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _html(message: Message, buttons: list[Button], unsubscribe_url: str | None) -> str:
    blocks = [f'<div dir="auto" style="white-space:pre-wrap">{to_html(message.text)}</div>']
    if buttons:
        blocks.append(f"<p>{' '.join(_link(button.label, button.url or '', _BUTTON) for button in buttons)}</p>")
    if unsubscribe_url and is_linkable(unsubscribe_url):
        blocks.append(f'<p style="{_FOOTER}">{_link("Unsubscribe", unsubscribe_url, "color:#62707e")}</p>')
    return _PAGE.format("\n".join(blocks))


def _link(label: str, url: str, style: str) -> str:
    return f'<a href="{escape(url)}" style="{style}">{escape(label)}</a>'


def _writable(text: str) -> str:
    return _UNWRITABLE.sub("\ufffd", text)
