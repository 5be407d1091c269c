import pytest
from aiogram.exceptions import TelegramBadRequest, TelegramForbiddenError
from aiogram.types import ChatMemberAdministrator, ChatMemberMember, ChatMemberOwner

from sandbox import faults

GROUP = -1_000_000_000_007


def test_a_member_is_an_administrator_only_where_the_test_said_so(telegram, bot):
    telegram.make_admin(GROUP, 1, owner=True)
    telegram.make_admin(GROUP, 2)

    members = [bot.get_chat_member(chat, user) for chat, user in ((GROUP, 1), (GROUP, 2), (GROUP, 3), (-8, 2))]

    assert list(map(type, members)) == [ChatMemberOwner, ChatMemberAdministrator, ChatMemberMember, ChatMemberMember]
    assert [member.user.id for member in members] == [1, 2, 3, 2]


def test_a_kicked_bot_cannot_ask_about_members(telegram, bot):
    telegram.kick(GROUP)

    with pytest.raises(TelegramForbiddenError, match="kicked"):
        bot.get_chat_member(GROUP, 1)


def test_an_anonymous_administrator_writes_as_the_group(telegram, bot):
    telegram.type_anonymously(GROUP, "/stop")

    message = bot.get_updates()[0].message

    assert (message.sender_chat.id, message.from_user.username) == (GROUP, "GroupAnonymousBot")
    assert message.entities[0].type == "bot_command"
    assert bot.get_chat_member(GROUP, message.from_user.id).status == "left"


def test_only_a_forum_heeds_a_topic(telegram, bot):
    telegram.add_chat(GROUP, topics=[5])

    in_forum, in_group = (bot.send_message(chat, "x", message_thread_id=5) for chat in (GROUP, -8))

    assert (in_forum.is_topic_message, in_forum.message_thread_id) == (True, 5)
    assert (in_group.is_topic_message, in_group.message_thread_id) == (None, None)
    assert telegram.messages(-8)[0].thread_id is None


@pytest.mark.parametrize(
    ("fault", "phrase"),
    [
        (faults.Frozen(), "FROZEN_METHOD_INVALID"),
        (faults.PaidBroadcastRefused(), "FLOODSKIP_NOT_ALLOWED"),
        (faults.PeerFlood(), "PEER_FLOOD"),
    ],
)
def test_a_refusal_of_the_account_is_a_bad_request(telegram, bot, fault, phrase):
    telegram.will_answer(fault)

    with pytest.raises(TelegramBadRequest, match=phrase):
        bot.send_message(GROUP, "x")
