"""The sandbox's state as JSON, for the page and the control interface."""

from dataclasses import asdict
from heapq import merge
from itertools import chain, islice
from operator import attrgetter

from sandbox import faults
from sandbox.people import usual_user
from sandbox.records import File, Json, Message, Press, Request
from sandbox.script import Cue
from sandbox.server.params import INTEGER
from sandbox.state.chat import Chat
from sandbox.state.world import BotState

CHATS_SHOWN = 12
MESSAGES_SHOWN = 50
CALLS_SHOWN = 12
CALLS_SEARCHED = 2000


def bot_view(bot: BotState, now: float, search: str, asked: str = "") -> Json:
    """The most recent of everything, so that its size does not grow with the traffic."""
    search = search.casefold()
    found = (c for c in reversed(bot.chats.values()) if search in f"{c.title}\n{c.id}\n@{c.username or ''}".casefold())
    first = None if search else chat_named(bot, asked)
    chats = chain([first] if first else [], (chat for chat in found if chat is not first))
    calls = (r for r in islice(reversed(bot.requests), CALLS_SEARCHED) if r.method != "getUpdates")
    return {
        "id": bot.id,
        "username": bot.username,
        "revoked": bot.revoked,
        "commands": bot.commands,
        "chat_count": len(bot.chats),
        "message_count": bot.message_count,
        "faults": [cue_view(cue) for cue in bot.script.cues],
        "calls": [_call_view(request) for request in islice(calls, CALLS_SHOWN)],
        "chats": [_chat_view(bot, chat, now) for chat in islice(chats, CHATS_SHOWN)],
        "asked": first.id if first else None,
    }


def chat_named(bot: BotState, name: str) -> Chat | None:
    """`name` is an id or `@username`."""
    return bot.chats.get(int(name) if INTEGER.fullmatch(name) else bot.numeric_id(name) or 0)


def bot_summary(bot: BotState) -> Json:
    return {
        "id": bot.id,
        "username": bot.username,
        "revoked": bot.revoked,
        "message_count": bot.message_count,
        "fault_count": len(bot.script.cues),
    }


def message_view(message: Message) -> Json:
    return {
        "message_id": message.message_id,
        "from_bot": message.from_bot,
        "type": message.type,
        "text": message.text,
        "entities": message.entities,
        "buttons": message.buttons,
        "silent": message.silent,
        "thread_id": message.thread_id,
        "edits": message.edits,
        "document": _file_view(message.document) if message.document else None,
        "photo": _file_view(message.photo) if message.photo else None,
        "content": message.content,
        "album": message.album,
        "pinned": message.pinned,
        "reaction": message.reaction,
        "forward_origin": message.forward_origin,
        "external_reply": message.external_reply,
        "receiver_id": message.receiver_id,
        "deleted": message.deleted,
        "reply_to": message.reply_to,
        "quote": message.quote,
        "at": message.at,
    }


def request_view(request: Request) -> Json:
    params = {k: _upload_view(v) if isinstance(v, File) else v for k, v in request.params.items()}
    return {**_call_view(request), "params": params}


def press_view(press: Press) -> Json:
    return {name: value for name, value in asdict(press).items() if name != "began"}


def _call_view(request: Request) -> Json:
    return {
        "method": request.method,
        "chat_id": request.chat_id,
        "at": request.at,
        "status": request.status,
        "description": request.description,
    }


def _upload_view(file: File) -> Json:
    return {"name": file.name, "size": len(file.content)}


def _file_view(file: File) -> Json:
    sides = {"width": file.width, "height": file.height} if file.type == "photo" else {}
    return _upload_view(file) | {"file_id": file.file_id, "url": file.url} | sides | file.attributes


def _chat_view(bot: BotState, chat: Chat, now: float) -> Json:
    latest = list(islice(reversed(chat.messages.values()), MESSAGES_SHOWN))
    ephemeral = [*islice(reversed(chat.ephemeral.values()), MESSAGES_SHOWN)]
    user_id, press = usual_user(chat.id), chat.latest_press
    pins, draft = chat.pins, chat.live_draft(now)
    return {
        "id": chat.id,
        "title": chat.title,
        "type": chat.type,
        "username": chat.username,
        "user_id": user_id,
        "language": bot.language_of(user_id),
        "commands": bot.menu(bot.language_of(user_id)),
        "can_post": not chat.lacks_right_to_post,
        "press": press_view(press) if press else None,
        "awaits_answer": press is not None and press.can_be_answered(now),
        "shut_out": chat.shut_out,
        "upgraded_to": chat.upgraded_to,
        "typing": now < chat.typing_until,
        "toast": chat.toast,
        "revision": chat.revision,
        "earlier": len(chat.messages) - len(latest),
        "messages": [message_view(message) for message in merge(latest[::-1], ephemeral[::-1], key=attrgetter("at"))],
        "pin": message_view(pins[-1]) if pins else None,
        "draft": message_view(draft) if draft else None,
    }


def cue_view(cue: Cue) -> Json:
    fault = cue.next_fault
    return {
        "fault": type(fault).__name__,
        "description": fault.description if isinstance(fault, faults.Error) else None,
        "method": cue.method,
        "target": cue.target,
        "calls_left": cue.calls_left,
    }
