"""Tells which of a recipient's fields each column of a table holds."""

import re
from collections.abc import Collection, Sequence

from cli.files.cells import READERS
from cli.files.source import BadFile

# Only unambiguous headings are listed. `user`, `name` and `telegram` could hold a display name or a handle.
_OTHER_NAMES = {
    "id": "recipient recipient_id user_id uid account_id customer_id member_id person_id external_id",
    "chat_id": "telegram_chat_id telegram_chat telegram_id telegram_user_id tg_chat_id tg_id tg_user_id",
    "thread_id": "topic_id message_thread_id telegram_thread_id telegram_topic_id",
    "bot": "bot_name",
    "email": "email_address mail",
    "timezone": "tz",
    "locale": "language language_code lang",
    "availability": "hours",
    "audiences": "audience",
}
_NEEDS_ID = "id: there is no such column, and each recipient needs one. Name it id, recipient_id or user_id"
NO_KNOWN_COLUMN = (
    "names none of the known columns. Above the recipients there must be a row of headings with id, "
    f"usually chat_id or email, and no others than {', '.join(READERS)}"
)


def _folded(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


_FIELDS = {_folded(name): field for field in READERS for name in [field, *_OTHER_NAMES.get(field, "").split()]}


def field_of(heading: str) -> str | None:
    return _FIELDS.get(_folded(heading))


def kept_columns(header: Sequence[str], ignore: Collection[str]) -> list[bool]:
    """A heading skips just its column, to settle which of two counts. Failing that, a field's own name skips it."""
    ignored = set(map(_folded, ignore))
    absent = ignored - set(map(_folded, header))
    fields = {field for field in READERS if _folded(field) in absent}
    return [_folded(heading) not in ignored and field_of(heading) not in fields for heading in header]


def read_header(header: Sequence[str], line: int) -> list[str | None]:
    """Each column's field, or None where it has no heading."""
    columns = [field_of(heading) for heading in header]
    problems = [] if "id" in columns else [_NEEDS_ID]

    def named(index: int) -> str:
        return f"column {index + 1} ({header[index][:60]})"

    for index, field in enumerate(columns):
        # An unknown column is never skipped silently: under a misspelt `permitted`, each opt-out would be lost.
        if header[index] and field is None:
            unused = ", ".join(name for name in READERS if name not in columns)
            problems.append(
                f"{named(index)}: is not a known column. "
                f"Skip it with --ignore-column{f', or name it one of {unused}' if unused else ''}"
            )
        elif field and (first := columns.index(field)) != index:
            alike = _folded(header[first]) == _folded(header[index])
            fix = "Keep one" if alike else "Skip one with --ignore-column"
            problems.append(f"{field}: has two columns, {named(first)} and {named(index)}. {fix}")
    if problems:
        raise BadFile(*(f"line {line}: {problem}" for problem in problems))
    return columns
