"""What belongs to one prompt, and what may be done with a request that has waited."""

from datetime import UTC, datetime, timedelta

import pytest

from domain.bridge.prompt import Piece, SentFile, are_too_big, continues, for_agent, joined, may_go_on, with_targets
from domain.bridge.waiting import Hold, doubt_about, is_too_late, stays_queued, was_written_blind

PHOTO = SentFile("id", "photo.jpg", "image/jpeg", 6 * 1024 * 1024)
LONG = Piece(text="a" * 2100, units=2100, date=100)
MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)


def test_only_a_long_text_or_an_album_waits_for_more():
    pieces = [Piece(units=1999), Piece(file=PHOTO), LONG, Piece(file=PHOTO, album="1")]

    assert [may_go_on(piece) for piece in pieces] == [False, False, True, True]


@pytest.mark.parametrize(
    ("fields", "belongs"),
    [
        ({}, True),
        ({"is_for_us": False}, True),
        ({"date": 111}, False),
        ({"stands_alone": True}, False),
        ({"file": PHOTO}, False),
        ({"album": "1"}, False),
    ],
)
def test_a_paste_goes_on_with_text_that_follows_at_once(fields, belongs):
    assert continues(LONG, Piece(**{"text": "more", "date": 101} | fields)) is belongs


def test_an_album_goes_on_only_with_its_own_items():
    assert [continues(Piece(album="1"), Piece(album=album)) for album in ("1", "2", None)] == [True, False, False]


def test_a_full_part_was_cut_inside_a_word_and_any_other_at_a_gap():
    full = Piece(text="b" * 4096, units=4096)

    assert joined([LONG, full, Piece(text="c")], hears_all=True)[0] == f"{LONG.text}\n{full.text}c"


def test_a_lone_long_part_is_in_doubt_only_where_the_bot_does_not_hear_everything():
    cases = [([LONG], False), ([LONG], True), ([LONG, LONG], False), ([Piece(text="Hi")], False)]

    assert [joined(parts, hears_all=hears)[1].may_be_partial for parts, hears in cases] == [True, False, False, False]


def test_a_links_target_follows_its_label_wherever_the_offsets_point():
    assert with_targets("😀 see this, ok", [(7, 4, "https://a.test")]) == "😀 see this (https://a.test), ok"
    assert with_targets("https://a.test", [(0, 14, "https://a.test")]) == "https://a.test"
    assert with_targets("ab", [(90, 5, "x"), (-9, 1, "y")]) == " (y)ab (x)"


def test_a_quote_comes_first_unless_the_prompt_is_a_command_of_the_agent():
    assert for_agent("Why?", "one\ntwo") == "> one\n> two\n\nWhy?"
    assert for_agent("/review", "one") == "/review\n\n> one"


def test_the_limit_is_for_all_of_a_prompts_files():
    assert (are_too_big([PHOTO]), are_too_big([PHOTO, PHOTO])) == (False, True)


def test_a_prompt_asks_after_five_minutes_or_when_its_age_is_unknown():
    ages = (5 * MINUTE, 6 * MINUTE, None)

    assert [doubt_about(age, may_be_partial=False) for age in ages] == [None, Hold.LATE, Hold.LATE]


def test_only_what_cannot_be_taken_back_is_refused_when_late():
    names = ("allow", "press", "compact", "deny", "interrupt", "new", "resume", "model", "status")

    assert [name for name in names if is_too_late(name, HOUR)] == ["allow", "press", "compact"]
    assert not is_too_late("allow", MINUTE)


def test_a_queued_prompt_may_wait_long_for_a_turn_but_not_for_the_bridge():
    assert stays_queued(queued_for=HOUR, turn_unseen_for=MINUTE)
    assert stays_queued(queued_for=MINUTE, turn_unseen_for=None)
    assert not stays_queued(queued_for=HOUR, turn_unseen_for=HOUR)
    assert not stays_queued(queued_for=HOUR, turn_unseen_for=None)


def test_an_allow_is_blind_if_it_is_older_than_the_first_card():
    back = datetime(2027, 1, 1, tzinfo=UTC)

    assert [was_written_blind(at, unshown_until=back) for at in (back - MINUTE, back, None)] == [True, False, True]
    assert not was_written_blind(back, unshown_until=None)
