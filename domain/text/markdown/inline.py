"""The inside of a Markdown paragraph, heading or cell: emphasis, code, links and images."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass

from domain.text.formatted import Position, Writer
from domain.text.markdown.addresses import ADDRESS, HTML, address_in
from domain.text.markdown.emphasis import Run, pair, run_at
from domain.text.markdown.links import ESCAPE, INLINE_TARGET, LABEL, Target, label_key, meaning, target_of

MAX_BRACKET_DEPTH = 6
# The most marks that are parsed in one text. A mark is a run of asterisks, a bracket, a piece of code, an escape, an
# address or a tag.
MAX_MARKS = 50_000

_RUN = re.compile(r"\*++|_++|~~++")
_MAY_HOLD_MARKUP = re.compile(r"[\\`*_~\[<&]")
_BACKTICKS = re.compile(r"`+")
_MARK = re.compile(
    rf"""{ADDRESS}
      | (?P<run> {_RUN.pattern} ) | (?P<code> `++ ) | (?P<opening> !?\[ ) | (?P<closing> \] )
      | (?P<escape> {ESCAPE} | \\\n )
      | < (?P<autolink> [A-Za-z][A-Za-z0-9+.-]{{1,31}}+ : [^\x00-\x20<>]*+ ) >
      | < (?P<mailbox> [\w.!\#$%&'*+/=?^`{{|}}~-]++ @ [\w.-]++ ) >
      | (?P<html> {HTML} )""",
    re.VERBOSE,
)


@dataclass(slots=True)
class _Code:
    text: str


@dataclass(slots=True)
class _Opening:
    typed: str
    index: int
    runs_before: int
    may_link: bool = True
    is_link: bool = False


@dataclass(slots=True)
class _Closing:
    target: Target
    # For a reference link, the key of its definition.
    key: str = ""


_Piece = str | Run | _Code | _Opening | _Closing


class InlineRenderer:
    def __init__(self, writer: Writer, definitions: Mapping[str, Target], *, source_length: int) -> None:
        self._writer = writer
        self._definitions = definitions
        self._marks_left = MAX_MARKS
        # One long definition used many times would otherwise multiply the size of the text.
        self._allowance = 20_000 + 2 * source_length
        self._used: set[str] = set()
        self._unexpanded: set[str] = set()

    def write(self, source: str) -> None:
        if not self._marks_left or not _MAY_HOLD_MARKUP.search(source):
            self._writer.write(source)
            return
        reader = _Reader(source, self._definitions)
        self._marks_left -= reader.read(self._marks_left)
        self._write(reader.pieces)

    def has_absorbed(self, key: str) -> bool:
        """True when this definition was used, and written out at every use."""
        return key in self._used and key not in self._unexpanded

    def _write(self, pieces: list[_Piece]) -> None:
        writer = self._writer
        links: list[Position] = []
        # A style inside the same style adds nothing, and stands here as None.
        opened: list[str | None] = []
        starts: dict[str, Position] = {}
        for piece in pieces:
            if isinstance(piece, str):
                writer.write(piece)
            elif isinstance(piece, Run):
                for _ in range(piece.closes):
                    if style := opened.pop():
                        writer.format_from(starts.pop(style), style)
                if piece.left:
                    writer.write(piece.character * piece.left)
                for style in reversed(piece.opens):
                    opened.append(None if style in starts else style)
                    starts.setdefault(style, writer.position)
            elif isinstance(piece, _Code):
                start = writer.position
                writer.write(piece.text)
                writer.format_from(start, "code")
            elif isinstance(piece, _Closing):
                self._link(links.pop(), piece.target, piece.key)
            elif piece.is_link:
                links.append(writer.position)
            else:
                writer.write(piece.typed)

    def _link(self, start: Position, target: Target, key: str) -> None:
        url, title = target
        if key:
            self._used.add(key)
            self._allowance -= len(url) + len(title)
            if self._allowance < 0:
                self._unexpanded.add(key)
                self._writer.write(f" [{key}]")
                return
        self._writer.link_from(start, url.replace(" ", "%20") if url.startswith(("http://", "https://")) else url)
        if title:
            self._writer.write(f" ({title})")


class _Reader:
    """Cuts a source into pieces, from left to right. Each kind of mark says where reading goes on."""

    def __init__(self, source: str, definitions: Mapping[str, Target]) -> None:
        self.pieces: list[_Piece] = []
        self._source = source
        self._definitions = definitions
        self._runs: list[Run] = []
        self._openings: deque[_Opening] = deque(maxlen=MAX_BRACKET_DEPTH)
        self._backticks: defaultdict[int, list[int]] | None = None

    def read(self, limit: int) -> int:
        """Returns the number of marks. What follows the first `limit` of them stays as typed."""
        source, pieces = self._source, self.pieces
        at = marks = 0
        while marks < limit and (mark := _MARK.search(source, at)):
            marks += 1
            if mark.start() > at:
                pieces.append(source[at : mark.start()])
            at = mark.end()
            match mark.lastgroup:
                case "run":
                    self._run(mark)
                case "code":
                    at = self._code(mark)
                case "opening":
                    self._openings.append(_Opening(mark[0], at - 1, len(self._runs)))
                    pieces.append(self._openings[-1])
                case "closing":
                    at = self._closing(at)
                case "escape":
                    pieces.append(meaning(mark[0]))
                case "autolink" | "mailbox":
                    url = mark["autolink"] or f"mailto:{mark['mailbox']}"
                    pieces += (_Opening("<", at, 0, is_link=True), mark[0][1:-1], _Closing(Target(url)))
                case "html":
                    pieces.append(mark[0])
                case _:
                    marks += self._address(mark)
        pieces.append(source[at:])
        pair(self._runs)
        return min(marks, limit)

    def _run(self, mark: re.Match[str], *, ends_address: bool = False) -> None:
        run = run_at(self._source, mark.start(), mark.end(), ends_address=ends_address)
        self._runs.append(run)
        self.pieces.append(run)

    def _address(self, mark: re.Match[str]) -> int:
        """Returns the number of runs around it."""
        start, end, text = address_in(mark)
        runs_before = len(self._runs)
        for run in _RUN.finditer(self._source, mark.start(), start):
            self._run(run)
        self.pieces.append(text)
        for run in _RUN.finditer(self._source, end, mark.end()):
            self.pieces.append(self._source[end : run.start()])
            self._run(run, ends_address=True)
            end = run.end()
        self.pieces.append(self._source[end : mark.end()])
        return len(self._runs) - runs_before

    def _code(self, mark: re.Match[str]) -> int:
        if self._backticks is None:
            self._backticks = defaultdict(list)
            for found in _BACKTICKS.finditer(self._source, mark.end()):
                self._backticks[len(found[0])].append(found.start())
        starts = self._backticks[len(mark[0])]
        following = bisect_left(starts, mark.end())
        if following == len(starts):
            self.pieces.append(mark[0])
            return mark.end()
        text = self._source[mark.end() : starts[following]].replace("\n", " ")
        is_padded = text[0] == text[-1] == " " and text.strip(" ")
        self.pieces.append(_Code(text[1:-1] if is_padded else text))
        return starts[following] + len(mark[0])

    def _closing(self, at: int) -> int:
        opening = self._openings.pop() if self._openings else None
        if not opening or not opening.may_link or not (found := self._target(opening, at)):
            self.pieces.append("]")
            return at
        closing, at = found
        self.pieces.append(closing)
        opening.is_link = True
        pair(self._runs[opening.runs_before :])
        del self._runs[opening.runs_before :]
        if opening.typed == "[":
            # An image may hold a link, but a link may not.
            for outer in self._openings:
                outer.may_link = outer.typed != "["
        return at

    def _target(self, opening: _Opening, at: int) -> tuple[_Closing, int] | None:
        if inline := INLINE_TARGET.match(self._source, at):
            return _Closing(target_of(inline)), inline.end()
        if not self._definitions:
            return None
        second = LABEL.match(self._source, at)
        label = second if second and second["label"] else LABEL.fullmatch(self._source, opening.index, at)
        if label and (key := label_key(label["label"])) in self._definitions:
            return _Closing(self._definitions[key], key), second.end() if second else at
        return None
