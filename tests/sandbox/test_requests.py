"""The sandbox reads a request as Telegram's server does."""

import asyncio
import gzip
import random
from urllib.parse import quote

import httpx
import pytest
from telegram.error import BadRequest
from telegram.ext import Application, CommandHandler

from sandbox.methods.table import METHODS


@pytest.fixture
def web(telegram):
    with httpx.Client(base_url=f"{telegram.url}/bot{quote(telegram.token)}/", trust_env=False, verify=False) as client:
        yield client


def test_every_way_to_name_a_method_and_give_its_parameters(web, telegram):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    web.get("SENDMESSAGE?chat_id=5&text=first&text=second&Text=other")
    web.post("sendMessage?text=query", data={"chat_id": 5, "text": "body"})
    web.post("", data={"method": "sendmessage", "chat_id": 5, "text": "named"})
    web.post("sendMessage", json={"chat_id": "5", "text": None, "disable_notification": " YES "})
    web.post("sendMessage", content=gzip.compress(b"chat_id=5&text=zip"), headers=form | {"Content-Encoding": "gzip"})
    web.post("sendMessage", content=iter([b"chat_id=5", b"&text=chunks"]), headers=form)
    web.post("sendMessage?chat_id=5&text=untyped", content=b"\xff")
    web.post("sendMessage", json={"chat_id": 5, "text": "<B>html</b>", "parse_mode": "hTmL"})
    web.post("sendMessage", json={"chat_id": 5, "text": "*old*.", "parse_mode": "markdown"})

    texts = ["first", "query", "named", "null", "zip", "chunks", "untyped", "html", "old."]
    assert [message.text for message in telegram.messages(5)] == texts
    assert [message.text for message in telegram.messages(5) if message.silent] == ["null"]

    assert web.put("getMe").status_code == 501
    assert web.get("test/getMe").status_code == 401
    assert web.post("getMe", data={"padding": "x" * 2**20}).status_code == 413
    assert web.post("getMe", files={f"f{n}": ("a", b"x") for n in range(51)}).status_code == 413


@pytest.mark.parametrize(
    ("query", "body", "text"),
    [
        ("", '{"chat_id": 601, "text": "No comma" "parse_mode": "bad"}', "No comma"),
        ("", '{"chat_id": 601.0, "text": 1.10}', "1.10"),
        ("", '{"chat_id": 601, "text": "a\\.\nb", "entities": [', "a.\nb"),
        ("?chat_id=601&text=Query", "no JSON", "Query"),
    ],
)
def test_json_counts_as_written_and_up_to_its_first_mistake(http, telegram, query, body, text):
    assert http(f"/bot{telegram.token}/sendMessage{query}", body)[0] == 200
    assert [message.text for message in telegram.messages(601)] == [text]


@pytest.mark.parametrize(("allowed", "heard"), [(["MESSAGE"], 1), (["unknown"], 2), (["Poll", "unknown"], 0)])
def test_allowed_updates_counts_in_any_case_and_unknown_names_do_not(bot, telegram, allowed, heard):
    bot.get_updates(allowed_updates=allowed)
    telegram.type(5, "Hello")
    telegram.block(5)

    assert len(bot.get_updates()) == heard


def test_nonsense_in_any_parameter_gets_an_answer_of_the_bot_api(web, telegram):
    url, choose = "https://a.example/a.png", random.Random(1).choice
    usable = {
        **dict.fromkeys(("chat_id", "from_chat_id", "message_id", "latitude", "longitude", "draft_id"), 1),
        **dict.fromkeys(("text", "caption", "question", "phone_number", "first_name"), "x"),
        **dict.fromkeys(("photo", "video", "sticker", "voice"), url),
        "media": {"type": "video", "media": url},
        "message_ids": [1],
        "options": ["x"],
        "rich_message": {"markdown": "x"},
    }
    names = [*usable, "reply_parameters", "reply_markup", "reaction", "ephemeral_message_parameters", "duration"]
    keys = ("type", "text", "blocks", "html", "media", "message_id", "chat_id", "quote", "emoji", "receiver_user_id")

    def nonsense(depth=3):
        if not depth or choose((True, False, False)):
            return choose((None, True, -1, 1, 1.5, 10**30, "", "x", "list", "table", "emoji", "video"))
        return choose(([nonsense(depth - 1)] * 2, {choose(keys): nonsense(depth - 1) for _ in range(4)}))

    telegram.type(1, "x")
    for method in [*METHODS] * 8:
        params = usable | {choose(names): nonsense() for _ in range(3)}
        assert web.post(method, json=params).status_code in (200, 400), (method, params)


@pytest.mark.long
def test_a_file_can_be_downloaded_only_with_its_bots_token_and_up_to_20_mib(web, telegram):
    def get_file(content):
        sent = web.post("sendDocument?chat_id=5", files={"document": ("a.txt", content)}).json()["result"]
        return web.get("getFile", params={"file_id": sent["document"]["file_id"]}).json()

    path, other = get_file(b"hello")["result"]["file_path"], telegram.add_bot("8:other", "other_bot")

    assert web.get(f"{telegram.url}/file/bot{telegram.token}/{path}").content == b"hello"
    assert web.get(f"{telegram.url}/file/bot{other.token}/{path}").status_code == 404
    assert get_file(bytes(20 * 2**20 + 1))["description"] == "Bad Request: file is too big"
    assert web.get("getFile?file_id=x").json()["description"] == "Bad Request: invalid file_id"


@pytest.mark.long
def test_python_telegram_bot_starts_polls_sends_and_downloads(telegram):
    builder = Application.builder().token(telegram.token)
    app = builder.base_url(f"{telegram.url}/bot").base_file_url(f"{telegram.url}/file/bot").build()

    async def run():
        downloads = asyncio.Queue()

        async def start(update, _):
            sent = await update.message.reply_document(b"hello", caption="<b>Hi</b>", parse_mode="HTML")
            downloads.put_nowait(await (await sent.document.get_file()).download_as_bytearray())

        app.add_handler(CommandHandler("start", start))
        async with app:
            with pytest.raises(BadRequest, match='unsupported start tag "" at byte offset 1'):
                await app.bot.send_message(5, "(< 10% left)", parse_mode="HTML")
            await app.updater.start_polling()
            await app.start()
            telegram.type(5, "/start")
            try:
                return await asyncio.wait_for(downloads.get(), 10)
            finally:
                await app.updater.stop()
                await app.stop()

    assert asyncio.run(run()) == b"hello"
    assert [message.text for message in telegram.messages(5)] == ["Hi"]
