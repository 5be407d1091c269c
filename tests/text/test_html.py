import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.text.formatted import Entity, Text
from domain.text.html import to_html

TAGS = {"bold": "strong", "italic": "em", "underline": "u", "strikethrough": "s", "code": "code", "text_link": "a"}


class Reader(HTMLParser):
    """Each character with the tags around it."""

    def __init__(self, html):
        super().__init__()
        self.inside, self.characters = [], []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        if tag == "br":
            self.handle_data("\n")
        else:
            self.inside.append(tag)

    def handle_endtag(self, tag):
        assert self.inside.pop() == tag

    def handle_data(self, data):
        self.characters += [(character, sorted(self.inside)) for character in data]


def unstyled(text):
    return re.sub(r' style="[^"]*"', "", to_html(text))


@given(
    st.text("ab <>&;\"'\n🚀", max_size=20),
    st.lists(st.tuples(st.sampled_from(sorted(TAGS)), st.integers(0, 20), st.integers(0, 20)), max_size=6),
)
def test_each_character_stays_itself_with_its_own_formatting_however_entities_overlap(string, ranges):
    text = Text(string, tuple(Entity(*each, url='https://a.example/"><i>') for each in ranges))

    read = Reader(to_html(text))

    assert read.inside == []
    assert read.characters == [
        (character, sorted({TAGS[span.type] for span in text.spans() if span.start <= index < span.end}))
        for index, character in enumerate(string)
    ]


@pytest.mark.parametrize("url", ["https://a.example/", "HTTP://localhost:8080", "mailto:a@b.example", "tg://settings"])
def test_web_mail_and_telegram_links_are_links(url):
    assert to_html(Text("go", (Entity("text_link", 0, 2, url),))) == f'<a href="{url}">go</a>'


@pytest.mark.parametrize("url", ["javascript:go('https://a')", " https://a", "data:text/html,x", "//a.example", None])
def test_any_other_link_is_only_its_label(url):
    assert to_html(Text("go", (Entity("text_link", 0, 2, url),))) == "go"


def test_a_bare_url_is_a_link_without_the_punctuation_around_it_but_not_in_code():
    text = Text("https://a.example (see https://b.example/x_(y)?a&b).", (Entity("code", 0, 17),))

    url = "https://b.example/x_(y)?a&amp;b"
    assert unstyled(text) == f'<code>https://a.example</code> (see <a href="{url}">{url}</a>).'


def test_a_block_adds_no_blank_line_and_keeps_one_that_is_there():
    text = Text("a\nquote\nb\ncode\n\nc", (Entity("blockquote", 2, 5), Entity("pre", 10, 4)))

    assert unstyled(text) == "a<br><blockquote>quote</blockquote>b<br><pre>code</pre><br>c"
