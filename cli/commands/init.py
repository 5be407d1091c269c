"""`tellwell init`: from a bot's token to the settings and a first message."""

import asyncio
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from bot.outgoing.transport import Transport
from cli import exits, output
from cli.commands.init_telegram import Identity, greet, identify, wait_for_start
from cli.exits import Stop
from cli.runtime import plain_errors, read_settings_as
from config import PREFIX, Settings, bot_id_of
from config.env_file import env_file, require_writable, write_values
from config.tokens import TOKEN, TOKEN_SHAPE

_TOKEN, _UPDATES = PREFIX + "BOT_TOKEN", PREFIX + "UPDATES"
# The token was checked with these settings, so they are saved with it for later commands.
_WAY_TO_TELEGRAM = (PREFIX + "TELEGRAM_URL", PREFIX + "TELEGRAM_PROXY")
_LONGEST_LINE = 1000


def init(given_token: str | None, chat_id: int | None, *, forwarded: bool, replace: bool) -> None:
    with plain_errors(), _same_interruption():
        settings = read_settings_as(Settings, file_may_be_new=True)
        require_writable(env_file())
        token = _token(settings, given_token, replace=replace)
        transport = Transport(settings, token)
        # Questions are asked between the runs, where Ctrl-C ends them at once.
        with asyncio.Runner() as runner:
            try:
                bot = runner.run(identify(transport))
                output.say(f"Telegram accepts the token, for @{bot.username}.")
                is_forwarded = _is_received_elsewhere(settings, bot, forwarded=forwarded)
                if chat_id is None:
                    chat_id = _ask_for_chat() if is_forwarded else runner.run(wait_for_start(transport, _invite(bot)))
                _write(settings, token, is_forwarded=is_forwarded)
                if chat_id is not None:
                    runner.run(greet(transport, chat_id))
            finally:
                runner.run(transport.close())
    output.say(_next_steps(chat_id, is_forwarded=is_forwarded))


@contextmanager
def _same_interruption() -> Iterator[None]:
    """Ctrl-C at a question would end with the exit code of a refused token.

    So would one that comes just as a run begins, which asyncio reports as a cancellation.
    """
    try:
        yield
    except (typer.Abort, asyncio.CancelledError):
        raise KeyboardInterrupt from None


def _token(settings: Settings, given: str | None, *, replace: bool) -> str:
    current = settings.current_token() if settings.bot_token or settings.bot_token_file else None
    token = (given or _ask_for_token(has_one=current is not None)).strip() or current or ""
    if not TOKEN.fullmatch(token):
        raise Stop(f"The token {TOKEN_SHAPE}. Send /newbot to @BotFather to get one.", exits.WRONG_USAGE)
    if current is None or token == current:
        return token
    if settings.bot_token_file or os.environ.get(_TOKEN):
        source = f"{_TOKEN}_FILE" if settings.bot_token_file else f"The environment's {_TOKEN}"
        raise Stop(f"{source} has another token, which would win over this one. Remove it first.", exits.WRONG_USAGE)
    if bot_id_of(token) != bot_id_of(current) and not replace:
        raise Stop(
            f"{env_file()} has the token of another bot. To replace it, add --replace, "
            "and run `tellwell forget-bot` afterwards.",
            exits.WRONG_USAGE,
        )
    return token


def _ask_for_token(*, has_one: bool) -> str:
    if not sys.stdin.isatty():
        return sys.stdin.buffer.readline(_LONGEST_LINE).decode("utf-8-sig", "replace")
    keep = ", or press Enter to keep the one that is set" if has_one else ""
    question = f"Paste the bot's token from @BotFather{keep} (it is not shown)"
    return str(typer.prompt(question, default="", show_default=False, hide_input=True))


def _is_received_elsewhere(settings: Settings, bot: Identity, *, forwarded: bool) -> bool:
    if bot.has_webhook:
        output.say("This bot has a webhook, which stays as it is.")
    if bot.has_webhook or forwarded or not settings.default_bot.is_polled:
        return True
    # We have to ask: Telegram reveals another poller only to a call that interrupts it.
    return sys.stdin.isatty() and typer.confirm("Does another program already receive this bot's messages?")


def _ask_for_chat() -> int | None:
    output.say("Its messages go to your own program, so Tellwell does not wait for a /start.")
    question = "The id of a chat for a first message, or Enter for none"
    return (sys.stdin.isatty() and typer.prompt(question, default=0, show_default=False, type=int)) or None


def _invite(bot: Identity) -> str:
    """Returns the code by which this user's /start is known."""
    if not bot.hears_messages:
        raise Stop(
            "A program has told Telegram to send this bot no messages, so no /start can come. "
            "Add --forwarded if that program still runs, and otherwise --chat with your chat's id."
        )
    code = secrets.token_hex(5)
    output.say(f"\nOpen https://t.me/{bot.username}?start={code} and press Start, or send the bot: /start {code}")
    output.say("Waiting. Ctrl-C stops, and leaves the settings as they are.")
    return code


def _write(settings: Settings, token: str, *, is_forwarded: bool) -> None:
    values = {} if settings.bot_token_file else {_TOKEN: token}
    values |= {name: os.environ[name] for name in _WAY_TO_TELEGRAM if os.environ.get(name)}
    if is_forwarded:
        values[_UPDATES] = "forwarded"
    if values:
        write_values(env_file(), values)
        output.say(f"\nWrote {', '.join(values)} to {env_file().absolute()}.")
        output.say("Only its owner can read it. Keep it out of version control.")


def _next_steps(chat_id: int | None, *, is_forwarded: bool) -> str:
    lines = [
        "No message was sent." if chat_id is None else f"Sent a first message to chat:{chat_id}.",
        "\nNext, in this folder:",
        f"  tellwell send --to chat:{'ID' if chat_id is None else chat_id} Hello",
        "  tellwell up",
    ]
    if is_forwarded:
        lines.append("\nFor Tellwell's links and buttons to work, your program must forward its updates to Tellwell.")
    return "\n".join(lines)
