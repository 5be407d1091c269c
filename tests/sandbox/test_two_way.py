import pytest
from aiogram.exceptions import TelegramForbiddenError, TelegramMigrateToChat
from aiogram.types import InaccessibleMessage, InputMediaDocument, InputMediaPhoto

from sandbox import faults
from tests.sandbox.test_files import URL, photos, refused, upload

CHANNEL, SUPERGROUP = -1_000_000_000_001, -1_000_000_000_002
ACCEPT = {"inline_keyboard": [[{"text": "Accept", "callback_data": "yes"}]]}


def test_text_can_become_a_file_and_never_text_again(bot, telegram):
    bot.send_message(5, "a")
    bot.send_media_group(5, photos(URL, URL))
    first = {"chat_id": 5, "message_id": 1}

    with refused("there is no caption in the message to edit"):
        bot.edit_message_caption(caption="b", **first)
    file_id = bot.edit_message_media(InputMediaPhoto(media=upload(), caption="b"), **first).photo[-1].file_id
    with refused("message is not modified"):
        bot.edit_message_media(InputMediaPhoto(media=file_id, caption="b"), **first)
    with refused("there is no text in the message to edit"):
        bot.edit_message_text("c", **first)
    with refused("can't change media type in the album"):
        bot.edit_message_media(InputMediaDocument(media=URL), chat_id=5, message_id=2)
    bot.edit_message_media(InputMediaDocument(media=URL, caption="c"), **first)
    bot.edit_message_caption(**first)

    message = telegram.messages(5)[0]
    assert (message.text, message.photo, message.file.type, message.edits) == ("", None, "document", 3)


def test_a_message_can_be_deleted_once_and_for_48_hours(bot, telegram):
    for chat_id in (5, 5, SUPERGROUP):
        bot.send_message(chat_id, "old")
    telegram.skip(48 * 3600 - 1)
    bot.delete_message(5, 1)
    telegram.skip(1)
    assert bot.send_message(5, "new").message_id == 3

    for attempt, reason in (
        (lambda: bot.delete_message(5, 1), "message to delete not found"),
        (lambda: bot.edit_message_text("x", chat_id=5, message_id=1), "message to edit not found"),
        (lambda: bot.delete_message(5, 0), "message identifier is not specified"),
        (lambda: bot.delete_messages(5, [3, 2]), "message can't be deleted for everyone"),
        (lambda: bot.delete_message(SUPERGROUP, 1), "message can't be deleted$"),
        (lambda: bot.delete_messages(5, [3] * 101), "too many message identifiers"),
    ):
        with refused(reason):
            attempt()
    assert [m.message_id for m in telegram.messages(5)] == [2, 3]
    bot.delete_messages(5, [1, 3, 99])
    assert [m.deleted for m in telegram.messages(5, deleted=True)] == [True, False, True]


def test_only_a_deletion_is_told_of_an_upgrade(bot, telegram):
    bot.send_message(-5, "a")
    telegram.upgrade(-5, SUPERGROUP)

    assert bot.edit_message_text("b", chat_id=-5, message_id=1)
    with pytest.raises(TelegramMigrateToChat):
        bot.delete_message(-5, 1)
    with refused("message to delete not found"):
        bot.delete_message(SUPERGROUP, 1)


def test_a_press_may_be_late_forged_or_on_an_inaccessible_message(bot, telegram):
    telegram.add_channel(CHANNEL)
    bot.send_message(CHANNEL, "Seat", reply_markup=ACCEPT)
    telegram.press(CHANNEL, "Accept", user_id=7, inaccessible=True)
    bot.edit_message_reply_markup(chat_id=CHANNEL, message_id=1)
    with pytest.raises(LookupError):
        telegram.press(CHANNEL, "Accept")
    telegram.press(CHANNEL, "Accept", user_id=8, late=True)
    telegram.press_data(CHANNEL, "forged", user_id=9, message_id=44)

    queries = [update.callback_query for update in bot.get_updates()]
    with refused("MESSAGE_TOO_LONG"):
        bot.answer_callback_query(queries[0].id, "x" * 201)
    bot.answer_callback_query(queries[0].id, "Yours", show_alert=True)
    bot.answer_callback_query(queries[1].id)

    assert [isinstance(query.message, InaccessibleMessage) for query in queries] == [True, False, True]
    assert [(p.user_id, p.message_id, p.data, p.answer, p.alert, bool(p.seconds)) for p in telegram.presses] == [
        (7, 1, "yes", "Yours", True, True),
        (8, 1, "yes", "", False, True),
        (9, 44, "forged", None, False, False),
    ]


def test_a_confirmed_update_can_be_delivered_once_more(bot, telegram):
    first = telegram.press_data(5, "yes")
    [original] = bot.get_updates()
    bot.get_updates(offset=first + 1)
    telegram.replay(first)
    telegram.replay(first, new_id=True)

    again = bot.get_updates(offset=first + 1)

    assert [(u.update_id, u.callback_query.id) for u in again] == [
        (first + n, original.callback_query.id) for n in (0, 1)
    ]
    assert bot.get_updates(offset=first + 2) == []


def test_a_name_finds_its_present_owner_and_never_a_person(bot, telegram):
    telegram.add_channel(CHANNEL, "Club_News")
    telegram.add_chat(5, username="ada")
    telegram.will_answer(faults.PeerFlood(), chat_id=CHANNEL)

    with refused("PEER_FLOOD"):
        bot.send_message("@club_news", "x")
    post = bot.send_message("@CLUB_news", "x")
    assert (post.chat.id, post.chat.type, post.chat.username, post.from_user) == (CHANNEL, "channel", "Club_News", None)
    for name in ("@ada", "@nobody", "club_news"):
        with refused("chat not found"):
            bot.send_message(name, "x")
    telegram.set_username(-8, "club_news")
    assert (bot.get_chat("@club_news").id, bot.get_chat(-8).type) == (-8, "supergroup")
    assert bot.get_chat(CHANNEL).username is None


def test_posting_in_a_channel_takes_membership_and_the_right(bot, telegram):
    telegram.add_channel(CHANNEL, "news", status="left")
    with pytest.raises(TelegramForbiddenError, match="bot is not a member of the channel chat"):
        bot.send_message("@news", "x")
    assert bot.get_chat("@news").id == CHANNEL
    with refused("member list is inaccessible"):
        bot.get_chat_member("@news", bot.aiogram.id)
    telegram.set_bot_status(CHANNEL, "administrator")
    bot.send_message("@news", "x")
    assert bot.get_chat_member("@news", bot.aiogram.id).can_post_messages is True

    telegram.set_bot_status(CHANNEL, "administrator", can_post=False)
    for attempt, reason in (
        (lambda: bot.send_photo("@news", URL), "need administrator rights in the channel chat"),
        (lambda: bot.edit_message_text("y", chat_id="@news", message_id=1), "message can't be edited"),
        (lambda: bot.delete_message("@news", 1), "message can't be deleted"),
    ):
        with refused(reason):
            attempt()
    changes = [update.my_chat_member for update in bot.get_updates()]
    assert [(c.chat.username, c.new_chat_member.can_post_messages) for c in changes] == [
        ("news", True),
        ("news", False),
    ]
    telegram.kick(CHANNEL)
    with pytest.raises(TelegramForbiddenError, match="bot was kicked from the channel chat"):
        bot.get_chat("@news")
