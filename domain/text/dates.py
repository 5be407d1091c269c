"""An instant as one person reads it."""

from datetime import UTC, date, datetime, tzinfo
from zoneinfo import ZoneInfoNotFoundError

from babel import Locale
from babel.dates import format_skeleton, format_time

from domain.text.locales import DEFAULT_LOCALE, closest_locale
from domain.timezones import zone_named

_WEEKDAY_AND_DATE = "yMMMEd"


def format_when(value: object, *, timezone: str, locale: str) -> str:
    """Date, time and the offset in force at that instant; a date alone stays a date.

    Raises ValueError for anything else, a time without an offset included.
    """
    habits = closest_locale(locale)
    moment = _parsed(value) if isinstance(value, str) else value
    if isinstance(moment, datetime):
        if moment.utcoffset() is None:
            raise ValueError("a time needs an offset")
        local = moment.astimezone(_zone(timezone))
        pattern = str(habits.datetime_formats["medium"]).replace("'", "")
        return f"{pattern.format(_time(local, habits), _date(local, habits))} ({_offset(local)})"
    if isinstance(moment, date):
        return _date(datetime(moment.year, moment.month, moment.day, tzinfo=UTC), habits)
    raise ValueError("not a date or a time")


def format_clock(now: datetime, *, timezone: str, locale: str) -> str:
    local = now.astimezone(_zone(timezone))
    return f"{_time(local, closest_locale(locale))} (UTC{_offset(local)})"


def _parsed(value: str) -> date:
    try:
        return date.fromisoformat(value)
    except ValueError:
        return datetime.fromisoformat(value.upper())


def _zone(name: str) -> tzinfo:
    try:
        return zone_named(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        # The offset is always shown, so the time is still true; that beats not sending it.
        return UTC


def _date(local: datetime, habits: Locale) -> str:
    return format_skeleton(_WEEKDAY_AND_DATE, local, locale=habits)


def _time(local: datetime, habits: Locale) -> str:
    # Plain "en" is also what people who chose no locale get, and most of the world reads 24 hours.
    return format_time(local, "HH:mm" if str(habits) == DEFAULT_LOCALE else "short", locale=habits)


def _offset(local: datetime) -> str:
    digits = local.strftime("%z")
    return f"{digits[:3]}:{digits[3:5]}"
