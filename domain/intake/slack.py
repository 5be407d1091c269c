"""Slack's incoming webhook, with its blocks and attachments. Mattermost's is the same, but written in Markdown."""

import colorsys
import re
from collections.abc import Iterable
from typing import Any

from domain.content.events import Link
from domain.intake.event import Json, Publish, Receipt, RemoteFile, Urgency, event_of, formatted, titled
from domain.intake.request import Answer, Rejected, Request, text_of
from domain.json_values import at, list_at, objects_at
from domain.text.characters import is_visible
from domain.text.emoji_names import emoji_named, with_emoji
from domain.text.formatted import Text, bold, join, linked, styled
from domain.text.markdown import from_markdown
from domain.text.mrkdwn import from_mrkdwn, unescaped

# What Markdown has and Slack's markup has not: a heading, a link, a doubled mark, and the second line of a table.
_MARKDOWN = re.compile(r"^#{2,6} |\]\(https?://|(\*\*|~~)\w[^*~\n]*\1|^\| ?:?-+:? ?\|", re.MULTILINE)
_SLACK_LINK = re.compile(r"<(?:[@#!]|https?://[^\s<>|]*\|)")
_STYLES = {"bold": "bold", "italic": "italic", "strike": "strikethrough", "underline": "underline", "code": "code"}
# Where blocks keep their words. Slack keeps adding types, and one that is not known here is searched for these.
_WORDS = ("title", "subtitle", "label", "text", "body", "description", "details", "content")
_NOT_SHOWN = ("confirm", "placeholder", "options", "option_groups", "initial_option", "initial_options")
_COLOURS = {"good": "🟢", "warning": "🟡", "danger": "🔴"}
# Each up to a hue, in degrees.
_HUES = ((15, "🔴"), (40, "🟠"), (70, "🟡"), (170, "🟢"), (260, "🔵"), (335, "🟣"), (360, "🔴"))
_URGENCIES = {"important": Urgency.HIGH, "urgent": Urgency.HIGHEST}
_ERROR_WORDS = {400: "invalid_payload", 401: "invalid_token", 403: "action_prohibited", 413: "payload_too_large"}


def read(request: Request) -> Publish:
    if not isinstance(message := request.payload(), dict):
        raise Rejected(400, "the body must be a JSON object")
    layout = _Layout()
    # Beside blocks, `text` is only a summary of them.
    main = layout.blocks(message)
    if not is_visible(main.text):
        main = _marked_up(message.get("text"), message.get("mrkdwn") is not False)
    text = _joined([main, *map(layout.attachment, objects_at(message, "attachments"))], "\n\n")
    urgency = _URGENCIES.get(text_of(at(message, "priority", "priority")), Urgency.USUAL)
    return Publish(event_of(text, urgency=urgency, links=layout.links, remote=layout.pictures))


def accepted(echo: Json, receipt: Receipt) -> Answer:
    """Alertmanager and Grafana compare these very bytes."""
    return Answer(200, "text/plain", "ok")


def refused(status: int, problem: str) -> Answer:
    return Answer(status, "text/plain", f"{_ERROR_WORDS.get(status, 'service_unavailable')}: {problem}")


class _Layout:
    """Gives the text of each part, and gathers the buttons and pictures."""

    def __init__(self) -> None:
        self.links: list[Link] = []
        self.pictures: list[RemoteFile] = []

    def blocks(self, holder: Json) -> Text:
        return self._all(list_at(holder, "blocks"), "\n")

    def attachment(self, card: Json) -> Text:
        def part(name: str, value: object) -> Text:
            return _marked_up(value, not list_at(card, "mrkdwn_in") or name in card["mrkdwn_in"])

        def named(name: str, address: str) -> Text:
            return linked(_marked_up(card.get(name), False), text_of(card.get(address)))

        fields = [
            _joined([bold(_plain(each.get("title"))), part("fields", each.get("value"))], ": ")
            for each in objects_at(card, "fields")
        ]
        title = styled("bold", named("title", "title_link")) if card.get("title") else Text("")
        author = named("author_name", "author_link") if card.get("author_name") else Text("")
        body = _joined([title, author, part("text", card.get("text")), *fields, self.blocks(card)], "\n")
        self._all(list_at(card, "actions"), "")
        self.pictures.append(RemoteFile(text_of(card.get("image_url")), is_picture=True))
        if not is_visible(body.text):
            body = _marked_up(card.get("fallback"), False)
        body = titled("", body, mark=_dot(text_of(card.get("color"))))
        return _joined([part("pretext", card.get("pretext")), body, _marked_up(card.get("footer"), False)], "\n")

    def _all(self, nodes: Iterable[Any], separator: str) -> Text:
        return _joined(map(self._node, nodes), separator)

    def _node(self, node: Any) -> Text:
        if isinstance(node, list):
            return self._all(node, "\n")
        if not isinstance(node, dict):
            return _marked_up(node)
        words, elements = node.get("text"), list_at(node, "elements")
        match node.get("type"):
            case "mrkdwn":
                return _marked_up(words)
            case "plain_text":
                return Text(_plain(words) if node.get("emoji") is not False else unescaped(text_of(words)))
            case "markdown":
                return formatted(text_of(words), from_markdown)
            case "header":
                return styled("bold", self._node(words))
            case "divider":
                return Text("———")
            case "context":
                return self._all((each for each in elements if not _is_icon(each)), " · ")
            case "section" if _is_icon(node.get("accessory")):
                return self._node(node | {"accessory": None})
            case "button":
                self.links.append(Link(self._node(words).text, text_of(node.get("url"))))
                return Text("")
            case "image":
                return self._picture(node)
            case "table":
                rows = (self._all(row, " | ") for row in list_at(node, "rows") if isinstance(row, list))
                return _joined(rows, "\n")
            case "raw_text":
                return Text(text_of(words))
            case "rich_text_section":
                return _rich(elements)
            case "rich_text_quote":
                return styled("blockquote", _rich(elements))
            case "rich_text_preformatted":
                return styled("pre", _rich(elements))
            case "rich_text_list":
                is_ordered = node.get("style") == "ordered"
                items = enumerate(map(self._node, elements), 1)
                return join([(f"{number}. " if is_ordered else "• ") + item for number, item in items], "\n")
        if url := text_of(node.get("title_url") or node.get("video_url") or node.get("url")):
            self.links.append(Link(self._node(node.get("title")).text, url))
        inner = [node[name] for name in _WORDS if name in node]
        inner += [
            value
            for name, value in node.items()
            if isinstance(value, dict | list) and name not in _WORDS and name not in _NOT_SHOWN
        ]
        return self._all(inner, "\n")

    def _picture(self, node: Json) -> Text:
        url = text_of(node.get("image_url") or at(node, "slack_file", "url"))
        self.pictures.append(RemoteFile(url, text_of(node.get("alt_text")), is_picture=True))
        return self._node(node.get("title"))


def _marked_up(value: object, has_styles: bool = True) -> Text:
    source = text_of(value)
    if has_styles and _MARKDOWN.search(source) and not _SLACK_LINK.search(source):
        return formatted(source, lambda each: from_markdown(with_emoji(each)))
    return formatted(source, lambda each: from_mrkdwn(each, has_styles=has_styles))


def _is_icon(element: Any) -> bool:
    """A picture beside words is an icon or a thumbnail, which would be far too large as a photo."""
    return bool(at(element, "type") == "image")


def _plain(value: object) -> str:
    return with_emoji(unescaped(text_of(value)))


def _joined(texts: Iterable[Text], separator: str) -> Text:
    return join([each for each in texts if is_visible(each.text)], separator)


def _rich(leaves: Iterable[Any]) -> Text:
    return join(_leaf(each) if isinstance(each, dict) else text_of(each) for each in leaves)


def _leaf(leaf: Json) -> Text:
    words = text_of(leaf.get("text") or leaf.get("fallback"))
    match leaf.get("type"):
        case "emoji":
            words = emoji_named(name := text_of(leaf.get("name"))) or f":{name}:"
        case "user" | "usergroup" | "broadcast":
            words = "@" + text_of(leaf.get("user_id") or leaf.get("usergroup_id") or leaf.get("range"))
        case "channel":
            words = "#" + text_of(leaf.get("channel_id"))
    text = Text(words)
    for name, style in _STYLES.items():
        if at(leaf, "style", name):
            text = styled(style, text)
    return linked(text, text_of(leaf.get("url")))


def _dot(colour: str) -> str:
    """The bar beside an attachment often is all that says whether something is broken or mended."""
    if not re.fullmatch("#?[0-9A-Fa-f]{6}", colour):
        return _COLOURS.get(colour, "")
    hue, saturation, _ = colorsys.rgb_to_hsv(*(each / 255 for each in bytes.fromhex(colour[-6:])))
    return next(dot for most, dot in _HUES if hue * 360 <= most) if saturation > 0.25 else ""
