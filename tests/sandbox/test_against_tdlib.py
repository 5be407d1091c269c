"""Random input must get the same answer from the sandbox and from TDLib, Telegram's own library."""

import json
import random
import re

import pytest
import tdjson

from sandbox.errors import Refusal
from sandbox.text.cleaning import cleaned
from sandbox.text.entities import checked_entities, utf16_length
from sandbox.text.html import parse_html
from sandbox.text.markdown import parse_markdown
from sandbox.text.markdown_v2 import parse_markdown_v2

MARKUP = [
    *["*", "_", "__", "~", "||", "`", "```", "```py\n", "[", "]", "](", ")", "\n>", ">", "||\n", "\\", "!["],
    *["](a.com)", "](localhost)", "](tg://user?id=7)", "](tg://emoji?id=5)", "](tg://time?unix=9&format=r)"],
    *["a", "b c", "é", "🚀", "\n", "\r", " ", "\\.", "\\\n", ".", "|"],
]
PAIRS = [("*", "*"), ("_", "_"), ("__", "__"), ("~", "~"), ("||", "||"), ("`", "`"), ("```", "```")]
PAIRS += [("[", "](a.com/\\))"), ("\n>", "\n"), ("\n>", "||\n"), ("![", "](tg://emoji?id=5)")]
HTML = [
    *["<b>", "</b>", "<I>", "</i>", "</>", "<", ">", "</", "<a", "<span", "<code", "<blockquote", "<tg-time", "<x>"],
    *[" href", " class", " expandable", " unix", " format", "=", '"', "'", "/", "a.com", "tg-spoiler", "9", "r"],
    *["&", "&lt;", "&amp", "&LT;", "&#", "&#x", "&#x1F680;", "&#55357;", "&#00000065;", ";", " ", "\n", "é", "🚀"],
]
TAGS = ["b", "STRONG", "em", "ins", "del", "tg-spoiler", "span class=tg-spoiler", "span", "pre", "code", "blockquote"]
TAGS += ["code class='language-py'", "blockquote expandable", "a", 'a href="a.com/?a&amp;b"', "a href=localhost"]
TAGS += ['a href="tg://user?id=7"', "tg-emoji emoji-id=5", "tg-emoji", "tg-time unix=9 format='wD'", "tg-time format=x"]
HTML_PAIRS = [(f"<{tag}>", f"</{tag.split()[0]}>") for tag in TAGS]
URL_PIECES = ["http://", "HTTPS://", "tg://", "ton:", "ftp://", "a", "B.com", ".", "/", "?", "#", ":", "80"]
URL_PIECES += ["@", " ", "é", "%2f", "%", "[::1]", "_", "<", "localhost", ":65536"]
TD_NAMES = {
    "TextUrl": "text_link",
    "MentionName": "text_mention",
    "PreCode": "pre",
    "BlockQuote": "blockquote",
    "ExpandableBlockQuote": "expandable_blockquote",
}


def td(request):
    answer = json.loads(tdjson.td_execute(json.dumps(request).encode()))
    if answer["@type"] == "error":
        return f"Bad Request: {answer['message'][0].lower()}{answer['message'][1:]}"
    return answer.get("text"), sorted(map(td_entity, answer.get("entities", [])))


def td_entity(entity):
    kind = entity["type"]
    name = kind["@type"].removeprefix("textEntityType")
    name = TD_NAMES.get(name) or re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
    return entity["offset"], entity["length"], name, kind.get("url") or kind.get("language") or ""


def td_with_entity(text, offset, length, kind):
    entities = [{"offset": offset, "length": length, "type": kind}]
    return td({"@type": "parseMarkdown", "text": {"text": text, "entities": entities}})


def ours(work, *args):
    try:
        text, entities = work(*args)
    except Refusal as refusal:
        return refusal.description
    return text, sorted(
        (e["offset"], e["length"], e["type"], e.get("url") or e.get("language") or "") for e in entities
    )


def with_entity(text, entity):
    return cleaned(text, checked_entities(text, [entity]))


def soup(rng, pieces, most):
    return "".join(rng.choices(pieces, k=rng.randint(1, most)))


def nested(rng, pieces, pairs, depth=3):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(pieces if rng.random() < 0.1 else ["a", "🚀 ", "é\\!", "", "a.com"])
    opener, closer = rng.choice(pairs)
    return opener + "".join(nested(rng, pieces, pairs, depth - 1) for _ in range(rng.randint(1, 2))) + closer


@pytest.fixture
def rng():
    td({"@type": "setLogVerbosityLevel", "new_verbosity_level": 0})
    return random.Random(1)


@pytest.mark.parametrize("count", [1500, pytest.param(20_000, marks=pytest.mark.long)])
@pytest.mark.parametrize(
    ("parse", "mode", "pieces", "pairs"),
    [
        (parse_markdown_v2, {"@type": "textParseModeMarkdown", "version": 2}, MARKUP, PAIRS),
        (parse_markdown, {"@type": "textParseModeMarkdown", "version": 1}, MARKUP, PAIRS),
        (parse_html, {"@type": "textParseModeHTML"}, HTML, HTML_PAIRS),
    ],
    ids=["MarkdownV2", "Markdown", "HTML"],
)
def test_markup_gives_the_same_text_entities_and_errors(rng, parse, mode, pieces, pairs, count):
    accepted = 0
    for source in (each for _ in range(count) for each in (soup(rng, pieces, 7), nested(rng, pieces, pairs))):
        expected = td({"@type": "parseTextEntities", "text": source, "parse_mode": mode})
        assert ours(parse, source) == expected, repr(source)
        accepted += not isinstance(expected, str)
    assert 0.1 < accepted / (2 * count) < 0.9


def test_links_are_refused_and_normalised_alike(rng):
    for url in (soup(rng, URL_PIECES, 5) for _ in range(3000)):
        expected = td_with_entity("x", 0, 1, {"@type": "textEntityTypeTextUrl", "url": url})
        entity = {"type": "text_link", "offset": 0, "length": 1, "url": url}
        assert ours(with_entity, "x", entity) == expected, repr(url)


def test_cleaning_and_bounds_checks_agree(rng):
    pieces = ["a", "🚀", "é", "\t", "\r", "\n", "\x01", "\u2028", "\u202e", "\u0333", "\u030a", "\u200e"]
    for _ in range(3000):
        # That call of TDLib does not trim, so the ends hold nothing to trim.
        text = f"x{soup(rng, pieces, 6)}x"
        offset, length = rng.randint(0, utf16_length(text) + 1), rng.randint(1, 4)
        expected = td_with_entity(text, offset, length, {"@type": "textEntityTypeCode"})
        entity = {"type": "code", "offset": offset, "length": length}
        assert ours(with_entity, text, entity) == expected, (text, entity)
