"""Calls that name an earlier message: replies, pins, reactions, copies and forwards."""

from aiogram.types import InputMediaVideo, ReactionTypeEmoji, ReplyParameters

from tests.sandbox.test_files import URL, photos, refused


def test_a_reply_names_its_message_unless_that_is_gone_and_may_be(bot, telegram):
    telegram.type(5, "🚀 Ready?")
    sent = bot.send_message(5, "a", reply_parameters=ReplyParameters(message_id=1, quote="Ready"))
    nested = bot.send_dice(5, reply_to_message_id=2).reply_to_message
    bot.send_message(5, "c", reply_to_message_id=9, allow_sending_without_reply=True)
    bot.send_message(5, "d", reply_parameters=ReplyParameters(message_id=9, allow_sending_without_reply=True))

    assert (sent.reply_to_message.from_user.id, sent.quote.position) == (5, 3)
    assert (nested.text, nested.reply_to_message) == ("a", None)
    assert [message.reply_to for message in telegram.messages(5)] == [1, 2, None, None]
    with refused("message to be replied not found"):
        bot.send_location(5, 1, 2, reply_to_message_id=9)
    with refused("QUOTE_TEXT_INVALID"):
        bot.send_message(5, "e", reply_parameters=ReplyParameters(message_id=1, quote="Never"))


def test_unpinning_without_an_id_takes_the_pin_that_was_sent_last(bot, telegram):
    def pinned():
        return [message.text for message in telegram.messages(5) if message.pinned]

    for text in "abc":
        bot.send_message(5, text)
    for message_id in (3, 1, 2, 2):
        bot.pin_chat_message(5, message_id)

    assert bot.send_message(5, "After three notices").message_id == 7
    bot.unpin_chat_message(5)
    assert pinned() == ["a", "b"]
    bot.unpin_chat_message(5, message_id=1)
    assert pinned() == ["b"]
    bot.unpin_all_chat_messages(5)
    assert pinned() == []
    bot.pin_chat_message(5, 1)
    bot.delete_message(5, 1)
    with refused("message to unpin not found"):
        bot.unpin_chat_message(5)
    with refused("service messages can't be pinned"):
        bot.pin_chat_message(5, 4)


def test_only_an_administrator_pins_in_a_group(bot, telegram):
    bot.send_message(-5, "a")
    with refused("not enough rights to manage pinned messages in the chat"):
        bot.pin_chat_message(-5, 1)

    telegram.set_bot_status(-5, "administrator")
    assert bot.pin_chat_message(-5, 1)


def test_a_bot_has_one_reaction_and_an_album_takes_it_on_its_first_item(bot, telegram):
    bot.send_media_group(5, photos(URL, URL))
    bot.set_message_reaction(5, 2, [ReactionTypeEmoji(emoji="❤️")])

    for emojis, reason in (("👍🔥", "REACTIONS_TOO_MANY"), ("x", "REACTION_INVALID")):
        with refused(reason):
            bot.set_message_reaction(5, 1, [ReactionTypeEmoji(emoji=each) for each in emojis])
    assert [message.reaction for message in telegram.messages(5)] == ["❤", None]
    bot.set_message_reaction(5, 1)
    assert telegram.messages(5)[0].reaction is None


def test_a_forward_keeps_its_origin_and_a_copy_is_the_bots_own(bot, telegram):
    telegram.type(5, "Mine")
    bot.send_video(5, URL, caption="Old", protect_content=True)
    bot.forward_message(6, 5, 1)
    again = bot.forward_message(6, 6, 1)
    bot.copy_message(6, 5, 2, caption="New", reply_to_message_id=1)
    bot.edit_message_text("Changed", chat_id=6, message_id=bot.copy_message(6, 6, 1).message_id)

    assert again.forward_origin.sender_user.id == 5
    assert [(m.type, m.text, m.forwarded, m.reply_to) for m in telegram.messages(6)] == [
        ("text", "Mine", True, None),
        ("text", "Mine", True, None),
        ("video", "New", False, 1),
        ("text", "Changed", False, None),
    ]
    with refused("message can't be edited"):
        bot.edit_message_text("x", chat_id=6, message_id=1)
    with refused("the message can't be forwarded"):
        bot.forward_message(6, 5, 2)
    with refused("message to copy not found"):
        bot.copy_message(6, 5, 3)


def test_copying_several_skips_what_it_cannot_send_and_keeps_an_album_together(bot, telegram):
    bot.send_media_group(5, [InputMediaVideo(media=URL, caption="Gone")] * 2)
    bot.send_photo(5, URL)
    bot.send_message(5, "Stays")
    telegram.forbid(-6, photos=True)

    assert [each.message_id for each in bot.copy_messages(-6, 5, [1, 2, 3, 4, 9], remove_caption=True)] == [1, 2, 3]
    first, second, third = telegram.messages(-6)
    assert (first.text, third.text, third.album) == ("", "Stays", None)
    assert first.album == second.album not in (None, telegram.messages(5)[0].album)
    for ids, reason in (([2, 1], "message identifiers must be in"), ([9], "there are no"), ([3], "messages can't be")):
        with refused(reason):
            bot.forward_messages(-6, 5, ids)
