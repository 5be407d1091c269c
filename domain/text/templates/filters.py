"""The filters that templates may use, none of which can turn a value into markup."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, NamedTuple

from jinja2 import Undefined, pass_context
from jinja2.filters import FILTERS
from markupsafe import Markup, escape

from domain.text.dates import format_when
from domain.text.formatted import as_plain
from domain.text.markdown import MAX_ENTITIES, from_markdown
from domain.text.tags import between_tags, from_foreign_tags, from_tags, to_tags
from domain.text.template_numbers import format_money
from domain.text.templates.values import UnusableValue, printable
from domain.text.words import Words

Filter = Callable[..., Any]


class Reader(NamedTuple):
    timezone: str
    words: Words


# The reader is in a ContextVar, because an imported macro cannot see the template's context.
READER: ContextVar[Reader] = ContextVar("reader")

# Filters that templates may not use. The first three turn a value into markup, and with `random` a retry would send a
# different text.
_WITHHELD = ("safe", "urlize", "xmlattr", "random")
_SAFE_ON_MARKUP = ("default", "d", "escape", "e", "string", "indent")


def template_filters() -> dict[str, Filter]:
    filters: dict[str, Filter] = {name: f for name, f in FILTERS.items() if name not in _WITHHELD}
    filters |= {"markdown": _markdown, "formatted": _formatted}
    filters |= {"when": _when, "money": _money, "tojson": _as_text(filters["tojson"])}
    filters = {name: f if name in _SAFE_ON_MARKUP else _on_plain_text(f) for name, f in filters.items()}
    return filters | {"upper": _on_letters(str.upper), "lower": _on_letters(str.lower), "trim": _trim}


def _markdown(value: object) -> Markup:
    return to_tags(from_markdown(str(printable(value))))


def _formatted(value: object) -> Markup:
    return to_tags(from_foreign_tags(str(printable(value)), max_entities=MAX_ENTITIES))


# Asking for the context stops Jinja from working out a constant's result once, for all readers.
@pass_context
def _when(context: object, value: object) -> str:
    reader = READER.get()
    if isinstance(printable(value), Undefined):
        return str(value)
    try:
        return format_when(value, timezone=reader.timezone, locale=reader.words.locale)
    except (ValueError, OverflowError):
        pass
    raise UnusableValue("`when` needs an ISO 8601 date, or a time with an offset")


@pass_context
def _money(context: object, value: object, currency: object = None) -> str:
    try:
        return format_money(printable(value), None if currency is None else str(currency), READER.get().words.locale)
    except (ValueError, ArithmeticError):
        pass
    raise UnusableValue("`money` needs a number")


def translated(message: str, /, **values: object) -> str:
    """What templates call as `_`. The result is text like any value, so a catalogue cannot format either."""
    texts = {name: str(plain(printable(value, name))) for name, value in values.items()}
    return READER.get().words.gettext(str(plain(message)), **texts)


def _trim(value: object, characters: str | None = None) -> str:
    if isinstance(value, Markup) and characters is None:
        return value.strip()
    return str(plain(value)).strip(characters)


def _on_letters(change: Callable[[str], str]) -> Filter:
    return lambda value: between_tags(value, change) if isinstance(value, Markup) else change(str(value))


def _as_text(function: Filter) -> Filter:
    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> str:
        return str(function(*args, **kwargs))

    return wrapper


def _on_plain_text(function: Filter) -> Filter:
    """Give a filter the text of a macro or block, so that it never counts, cuts or edits "&amp;"."""
    position = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if not isinstance(args[position], Markup):
            return function(*args, **kwargs)
        result = function(*args[:position], plain(args[position]), *args[position + 1 :], **kwargs)
        return escape(result) if isinstance(result, str) else result

    return wrapper


def plain(value: object) -> object:
    """The text of a macro's or a block's output, without formatting; any other value as it is."""
    return as_plain(from_tags(value)).text if isinstance(value, Markup) else value
