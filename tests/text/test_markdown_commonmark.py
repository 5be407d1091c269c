"""Away from addresses, HTML and tables, our parser reads a text as markdown-it does."""

import random
import re

from markdown_it import MarkdownIt

from domain.text.markdown import from_markdown

THEIRS = MarkdownIt("commonmark").enable("strikethrough")
TYPES = {"strong": "bold", "em": "italic", "s": "strikethrough", "a": "text_link", "blockquote": "blockquote"}
FRAGMENTS = [
    *("a", "b c", " ", " ", ",", "(", "\n", "\n", "\n\n", "*", "**", "_", "__", "~~", " \\*", "&amp;", "- ", "> "),
    *("\n> ", "\n- ", "\n  - ", "\n1. ", "\n# ", "\n```\n", "\n    ", "\n  ", "\n\t", "\n===\n", "\n---\n", " `d` "),
    *(" [e *f*](http://a.b) ", " [g] "),
]


def letters_by_markdown_it(tokens, around):
    for token in tokens:
        type = "bold" if re.fullmatch(r"h\d", token.tag) else TYPES.get(token.tag)
        if token.nesting > 0:
            around.append(type)
        elif token.nesting < 0:
            around.pop()
        elif token.children:
            yield from letters_by_markdown_it(token.children, around)
        else:
            types = set(around) - {None}
            if token.tag == "code":
                types = types & {"blockquote"} | {"code" if token.type == "code_inline" else "pre"}
            yield from ((letter, types) for letter in re.findall("[a-g*_~]", token.content))


def our_letters(text):
    for letter in re.finditer("[a-g*_~]", text.text):
        yield letter[0], {e.type for e in text.entities if e.offset <= letter.start() < e.offset + e.length}


def test_each_letter_and_each_leftover_mark_has_the_same_formatting():
    chance = random.Random(1)
    for _ in range(1500):
        source = "[g]: http://a.b\n\n[g]\n\n" + "".join(chance.choices(FRAGMENTS, k=chance.randint(1, 14)))
        # A fence with a remark, and three tildes within a line, are left to the tests of our own rules.
        if "~~~" not in source:
            theirs = letters_by_markdown_it(THEIRS.parse(source), [])

            assert list(our_letters(from_markdown(source))) == list(theirs), source
