"""What a key may do at the gateway. Whatever is not allowed here is refused."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from domain.gateway.call import address_in, number_in
from domain.gateway.methods import STORED
from domain.gateway.replies import Handling, Refused, handling
from domain.json_values import parsed
from domain.keys.key import Key, Scope

# No method has this name. It stands for fetching a file.
DOWNLOAD = "file download"

# The methods that write to a chat: those that are stored, and those that cannot wait.
WRITES = frozenset(STORED) | frozenset(
    """
    sendChatAction sendMessageDraft sendRichMessageDraft deleteEphemeralMessage editEphemeralMessageText
    editEphemeralMessageCaption editEphemeralMessageMedia editEphemeralMessageReplyMarkup
    """.lower().split()
)
# The other methods that concern only the chat in their `chat_id`. Any further one would just ignore that parameter.
OF_ONE_CHAT = frozenset(
    """
    getChat getChatAdministrators getChatMember getChatMemberCount getUserChatBoosts leaveChat
    setChatTitle setChatDescription setChatPhoto deleteChatPhoto setChatPermissions setChatStickerSet
    deleteChatStickerSet setChatAdministratorCustomTitle setChatMemberTag deleteAllMessageReactions
    banChatMember unbanChatMember restrictChatMember promoteChatMember banChatSenderChat unbanChatSenderChat
    approveChatJoinRequest declineChatJoinRequest approveSuggestedPost declineSuggestedPost
    exportChatInviteLink createChatInviteLink editChatInviteLink revokeChatInviteLink
    createChatSubscriptionInviteLink editChatSubscriptionInviteLink
    createForumTopic editForumTopic closeForumTopic reopenForumTopic deleteForumTopic editGeneralForumTopic
    closeGeneralForumTopic reopenGeneralForumTopic hideGeneralForumTopic unhideGeneralForumTopic
    """.lower().split()
)
# With one of these, a call is of a message that is not in the bot's own chat of that id.
_LEAD_ELSEWHERE = ("inline_message_id", "business_connection_id")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_]+")

Params = Mapping[str, str]


class Forbidden(Refused):
    def __init__(self, why: str) -> None:
        super().__init__(403, f"Forbidden: this key {why}")


@dataclass(frozen=True, slots=True)
class Place:
    """Where a bot reaches one of a key's recipients."""

    chat: str
    # The same, unless the chat is an @name whose id is known, or a group that has become a supergroup.
    now_at: str
    topic: int | None = None

    def is_called(self, chat: str | None) -> bool:
        return chat in (self.chat, self.now_at)


def check_bot(key: Key, bot: str) -> None:
    """The part of the rule that needs nothing of the call, so that no upload is read for such a key."""
    if not (key.has(Scope.SEND) or key.has(Scope.RELAY)):
        raise Forbidden("needs the scope send or relay")
    # People share chats across prefixes, and a call can copy or delete any message in its chat.
    if key.prefix is not None:
        raise Forbidden("has a prefix, and no chat lies within one. Publish through the API")
    if key.bot not in (None, bot):
        raise Forbidden("is for another bot")


def check_method(key: Key, method: str) -> None:
    name = method.lower()
    if name == "getme" or name in WRITES:
        return
    if not key.has(Scope.RELAY):
        raise Forbidden("may only write to chats. Anything else needs the scope relay")
    if key.recipients is not None and name not in OF_ONE_CHAT:
        raise Forbidden("is limited to some chats, and this reaches beyond one chat")


def allowed_calls(key: Key, bot: str, method: str, params: Params, places: Sequence[Place]) -> list[Params]:
    """The parameters to make the call with: one set, or one for each of `places` if a new message names no chat.

    The chats in them are written out anew, so that Telegram cannot read another chat from them than was checked.
    """
    check_bot(key, bot)
    check_method(key, method)
    name = method.lower()
    if key.recipients is None or name == "getme":
        return [params]
    if any(map(params.get, _LEAD_ELSEWHERE)) or not all(map(_PLAIN_NAME.fullmatch, params)):
        raise Forbidden("is limited to some chats, and a parameter of this call could reach beyond them")
    posts = STORED[name].posts if name in STORED else name.startswith("send")
    if name not in WRITES or name.startswith("unpinall"):
        places = [each for each in places if each.topic is None]
    chosen = _chosen(params, places, posts=posts)
    if len(chosen) > 1 and not (posts and handling(method, params, is_polled=True) is Handling.STORE):
        raise Refused(400, "Bad Request: chat_id is empty")
    return [{**params, **_sources(params, chat, places), **_address(chat, topic)} for chat, topic in chosen]


def _chosen(params: Params, places: Sequence[Place], *, posts: bool) -> list[tuple[str, int | None]]:
    """Each chat, with the topic that the call must be given. Only a new message says which topic it is in."""
    topic = number_in(params.get("message_thread_id")) if posts else None
    fitting = [each for each in places if not topic or each.topic in (None, topic)]
    if not params.get("chat_id"):
        chosen = list({(each.now_at, each.topic if posts else None): None for each in fitting})
    elif chat := address_in(params["chat_id"]):
        topics = [each.topic if posts else None for each in fitting if each.is_called(chat)]
        chosen = [(chat, None if None in topics else each) for each in topics[:1]]
    else:
        chosen = []
    if not chosen:
        raise Forbidden("may not use that chat or topic" if params.get("chat_id") else "has no recipient in a chat")
    return chosen


def _address(chat: str, topic: int | None) -> dict[str, str]:
    return {"chat_id": chat} | ({"message_thread_id": str(topic)} if topic else {})


def _sources(params: Params, own_chat: str, places: Sequence[Place]) -> dict[str, str]:
    """The parameters that name a chat to read from. A key for one topic may not read the rest of that chat."""

    def readable(chat: str | None) -> str:
        if chat is None or not any(each.is_called(chat) and each.topic is None for each in places):
            raise Forbidden("may not read from that chat")
        return chat

    written = {"from_chat_id": readable(address_in(params["from_chat_id"]))} if "from_chat_id" in params else {}
    if params.get("reply_parameters", "") not in ("", "null"):
        if not isinstance(reply := parsed(params["reply_parameters"]), dict):
            raise Refused(400, "Bad Request: can't parse reply parameters JSON object")
        if reply.get("chat_id") is not None:
            chat = address_in(reply["chat_id"])
            reply["chat_id"] = chat if chat == own_chat else readable(chat)
        written["reply_parameters"] = json.dumps(reply)
    return written
