import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.text.formatted import Text, as_plain
from domain.text.markdown import from_markdown
from domain.text.splitting import split
from tests.text.support import (
    MARKUP,
    URL,
    assert_entities_cover_whole_characters,
    formatting,
    markdown_sources,
    repeatable,
)


def test_a_heading_is_bold_and_angle_brackets_and_bars_stay():
    text = from_markdown("# Plan\nList<String> or a || b")

    assert text.text == "Plan\n\nList<String> or a || b"
    assert formatting(text) == [("bold", "Plan")]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("**a** *b* ~~c~~", [("bold", "a"), ("italic", "b"), ("strikethrough", "c")]),
        ("run `a_b *c*`", [("code", "a_b *c*")]),
        ("```py\n  x = 1\n```", [("pre", "  x = 1", "py")]),
        ("```sh\nnever closed", [("pre", "never closed", "sh")]),
        ("> a\nb\n\nc", [("blockquote", "a\nb")]),
        ("> a\n> > b", [("blockquote", "a\n\n> b")]),
        (f"[a]({URL}x_(y))", [("text_link", "a", URL + "x_(y)")]),
        (f"[`code`]({URL})", [("text_link", "code", URL)]),
        (f"![a chart]({URL})", [("text_link", "a chart", URL)]),
        (f"[]({URL})", [("text_link", URL, URL)]),
        (f"[a][r]\n\n[r]: {URL}", [("text_link", "a", URL)]),
    ],
)
def test_markup_becomes_entities(source, expected):
    assert formatting(from_markdown(source)) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("[notes](README.md)", "notes (README.md)"),
        ("[app](http://localhost:3000)", "app (http://localhost:3000)"),
        ("<ada@example.org>", "ada@example.org"),
        (f'[a]({URL} "The title")', f"a ({URL}) (The title)"),
        (f"[![build]({URL}b.svg)]({URL})", f"build ({URL}b.svg) ({URL})"),
        ("<div>\nkept <!-- too -->\n</div>", "<div>\nkept <!-- too -->\n</div>"),
        ("text\n\n[unused]: /a 'b'", "text\n\n[unused]: /a 'b'"),
        ("[r]\n\n[r]: /first\n[r]: /second", "r (/first)\n\n[r]: /second"),
        ("note[^1]\n\n[^1]: See above.", "note[^1]\n\n[^1]: See above."),
        ('```py title="a.py"\nx\n```', 'title="a.py"\nx'),
        (f"{URL}__init__.py.", f"{URL}__init__.py."),
        ("#", "#"),
    ],
)
def test_what_telegram_cannot_format_stays_readable(source, expected):
    assert as_plain(from_markdown(source)).text == expected


def test_lists_keep_their_nesting_numbers_and_ticks():
    text = from_markdown("- a\n  - [x] b\n  - [ ] c\n-\n\n1. d\n1. e\n7. f")

    assert text.text == "• a\n   • ☑ b\n   • ☐ c\n• \n\n1. d\n2. e\n7. f"


def test_a_table_becomes_bold_headings_with_bullets():
    text = from_markdown(f"| Name | Role |\n|-|:-:|\n| Ada | [lead]({URL}) |\n| Bo | a \\| b | surplus |\n- x")

    assert text.text == "Name: Ada\n• Role: lead\n\nName: Bo\n• Role: a | b\n• surplus\n\n• x"
    assert formatting(text) == [("bold", "Name: Ada"), ("text_link", "lead", URL), ("bold", "Name: Bo")]


def test_the_heading_of_an_empty_column_is_still_shown():
    assert from_markdown("a|b\n-|-\n1|").text == "a | b\n\na: 1"


@pytest.mark.parametrize(
    "source",
    [
        pytest.param("a|" + "h" * 2000 + "\n-|-\n" + "1|2\n" * 500, id="long heading"),
        pytest.param("a|" * 500 + "\n" + "-|" * 500 + "\n" + "1\n" * 500, id="missing cells"),
        pytest.param(f"[r]: {URL}{'x' * 2000}\n\n" + "[r] " * 500, id="long definition"),
    ],
)
def test_repeated_headings_and_targets_cannot_multiply_the_size(source):
    assert len(as_plain(from_markdown(source)).text) < 10 * len(source)


@pytest.mark.parametrize(("opening", "closing"), [("> ", ""), ("- ", ""), ("[", "](x)"), ("![", "](x)")])
def test_text_survives_any_depth_of_nesting(opening, closing):
    text = from_markdown(opening * 500 + "innermost" + closing * 500 + "\n\nafter")

    assert "innermost" in text.text
    assert text.text.endswith("after")


@settings(repeatable, max_examples=300)
@given(st.lists(st.sampled_from([*MARKUP, *"[]()`*|\n >", *[None] * 15]), max_size=40))
def test_no_word_is_dropped(fragments):
    source = "".join(fragment or f"w{number}w" for number, fragment in enumerate(fragments))
    text = from_markdown(source)
    kept = " ".join([text.text, *(entity.url or entity.language or "" for entity in text.entities)])

    assert set(re.findall(r"w\d+w", source)) <= set(re.findall(r"w\d+w", kept))


@repeatable
@given(markdown_sources)
def test_entities_are_in_bounds_and_cover_whole_characters(source):
    assert_entities_cover_whole_characters(from_markdown(source))


def calls_to_render_and_split(source):
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += 1

    from_markdown.cache_clear()
    previous = sys.getprofile()
    sys.setprofile(count)
    try:
        split(from_markdown(source))
    finally:
        sys.setprofile(previous)
    return calls


@pytest.mark.parametrize(
    "unit",
    ["[", "![", "[a](", "*a ", "**a*", "`a` ", "> ", "- ", "> # a\nb\n", "[a]: b\n", "a|b\n-|-\n", "<a"],
)
def test_work_grows_in_step_with_the_input(unit):
    small, large = (calls_to_render_and_split(unit * (size // len(unit))) for size in (1000, 3000))

    assert large < 3 * 1.3 * small


def test_an_empty_source_gives_an_empty_text():
    assert from_markdown(" \n") == Text("")
