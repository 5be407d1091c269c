"""What people send, as Telegram's apps and its privacy mode deliver it."""

import pytest

from sandbox import png

GROUP = -500


def heard(bot):
    return [update["message"] for update in bot.pending_updates]


def test_a_long_paste_is_cut_at_gaps_or_else_when_a_part_is_full(telegram):
    telegram.type(5, "a" * 3000 + "\n" + "😀" * 2049)

    assert [message["text"] for message in heard(telegram)] == ["a" * 3000, "😀" * 2048, "😀"]


def test_a_message_can_have_links_a_quote_and_an_earlier_date(telegram):
    telegram.type(5, "😀 see this", links={"this": "https://example.org"}, ago=600)
    telegram.type(5, "Why?", reply_to=1, quote="see")
    first, second = heard(telegram)

    assert first["entities"] == [{"type": "text_link", "offset": 7, "length": 4, "url": "https://example.org"}]
    assert (second["reply_to_message"], second["quote"]["position"]) == (first, 3)
    assert second["date"] - first["date"] >= 600
    with pytest.raises(ValueError, match="quote"):
        telegram.type(5, "Why?", reply_to=1, quote="never said")


def test_several_files_make_an_album_with_one_caption(telegram):
    telegram.send_files(5, {"a.png": png(), "b.png": png()}, "Look", as_photos=True)
    first, second = heard(telegram)

    assert (first["caption"], "caption" in second, "photo" in second) == ("Look", False, True)
    assert first["media_group_id"] == second["media_group_id"]


def test_in_privacy_mode_a_bot_hears_only_what_is_meant_for_it(telegram, http):
    other = telegram.add_bot("7000000009:another-token", "other_bot")
    telegram.set_privacy(True)
    http(f"/bot{telegram.token}/sendMessage", {"chat_id": GROUP, "text": "Hello"})
    for text in ("Chat", "/first", "/second@other_bot"):
        telegram.type(GROUP, text)
    http(f"/bot{other.token}/sendMessage", {"chat_id": GROUP, "text": "Hello"})
    for text in ("/third", "/fourth@sandbox_bot"):
        telegram.type(GROUP, text)
    telegram.type(GROUP, "A reply", reply_to=1)
    telegram.make_admin(GROUP, 7000000001)
    telegram.type(GROUP, "Anything")

    assert [message["text"] for message in heard(telegram)] == ["/first", "/fourth@sandbox_bot", "A reply", "Anything"]
