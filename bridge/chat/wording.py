"""What the bridge itself says, and the data of its buttons. Nothing here is parsed as markup."""

import re
from collections.abc import Sequence

from db.bridge.chats import Thread
from db.bridge.held import HeldPrompt
from domain.bridge.prompt import MAX_FILE_MEGABYTES, SentFile
from domain.bridge.turn import AgentTurn, Phase
from domain.bridge.waiting import Hold
from domain.messages.message import Button, Message
from domain.text.formatted import Entity, Text, join
from domain.text.splitting import lead

COMMANDS = {
    "menu": "Show the buttons",
    "status": "Show what is going on",
    "new": "Start a new thread",
    "threads": "List this conversation's threads",
    "resume": "Go back to a thread: /resume <thread>",
    "interrupt": "Stop the running turn",
    "compact": "Shorten the thread's history",
    "model": "Show or set the model: /model <name> or default",
    "allow": "Approve: /allow <approval>, and add remember for lasting access",
    "deny": "Refuse: /deny <approval>",
    "prompt": "Send text that starts like a command: /prompt <text>",
    "help": "List the commands",
}
ACTION = "cw:act:"
# What follows ACTION in the data of a held prompt's buttons. A turn's key is hexadecimal, so none begins with it.
HELD = "p"
FIXED_BUTTONS = {f"cw:{name}": (name, "") for name in ("status", "new", "threads", "interrupt", "compact", "help")}
FIXED_BUTTONS["cw:model:default"] = ("model", "default")
_MENU = (
    (Button("Status", data="cw:status"), Button("New thread", data="cw:new"), Button("Threads", data="cw:threads")),
    (Button("Interrupt", data="cw:interrupt"), Button("Compact", data="cw:compact"), Button("Help", data="cw:help")),
    (Button("Default model", data="cw:model:default"),),
)
_COMMAND_NAMED = re.compile(rf"(?<!\S)/({'|'.join(COMMANDS)})\b")
_THREADS_LISTED = 8
_LONGEST_EXCERPT = 300
_LONGEST_DETAIL = 3000

TEXT_ONLY = "I can only pass text, photos and documents on to the agent, so nothing of that was passed on."
TOO_BIG = f"That is too big, so nothing was passed on. The files of one prompt can have {MAX_FILE_MEGABYTES} MB in all."
NOT_FETCHED = "I could not get that file from Telegram, so nothing was passed on. Please send it again."
NO_GROUPS = "This bridge does not work in groups. Write to me directly."
BUSY = "The agent is still working, so that was not passed on. Wait for it, or send /interrupt."
DECIDE_FIRST = "The agent is waiting for your decision, so that was not passed on. Its request is again below."
LATE = "This waited for more than a few minutes while the bridge was away, so it has not run. Do you still want it?"
PARTIAL = (
    "This may be only a part of what you sent: in privacy mode, Telegram keeps the rest of a long paste or an album "
    "from me. It has not run. To send all of it, write to me directly."
)
WAITING = "The agent takes one prompt at a time, and has another first. Yours will follow; /interrupt withdraws it."
QUEUED = "Queued. It runs when the agent is free."
UNQUEUED = "No longer queued, because the bridge was away."
RELEASED = "Passing this on to the agent."
DISCARDED = "Discarded."
ALLOWED_UNSEEN = "You wrote /allow before this request was shown, so it approved nothing. Please read the request."
IDLE = "Nothing is running."
INTERRUPTING = "Asked the agent to stop."
NO_THREAD = "This conversation has no thread yet. Write something to start one."
NOT_YOUR_THREAD = "This conversation has no such thread. /threads lists its own."
THREAD_GONE = "The agent no longer has this conversation's thread, so this starts a new one."
SHOWN_BELOW = "This is shown again below."
DEAD_BUTTON = "That button no longer works."
NOTHING_TO_DECIDE = "No such approval is waiting. Each has its id at the end of its message."
SETTLED_ELSEWHERE = "Settled elsewhere."
UNANSWERED = "The agent did not answer, so I cannot tell whether it got that. I did not repeat it; see /status."
NEVER_STARTED = "The agent shows no sign of your last request, and nothing is running for it. I did not repeat it."
LOST = "The agent stopped or lost your last turn. Nothing is running for it."
STALE = "The bridge was away for too long to pick up your last turn. Nothing is running for it."
STALE_AND_UNREACHABLE = (
    "The bridge was away for too long to pick up your last turn. Nothing is running for it here, "
    "and the agent cannot be reached."
)
BROKE = "Something went wrong in the bridge, and that was not finished. /status shows where things stand."


def as_typed(words: str, prefix: str | None) -> str:
    """The bridge's own words, with each command as it must be typed in a chat that has this prefix."""
    if prefix is None:
        return words
    _, _, bot = prefix.partition("@")
    return _COMMAND_NAMED.sub(lambda found: f"{found[0]}@{bot}" if bot else f"{prefix} {found[0]}", words)


def refusal(*, chat_id: int, user_id: int) -> str:
    ids = f"Your user id is {user_id}" + ("" if chat_id == user_id else f", and this chat's id is {chat_id}")
    return f"You are not on this bridge's allowlist. {ids}. Its operator can add you."


def not_repeated(name: str) -> str:
    what = "a button's press" if name == "press" else f"/{name}"
    return f"The bridge restarted during {what}. It may have taken effect, and I did not repeat it; see /status."


def too_late(name: str) -> str:
    what = "A button's press" if name == "press" else f"Your /{name}"
    return f"{what} waited too long while the bridge was away, so it did nothing. Repeat it if you still want it."


def not_accepted(file: SentFile) -> str:
    kind = "pictures" if file.media_type.startswith("image/") else f"files of the type {title_of(file.media_type)}"
    return f"This agent does not take {kind}, so nothing of that message was passed on."


def offer(prompt: HeldPrompt, prefix: str | None) -> Message:
    if prompt.reason in (Hold.BUSY, Hold.DECIDING):
        words = as_typed(BUSY if prompt.reason is Hold.BUSY else DECIDE_FIRST, prefix)
        return Message(Text(words), ((_held_button("Queue as the next prompt", prompt, "run"),),))
    buttons = (_held_button("Run it", prompt, "run"), _held_button("Discard", prompt, "drop"))
    return Message(held_note(LATE if prompt.reason is Hold.LATE else PARTIAL, prompt).text, (buttons,))


def queued(prompt: HeldPrompt) -> Message:
    return Message(held_note(QUEUED, prompt).text, ((_held_button("Discard", prompt, "drop"),),))


def held_note(words: str, prompt: HeldPrompt) -> Message:
    """With the prompt's beginning as code, so that nothing in it becomes a link or a command to tap."""
    names = ", ".join(file.name for file in prompt.extras.files)
    shown = lead(Text("\n".join(filter(None, (names, prompt.argument)))), _LONGEST_EXCERPT)
    return Message(join([words, Text(shown.text, (Entity("pre", 0, shown.units),))], "\n\n"))


def _held_button(label: str, prompt: HeldPrompt, choice: str) -> Button:
    return Button(label, data=f"{ACTION}{HELD}{prompt.key}:{choice}")


def reattached(turn: AgentTurn) -> str:
    waits = " The agent is waiting for your decision." if turn.phase is Phase.WAITING else ""
    return f"The bridge restarted and is picking your turn up again.{waits}"


def help_message(prefix: str | None) -> Message:
    lines = (f"/{name}: {meaning}" for name, meaning in COMMANDS.items())
    how = f"Write {f'after {prefix}' if prefix else 'to me'}, and I pass it on to the agent."
    return Message(Text(as_typed("\n".join([how, "", *lines]), prefix)), _MENU)


def menu() -> Message:
    return Message(Text("What next?"), _MENU)


def notice(*lines: str) -> Message:
    """For text that quotes a person or a runtime, which can be of any length."""
    return Message(lead(Text("\n".join(lines)), _LONGEST_DETAIL))


def title_of(prompt: str) -> str:
    words = " ".join("".join(each if each.isprintable() else " " for each in prompt[:200]).split())
    return words if len(words) <= 40 else words[:39] + "…"


def thread_list(threads: Sequence[Thread]) -> Message:
    listed = list(enumerate(threads[:_THREADS_LISTED], 1))
    lines = (f"{n}. {t.title or 'Empty'}{' (current)' if t.current else ''}\n{t.thread}" for n, t in listed)
    buttons = tuple((Button(f"Resume {n}", data=f"{ACTION}t{t.id}"),) for n, t in listed if not t.current)
    return Message(notice(*lines).text, buttons)
