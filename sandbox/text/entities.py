"""Message entities: checking those that a bot sends, and repairing overlaps as Telegram does."""

from itertools import pairwise

from sandbox.errors import BadRequest
from sandbox.records import Json
from sandbox.text.urls import BadUrl, checked_url, mentioned_user

STYLES = ("bold", "italic", "underline", "strikethrough", "spoiler")
QUOTES = ("blockquote", "expandable_blockquote")
CODE = ("pre", "code")
# Outermost first, for entities that cover the same text.
NESTING = (*QUOTES, *CODE, "date_time", "text_link", "text_mention", *STYLES, "custom_emoji")
# Telegram finds these in the text by itself and ignores a bot's claims to them.
DETECTED = ("mention", "hashtag", "cashtag", "bot_command", "url", "email", "phone_number")
REQUIRED_FIELD: dict[str, tuple[str, type]] = {
    "text_link": ("url", str),
    "text_mention": ("user", dict),
    "custom_emoji": ("custom_emoji_id", str),
    "date_time": ("unix_time", int),
}
OPTIONAL_FIELD = {"pre": "language", "date_time": "date_time_format"}


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def end_of(entity: Json) -> int:
    return int(entity["offset"] + entity["length"])


def in_order(entities: list[Json]) -> list[Json]:
    return sorted(entities, key=lambda e: (e["offset"], -e["length"], NESTING.index(e["type"])))


def link_to(url: str) -> Json:
    """The fields of an entity that links to `url`. Raises BadUrl."""
    if user_id := mentioned_user(url):
        return {"type": "text_mention", "user": {"id": user_id, "is_bot": False, "first_name": "User"}}
    return {"type": "text_link", "url": checked_url(url)}


def link_or_nothing(url: str) -> Json | None:
    """Unlike an explicit entity, markup loses a bad link without complaint."""
    try:
        return link_to(url)
    except BadUrl:
        return None


def checked_entities(text: str, given: object) -> list[Json]:
    if not isinstance(given, list):
        raise BadRequest("can't parse entities JSON object")
    entities = in_order([entity for item in given if (entity := _read_entity(item))])
    units = text.encode("utf-16-le")
    for entity in entities:
        _check_bounds(units, entity["offset"], end_of(entity))
    return entities


def repaired(entities: list[Json]) -> list[Json]:
    """Drop the quotes, links and code that cannot nest, and keep styles out of code."""
    if len(entities) < 2:
        return entities
    entities = in_order(entities)
    quotes = _first_of_overlapping([e for e in entities if e["type"] in QUOTES])
    solid = _first_of_overlapping([e for e in entities if e["type"] not in STYLES + QUOTES])
    solid = [e for e in solid if not any(_crosses(e, quote) for quote in quotes)]
    code = [e for e in solid if e["type"] in CODE]
    styles = [
        piece
        for style in STYLES
        for run in _joined([e for e in entities if e["type"] == style])
        for piece in _outside(run, code)
    ]
    return in_order(quotes + solid + styles)


def _read_entity(item: object) -> Json | None:
    if not isinstance(item, dict):
        raise BadRequest("can't parse MessageEntity: expected an Object")
    kind = _field(item, "type", str)["type"]
    entity = {"type": kind, **_field(item, "offset", int), **_field(item, "length", int)}
    if kind in DETECTED:
        return None
    if kind not in NESTING:
        raise BadRequest("can't parse MessageEntity: Unsupported type specified")
    if kind in REQUIRED_FIELD:
        entity |= _field(item, *REQUIRED_FIELD[kind])
    if kind in OPTIONAL_FIELD and item.get(OPTIONAL_FIELD[kind]):
        entity |= _field(item, OPTIONAL_FIELD[kind], str)
    if kind == "text_link":
        url = entity.pop("url")
        try:
            entity |= link_to(url)
        except BadUrl as reason:
            raise BadRequest(f"entity URL '{url}' is invalid: {reason}") from None
    for name in ("offset", "length"):
        if not 0 <= entity[name] <= 1_000_000:
            raise BadRequest(f"receive an entity with incorrect {name} {entity[name]}")
    return entity if entity["length"] else None


def _field(item: Json, name: str, kind: type) -> Json:
    if name not in item:
        raise BadRequest(f"can't parse MessageEntity: Can't find field \"{name}\"")
    if not isinstance(item[name], kind):
        expected = {str: "String", int: "Number", dict: "Object"}[kind]
        raise BadRequest(f'can\'t parse MessageEntity: Field "{name}" must be of type {expected}')
    return {name: item[name]}


def _check_bounds(units: bytes, start: int, end: int) -> None:
    if start * 2 > len(units):
        raise BadRequest(f"entity begins after the end of the text at UTF-16 offset {start}")
    if at := _split_symbol(units, start):
        raise BadRequest(f"entity begins in a middle of a UTF-16 symbol at byte offset {at}")
    subject = f"entity beginning at UTF-16 offset {start}"
    if end * 2 > len(units):
        raise BadRequest(f"{subject} ends after the end of the text at UTF-16 offset {end}")
    if at := _split_symbol(units, end):
        raise BadRequest(f"{subject} ends in a middle of a UTF-16 symbol at byte offset {at}")


def _split_symbol(units: bytes, offset: int) -> int | None:
    """The UTF-8 offset just after the surrogate pair that `offset` cuts, if it cuts one."""
    if offset * 2 < len(units) and 0xDC <= units[offset * 2 + 1] <= 0xDF:
        return len(units[: offset * 2 + 2].decode("utf-16-le").encode())
    return None


def _first_of_overlapping(entities: list[Json]) -> list[Json]:
    kept: list[Json] = []
    for entity in entities:
        if not kept or entity["offset"] >= end_of(kept[-1]):
            kept.append(entity)
    return kept


def _crosses(entity: Json, quote: Json) -> bool:
    return any(entity["offset"] < edge < end_of(entity) for edge in (quote["offset"], end_of(quote)))


def _joined(entities: list[Json]) -> list[Json]:
    runs: list[Json] = []
    for entity in entities:
        if runs and entity["offset"] <= end_of(runs[-1]):
            runs[-1]["length"] = max(end_of(runs[-1]), end_of(entity)) - runs[-1]["offset"]
        else:
            runs.append(dict(entity))
    return runs


def _outside(style: Json, code: list[Json]) -> list[Json]:
    start, end = style["offset"], end_of(style)
    holes = [(c["offset"], end_of(c)) for c in code if c["offset"] < end and end_of(c) > start]
    return [
        {**style, "offset": left, "length": right - left}
        for (_, left), (right, _) in pairwise([(start, start), *holes, (end, end)])
        if left < right
    ]
