"""Writes Telegram's rich messages and checklists as Markdown, since neither comes with a `text`.

The format is still growing, so a block of an unknown type gives the text and the blocks that it has.
"""

import re
from typing import Any

from domain.bridge.prompt import with_targets
from domain.json_values import at, list_at

_MEDIA = ("animation", "audio", "document", "map", "photo", "video", "voice_note")
_PLACEHOLDER = re.compile(rf"\[({'|'.join(_MEDIA)}) not included\]")


def rich_text(message: object) -> str:
    """Empty for one that has only media."""
    text = _blocks(at(message, "blocks"))
    return text if _PLACEHOLDER.sub("", text).strip() else ""


def checklist_text(checklist: object) -> str:
    def linked(holder: dict[str, Any], field: str) -> str:
        entities = map(_object, list_at(holder, f"{field}_entities"))
        links = [(each["offset"], each["length"], each["url"]) for each in entities if each.get("url")]
        return with_targets(_inline(holder.get(field)), links)

    tasks = map(_object, list_at(checklist, "tasks"))
    lines = [f"- {_box(task.get('completion_date'))}{linked(task, 'text')}" for task in tasks]
    return "\n".join([linked(_object(checklist), "title"), *lines]).strip()


def _blocks(blocks: object, gap: str = "\n\n") -> str:
    return gap.join(filter(None, (_block(_object(each)) for each in list_at(blocks))))


def _block(block: dict[str, Any]) -> str:
    type, text = block.get("type"), _inline(block.get("text"))
    match type:
        case "heading":
            return f"{'#' * (block['size'] if block.get('size') in range(1, 7) else 1)} {text}"
        case "pre":
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
            return f"{fence}{_inline(block.get('language'))}\n{text}\n{fence}"
        case "divider":
            return "---"
        case "list":
            text = "\n".join(_item(_object(each)) for each in list_at(block, "items"))
        case "table":
            text = "\n".join(f"| {' | '.join(map(_inline, list_at(row)))} |" for row in list_at(block, "cells"))
        case "buttons":
            text = " | ".join(map(_inline, list_at(block, "buttons")))
        case _ if type in _MEDIA:
            text = f"[{type} not included]"
    parts = [_inline(block.get(name)) for name in ("summary", "expression")] + [text, _blocks(block.get("blocks"))]
    parts += map(_inline, (block.get("caption"), at(block, "caption", "credit"), block.get("credit")))
    whole = "\n".join(filter(None, parts))
    is_quotation = type in ("blockquote", "expandable_blockquote", "pullquote")
    return "> " + whole.replace("\n", "\n> ") if is_quotation else whole


def _item(item: dict[str, Any]) -> str:
    marker = f"{_inline(item.get('label'))} " if "value" in item else "- "
    box = _box(item.get("is_checked")) if item.get("has_checkbox") else ""
    return marker + box + _blocks(item.get("blocks"), "\n").replace("\n", "\n" + " " * len(marker))


def _box(is_ticked: object) -> str:
    return "[x] " if is_ticked else "[ ] "


def _inline(text: object) -> str:
    if isinstance(text, list):
        return "".join(map(_inline, text))
    if not isinstance(text, dict):
        return text if isinstance(text, str) else ""
    words = "".join(_inline(text.get(name)) for name in ("text", "alternative_text", "expression", "button"))
    # Struck-out words would otherwise read as an instruction.
    if mark := {"code": "`", "strikethrough": "~~"}.get(str(text.get("type"))):
        return mark + words + mark
    target = _inline(text.get("url") or text.get("email_address"))
    return f"{words} ({target})" if target not in ("", words) else words


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
