"""Every method's answer satisfies the models of both Python libraries."""

import asyncio

import pytest
import telegram as ptb
from aiogram import types

from sandbox import png

GROUP, CHANNEL = -5, -100
FILE_TYPES = ["video", "animation", "audio", "voice", "sticker", "video_note"]
SORTS = ["text", *FILE_TYPES, "photo", "video", "location", "venue", "contact", "poll", "dice", "text", "video"]
SORTS += ["video", "animation", "video", "animation"]


async def day(bot, library, upload):
    first = await bot.send_message(GROUP, "First")
    for kind in FILE_TYPES:
        sent = await getattr(bot, f"send_{kind}")(GROUP, upload(b"bytes"), reply_to_message_id=first.message_id)
        assert (getattr(sent, kind).file_size, sent.reply_to_message.text) == (5, "First")
    album = [library.InputMediaPhoto(media=upload(png())), library.InputMediaVideo(media=upload(b"film"), duration=9)]
    assert (await bot.send_media_group(GROUP, album))[1].video.duration == 9

    live = await bot.send_location(GROUP, 52.5, 13.4, live_period=60)
    where = {"chat_id": GROUP, "message_id": live.message_id}
    assert (await bot.edit_message_live_location(latitude=1, longitude=2, **where)).location.live_period == 60
    assert (await bot.stop_message_live_location(**where)).location.live_period is None
    assert (await bot.send_venue(GROUP, 52.5, 13.4, "Hall", "Main St")).venue.location.latitude == 52.5
    assert (await bot.send_contact(GROUP, "+4930", "Ada")).contact.first_name == "Ada"
    poll = await bot.send_poll(GROUP, "When?", ["Now", "Later"], type="quiz", correct_option_id=1, open_period=60)
    closed = await bot.stop_poll(GROUP, poll.message_id)
    assert (closed.id, closed.is_closed, closed.correct_option_id) == (poll.poll.id, True, 1)
    assert 1 <= (await bot.send_dice(GROUP)).dice.value <= 6

    assert await bot.pin_chat_message(chat_id=GROUP, message_id=first.message_id)
    assert (await bot.get_chat(GROUP)).pinned_message.text == "First"
    assert await bot.set_message_reaction(GROUP, first.message_id, [library.ReactionTypeEmoji(emoji="👍")])
    assert await bot.unpin_chat_message(GROUP)
    assert await bot.unpin_all_chat_messages(GROUP)

    post = await bot.send_message(CHANNEL, "News")
    assert (await bot.forward_message(GROUP, CHANNEL, post.message_id)).forward_origin.chat.id == CHANNEL
    reply = library.ReplyParameters(message_id=first.message_id, chat_id=GROUP, quote="Fir")
    assert (await bot.send_message(7, "Re", reply_parameters=reply)).external_reply.origin.sender_user.is_bot
    copy = await bot.copy_message(GROUP, GROUP, 2)
    more = [*await bot.copy_messages(GROUP, GROUP, [2, 3]), *await bot.forward_messages(GROUP, GROUP, [2, 3])]
    assert [each.message_id - copy.message_id for each in more] == [1, 2, 3, 4]
    stopped, pinned = await bot.get_updates()
    assert (stopped.poll.is_closed, pinned.message.pinned_message.text) == (True, "First")


@pytest.fixture(autouse=True)
def chats(telegram):
    telegram.make_admin(GROUP, int(telegram.token.partition(":")[0]))
    telegram.add_channel(CHANNEL)


def test_aiogram(bot, telegram):
    bot.finish(day(bot.aiogram, types, lambda content: types.BufferedInputFile(content, "file")))

    assert [message.type for message in telegram.messages(GROUP)] == SORTS


def test_python_telegram_bot(telegram):
    async def run():
        urls = {"base_url": f"{telegram.url}/bot", "base_file_url": f"{telegram.url}/file/bot"}
        async with ptb.Bot(telegram.token, **urls) as bot:
            await day(bot, ptb, lambda content: content)

    asyncio.run(run())

    assert [message.type for message in telegram.messages(GROUP)] == SORTS
