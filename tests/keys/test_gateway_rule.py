"""What a key may do at the gateway, as a pure function."""

import json

import aiogram.methods
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.gateway.replies import Refused
from domain.keys.gateway_rule import DOWNLOAD, OF_ONE_CHAT, WRITES, Place, allowed_calls
from domain.keys.key import Key, Scope

MODELS = {name.lower(): getattr(aiogram.methods, name) for name in aiogram.methods.__all__}
METHODS = [name for name, model in MODELS.items() if isinstance(getattr(model, "__api_method__", None), str)]
EVERYTHING = {*METHODS, DOWNLOAD, "amethodofnextyear"}
OURS, TOPIC = Place("-5", "-1005"), Place("-1007", "-1007", 7)


def key(*scopes, **limits):
    return Key("tool", frozenset(map(Scope, scopes)), **limits)


def calls(key, method, places=(OURS,), **params):
    """The calls that are made, or the status of the refusal."""
    try:
        return allowed_calls(key, "default", method, {name: str(value) for name, value in params.items()}, places)
    except Refused as refusal:
        return refusal.reply[0]


def open_to(key):
    return {method for method in EVERYTHING if calls(key, method, chat_id=-5) != 403}


LIMITED = key("relay", recipients=("someone",))


@pytest.mark.parametrize(
    ("key", "methods"),
    [
        (key("send"), {"getme", *WRITES}),
        (key("relay"), EVERYTHING),
        (key("admin"), EVERYTHING),
        (key("relay", bot="default", kind="reminder"), EVERYTHING),
        (key("admin", recipients=("chat:-5",)), {"getme", *WRITES, *OF_ONE_CHAT}),
        (key("read", "manage"), set()),
        (key("admin", bot="club"), set()),
        (key("admin", prefix="club:"), set()),
    ],
)
def test_scopes_and_limits_decide_the_methods(key, methods):
    assert open_to(key) == methods


def test_every_method_that_a_limited_key_may_call_is_bound_to_its_chat_id():
    for name in WRITES | OF_ONE_CHAT:
        fields = MODELS[name].model_fields
        assert fields["chat_id"].is_required() or "inline_message_id" in fields, name


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("sendMessage", {"chat_id": -6}),
        ("sendMessage", {"chat_id": -50}),
        ("sendMessage", {"chat_id": "@elsewhere"}),
        ("sendMessage", {"chat_id": "nonsense"}),
        ("forwardMessage", {"chat_id": -5, "from_chat_id": -6}),
        ("copyMessages", {"chat_id": -5, "from_chat_id": "+6"}),
        ("sendMessage", {"chat_id": -5, "reply_parameters": '{"chat_id": -6, "message_id": 1}'}),
        ("sendMessage", {"chat_id": -5, "business_connection_id": "b"}),
        ("editMessageText", {"chat_id": -5, "inline_message_id": "i"}),
        ("copyMessage", {"chat_id": -5, "from%5Fchat_id": -6}),
        ("getUpdates", {"chat_id": -5}),
        ("sendMessage", {"chat_id": -1007, "message_thread_id": 8}),
        ("forwardMessage", {"chat_id": -1007, "from_chat_id": -1007}),
        ("unpinAllChatMessages", {"chat_id": -1007}),
        ("deleteForumTopic", {"chat_id": -1007, "message_thread_id": 7}),
    ],
)
def test_a_limited_key_reaches_no_other_chat(method, params):
    assert calls(LIMITED, method, (OURS, TOPIC), **params) == 403


def test_a_group_that_became_a_supergroup_is_allowed_by_either_id_and_in_any_topic():
    assert calls(LIMITED, "copyMessage", chat_id=-1005, from_chat_id=-5, message_thread_id=3) == [
        {"chat_id": "-1005", "from_chat_id": "-5", "message_thread_id": "3"}
    ]


def test_the_recipients_are_the_default():
    to_the_topic = {"chat_id": "-1007", "message_thread_id": "7"}

    assert calls(LIMITED, "sendMessage", (OURS, TOPIC, OURS)) == [{"chat_id": "-1005"}, to_the_topic]
    assert calls(LIMITED, "sendMessage", (OURS, TOPIC), chat_id=-1007) == [to_the_topic]
    assert calls(LIMITED, "deleteMessage", (TOPIC,), message_id=1) == [{"chat_id": "-1007", "message_id": "1"}]
    assert calls(LIMITED, "deleteMessage", (OURS, TOPIC), message_id=1) == 400
    assert calls(LIMITED, "sendMessage", ()) == 403


def test_telegram_gets_the_chats_as_they_were_checked():
    """It takes the first of two equal names in JSON, and Python the last."""
    twice = '{"chat_id": -6, "chat_id": -5, "message_id": 1}'

    assert calls(LIMITED, "sendMessage", chat_id=" -5.9", reply_parameters=twice) == [
        {"chat_id": "-5", "reply_parameters": '{"chat_id": "-5", "message_id": 1}'}
    ]
    assert calls(LIMITED, "sendMessage", chat_id=-5, reply_parameters='{"chat_id": -6,') == 400


chats = st.one_of(st.sampled_from(["-5", "-1005", "-1007", "-6", "5", "@name", "-5e1", ""]), st.text(max_size=4))
replies = chats.map(lambda chat: json.dumps({"chat_id": chat}))
some_params = st.fixed_dictionaries(
    {},
    optional={
        "chat_id": chats,
        "from_chat_id": chats,
        "reply_parameters": replies,
        "message_thread_id": st.sampled_from(["7", "8", "0", "x", "-7"]),
    },
)


@given(st.sampled_from(["sendMessage", "forwardMessage", "sendChatAction", "pinChatMessage", "getChat"]), some_params)
def test_whatever_is_sent_the_call_that_is_made_stays_within_the_limit(method, params):
    made = calls(LIMITED, method, (OURS, TOPIC), **params)

    for call in [] if isinstance(made, int) else made:
        in_the_topic = call["chat_id"] == "-1007" and (call.get("message_thread_id") == "7" or method.startswith("pin"))
        assert call["chat_id"] in ("-5", "-1005") or in_the_topic
        assert call.get("from_chat_id", "-5") in ("-5", "-1005")
        assert json.loads(call.get("reply_parameters", "{}")).get("chat_id", "-5") in ("-5", "-1005", call["chat_id"])
