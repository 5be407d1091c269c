"""Programs that know nothing of Tellwell, unchanged but for the URL."""

import asyncio
import json
import os
import subprocess

import pytest

from benchmarks.tools import alertmanager
from bot.incoming.handlers import Handlers
from bot.incoming.update_queue import handle_stored
from db.core import calls
from db.core.connection import connect
from sandbox import faults, png
from tests.gateway.conftest import gateway_of
from tests.harness import ADA, BEN, eventually


async def with_aiogram(url, token):
    from aiogram import Bot
    from aiogram.client.session.aiohttp import AiohttpSession
    from aiogram.client.telegram import TelegramAPIServer
    from aiogram.types import BufferedInputFile

    async with Bot(token, session=AiohttpSession(api=TelegramAPIServer.from_base(url))) as bot:
        sent = await bot.send_message(ADA, "<b>Hello</b>", parse_mode="HTML")
        await bot.edit_message_text("Edited", chat_id=ADA, message_id=sent.message_id)
        photo = await bot.send_photo(ADA, BufferedInputFile(png(), "a.png"))
        return (await bot.download(photo.photo[-1])).read(), (await bot.send_message(BEN, "Later")).message_id


async def with_python_telegram_bot(url, token):
    from telegram import Bot

    async with Bot(token, base_url=f"{url}/bot", base_file_url=f"{url}/file/bot") as bot:
        sent = await bot.send_message(ADA, "<b>Hello</b>", parse_mode="HTML")
        await sent.edit_text("Edited")
        file = await (await bot.send_photo(ADA, png())).photo[-1].get_file()
        return bytes(await file.download_as_bytearray()), (await bot.send_message(BEN, "Later")).message_id


async def with_curl(url, token):
    def curl(path, *arguments, given=None):
        command = ["curl", "-sS", "--noproxy", "*", "--fail", f"{url}/{path}", *arguments]
        return subprocess.run(command, input=given, capture_output=True, check=True).stdout

    def call(method, *arguments, given=None):
        return json.loads(curl(f"bot{token}/{method}", *arguments, given=given))["result"]

    sent = call("sendMessage", "-d", f"chat_id={ADA}", "--data-urlencode", "text=<b>Hello</b>", "-d", "parse_mode=HTML")
    call(f"editMessageText?chat_id={ADA}&message_id={sent['message_id']}&text=Edited")
    photo = call("sendPhoto", "-F", f"chat_id={ADA}", "-F", "photo=@-;filename=a.png", given=png())
    path = call(f"getFile?file_id={photo['photo'][-1]['file_id']}")["file_path"]
    return curl(f"file/bot{token}/{path}"), call("sendMessage", "--json", f'{{"chat_id": {BEN}, "text": "Later"}}')[
        "message_id"
    ]


@pytest.mark.parametrize(
    "program",
    [
        with_aiogram,
        pytest.param(with_python_telegram_bot, marks=pytest.mark.long),
        pytest.param(with_curl, marks=pytest.mark.long),
    ],
)
@pytest.mark.settings(chat_rate_per_second=10)
def test_a_program_sends_edits_uploads_and_downloads_and_sees_no_429(gateway, service, telegram, program):
    telegram.will_answer(faults.Flood(40), chat_id=BEN)
    with gateway.working():
        downloaded, later = asyncio.run(program(gateway.url, telegram.token))
    service.after(seconds=40)

    assert (service.texts(ADA), downloaded, later > 10**9, service.texts(BEN)) == (
        ["Edited", ""],
        png(),
        True,
        ["Later"],
    )


@pytest.mark.long
def test_two_hundred_alerts_of_a_minutes_outage_all_arrive_once_and_in_order(service, telegram):
    if alertmanager.PROGRAM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Prometheus Alertmanager")

    def stored():
        return service.rows("SELECT count(*) FROM tellwell.inbox")[0]["count"]

    telegram.refuse_connections()
    with (
        gateway_of(service, gateway_wait=0.05) as gateway,
        alertmanager.alertmanager(gateway.url, telegram.token) as alert,
    ):
        for number in range(200):
            alert(number)
            eventually(lambda: stored() > number)  # noqa: B023
            service.after(milliseconds=300)
        telegram.accept_connections()
        for _ in range(4):
            service.after(seconds=30)
            service.run_paced()

    assert (service.texts(alertmanager.CHAT), stored()) == (alertmanager.expected(200), 200)
    assert [each.description[:34] for each in service.sends() if each.status != 200] == [
        "Bad Request: can't parse entities:"
    ]


async def poll_with_aiogram(url, token, heard, until):
    from aiogram import Bot, Dispatcher
    from aiogram.client.session.aiohttp import AiohttpSession
    from aiogram.client.telegram import TelegramAPIServer

    dispatcher = Dispatcher()

    @dispatcher.message()
    async def echo(message):
        heard.append(message.text)
        await message.answer(f"You said {message.text}")

    bot = Bot(token, session=AiohttpSession(api=TelegramAPIServer.from_base(url)))
    polling = asyncio.create_task(dispatcher.start_polling(bot, handle_signals=False))
    await asyncio.to_thread(until)
    await dispatcher.stop_polling()
    await polling


async def poll_with_python_telegram_bot(url, token, heard, until):
    from telegram.ext import Application, MessageHandler

    async def echo(update, _):
        heard.append(update.message.text)
        await update.message.reply_text(f"You said {update.message.text}")

    application = Application.builder().token(token).base_url(f"{url}/bot").build()
    application.add_handler(MessageHandler(None, echo))
    async with application:
        await application.start()
        await application.updater.start_polling(allowed_updates=["message"])
        await asyncio.to_thread(until)
        await application.updater.stop()
        await application.stop()


@pytest.mark.parametrize(
    "poll", [poll_with_aiogram, pytest.param(poll_with_python_telegram_bot, marks=pytest.mark.long)]
)
@pytest.mark.settings(updates="forwarded", chat_rate_per_second=10)
def test_a_bot_that_polls_through_the_gateway_keeps_its_commands_and_tellwell_gets_its_own(
    gateway, service, telegram, poll
):
    token, heard = calls.make_link(service.conn, "dee", {})["url"].rpartition("=")[2], []

    def handled(condition):
        handlers = Handlers(service.settings)
        with connect(service.url) as conn:
            eventually(lambda: (handle_stored(conn, int(telegram.token.split(":")[0]), handlers), condition())[1])

    def story():
        telegram.type(7, "/stop")
        telegram.type(7, f"/start {token}")
        handled(lambda: service.recipient("dee")["chat_id"] == 7)
        service.publish(to="dee", action={"id": "rsvp", "choices": [{"id": "yes", "label": "Yes"}]})
        eventually(lambda: any(each.buttons for each in telegram.messages(7)))
        telegram.press(7, "Yes")
        telegram.block(BEN)
        handled(lambda: service.recipient("ben")["access"] == "paused")
        service.put("dee", preference="off")
        telegram.type(7, "/start their-own")
        eventually(lambda: "You said /start their-own" in service.texts(7))

    with gateway.working():
        asyncio.run(poll(gateway.url, telegram.token, heard, story))

    assert heard == ["/stop", "/start their-own"]
    assert [each["choice"] for each in calls.get_action(service.conn, "rsvp")["answers"]] == ["yes"]
