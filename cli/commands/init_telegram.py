"""What `tellwell init` asks of Telegram. The bot may be in use, so nothing here changes what its program receives."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from aiogram.methods import GetMe, GetUpdates, GetWebhookInfo, SendMessage

from bot.outgoing.answers import ApiReply
from bot.outgoing.transport import Transport
from cli import exits, output
from cli.exits import Stop
from domain.states import Reason

# Telegram turns a call that is repeated within 3 s into a long poll, which would end another program's.
_LOOK_EVERY_SECONDS = 3.5
_LOOKS_BEFORE_A_HINT = 12
_MOST_LOOKS = 172  # Ten minutes.
_MOST_UPDATES = 100
_WITHOUT_WAITING = "run `tellwell init --chat ID` with your chat's id"
_HINT = (
    "Still waiting. If you have pressed Start, another program may be taking this bot's messages. "
    "Then press Ctrl-C, and run `tellwell init --forwarded`."
)


@dataclass(frozen=True, slots=True)
class Identity:
    username: str
    has_webhook: bool
    hears_messages: bool


@dataclass(frozen=True, slots=True)
class Start:
    update_id: int
    chat_id: int
    code: str


async def identify(transport: Transport) -> Identity:
    me, webhook = _value(await transport.call(GetMe())), _value(await transport.call(GetWebhookInfo()))
    return Identity(
        username=str(me.get("username")),
        has_webhook=bool(webhook.get("url")),
        hears_messages="message" in (webhook.get("allowed_updates") or ["message"]),
    )


async def wait_for_start(
    transport: Transport, code: str, sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
) -> int:
    """The id of the chat that sends `/start` with this code. An earlier `/start`, or a stranger's, lacks it."""
    seen: set[int] | None = None
    for look in range(_MOST_LOOKS):
        # No offset, which would discard updates, no timeout, and no allowed_updates, which Telegram would keep.
        reply = await transport.call(GetUpdates())
        if reply.status == 409:
            raise Stop(
                "Another program receives this bot's messages. To leave them to it, run `tellwell init --forwarded`."
            )
        if reply.result.reason is Reason.TOKEN_REFUSED:
            raise _failure(reply)
        if isinstance(reply.value, list):
            starts = [_start_in(update) for update in reply.value]
            if ours := next((each for each in starts if each and each.code == code), None):
                if all(each and each.chat_id == ours.chat_id for each in starts[: starts.index(ours)]):
                    # Confirms our update, or the bot would later answer that the link has expired. No other update is
                    # discarded.
                    await transport.call(GetUpdates(offset=ours.update_id + 1, limit=1))
                return ours.chat_id
            if len(starts) >= _MOST_UPDATES:
                raise Stop(
                    f"{_MOST_UPDATES} or more unread updates hide yours, and reading on would discard them. "
                    f"Instead, {_WITHOUT_WAITING}."
                )
            others = {each.update_id for each in starts if each}
            if seen is not None and others - seen:
                output.say("A /start without the code came, and does not count. Use the link above.")
            seen = others
        else:
            output.warn(f"Telegram could not be asked, so this is tried again: {reply.result.error}")
        if look == _LOOKS_BEFORE_A_HINT:
            output.say(_HINT)
        await sleep(max(_LOOK_EVERY_SECONDS, reply.result.retry_after.total_seconds()))
    raise Stop(f"No /start came. Try again, or {_WITHOUT_WAITING}.")


def _start_in(update: object) -> Start | None:
    match update:
        case {"update_id": int(update_id), "message": {"text": str(text), "chat": {"id": int(chat_id)}}}:
            command, _, code = text.partition(" ")
            if command.partition("@")[0] == "/start":
                return Start(update_id, chat_id, code.strip())
    return None


async def greet(transport: Transport, chat_id: int) -> None:
    text = f"Tellwell can reach you here. This chat's address is chat:{chat_id}"
    reply = await transport.call(SendMessage(chat_id=chat_id, text=text), sent=text)
    if reply.result.reason is not Reason.CONFIRMED:
        raise Stop(
            f"The settings are written, but Telegram did not confirm the first message: {reply.result.error}. "
            f"`tellwell doctor --chat {chat_id}` looks for the cause.",
            exits.NOT_SENT,
        )


def _value(reply: ApiReply) -> dict[str, Any]:
    if not isinstance(reply.value, dict):
        raise _failure(reply)
    return reply.value


def _failure(reply: ApiReply) -> Stop:
    if reply.result.reason is Reason.TOKEN_REFUSED:
        return Stop("Telegram refuses this token. @BotFather shows the current one under /mybots.")
    return Stop(
        f"Telegram could not be asked: {reply.result.error}. Check the network, TELLWELL_TELEGRAM_URL and any proxy."
    )
