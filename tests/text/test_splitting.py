import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.text.formatted import Entity, Text, bold, cleaned, italic, join, link
from domain.text.markdown import from_markdown
from domain.text.markdown_v2 import to_markdown_v2
from domain.text.splitting import fits, lead, marked, split
from tests.text.support import (
    FAMILY,
    URL,
    assert_entities_cover_whole_characters,
    covered,
    formatting,
    ink,
    parsed_by_telegram,
    repeatable,
    texts,
)


def parts(text, reserve=0):
    pieces = split(text, reserve=reserve)
    return [marked(piece, number, len(pieces)) for number, piece in enumerate(pieces, 1)]


def targets(pieces):
    return [entity.url for piece in pieces for entity in piece.entities if entity.url]


def test_a_text_that_just_fits_stays_whole_and_unmarked():
    assert parts(Text("🚀" * 2048)) == [Text("🚀" * 2048)]
    assert [part.text[-5:] for part in parts(Text("🚀" * 2048 + "a"))] == ["(1/2)", "(2/2)"]


@pytest.mark.parametrize("string", ["", " \n\t", "\u200b\u2800\xa0", pytest.param("\u200b" * 9000, id="long")])
def test_nothing_visible_means_nothing_to_send(string):
    assert split(Text(string)) == []
    assert not fits(Text(string))


def test_a_newline_is_preferred_to_a_later_space():
    first, second = ("word " * 300).strip(), ("more " * 700).strip()

    assert split(Text(f"{first}\n{second}")) == [Text(first), Text(second)]


def test_a_heading_is_not_sent_alone_when_its_paragraph_has_spaces():
    first, second = split(Text("Heading\n" + "word " * 1000))

    assert first.text.startswith("Heading\nword")
    assert first.text.endswith(" word")
    assert second.text.startswith("word ")


@pytest.mark.parametrize("character", ["🚀", FAMILY, "🇵🇹", "e\u0301\u0302", "क्षि"])
def test_a_text_without_spaces_is_cut_between_visible_characters(character):
    pieces = split(Text(character * 6000))

    assert "".join(piece.text for piece in pieces) == character * 6000
    assert all(not piece.text.replace(character, "") for piece in pieces)
    assert all(fits(part) for part in parts(Text(character * 6000)))


def test_one_character_longer_than_a_message_is_still_delivered():
    pieces = split(Text("a" + "\u0301" * 9000))

    assert "".join(piece.text for piece in pieces) == "a" + "\u0301" * 9000
    assert all(map(fits, pieces))


@pytest.mark.parametrize("before", ["word " * 810, "x" * 4050], ids=["after words", "after no space"])
def test_inline_code_moves_whole_to_the_next_part(before):
    code = "git commit --message 'a rather long line of words'"

    assert [formatting(piece) for piece in split(from_markdown(f"{before}`{code}`"))] == [
        [],
        [("code", code)],
    ]


def test_inline_code_longer_than_a_message_is_cut_at_a_space():
    pieces = split(from_markdown("`" + "word " * 1000 + "word`"))

    assert {word for piece in pieces for word in piece.text.split()} == {"word"}


def test_a_code_block_carries_on_with_its_language_and_indentation():
    code = "\n".join(f"    line({number})" for number in range(900))

    pieces = split(from_markdown(f"```python\n{code}\n```"))

    assert len(pieces) > 2
    assert all(formatting(piece) == [("pre", piece.text, "python")] for piece in pieces)
    assert "\n".join(piece.text for piece in pieces) == code


@pytest.mark.parametrize("padding", [0, 1500])
def test_every_one_of_150_links_works(padding):
    urls = [f"{URL}{number}/{'x' * padding}" for number in range(150)]

    pieces = split(from_markdown(" ".join(f"[link]({url})" for url in urls)))

    assert targets(pieces) == urls
    assert all(len(piece.entities) <= 100 and len(to_markdown_v2(piece)) < 9500 for piece in pieces)


def test_the_heaviest_part_is_within_the_raw_limit_as_markdown_v2():
    blocks = [Text("語" * 40, (Entity("pre", 0, 40, language="x" * 32),))] * 97
    links = [link("語", URL + ")" * 1640)] * 3

    (piece,) = split(join(blocks + links))

    assert len(to_markdown_v2(piece).encode()) <= 32768


def test_a_reserve_keeps_room_for_a_notice_even_in_a_sole_piece():
    for text in (Text("a" * 4096), join([bold("a")] * 100, " ")):
        assert fits(text)
        assert all(fits(part + italic("n" * 80)) for part in parts(text, reserve=80))


def test_a_reserve_that_leaves_no_room_is_refused():
    with pytest.raises(ValueError, match="reserve"):
        split(Text("a"), reserve=4096)


@settings(repeatable, max_examples=80)
@given(texts(), st.integers(1, 150), st.sampled_from([0, 80, 3900, 4000]))
def test_any_text_splits_into_valid_parts_and_nothing_is_lost(unit, repeats, reserve):
    text = cleaned(join([unit] * repeats))
    pieces = split(text, reserve=reserve)

    for part in parts(text, reserve):
        assert part.units <= 4096 - reserve
        assert len(part.entities) <= 100 - bool(reserve)
        assert parsed_by_telegram(to_markdown_v2(part)).text == part.text
    for piece in pieces:
        assert ink(piece.text)
        assert_entities_cover_whole_characters(piece)
    assert ink(join(pieces).text) == ink(text.text)
    for type in ("bold", "code", "pre", "text_link"):
        before, after = (
            "".join(covered(t, e) for t in group for e in t.entities if e.type == type) for group in ([text], pieces)
        )
        assert ink(after) == ink(before)


def test_a_lead_ends_at_a_word_and_keeps_its_formatting():
    opening = lead(bold("Title") + "\nsome more words follow", 20)

    assert opening.text == "Title\nsome more…"
    assert formatting(opening) == [("bold", "Title")]


@repeatable
@given(texts(), st.integers(1, 40))
def test_a_lead_is_an_opening_within_its_limit(text, limit):
    whole, opening = cleaned(text), lead(text, limit)

    assert opening.units <= limit
    assert opening == whole or (opening.text.endswith("…") and whole.text.startswith(opening.text[:-1]))
