import json

import pytest
from aiogram.exceptions import TelegramBadRequest

from sandbox.state.webhook import is_loopback
from tests.harness import answering


def test_a_failing_update_is_tried_again_later_and_holds_up_only_its_own_chat(bot, telegram):
    failing, posted, secrets = {"first"}, [], set()

    def receive(headers, body):
        posted.append(text := json.loads(body)["message"]["text"])
        secrets.add(headers["X-Telegram-Bot-Api-Secret-Token"])
        return 500 if text in failing else 200, ""

    with answering(receive) as address:
        telegram.type(5, "first")
        telegram.type(5, "second")
        bot.set_webhook(f"http://{address}/hook", secret_token="s3cret")
        telegram.wait_for(lambda: len(posted) == 2)
        elsewhere = telegram.type(6, "elsewhere")
        telegram.wait_for(lambda: len(telegram.pending_updates) == 2)
        info = bot.get_webhook_info()

        failing.clear()
        telegram.wait_for(lambda: telegram.skip(1) or not telegram.pending_updates)
        telegram.replay(elsewhere)
        telegram.wait_for(lambda: not telegram.pending_updates)
        bot.delete_webhook()
        telegram.type(6, "polled")

    assert (posted, secrets) == (["first", "first", "elsewhere", "first", "second", "elsewhere"], {"s3cret"})
    assert (info.pending_update_count, info.max_connections) == (2, 40)
    assert info.last_error_message == "Wrong response from the webhook: 500 Internal Server Error"
    assert [each.message.text for each in bot.get_updates()] == ["polled"]


def test_a_bad_webhook_is_refused_and_leaves_the_old_one(bot):
    bot.set_webhook("https://hooks.example/in")
    for url, secret, error in [
        ("http://hooks.example/in", None, "An HTTPS URL must be provided"),
        ("https://hooks.example:port/", None, "invalid webhook URL"),
        ("https://hooks.example/new", "two words", "unallowed characters"),
    ]:
        with pytest.raises(TelegramBadRequest, match=error):
            bot.set_webhook(url, secret_token=secret)

    assert bot.get_webhook_info().url == "https://hooks.example/in"


def test_only_a_loopback_url_counts_as_one_to_call():
    ours = ["http://127.0.0.1:80/a", "https://LOCALHOST", "http://[::1]:9?a"]
    others = ["https://hooks.example", "http://localhost.example", "http://127.0.0.1:1@hooks.example", "http://1.2"]

    assert [url for url in ours + others if is_loopback(url)] == ours
