"""Each error that the Bot API is known to give, through real aiogram and HTTP, gets its meaning."""

import asyncio

import pytest

from bot.outgoing.answers import read_answer
from bot.outgoing.sender import TelegramSender
from bot.outgoing.transport import Transport
from config import Settings
from domain.messages.message import Message
from domain.senders.routes import Envelope
from domain.text.formatted import Text
from sandbox import faults

KNOWN = {
    "documents_forbidden": [(400, "Bad Request: not enough rights to send documents to the chat")],
    "blocked": [
        (403, "Forbidden: bot was blocked by the user"),
    ],
    "deactivated": [
        (403, "Forbidden: user is deactivated"),
    ],
    "no_write_access": [
        (403, "Forbidden: bot can't initiate conversation with a user"),
        (403, "Forbidden: the bot can't send messages to the bot"),
        (400, "Bad Request: not enough rights to send text messages to the chat"),
        (400, "Bad Request: need administrator rights in the channel chat"),
        (400, "Bad Request: have no write access to the chat"),
        (400, "Bad Request: CHAT_WRITE_FORBIDDEN"),
    ],
    "chat_not_found": [
        (403, "Forbidden: the group chat was deleted"),
        (400, "Bad Request: chat not found"),
        (400, "Bad Request: PEER_ID_INVALID"),
    ],
    "kicked": [
        (403, "Forbidden: bot was kicked from the group chat"),
        (403, "Forbidden: bot was kicked from the supergroup chat"),
        (403, "Forbidden: bot was kicked from the channel chat"),
        (403, "Forbidden: bot is not a member of the group chat"),
        (403, "Forbidden: bot is not a member of the supergroup chat"),
        (403, "Forbidden: bot is not a member of the channel chat"),
    ],
    "topic_closed": [
        (400, "Bad Request: TOPIC_CLOSED"),
    ],
    "topic_unknown": [
        (400, "Bad Request: message thread not found"),
    ],
    "account_refused": [
        (400, "Bad Request: FROZEN_METHOD_INVALID"),
        (400, "Bad Request: FLOODSKIP_NOT_ALLOWED"),
        (400, "Bad Request: PEER_FLOOD"),
    ],
    "token_refused": [
        (401, "Unauthorized"),
        (401, "Unauthorized: invalid token specified"),
        (404, "Not Found"),
        (421, "Misdirected Request: unallowed token specified"),
        (400, "Logged out"),
    ],
    "malformed_request": [
        (404, "Not Found: method not found"),
        (400, "Bad Request: message is too long"),
        (400, "Bad Request: text is too long"),
        (400, "Bad Request: chat_id is empty"),
        (400, "Bad Request: unsupported parse_mode"),
        (400, "Bad Request: message to be replied not found"),
        (400, "Bad Request: BUTTON_DATA_INVALID"),
        (400, "Bad Request: reply markup is too long"),
        (400, "Bad Request: can't parse inline keyboard button: Text buttons are unallowed in the inline keyboard"),
        (400, "Bad Request: message text is empty"),
        (400, "Bad Request: text must be non-empty"),
        (400, "Bad Request: MESSAGE_TOO_LONG"),
        (400, "Bad Request: wrong parameter action in request"),
        (400, "Bad Request: message caption is too long"),
        (400, "Bad Request: there is no document in the request"),
        (400, "Bad Request: file must be non-empty"),
        (413, "Request Entity Too Large"),
        (413, "<html><body><h1>413 Request Entity Too Large</h1></body></html>"),
    ],
    "formatting_refused": [
        (
            400,
            "Bad Request: can't parse entities: Character '.' is reserved and must be escaped with the preceding '\\'",
        ),
        (400, "Bad Request: can't parse entities: Can't find end of Bold entity at byte offset 0"),
        (400, 'Bad Request: can\'t parse entities: Unsupported start tag "br" at byte offset 1'),
        (400, "Bad Request: can't parse entities: Can't find end tag corresponding to start tag \"b\""),
        (400, 'Bad Request: can\'t parse entities: Unmatched end tag at byte offset 7, expected "</i>", found "</b>"'),
        (400, "Bad Request: entity URL 'http://localhost/x' is invalid: Wrong HTTP URL"),
        (400, "Bad Request: entity begins in a middle of a UTF-16 symbol at byte offset 4"),
        (400, "Bad Request: entity beginning at UTF-16 offset 0 ends after the end of the text at UTF-16 offset 5"),
        (400, "Bad Request: ENTITIES_TOO_LONG"),
    ],
    "button_refused": [
        (400, "Bad Request: inline keyboard button URL 'http://localhost:8000/x' is invalid: Wrong HTTP URL"),
        (400, "Bad Request: inline keyboard button URL 'myapp://open' is invalid: Unsupported URL protocol"),
        (400, "Bad Request: BUTTON_URL_INVALID"),
    ],
    "confirmed": [
        (
            400,
            "Bad Request: message is not modified: specified new message content and reply markup are exactly the"
            " same as a current content and reply markup of the message",
        ),
    ],
    "message_gone": [
        (400, "Bad Request: message to edit not found"),
        (400, "Bad Request: message can't be edited"),
        (400, "Bad Request: MESSAGE_ID_INVALID"),
        (400, "Bad Request: there is no text in the message to edit"),
    ],
    "too_old_to_delete": [(400, "Bad Request: message can't be deleted for everyone")],
    "server_error": [
        (500, "Internal Server Error: restart"),
        (500, "Internal Server Error: request aborted"),
        (502, "Bad Gateway"),
        (502, "<html><body><h1>502 Bad Gateway</h1></body></html>"),
        (504, "<html><body><h1>504 Gateway Time-out</h1></body></html>"),
    ],
}
UNKNOWN = {
    "malformed_request": [(400, "Bad Request: NEW_CODE"), (403, "Forbidden: for a new reason"), (400, "")],
    "unexpected_refusal": [(409, "Conflict: new"), (403, "<html>proxy</html>"), (401, "<html>proxy</html>")],
    "server_error": [(599, "New trouble")],
    "unreadable_reply": [(200, "<html>Sign in to this network</html>")],
    "formatting_refused": [(400, 'Bad Request: can\'t parse entities: Unsupported start tag "chat not found"')],
}


def send(telegram, *scripted):
    async def send_each():
        transport = Transport(Settings(_env_file=None, telegram_url=telegram.url), telegram.token)
        sender = TelegramSender(transport, markup="entities")
        envelope = Envelope(address="1", delivery_id=1)
        try:
            return [await sender.deliver(envelope, Message(Text("Hello"))) for _ in scripted]
        finally:
            await transport.close()

    telegram.will_answer(*scripted)
    return asyncio.run(send_each())


@pytest.mark.parametrize(("reason", "errors"), [*KNOWN.items(), *UNKNOWN.items()], ids=[*KNOWN, *UNKNOWN])
def test_an_error_gets_its_meaning(telegram, reason, errors):
    scripted = [(faults.Raw if text.startswith("<html>") else faults.Error)(status, text) for status, text in errors]

    assert [result.reason for result in send(telegram, *scripted)] == [reason] * len(errors)


@pytest.mark.parametrize(
    ("parameters", "seconds"),
    [({"retry_after": 17}, 17), ({"retry_after": 14 * 86400}, 14 * 86400), ({"retry_after": 0}, 5), (None, 5)],
)
def test_a_flood_wait_is_taken_whole_and_one_that_is_not_stated_is_short(telegram, parameters, seconds):
    [result] = send(telegram, faults.Error(429, "Too Many Requests", parameters))

    assert (result.reason, result.retry_after.total_seconds()) == ("rate_limited", seconds)


def test_an_upgraded_group_gives_its_new_id(telegram):
    description = "Bad Request: group chat was upgraded to a supergroup chat"
    [result] = send(telegram, faults.Error(400, description, {"migrate_to_chat_id": -1001234567890}))

    assert (result.reason, result.new_chat_id) == ("chat_migrated", -1001234567890)


def test_a_description_loses_tokens_and_what_a_database_cannot_store():
    body = b'{"ok": false, "description": "no bot123456:AAE-abcdefghijklmnopqrstuvw here\\u0000\\ud800"}'

    assert read_answer(400, body).result.detail == "400 no bot[hidden] here"
