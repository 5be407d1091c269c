from contextlib import suppress

import aiohttp
import pytest
from aiogram.exceptions import (
    AiogramError,
    ClientDecodeError,
    TelegramForbiddenError,
    TelegramNetworkError,
    TelegramRetryAfter,
    TelegramServerError,
    TelegramUnauthorizedError,
)

from sandbox import Sandbox, faults

BLOCKED = faults.Error(403, "Forbidden: bot was blocked by the user")


@pytest.mark.parametrize(
    ("fault", "error", "status", "arrived"),
    [
        (BLOCKED, TelegramForbiddenError, 403, 0),
        (faults.Flood(17), TelegramRetryAfter, 429, 0),
        (faults.ServerError(), TelegramServerError, 500, 0),
        (faults.ServerError(accept=True), TelegramServerError, 500, 1),
        (faults.Raw(200, "", accept=True), ClientDecodeError, 200, 1),
        (faults.HtmlError(), ClientDecodeError, 502, 0),
        (faults.NoAnswer(), TelegramNetworkError, None, 1),
        (faults.Disconnect(), TelegramNetworkError, None, 1),
        (faults.Disconnect(accept=False), TelegramNetworkError, None, 0),
        (faults.NotHttp(), TelegramNetworkError, None, 1),
    ],
)
def test_a_fault_fails_one_call_and_stores_only_what_it_accepts(bot, telegram, fault, error, status, arrived):
    telegram.will_answer(fault)

    with pytest.raises(error):
        bot.send_message(5, "first", request_timeout=0.3 if isinstance(fault, faults.NoAnswer) else 5)
    bot.send_message(5, "second")

    assert [request.status for request in telegram.requests] == [status, 200]
    assert [message.text for message in telegram.messages(5)] == ["first"] * arrived + ["second"]


def test_a_proxy_page_echoes_the_token(bot, telegram):
    telegram.will_answer(faults.HtmlError())

    with pytest.raises(ClientDecodeError, match=telegram.token):
        bot.send_message(5, "x")


def test_a_sequence_repeats_in_order_for_its_own_chat_and_method(bot, telegram):
    telegram.will_answer(faults.Succeed(), BLOCKED, chat_id=5, times=2)

    bot.send_chat_action(5, "typing")
    for chat_id in (5, 6, 5, 5, 5, 5, 5):
        with suppress(AiogramError):
            bot.send_message(chat_id, "x")

    assert [call.status for call in telegram.calls("sendMessage")] == [200, 200, 403, 200, 403, 200, 200]


def test_an_endless_fault_lasts_until_cleared(bot, telegram):
    telegram.will_answer(faults.ServerError(), method=None, times=None)
    for _ in range(3):
        with pytest.raises(TelegramServerError):
            bot.get_me()

    telegram.clear_faults()

    assert bot.get_me().username == telegram.username


@pytest.mark.parametrize(("then", "arrived", "status"), [(None, 1, 200), (BLOCKED, 0, 403)])
def test_a_held_call_is_answered_only_on_release(bot, telegram, then, arrived, status):
    held = faults.Held(then)
    telegram.will_answer(held)
    sending = bot.start("send_message", 5, "x")
    assert bot.run_until(held.arrived.wait, 5)
    assert (telegram.message_count, telegram.requests[0].status) == (arrived, None)

    held.release()
    with suppress(TelegramForbiddenError):
        bot.finish(sending)

    assert (telegram.message_count, telegram.requests[0].status) == (arrived, status)


def test_refusing_connections_drops_open_ones_and_keeps_the_port(bot, connect, telegram):
    telegram.will_answer(faults.NoAnswer())
    sending = bot.start("send_message", 5, "x")
    bot.run_until(telegram.wait_for, lambda: telegram.requests)

    telegram.refuse_connections()
    with pytest.raises(TelegramNetworkError, match=r"ServerDisconnected|ClientOSError"):
        bot.finish(sending)
    with pytest.raises(TelegramNetworkError) as refused:
        connect(telegram.token).get_me()
    telegram.accept_connections()

    assert isinstance(refused.value.__cause__, aiohttp.ClientConnectorError)
    assert bot.get_me()


def test_only_the_current_unrevoked_token_works(bot, connect, telegram):
    telegram.revoke_token()
    with pytest.raises(TelegramUnauthorizedError):
        bot.get_me()
    telegram.restore_token()
    me = bot.get_me()

    assert connect(telegram.replace_token()).get_me().id == me.id
    with pytest.raises(TelegramUnauthorizedError):
        bot.get_me()
    assert [request.status for request in telegram.requests] == [401, 200, 200, 401]


def test_bots_share_nothing(bot, connect, telegram):
    other = telegram.add_bot("42:other", "other_bot")
    telegram.block(5)
    telegram.will_answer(BLOCKED)

    connect(other.token).send_message(5, "x")

    assert (len(other.messages(5)), other.pending_updates) == (1, [])
    assert (telegram.messages(5), telegram.requests) == ([], [])


def test_a_busy_port_raises(telegram):
    with pytest.raises(OSError, match="in use"):
        Sandbox(port=telegram.port).start()


def test_waiting_for_what_never_happens_times_out(telegram):
    with pytest.raises(TimeoutError):
        telegram.wait_for(lambda: telegram.requests, timeout=0.01)
