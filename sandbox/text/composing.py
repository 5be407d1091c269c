"""What Telegram's apps make of what a person writes: its entities, and the parts of a paste."""

import re
from collections.abc import Mapping

from sandbox.records import Json

COMMAND = re.compile(r"/[A-Za-z0-9_]{1,64}(@[A-Za-z0-9_]+)?")
LONGEST_PART = 4096


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def cut(text: str) -> list[str]:
    """As Telegram Desktop does: at the best gap in the second half of what fits, and else in the middle of a word."""
    parts, rest = [], text.strip()
    while units(rest) > LONGEST_PART:
        fitting = _first(rest, LONGEST_PART)
        half = len(_first(rest, LONGEST_PART // 2))
        gaps = (fitting.rfind(gap, half) for gap in ("\n\n", "\n", " "))
        end = next((gap for gap in gaps if gap >= 0), len(fitting))
        parts.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    return [*parts, rest]


def entities_of(text: str, links: Mapping[str, str]) -> list[Json]:
    """`links` gives the URL behind each label."""
    command = COMMAND.match(text)
    entities: list[Json] = [{"type": "bot_command", "offset": 0, "length": command.end()}] if command else []
    for label, url in links.items():
        if (start := text.find(label)) >= 0:
            entities.append({"type": "text_link", "offset": units(text[:start]), "length": units(label), "url": url})
    return sorted(entities, key=lambda entity: entity["offset"])


def _first(text: str, count: int) -> str:
    return text[:count].encode("utf-16-le", "replace")[: 2 * count].decode("utf-16-le", "ignore")
