"""Reads the file that a command is given, and shows how far the work on it has come."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, TimeElapsedColumn

from cli import exits
from cli.exits import Stop

T = TypeVar("T")
STANDARD_INPUT = "-"
_MOST_PROBLEMS = 20
_MOST_BYTES = 100 * 1024 * 1024
# Each object or list takes 20 times the memory of the `{},` that stands for it.
_MOST_BRACKETS = 5_000_000


class BadFile(Exception):
    """Each problem names its line and its field, and never repeats a value."""

    def __init__(self, *problems: str, most_shown: int | None = _MOST_PROBLEMS) -> None:
        super().__init__("\n".join(problems))
        self.problems, self.most_shown = problems, most_shown


def read_text(name: str) -> str:
    if name == STANDARD_INPUT and sys.stdin.isatty():
        raise Stop("Name a file, or pipe one in.", exits.WRONG_USAGE)
    try:
        with nullcontext(sys.stdin.buffer) if name == STANDARD_INPUT else Path(name).open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise BadFile("is larger than 100 MB, which is the limit. Split it into several files.")
        if data.count(b"{") + data.count(b"[") > _MOST_BRACKETS:
            raise BadFile(
                "holds more than 5,000,000 objects and lists, which is the limit. Split it into several files."
            )
        return data.decode("utf-8-sig")
    except OSError as error:
        raise BadFile(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadFile('is not UTF-8 text. Save it again as UTF-8 (in a spreadsheet, as "CSV UTF-8").') from None


@contextmanager
def problems_of(name: str) -> Iterator[None]:
    """Ends the command with what is wrong in the file."""
    try:
        yield
    except BadFile as bad:
        source = "standard input" if name == STANDARD_INPUT else name
        lines = [f"{source}: {problem}" for problem in bad.problems[: bad.most_shown]]
        if more := len(bad.problems) - len(lines):
            lines.append(f"… and {more:,} more.")
        raise Stop("\n".join([*lines, "Nothing was changed."]), exits.WRONG_USAGE) from None


@contextmanager
def progress(entries: Sequence[T], doing: str) -> Iterator[Iterable[T]]:
    with _bar(*Progress.get_default_columns(), MofNCompleteColumn()) as bar:
        yield bar.track(entries, description=doing)


def busy(doing: str) -> Progress:
    """For work that is one step."""
    bar = _bar(doing, BarColumn(), TimeElapsedColumn())
    bar.add_task(doing, total=None)
    return bar


def _bar(*columns: str | ProgressColumn) -> Progress:
    """On standard error, when that is a terminal."""
    is_hidden = not sys.stderr.isatty()
    return Progress(*columns, console=Console(stderr=True, quiet=is_hidden), transient=True, disable=is_hidden)
