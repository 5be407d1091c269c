"""Numbers that were published as text, as a Decimal is, so that no digit was lost on the way."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Self

from babel.numbers import format_currency, format_decimal

from domain.text.locales import closest_locale

# What check_data, in db/functions/input.sql, accepts for a number.
_NUMERAL = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?([Ee][+-]?[0-9]{1,2})?")


class Numeral(float):
    """It counts and compares as a number, and prints with the digits that it was given: 12.50, and not 12.5."""

    __slots__ = ("_digits",)
    _digits: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number._digits = format(Decimal(text), "f")
        return number

    def __str__(self) -> str:
        return self._digits


def with_numerals(data: Mapping[str, Any], types: Mapping[str, str]) -> dict[str, Any]:
    """`types` are those that the kind declares."""
    return {
        field: Numeral(value) if types.get(field, "").rstrip("?") == "number" and _is_numeral(value) else value
        for field, value in data.items()
    }


def format_money(value: object, currency: str | None, locale: str) -> str:
    """Raises ValueError for what is not a number."""
    if not _is_numeral(digits := str(value)):
        raise ValueError("not a number")
    amount, habits = Decimal(digits), closest_locale(locale)
    if currency is None:
        return format_decimal(amount, "#,##0.00", locale=habits)
    return format_currency(amount, currency.upper(), locale=habits)


def _is_numeral(value: object) -> bool:
    return isinstance(value, str) and _NUMERAL.fullmatch(value) is not None
