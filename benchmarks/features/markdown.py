"""The CPU time from 256 KiB of Markdown to the messages that carry it, for the dearest inputs that we know."""

import time
from collections.abc import Callable
from statistics import median

from actors.render.catalog import load_catalog
from domain.content.plan import Offered, Plan, plan
from domain.text.markdown import from_markdown
from domain.text.templates import Templates

SIZE = 256 * 1024
URL = "http://a.b/c"


def _repeated(unit: str, before: str = "", after: str = "") -> Callable[[int], str]:
    return lambda size: before + unit * ((size - len((before + after).encode())) // len(unit.encode())) + after


def _nested(opening: str, closing: str) -> Callable[[int], str]:
    return lambda size: opening * (depth := size // len(opening + closing)) + "a" + closing * depth


def _halves(first: Callable[[int], str], second: Callable[[int], str]) -> Callable[[int], str]:
    return lambda size: first(size // 5) + "\n\n" + second(size - size // 5)


_UNITS = [
    *("[", "![", "]", "[a](", "[a](b ", '[a](b "', "[]()", f"[a]({URL})", f"<{URL}>", "`", "`a` ", "`\n\n"),
    *("*a ", "**a*", "*a* ", "*a_ ", "*_", "a*", "a_", "~~a", "***a*** ", "*\n\n", "語*", "*🚀* ", "*e\u0301* "),
    *("&amp;", "&", "\\*", "\\", "<", "<a", '<a b="', "<!--", "a<code>", "<p\n\n", "'", "\t", "\ta\n", "\u202e", "🇵🇹"),
    *("\n", "a\n", "a\n\n", "#\n", "# a\n", "a\n=\n", "***\n", "```\n", "```\na\n", "[a]: b\n", "[a]:b\n\n"),
    *(">", "> ", ">\n\n", ">a\n\n", "> # a\nb\n", ">" * 19 + "a\n\n", "- ", "-\n", "-\n+\n", "- a\n", "1.\n", "-\t\n"),
    *("- " * 9 + "a\n", "+ - " * 5 + "\n", ">-\n\n", "a|b\n-|-\n\n", "|a\n|-\n\n", "a|\n-|-\n"),
    *("a ", "a.", "a/ ", "a/* ", "_a/b_ ", "a@", "a=", "a://(", "a:\\ ", "a\\b c ", "a*b*", "a\n-\\\u0301", "a.b/["),
]
INPUTS: dict[str, Callable[[int], str]] = {
    "words": _repeated("word "),
    "prose": _repeated(f"Some **bold** and a [link]({URL}) in a line of ordinary prose.\n\n"),
    **{repr(unit): _repeated(unit, after="\n*z*") for unit in _UNITS},
    "nested brackets": _nested("[", "](a)"),
    "nested images": _nested("![", f"]({URL})"),
    "nested emphasis": _nested("*a **a ", " a** a*"),
    "one run of asterisks": _nested("*", "*"),
    "backticks of every length": lambda size: "a".join("`" * n for n in range(1, int((2 * size) ** 0.5) - 1)),
    "code in three styles": lambda size: _repeated("~~***a" + "`a` " * 20 + "a***~~ ")(size),
    "links in bold": _repeated("**" + "[a] " * 20 + "a** ", f"[a]: {URL}\n\n"),
    "a long definition": lambda size: _repeated("[a]", f"[a]: {URL}{'x' * min(size // 4, 2000)}\n\n")(size),
    "blank lines in lists": _repeated("\n", "- " * 10 + "```\n", "a"),
    "tabs in code": _repeated("\t", "```\na", "a"),
    "table rows": _repeated("a\n", "h|\n-|\n"),
    "table rows with markup": _repeated("*\n", "h|\n-|\n"),
    "table cells": _repeated("a|" * 8 + "\n", "h|" * 8 + "\n" + "-|" * 8 + "\n"),
    "empty cells": _repeated("|", "h|\n-|\n"),
    "code, then items": _halves(_repeated("`a` "), _repeated("-\n+\n")),
    "marks, then items": _halves(_repeated("*_", after="\u0301"), _repeated("-\n+\n")),
    "headings, then rows": _halves(_repeated("# a\n", after="\u0301"), _repeated("*\n", "h|\n-|\n")),
}


def messages(templates: Templates, source: str) -> Plan:
    from_markdown.cache_clear()
    text = templates.render("message", {"data": {"text": source, "format": "markdown"}}, timezone="UTC", locale="en")
    return plan(text, Offered(), plain=False, max_parts=5)


def measure(rounds: int = 3, scale: float = 1) -> dict[str, list[float]]:
    """Seconds of CPU for each input, the dearest last."""
    templates = load_catalog(None).templates
    samples: dict[str, list[float]] = {name: [] for name in INPUTS}
    for _ in range(rounds):
        for name, make in INPUTS.items():
            source = make(int(SIZE * scale))
            started = time.process_time()
            messages(templates, source)
            samples[name].append(time.process_time() - started)
    return dict(sorted(samples.items(), key=lambda sample: median(sample[1])))
