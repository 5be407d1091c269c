import pytest
from hypothesis import given, settings

from domain.text.formatted import Entity, Text, cleaned
from domain.text.markdown import from_markdown
from domain.text.markdown_v2 import to_markdown_v2
from tests.text.support import markdown_sources, parsed_by_telegram, repeatable, texts


def assert_telegram_reads_back(text):
    parsed = parsed_by_telegram(to_markdown_v2(text))

    assert parsed.text == text.text
    assert {(e.type, e.offset, e.length, e.language) for e in parsed.entities} == {
        (e.type, e.offset, e.length, e.language) for e in text.entities
    }
    assert [e.url for e in parsed.entities if e.url] == [e.url for e in text.entities if e.url]


@settings(repeatable, max_examples=300)
@given(texts())
def test_telegram_reads_back_any_text_and_its_formatting(text):
    assert_telegram_reads_back(cleaned(text))


@repeatable
@given(markdown_sources)
def test_telegram_reads_back_any_markdown(source):
    assert_telegram_reads_back(from_markdown(source))


@pytest.mark.parametrize(
    "text",
    [
        Text("C:\\new db-2 (v1.4)_b *x* [a](b)"),
        Text("ab", (Entity("italic", 0, 1), Entity("underline", 1, 1))),
        Text("a", (Entity("bold", 0, 1), Entity("italic", 0, 1), Entity("underline", 0, 1))),
        Text("a`b", (Entity("code", 0, 1), Entity("code", 1, 1), Entity("pre", 2, 1))),
        from_markdown("> **a\n> b**\n> ```sh\n> c\n> > d\n> ```\n> e\n\n> f\n\ng"),
    ],
)
def test_neighbouring_markers_are_not_confused(text):
    assert_telegram_reads_back(text)
