"""A bot's chats end the same whether it calls Telegram directly or through the gateway, and no call of it fails."""

import asyncio
import json
import random
from contextlib import ExitStack
from dataclasses import replace

import httpx
import pytest

from sandbox import faults, png
from tests.gateway import days
from tests.gateway.conftest import drain, gateway_of
from tests.harness import eventually, free_port

pytestmark = pytest.mark.settings(updates="forwarded", rate_per_second=30)


def as_seen(telegram, *chats):
    """Without the ids and times, which differ from chat to chat."""

    def seen(chat):
        messages = telegram.messages(chat)
        places = {each.message_id: place for place, each in enumerate(messages)}
        own = dict.fromkeys(("message_id", "at", "edits", "edited_at"))
        return [
            replace(
                each,
                **own,
                album=bool(each.album),
                reply_to=places.get(each.reply_to),
                forward_origin=each.forwarded,
            )
            for each in messages
        ]

    return list(map(seen, chats))


def live_a_day(day, service, person, *, through_the_gateway, with_trouble=False):
    telegram, port, running = service.telegram, free_port(), ExitStack()

    def start():
        running.enter_context(running.enter_context(gateway_of(service, port=port)).working())

    def reach(part):
        if part == "outage" and with_trouble:
            telegram.refuse_connections()
        if part == "restart" and with_trouble:
            running.close()
            service.restart()
            start()
        if part == "press":
            if with_trouble:
                telegram.will_answer(faults.ServerError(), faults.Succeed(), faults.Flood(3), faults.HtmlError(502))
                telegram.accept_connections()
            eventually(lambda: any(each.buttons for each in telegram.messages(person)))
            telegram.press(person, "Yes")

    with running:
        if through_the_gateway:
            start()
        url = f"http://127.0.0.1:{port}" if through_the_gateway else telegram.url
        asyncio.run(day(url, telegram.token, person, -person, lambda part: asyncio.to_thread(reach, part)))
    drain(service)
    return as_seen(telegram, person, -person)


@pytest.mark.parametrize(
    "day",
    [
        days.with_aiogram,
        pytest.param(days.with_python_telegram_bot, marks=pytest.mark.long),
        pytest.param(days.with_grammy, marks=pytest.mark.long),
    ],
)
def test_an_ordinary_bots_day(service, day):
    directly = live_a_day(day, service, 601, through_the_gateway=False)

    assert [each.text for each in directly[0] if each.text] == [
        *("Good morning", "Here is the plan", "Done", "Final chart", "Shipped: True", "Buy now"),
        f"The chart has {len(png())} bytes",
    ]
    assert [each.text for each in directly[1]] == ["Stand-up at nine", "Lunch at one", "The same chart", "", "", "100%"]
    assert live_a_day(day, service, 602, through_the_gateway=True) == directly
    assert live_a_day(day, service, 603, through_the_gateway=True, with_trouble=True) == directly


ACTS = "text text photo album again edit edit edit pin unpin delete copy forward"


class RandomBot:
    """Makes calls that Telegram takes, from what earlier calls answered."""

    def __init__(self, seed, url, chats):
        self.rng, self.http, self.chats = random.Random(seed), httpx.Client(base_url=url, trust_env=False), chats
        self.messages, self.files, self.turn = {chat: [] for chat in chats}, [], 0

    def call(self, method, files=None, **params):
        form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in params.items()}
        answer = self.http.post(method, data=form, files=files).json()
        assert answer["ok"], (method, answer)
        return answer["result"]

    def post(self, method, chat, sort, **params):
        if self.messages[chat] and self.rng.random() < 0.3 and not method.startswith("forward"):
            params["reply_parameters"] = {"message_id": self.rng.choice(self.messages[chat])[0]}
        result = self.call(method, chat_id=chat, **params)
        for each in result if isinstance(result, list) else [result]:
            self.messages[chat].append((each["message_id"], sort))
            if method in ("sendPhoto", "sendMediaGroup"):
                self.files.append(each["photo"][-1]["file_id"])

    def act(self):
        rng, self.turn = self.rng, self.turn + 1
        (chat, other), words = rng.sample(self.chats, 2), f"Words {self.turn}"
        known, what = self.messages[chat], rng.choice(ACTS.split())
        message_id, sort = rng.choice(known[-3:]) if known else (None, None)
        target = {"chat_id": chat, "message_id": message_id}
        if what == "photo":
            self.post("sendPhoto", chat, "photo", caption=words, files={"photo": ("a.png", png(self.turn + 8))})
        elif what == "again" and self.files:
            self.post("sendPhoto", chat, "photo", photo=rng.choice(self.files))
        elif what == "album" and self.files:
            media = [{"type": "photo", "media": each} for each in ("attach://new", rng.choice(self.files))]
            self.post("sendMediaGroup", chat, "photo", media=media, files={"new": ("b.png", png(self.turn + 8))})
        elif what == "edit" and sort == "text":
            self.call("editMessageText", **target, text=words)
        elif what == "edit" and sort == "photo":
            self.call("editMessageCaption", **target, caption=words)
        elif what in ("pin", "unpin") and known:
            self.call("pinChatMessage", **target)
            if what == "unpin":
                self.call("unpinChatMessage", **target)
        elif what == "delete" and known:
            gone = rng.sample(known, min(len(known), 2))
            self.call("deleteMessages", chat_id=chat, message_ids=[each for each, _ in gone])
            known[:] = [each for each in known if each not in gone]
        elif what in ("copy", "forward") and known:
            self.post(
                f"{what}Message", other, sort if what == "copy" else "fixed", from_chat_id=chat, message_id=message_id
            )
        else:
            self.post("sendMessage", chat, "text", text=words)


def cause_trouble(rng, telegram):
    """A send that arrives without an answer is a duplicate by design, so only edits and deletions meet that."""
    if (draw := rng.random()) < 0.1:
        telegram.refuse_connections()
    elif draw < 0.3:
        telegram.accept_connections()
    elif draw < 0.4:
        telegram.clear_faults()
        telegram.will_answer(rng.choice([faults.ServerError(), faults.HtmlError(502), faults.Flood(5)]), method=None)
    elif draw < 0.5:
        telegram.clear_faults()
        telegram.will_answer(faults.Disconnect(), method=rng.choice(["editMessageText", "deleteMessages"]))


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(each, marks=pytest.mark.long) for each in range(4, 30))])
def test_any_sequence_of_calls_and_faults(service, telegram, seed):
    for group in (-601, -602):
        telegram.set_bot_status(group, "administrator")
    directly = RandomBot(seed, f"{telegram.url}/bot{telegram.token}/", [601, -601])
    for _ in range(40):
        directly.act()

    rng = random.Random(seed)
    with gateway_of(service, gateway_wait=0) as gateway:
        bot = RandomBot(seed, f"{gateway.url}/bot{telegram.token}/", [602, -602])
        for _ in range(40):
            bot.act()
            cause_trouble(rng, telegram)
            if rng.random() < 0.5:
                service.after(seconds=rng.choice([1, 2, 5]))
    telegram.accept_connections()
    drain(service)

    assert as_seen(telegram, 602, -602) == as_seen(telegram, 601, -601)
