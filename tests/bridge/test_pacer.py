"""The pacer and the typing indicator, on an event loop whose time jumps instead of passing."""

import asyncio
import selectors
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from aiogram.methods import SendChatAction

from bot.outgoing.answers import ApiReply
from bot.outgoing.transport import Transport
from bridge.chat.chat_writer import Line
from bridge.clock import Clock
from bridge.pacer import Pacer, Urgency
from bridge.sender import BridgeSender
from config import Settings
from domain.bridge.conversation import ConversationKey
from domain.delivery import Result
from domain.messages.message import Message
from domain.senders.pace import Rates
from domain.states import Reason
from domain.text.formatted import Text
from tests.bridge.support import TOKEN


class Jumping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "nothing is left that could happen"
        self.now += timeout
        return super().select(0)


class LoopClock(Clock):
    def now(self):
        return datetime.fromtimestamp(elapsed(), UTC)


def elapsed():
    return asyncio.get_running_loop().time()


def simulate(scenario):
    selector = Jumping()
    loop = asyncio.SelectorEventLoop(selector)
    loop.time = lambda: selector.now

    async def main():
        pacer = Pacer(Rates(), LoopClock())
        running = asyncio.create_task(pacer.run())
        result = await scenario(pacer)
        running.cancel()
        return result

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(main())


async def granted_at(pacer, chat_id, urgency=Urgency.DRAFT):
    async with pacer.slot(chat_id, lambda: urgency):
        return elapsed()


def test_no_second_holds_more_than_thirty_requests_and_an_answer_overtakes_all_drafts():
    async def scenario(pacer):
        drafts = asyncio.gather(*(granted_at(pacer, chat) for chat in range(1, 101)))
        await asyncio.sleep(0.5)
        return await granted_at(pacer, 999, Urgency.ANSWER), await drafts

    answer, drafts = simulate(scenario)

    times = sorted([answer, *drafts])
    assert (answer < 0.55, drafts == sorted(drafts), times[-1] < 3.5) == (True, True, True)
    assert all(later - earlier >= 1 for earlier, later in zip(times, times[30:], strict=False))


def test_each_chat_keeps_its_own_pace_and_its_own_hold():
    async def scenario(pacer):
        pacer.hold(3, timedelta(seconds=700))
        return await asyncio.gather(*(granted_at(pacer, chat) for chat in (3, 1, 1, -2, -2)))

    assert simulate(scenario) == pytest.approx([700, 0, 1, 0, 3], abs=0.01)


@pytest.mark.parametrize(("wait", "granted"), [(timedelta(seconds=10), 10), (None, 60)])
def test_a_hold_on_the_whole_bot_lasts_its_time_or_until_it_is_lifted(wait, granted):
    async def scenario(pacer):
        pacer.hold_all(wait)
        asyncio.get_running_loop().call_later(60, pacer.hold_all, timedelta(0))
        return await granted_at(pacer, 4)

    assert simulate(scenario) == pytest.approx(granted, abs=0.01)


def test_typing_is_renewed_every_two_seconds_and_after_a_send_and_no_call_outlasts_its_limit():
    began, ended = [], []

    async def call(method, **_):
        if isinstance(method, SendChatAction):
            began.append(elapsed())
            try:
                await asyncio.sleep(60 if len(began) == 2 else 0)
            finally:
                ended.append(elapsed())
        return ApiReply(Result(Reason.CONFIRMED))

    async def scenario(pacer):
        settings = Settings(_env_file=None)
        transport = Transport(settings, TOKEN)
        transport.call = call
        sender = BridgeSender(None, transport, settings.rates, LoopClock())
        sender.pacer = pacer
        context = SimpleNamespace(
            transport=transport, settings=settings, sender=sender, standing=None, clock=LoopClock()
        )
        line = Line(context, ConversationKey(1, 1))
        typing = asyncio.create_task(line.keep_typing(lambda: True))
        await asyncio.sleep(4.5)
        await line.deliver(Message(Text("Hi")))
        await asyncio.sleep(2.5)
        typing.cancel()

    simulate(scenario)

    assert began == pytest.approx([0, 2, 4, 4.5, 6.5], abs=0.01)
    assert ended[1] == pytest.approx(3.5, abs=0.01)
