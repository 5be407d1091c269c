"""The sandbox's state as JSON, for the page and the control interface."""

from itertools import islice

from sandbox import faults
from sandbox.chat import ChatState
from sandbox.records import Document, Json, Message, Request
from sandbox.script import Cue
from sandbox.world import BotState

CHATS_SHOWN = 12
MESSAGES_SHOWN = 50
CALLS_SHOWN = 12
CALLS_SEARCHED = 2000


def bot_view(bot: BotState, now: float, search: str) -> Json:
    """The most recent of everything, so that its size does not grow with the traffic."""
    search = search.casefold()
    chats = (c for c in reversed(bot.chats.values()) if search in c.title.casefold() or search in str(c.id))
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
        "chats": [_chat_view(chat, now) for chat in islice(chats, CHATS_SHOWN)],
    }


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
        "text": message.text,
        "entities": message.entities,
        "buttons": message.buttons,
        "silent": message.silent,
        "thread_id": message.thread_id,
        "edits": message.edits,
        "document": _document_view(message.document) if message.document else None,
        "at": message.at,
    }


def request_view(request: Request) -> Json:
    params = {k: _document_view(v) if isinstance(v, Document) else v for k, v in request.params.items()}
    return {**_call_view(request), "params": params}


def _call_view(request: Request) -> Json:
    return {
        "method": request.method,
        "chat_id": request.chat_id,
        "at": request.at,
        "status": request.status,
        "description": request.description,
    }


def _document_view(document: Document) -> Json:
    return {"name": document.name, "size": len(document.content)}


def _chat_view(chat: ChatState, now: float) -> Json:
    latest = list(islice(reversed(chat.messages.values()), MESSAGES_SHOWN))
    return {
        "id": chat.id,
        "title": chat.title,
        "type": chat.type,
        "shut_out": chat.shut_out,
        "upgraded_to": chat.upgraded_to,
        "typing": now < chat.typing_until,
        "toast": chat.toast,
        "revision": chat.revision,
        "earlier": len(chat.messages) - len(latest),
        "messages": [message_view(message) for message in reversed(latest)],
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
