"""Asks for consent, tries each assumption, cleans up and reports."""

import asyncio
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from types import FrameType
from typing import Literal
from urllib.parse import urlsplit

import typer
from aiogram.methods import GetChat

from bot.outgoing.answers import ApiReply
from bot.outgoing.transport import Transport
from cli import exits, output
from cli.doctor.live.assumptions import ASSUMPTIONS, Assumption, NotHeld, Samples
from cli.doctor.live.chat import LABEL, LiveChat, NotChecked
from cli.runtime import plain_errors, read_settings, session
from cli.supervisor.signals import handling
from config import Settings
from db.senders.roster import Roster
from domain.delivery.explanations import explain_reason
from domain.json_values import at

_PLAN = f"""\
In about a minute, the bot will do this in that chat, and nowhere else:
  - send about 20 silent messages marked "{LABEL}", some with buttons, small pictures or a text file
  - edit some of them, and pin one
  - make requests that Telegram should refuse, such as a text that is too long
  - delete all that it sent, also after Ctrl-C or a failure
Your own messages and pins stay as they are."""


@dataclass(frozen=True, slots=True)
class Verdict:
    name: str
    assumption: str
    status: Literal["held", "not_held", "not_checked"]
    detail: str | None = None


def check_live(typed: str, bot: str, *, yes: bool, as_json: bool) -> int:
    chat_id = _chat_id(typed)
    if not yes and not sys.stdin.isatty():
        output.warn(_PLAN)
        raise exits.Stop("There is no terminal to ask in, so nothing was sent. Add --yes to agree.", exits.WRONG_USAGE)
    with plain_errors():
        settings = read_settings()
        token = _token(settings, bot)
        found = asyncio.run(_look_up(settings, token, chat_id))
        if not isinstance(found.value, dict):
            fix = "The chat must have started the bot. `tellwell doctor` checks the token and the way to Telegram."
            why = explain_reason(found.result.reason, past=True)
            raise exits.Stop(f"Nothing was checked. {why} {fix}", exits.UNCERTAIN)
        names = [str(name) for field in ("first_name", "last_name", "username") if (name := at(found.value, field))]
        if not yes:
            _ask_consent(chat_id, names)
        return _run(settings, LiveChat(settings, token, chat_id, names), as_json=as_json)


def _chat_id(typed: str) -> int:
    digits = typed.strip().removeprefix("chat:")
    if not (digits.isascii() and digits.isdigit() and len(digits) <= 16 and int(digits)):
        message = "--live takes the id of your own private chat with the bot, as in --live 123456789."
        raise exits.Stop(f"{message} In a group or a channel, others would see the check.", exits.WRONG_USAGE)
    return int(digits)


def _token(settings: Settings, name: str) -> str:
    """A bot in the settings needs no database."""
    for bot in settings.all_bots:
        if bot.name == name:
            return bot.current_token()
    with session(settings) as (_, conn):
        return Roster(settings).token_of(conn, name)


async def _look_up(settings: Settings, token: str, chat_id: int) -> ApiReply:
    transport = Transport(settings, token)
    try:
        return await transport.call(GetChat(chat_id=chat_id))
    finally:
        await transport.close()


def _ask_consent(chat_id: int, names: Sequence[str]) -> None:
    """The name gives away a mistyped id. It goes to standard error, which is no part of the report."""
    output.warn(f"Chat {chat_id} is the bot's chat with {' '.join(names) or 'someone who has no name'}.\n{_PLAN}")
    with suppress(typer.Abort):
        if typer.confirm("Is that your own chat, and may the bot do this?", err=True):
            return
    raise exits.Stop("Nothing was sent.", exits.WRONG_USAGE)


def _run(settings: Settings, chat: LiveChat, *, as_json: bool) -> int:
    # A run against the sandbox must not pass for one against Telegram. Another server's address is private.
    is_telegram = urlsplit(settings.telegram_url).hostname == "api.telegram.org"
    server = "api.telegram.org" if is_telegram else "another Bot API server"
    verdicts: list[Verdict] = []

    def note(verdict: Verdict) -> None:
        is_repeated = bool(verdicts) and verdict.detail == verdicts[-1].detail == chat.why_stopped
        verdicts.append(verdict)
        if not as_json:
            output.say(f"{verdict.status.replace('_', ' '):<12} {verdict.name:<15} {verdict.assumption}")
            if verdict.detail and not is_repeated:
                output.say(f"{'':29}→ {verdict.detail}")

    if not as_json:
        output.say(f"Tellwell {version('tellwell')}, against {server}")
    with suppress(asyncio.CancelledError):
        asyncio.run(_until_interrupted(chat, note))
    for each in ASSUMPTIONS[len(verdicts) :]:
        note(Verdict(each.name, each.claim, "not_checked", chat.why_stopped))

    counts, left = Counter(each.status for each in verdicts), chat.leftovers()
    held, not_held, not_checked = counts["held"], counts["not_held"], counts["not_checked"]
    report = {"version": version("tellwell"), "server": server, "assumptions": list(map(asdict, verdicts))}
    lines = ["", f"{held} held, {not_held} did not, and {not_checked} could not be checked."]
    lines += [*left, "Please delete that by hand."] if left else ["Nothing is left in the chat."]
    output.report(report | {"left_in_chat": left}, lines, as_json=as_json)
    return exits.FAILED if not_held else exits.UNCERTAIN if not_checked or left else 0


async def _until_interrupted(chat: LiveChat, note: Callable[[Verdict], None]) -> None:
    """A signal lets the request that is out finish, since its answer has the id to delete. A second Ctrl-C does not."""
    task = asyncio.create_task(examine(chat, ASSUMPTIONS, note))
    was_interrupted = False

    def interrupt(number: int, _frame: FrameType | None) -> None:
        nonlocal was_interrupted
        if was_interrupted and number == signal.SIGINT:
            task.get_loop().call_soon_threadsafe(task.cancel)
        was_interrupted, chat.why_stopped = True, "The check was interrupted."

    with handling(interrupt, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        await task


async def examine(chat: LiveChat, assumptions: Iterable[Assumption], note: Callable[[Verdict], None]) -> None:
    samples = Samples(chat)
    try:
        for each in assumptions:
            if chat.why_stopped:
                break
            note(await _verdict(each, samples))
    finally:
        try:
            await chat.clean_up()
        finally:
            await chat.close()


async def _verdict(assumption: Assumption, samples: Samples) -> Verdict:
    try:
        await assumption.check(samples)
    except NotHeld as what:
        return Verdict(assumption.name, assumption.claim, "not_held", str(what))
    except NotChecked as why:
        return Verdict(assumption.name, assumption.claim, "not_checked", str(why))
    return Verdict(assumption.name, assumption.claim, "held")
