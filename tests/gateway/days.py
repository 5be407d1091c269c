"""One ordinary bot's day, in each library. `reach` tells the test which part of the day has come."""

import io
import json
import subprocess
from pathlib import Path

from sandbox import png
from tests.installing import from_npm

PERCENTS = range(10, 101, 10)


async def with_aiogram(url, token, person, group, reach):
    from aiogram import Bot
    from aiogram.client.session.aiohttp import AiohttpSession
    from aiogram.client.telegram import TelegramAPIServer
    from aiogram.types import BufferedInputFile, InlineKeyboardButton, InlineKeyboardMarkup

    async with Bot(token, session=AiohttpSession(api=TelegramAPIServer.from_base(url))) as bot:
        hello = await bot.send_message(person, "<b>Good</b> morning", parse_mode="HTML")
        await hello.reply("Here is the plan")
        await bot.send_message(group, "Stand-up at nine")
        await (await bot.send_message(group, "Lunch at noon")).edit_text("Lunch at one")

        await reach("outage")
        progress = await bot.send_message(person, "0%")
        await progress.pin()
        for percent in PERCENTS:
            await progress.edit_text(f"{percent}%")
        photo = await bot.send_photo(person, BufferedInputFile(png(), "chart.png"), caption="Chart")
        await bot.send_photo(group, photo.photo[-1].file_id, caption="The same chart")
        video = await bot.send_video(group, BufferedInputFile(b"moving pictures", "clip.mp4"))
        await video.reply_location(38.7, -9.1)
        yes = InlineKeyboardButton(text="Yes", callback_data="yes")
        menu = await bot.send_message(person, "Ship it?", reply_markup=InlineKeyboardMarkup(inline_keyboard=[[yes]]))
        spam = await bot.send_message(group, "Buy now")
        await spam.forward(person)
        await spam.delete()

        await reach("restart")
        await progress.copy_to(group)
        await progress.edit_text("Done")
        await progress.unpin()
        await photo.pin()
        await photo.edit_caption(caption="Final chart")
        await bot.send_video(person, video.video.file_id)
        drafts = [await bot.send_message(person, f"Draft {number}") for number in range(2)]
        await bot.delete_messages(person, [each.message_id for each in drafts])

        await reach("press")
        *_, update = await bot.get_updates(allowed_updates=["callback_query"])
        await bot.get_updates(offset=update.update_id + 1)
        await update.callback_query.answer("Shipped")
        await update.callback_query.message.edit_text(
            f"Shipped: {update.callback_query.message.message_id == menu.message_id}"
        )
        await bot.send_message(person, f"The chart has {len((await bot.download(photo.photo[-1])).read())} bytes")


async def with_python_telegram_bot(url, token, person, group, reach):
    from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup

    async with Bot(token, base_url=f"{url}/bot", base_file_url=f"{url}/file/bot") as bot:
        hello = await bot.send_message(person, "<b>Good</b> morning", parse_mode="HTML")
        await hello.reply_text("Here is the plan", do_quote=True)
        await bot.send_message(group, "Stand-up at nine")
        await (await bot.send_message(group, "Lunch at noon")).edit_text("Lunch at one")

        await reach("outage")
        progress = await bot.send_message(person, "0%")
        await progress.pin()
        for percent in PERCENTS:
            await progress.edit_text(f"{percent}%")
        photo = await bot.send_photo(person, png(), caption="Chart", filename="chart.png")
        await bot.send_photo(group, photo.photo[-1].file_id, caption="The same chart")
        video = await bot.send_video(group, io.BytesIO(b"moving pictures"), filename="clip.mp4")
        await video.reply_location(38.7, -9.1, do_quote=True)
        keyboard = InlineKeyboardMarkup([[InlineKeyboardButton("Yes", callback_data="yes")]])
        menu = await bot.send_message(person, "Ship it?", reply_markup=keyboard)
        spam = await bot.send_message(group, "Buy now")
        await spam.forward(person)
        await spam.delete()

        await reach("restart")
        await progress.copy(group)
        await progress.edit_text("Done")
        await progress.unpin()
        await photo.pin()
        await photo.edit_caption("Final chart")
        await bot.send_video(person, video.video)
        drafts = [await bot.send_message(person, f"Draft {number}") for number in range(2)]
        await bot.delete_messages(person, [each.message_id for each in drafts])

        await reach("press")
        *_, update = await bot.get_updates(allowed_updates=["callback_query"])
        await bot.get_updates(offset=update.update_id + 1)
        await update.callback_query.answer("Shipped")
        await update.callback_query.edit_message_text(f"Shipped: {update.callback_query.message.id == menu.id}")
        chart = await (await photo.photo[-1].get_file()).download_as_bytearray()
        await bot.send_message(person, f"The chart has {len(chart)} bytes")


async def with_grammy(url, token, person, group, reach):
    library = from_npm("grammy@1.46.0") / "grammy"
    given = {"url": url, "token": token, "person": person, "group": group, "chart": png().hex(), "grammy": str(library)}
    command = ["node", Path(__file__).with_name("day.cjs"), json.dumps(given)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bot:
        for part in bot.stdout:
            await reach(part.strip())
            print(file=bot.stdin, flush=True)
    assert bot.returncode == 0
