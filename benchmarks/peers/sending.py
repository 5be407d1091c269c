"""The request that every peer makes."""

import os

from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.types import InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, MessageEntity

IN_FLIGHT = int(os.environ["TELLWELL_CONCURRENCY"])
NEW_ATTEMPTS = """
    DROP SCHEMA public CASCADE; CREATE SCHEMA public;
    CREATE TABLE peer_attempts (chat_id bigint PRIMARY KEY, outcome text, at timestamptz, message_id int)
"""
_TEXT = "✉️ You are invited\nBook club\nStarts Mon, Nov 8, 2027, 17:00 (+00:00)"
_BOLD = [MessageEntity(type="bold", offset=19, length=9)]
_BUTTON = InlineKeyboardMarkup(inline_keyboard=[[InlineKeyboardButton(text="Answer", url="https://example.com/a")]])
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


def make_bot() -> Bot:
    api = TelegramAPIServer.from_base(os.environ["TELLWELL_TELEGRAM_URL"])
    return Bot(os.environ["TELLWELL_BOT_TOKEN"], session=AiohttpSession(api=api, limit=IN_FLIGHT))


async def send(bot: Bot, chat_id: int) -> int:
    sent = await bot.send_message(
        chat_id, _TEXT, entities=_BOLD, reply_markup=_BUTTON, link_preview_options=_NO_PREVIEW
    )
    return sent.message_id
