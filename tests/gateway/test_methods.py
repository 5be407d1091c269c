"""The table of methods, held against aiogram's."""

import inspect
import json
from datetime import UTC, datetime

import pytest
from aiogram import Bot, methods

from domain.gateway.call import Relay
from domain.gateway.methods import STORED, Answer
from domain.gateway.replies import Handling, handling
from domain.gateway.stand_ins import Promise, ids_needed, stand_in

BOT = Bot("1:never-used")
AIOGRAMS = {
    each.__api_method__: each
    for each in vars(methods).values()
    if inspect.isclass(each) and each is not methods.TelegramMethod and issubclass(each, methods.TelegramMethod)
}
# What cannot wait, spends money that a retry would spend again, or changes a chat and none of its messages.
PASSING = {
    *("sendChatAction", "sendMessageDraft", "sendRichMessageDraft", "sendGift", "deleteEphemeralMessage"),
    *(f"editEphemeralMessage{each}" for each in ("Text", "Caption", "Media", "ReplyMarkup")),
    *("deleteChatPhoto", "deleteChatStickerSet", "deleteForumTopic", "deleteAllMessageReactions", "editForumTopic"),
    *("editGeneralForumTopic", "editChatInviteLink", "editChatSubscriptionInviteLink", "getGameHighScores"),
    *("setGameScore", "approveSuggestedPost", "declineSuggestedPost", "readBusinessMessage"),
}


def test_every_method_that_may_write_to_a_chat_is_stored_or_known_to_pass():
    verbs = ("send", "edit", "delete", "pin", "unpin", "copy", "forward", "stop")
    writing = {
        name
        for name, method in AIOGRAMS.items()
        if "chat_id" in method.model_fields and (name.startswith(verbs) or "message_id" in method.model_fields)
    }

    assert writing - PASSING == {each.name for each in STORED.values()}


@pytest.mark.parametrize(
    "method", [each for each in STORED.values() if each.answer is not Answer.OWN], ids=lambda m: m.name
)
def test_a_stand_in_is_what_aiogram_expects_of_its_method(method):
    theirs, item = AIOGRAMS[method.name], {"type": "video", "media": "attach://a"}
    params = {"message_id": "7", "text": "a", "latitude": "1.5", "longitude": "2", "title": "t", "address": "a"}
    params |= {"media": json.dumps([item] * 2 if method.answer is Answer.MESSAGES else item), "caption": "c"}
    call = Relay(method.name, tuple((name, value) for name, value in params.items() if name in theirs.model_fields))
    ids = range(2_000_000_000, 2_000_000_000 + ids_needed(call))
    promise = Promise(bot_id=1, bot_name="b", address="-5", ids=ids, seal="0" * 16, at=datetime.now(UTC))

    answer = json.dumps({"ok": True, "result": stand_in(call, promise)})
    result = BOT.session.check_response(BOT, theirs.model_construct(), 200, answer).result

    assert {method.text, method.file} - {None} <= theirs.model_fields.keys()
    assert ("caption" in theirs.model_fields) == (method.text == "caption")
    assert method.file is None or getattr(result, method.file)


@pytest.mark.parametrize(
    ("method", "params", "how"),
    [
        ("SENDPHOTO", {}, Handling.STORE),
        ("sendRichMessage", {}, Handling.STORE),
        ("sendMessage", {"ephemeral_message_parameters": "null"}, Handling.STORE),
        ("sendMessage", {"ephemeral_message_parameters": '{"receiver_user_id": 1}'}, Handling.PASS),
        ("editMessageText", {"inline_message_id": "abc"}, Handling.PASS),
        *((each, {}, Handling.PASS) for each in ("sendRichMessageDraft", "answerCallbackQuery", "sendSomethingNew")),
        *((each, {}, Handling.REFUSE) for each in ("setWebhook", "deleteWebhook", "getUpdates", "logOut", "close")),
    ],
)
def test_what_cannot_wait_passes_and_what_would_take_the_updates_is_refused(method, params, how):
    assert handling(method, params, is_polled=True) is how


def test_an_application_that_runs_the_bot_gets_its_updates():
    assert [handling(each, {}, is_polled=False) for each in ("setWebhook", "getUpdates")] == [
        Handling.PASS,
        Handling.SIFT,
    ]
