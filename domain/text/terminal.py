"""A program's output as a terminal would have left it: without control sequences or overwritten text."""

import re

# ECMA-48. A string that is never ended (a title, say) stops at its line's end and so hides no more than that.
_CONTROL = re.compile(
    r"""
      (?: \x1b\[ | \x9b ) (?P<numbers> [0-?]*+ ) [ -/]*+ (?P<command> [@-~] )?
    | \x1b[\]PX^_] [^\x07\x1b\x9c\n]*+ (?: \x07 | \x1b\\ | \x9c )?
    | \x1b [ -/]*+ [0-~]?
    | [\x01-\x08\x0b-\x1f\x7f-\x9f]
    """,
    re.VERBOSE,
)
_COLOUR = re.compile(r"\x1b\[[0-9;:]*+m")
_NUMBER = re.compile(r"[0-9]{1,4}")
# The cursor moves over no more blank space than this, so that a few bytes cannot make a huge text.
_WIDTH = 200


def printed(output: str) -> str:
    """A NUL, which cannot be stored, becomes the replacement character."""
    output = _COLOUR.sub("", output.replace("\x00", "\ufffd")).replace("\r\n", "\n")
    screen = _Screen(blank_allowance=10_000 + len(output))
    at = 0
    for control in _CONTROL.finditer(output):
        if control.start() > at:
            screen.write(output[at : control.start()])
        screen.obey(control)
        at = control.end()
    screen.write(output[at:])
    return screen.text()


class _Screen:
    """As wide and as long as its text. Clearing it, or jumping to a fixed place, erases nothing."""

    def __init__(self, *, blank_allowance: int) -> None:
        # A line becomes a list of characters once the cursor has moved within it.
        self._lines: list[str | list[str]] = [""]
        self._row = 0
        self._column = 0
        self._blank_allowance = blank_allowance

    def text(self) -> str:
        return "\n".join(map(_shown, self._lines))

    def write(self, text: str) -> None:
        first, *others = text.split("\n")
        self._put(first)
        for number, line in enumerate(others):
            if self._row + 1 == len(self._lines):
                if len(self._lines[-1]) <= _WIDTH:
                    # A string takes an eighth of the memory, and most lines are never returned to.
                    self._lines[-1] = _shown(self._lines[-1])
                self._lines += others[number:]
                self._row, self._column = len(self._lines) - 1, len(others[-1])
                return
            self._row, self._column = self._row + 1, 0
            self._put(line)

    def obey(self, control: re.Match[str]) -> None:
        typed = _NUMBER.match(control["numbers"] or "")
        number = int(typed[0]) if typed else 0
        steps = max(number, 1)
        match control["command"] or control[0]:
            case "\r":
                self._column = 0
            case "\b" | "D":
                self._column = max(self._column - steps, 0)
            case "C":
                self._column += min(steps, _WIDTH)
            case "G":
                self._column = min(steps, _WIDTH) - 1
            case "A" | "F" | "B" | "E" as command:
                row = self._row - steps if command in "AF" else self._row + steps
                self._row = max(0, min(row, len(self._lines) - 1))
                self._column = self._column if command in "AB" else 0
            case "K":
                self._erase_in_line(number)
            case "J" if number == 0:
                self._erase_in_line(0)
                del self._lines[self._row + 1 :]
            case "H" | "f" | "\v" | "\f" | "\x85":
                self._row, self._column = len(self._lines) - 1, 0
                if self._lines[-1]:
                    self.write("\n")

    def _erase_in_line(self, mode: int) -> None:
        line = self._lines[self._row]
        if mode == 2 or (mode == 1 and self._column + 1 >= len(line)) or (mode == 0 and self._column == 0):
            self._lines[self._row] = ""
        elif mode == 1:
            count = min(self._column + 1, _WIDTH)
            self._characters()[:count] = " " * count
        elif self._column < len(line):
            del self._characters()[self._column :]

    def _put(self, text: str) -> None:
        if not text:
            return
        line = self._lines[self._row]
        if not line and not self._column:
            self._lines[self._row] = text
        else:
            line = self._characters()
            blanks = min(max(self._column - len(line), 0), self._blank_allowance)
            self._blank_allowance -= blanks
            line += " " * blanks
            self._column = min(self._column, len(line))
            line[self._column : self._column + len(text)] = text
        self._column += len(text)

    def _characters(self) -> list[str]:
        line = self._lines[self._row]
        if isinstance(line, str):
            line = self._lines[self._row] = list(line)
        return line


def _shown(line: str | list[str]) -> str:
    return line if isinstance(line, str) else "".join(line).rstrip(" ")
