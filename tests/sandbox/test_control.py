import json

import pytest
from aiogram.exceptions import TelegramRetryAfter

from sandbox import Sandbox


def test_a_fault_can_be_scripted_and_its_effect_read_over_http(bot, http):
    http("/sandbox/will_answer", {"faults": [{"type": "Flood", "seconds": 9}], "chat_id": 5})

    with pytest.raises(TelegramRetryAfter, match="retry after 9"):
        bot.send_message(5, "a")
    bot.send_message(5, "b")

    assert [call["status"] for call in http("/sandbox/requests?method=sendMessage")[1]["items"]] == [429, 200]
    assert [message["text"] for message in http("/sandbox/messages?chat_id=5")[1]["items"]] == ["b"]


@pytest.mark.parametrize(
    ("action", "body", "status", "named"),
    [
        ("block", {}, 400, "chat_id"),
        ("block", {"chat_id": "5"}, 400, "chat_id"),
        ("add_chat", {"chat_id": -5, "topics": ["a"]}, 400, "topics"),
        ("skip", {"seconds": -1}, 400, "ahead"),
        ("will_answer", {"faults": [{"type": "Gremlin"}]}, 400, "ServerError"),
        ("will_answer", {"faults": [{"type": "Succeed"}], "method": "sendMesage"}, 400, "sendMesage"),
        ("press", {"chat_id": 5, "label": "Off"}, 404, "Off"),
        ("add_channel", {"chat_id": 5}, 400, "negative"),
        ("set_bot_status", {"chat_id": -5, "status": "boss"}, 400, "administrator"),
        ("replace_token", {}, 404, "No such action"),
    ],
)
def test_a_mistaken_action_is_told_what_is_wrong(http, action, body, status, named):
    answered, answer = http(f"/sandbox/{action}", body)

    assert answered == status
    assert named in answer["error"]


@pytest.mark.parametrize(("headers", "status"), [({"Content-Type": "text/plain"}, 415), ({"Host": "a.example"}, 403)])
def test_another_site_cannot_use_the_controls(http, telegram, headers, status):
    assert http("/sandbox/block", {"chat_id": 5}, **headers)[0] == status
    assert telegram.pending_updates == []


@pytest.mark.parametrize("path", ["state", "requests", "messages?chat_id=5"])
def test_no_answer_holds_a_token_even_if_the_bot_leaks_it(bot, http, telegram, path):
    token = telegram.token
    bot.send_message(5, f"Leaked {token}")
    telegram.replace_token()

    answer = json.dumps(http(f"/sandbox/{path}")[1])

    assert "Leaked" in answer
    assert token not in answer


def test_of_thousands_of_chats_the_latest_are_shown_and_any_can_be_found(bot, http, telegram):
    for chat_id in range(1, 3001):
        telegram.add_chat(chat_id)
    bot.send_message(7, "x")

    assert [c["id"] for c in http("/sandbox/state")[1]["bot"]["chats"]] == [7, *range(3000, 2989, -1)]
    assert [c["id"] for c in http("/sandbox/state?search=1234")[1]["bot"]["chats"]] == [1234]


def test_channels_files_and_presses_can_be_worked_and_read_over_http(bot, http):
    http("/sandbox/add_channel", {"chat_id": -100, "username": "news"})
    bot.send_photo("@news", "https://a.example/hall.png")
    http("/sandbox/press_data", {"chat_id": -100, "data": "yes", "user_id": 7})
    bot.answer_callback_query(bot.get_updates()[0].callback_query.id, "Yours")
    assert "fetches nothing" in http("/sandbox/photo?chat_id=-100&message_id=1")[1]["error"]
    bot.delete_message("@news", 1)

    [press] = http("/sandbox/presses")[1]["items"]
    [gone] = http("/sandbox/messages?chat_id=-100&deleted=true")[1]["items"]
    assert (press["user_id"], press["answer"], gone["photo"]["name"]) == (7, "Yours", "hall.png")
    assert http("/sandbox/messages?chat_id=-100")[1]["items"] == []


def test_skipping_moves_the_clock_and_tells_the_owner():
    skips = []
    telegram = Sandbox(clock=lambda: 100.0, on_skip=skips.append)

    telegram.skip(30)

    assert (telegram.now(), skips) == (130, [30])
