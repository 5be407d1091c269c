"""The methods that pin a message or react to one. Flood control does not count them."""

from dataclasses import replace

from sandbox.errors import BadRequest
from sandbox.methods.call import Call
from sandbox.records import Message
from sandbox.state.chat import Chat
from sandbox.state.message_json import message_json

REACTIONS = """
    ❤ 👍 👎 🔥 🥰 👏 😁 🤔 🤯 😱 🤬 😢 🎉 🤩 🤮 💩 🙏 👌 🕊 🤡 🥱 🥴 😍 🐳 ❤\u200d🔥 🌚 🌭 💯 🤣 ⚡ 🍌 🏆 💔 🤨 😐 🍓 🍾
    💋 🖕 😈 😴 😭 🤓 👻 👨\u200d💻 👀 🎃 🙈 😇 😨 🤝 ✍ 🤗 🫡 🎅 🎄 ☃ 💅 🤪 🗿 🆒 💘 🙉 🦄 😘 💊 🙊 😎 👾
    🤷\u200d♂ 🤷 🤷\u200d♀ 😡
""".split()  # noqa: SIM905


def pin_chat_message(call: Call) -> bool:
    chat = call.chat()
    message = call.target(chat, "to pin")
    _check_right_to_pin(chat)
    if message.is_service:
        raise BadRequest("service messages can't be pinned")
    if not message.pinned:
        call.bot.store(chat, replace(message, pinned=True))
        _announce_pin(call, chat, message)
    return True


def unpin_chat_message(call: Call) -> bool:
    chat = call.chat()
    message_id = max(call.integer("message_id"), 0) or max((pin.message_id for pin in chat.pins), default=0)
    return _unpin(call, chat, [chat.existing(message_id, "to unpin")])


def unpin_all_chat_messages(call: Call) -> bool:
    chat = call.chat()
    return _unpin(call, chat, chat.pins)


def set_message_reaction(call: Call) -> bool:
    reaction, chat = _reaction(call), call.chat()
    message = call.target(chat, "to react")
    if message.album:
        message = next(m for m in chat.messages.values() if m.album == message.album and not m.deleted)
    if message.reaction != reaction:
        call.bot.store(chat, replace(message, reaction=reaction))
    return True


def _check_right_to_pin(chat: Chat) -> None:
    if chat.id < 0 and (chat.bot_status != "administrator" or chat.lacks_right_to_post):
        raise BadRequest("not enough rights to manage pinned messages in the chat")


def _announce_pin(call: Call, chat: Chat, pinned: Message) -> None:
    """The notice takes an id like any message, and the bot hears of it although the pin is its own."""
    notice = Message(
        message_id=chat.next_message_id,
        text="",
        at=call.now,
        content={"pinned_message": message_json(chat, pinned, is_nested=True)},
        silent=bool(call.params.get("disable_notification")),
        thread_id=pinned.thread_id,
        sender=call.bot.user,
        from_bot=False,
    )
    call.bot.store(chat, notice)
    call.bot.tell(chat, message_json(chat, notice), call.now)


def _unpin(call: Call, chat: Chat, messages: list[Message]) -> bool:
    _check_right_to_pin(chat)
    for message in messages:
        if message.pinned:
            call.bot.store(chat, replace(message, pinned=False))
    return True


def _reaction(call: Call) -> str | None:
    given = call.params.get("reaction", [])
    if not isinstance(given, list) or not all(isinstance(each, dict) for each in given):
        raise BadRequest("can't parse reaction types JSON object")
    if len(given) > 1:
        raise BadRequest("REACTIONS_TOO_MANY")
    if not given:
        return None
    reaction = call.within(given[0])
    if reaction.string("type") == "custom_emoji" and reaction.integer("custom_emoji_id"):
        return reaction.string("custom_emoji_id")
    if reaction.string("type") != "emoji" or (emoji := reaction.string("emoji").replace("\ufe0f", "")) not in REACTIONS:
        raise BadRequest("REACTION_INVALID")
    return emoji
