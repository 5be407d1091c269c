import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.text.formatted import Text, as_plain
from domain.text.markdown import from_markdown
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

    assert text.text == "• a\n   • ☑ b\n   • ☐ c\n• \n\n1. d\n2. e\n3. f"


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


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("1. a\n1. b\n2. c", "1. a\n2. b\n3. c"),
        ("9) a\n\n3) b\n   1. c\n   1. d\n3) e", "9) a\n10) b\n   1. c\n   2. d\n11) e"),
        ("1. a\n\ntext\n\n2. b", "1. a\n\ntext\n\n2. b"),
        ("0. a\n0. b\n\n5) c", "0. a\n1. b\n\n5) c"),
        ("It began in\n1999. Then", "It began in\n1999. Then"),
    ],
)
def test_a_list_counts_up_from_its_first_number(source, expected):
    assert from_markdown(source).text == expected


def test_a_line_that_only_looks_like_a_definition_stays_in_its_place():
    source = "[ERROR]: timeout\n\nmore\n\n[ERROR]: again\n\nend"

    assert from_markdown(source).text == source


@pytest.mark.parametrize(
    ("source", "expected", "styled"),
    [
        ("**「重要」**です", "「重要」です", ("bold", "「重要」")),
        ("これは**「重要」**です", "これは「重要」です", ("bold", "「重要」")),
        ("**注意：**text", "注意：text", ("bold", "注意：")),
        ("这是*“重点”*。", "这是“重点”。", ("italic", "“重点”")),
        ("旧~~（中止）~~新", "旧（中止）新", ("strikethrough", "（中止）")),
        ("これは__「重要」__です", "これは「重要」です", ("bold", "「重要」")),
        ("**결과(1)**를", "결과(1)를", ("bold", "결과(1)")),
        ("日本語/英語の**設定**を", "日本語/英語の設定を", ("bold", "設定")),
        (f"{URL}を**見て**", f"{URL}を見て", ("bold", "見て")),
    ],
)
def test_emphasis_needs_no_space_beside_chinese_japanese_and_korean(source, expected, styled):
    text = from_markdown(source)

    assert (text.text, formatting(text)) == (expected, [styled])


def test_an_empty_source_gives_an_empty_text():
    assert from_markdown(" \n") == Text("")
