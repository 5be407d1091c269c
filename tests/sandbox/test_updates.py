import pytest
from aiogram.exceptions import TelegramBadRequest, TelegramConflictError

BUTTON = {"inline_keyboard": [[{"text": "Off", "callback_data": "off"}]]}


def texts(updates):
    return [update.message.text for update in updates]


@pytest.fixture
def poll(bot, telegram):
    """A long poll that the server has received."""
    task = bot.start("get_updates", timeout=30)
    bot.run_until(telegram.wait_for, lambda: telegram.calls("getUpdates"))
    return task


def test_an_update_comes_again_until_an_offset_confirms_it(bot, telegram):
    first = telegram.type(5, "a")
    telegram.type(5, "b")

    assert texts(bot.get_updates(limit=1)) == ["a"]
    assert texts(bot.get_updates(offset=first + 500)) == ["a", "b"]
    assert texts(bot.get_updates(offset=first + 1)) == ["b"]
    assert texts(bot.get_updates()) == ["b"]


def test_a_negative_offset_keeps_only_the_newest(bot, telegram):
    for text in "abc":
        telegram.type(5, text)

    assert texts(bot.get_updates(offset=-1)) == texts(bot.get_updates()) == ["c"]


def test_a_waiting_poll_returns_as_soon_as_someone_types(bot, telegram, poll):
    telegram.type(5, "/start abc")

    [update] = bot.finish(poll)
    assert update.message.from_user.id == 5
    assert [(e.type, e.length) for e in update.message.entities] == [("bot_command", 6)]


def test_the_older_of_two_polls_gets_the_conflict(bot, telegram, poll):
    newer = bot.start("get_updates", timeout=30)

    with pytest.raises(TelegramConflictError, match="terminated by other getUpdates request"):
        bot.finish(poll)
    telegram.type(5, "a")

    assert texts(bot.finish(newer)) == ["a"]


def test_a_webhook_ends_polling_until_it_is_deleted(bot, poll):
    bot.set_webhook("https://hooks.example/in")

    with pytest.raises(TelegramConflictError, match="terminated by setWebhook request"):
        bot.finish(poll)
    with pytest.raises(TelegramConflictError, match="while webhook is active"):
        bot.get_updates()
    assert bot.get_webhook_info().url == "https://hooks.example/in"
    bot.delete_webhook()
    assert bot.get_updates() == []


def test_allowed_updates_persists_and_filters_only_what_comes_later(bot, telegram):
    telegram.block(5)
    bot.get_updates(allowed_updates=["message"])
    bot.get_updates()
    telegram.unblock(5)
    telegram.grant_write_access(5)

    blocked, granted = bot.get_updates(allowed_updates=[])
    assert blocked.my_chat_member.new_chat_member.status == "kicked"
    assert granted.message.write_access_allowed


def test_a_press_reaches_the_latest_such_button_and_is_answered_once(bot, telegram):
    bot.send_message(-5, "old", reply_markup=BUTTON)
    bot.send_message(-5, "new", reply_markup=BUTTON)
    telegram.press(-5, "Off", user_id=9)

    query = bot.get_updates()[0].callback_query
    bot.answer_callback_query(query.id, "Saved")

    assert (query.data, query.message.text, query.from_user.id, telegram.toasts) == (
        "off",
        "new",
        9,
        ["Saved"],
    )
    with pytest.raises(TelegramBadRequest, match="query is too old"):
        bot.answer_callback_query(query.id)


def test_a_press_goes_stale_long_before_a_message(bot, telegram):
    telegram.press_data(5, "anything")
    telegram.type(5, "a")
    query = bot.get_updates()[0].callback_query

    telegram.skip(150)
    assert texts(bot.get_updates()) == ["a"]
    with pytest.raises(TelegramBadRequest, match="query is too old"):
        bot.answer_callback_query(query.id)
    telegram.skip(24 * 3600)
    assert bot.get_updates() == []


def test_a_raw_update_is_served_even_when_it_is_invalid(http, telegram):
    update_id = telegram.push_update({"message": {"date": "never"}})

    _, answer = http(f"/bot{telegram.token}/getUpdates")

    assert answer["result"] == [{"update_id": update_id, "message": {"date": "never"}}]


def test_commands_are_checked_and_kept(bot, telegram):
    bot.set_my_commands([{"command": "stop", "description": "Stop"}])

    with pytest.raises(TelegramBadRequest, match="BOT_COMMAND_INVALID"):
        bot.set_my_commands([{"command": "no way", "description": "x"}])
    assert [command["command"] for command in telegram.commands] == ["stop"]


def test_a_person_keeps_a_language_and_sees_its_menu(bot, telegram):
    for language, description in ((None, "Stop"), ("de", "Anhalten")):
        bot.set_my_commands([{"command": "stop", "description": description}], language_code=language)
    telegram.type(5, "a", language_code="de-AT")
    telegram.type(-8, "b", user_id=5)
    telegram.type(6, "c")
    telegram.set_language(6, "")
    telegram.type(6, "d")

    assert [u.message.from_user.language_code for u in bot.get_updates()] == ["de-AT", "de-AT", "en", None]
    assert [telegram.commands_for(code)[0]["description"] for code in ("de-AT", "fr")] == ["Anhalten", "Stop"]
    with pytest.raises(TelegramBadRequest, match="invalid language code"):
        bot.set_my_commands([], language_code="pt-BR")
