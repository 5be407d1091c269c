"""Sends a call that came through the gateway, with its caller's own parameters."""

from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial

from bot.outgoing.answers import ids_in
from bot.outgoing.transport import Raw, RawFile, Transport
from domain.content.attachments import ReadFile, time_to_carry
from domain.delivery import Result
from domain.gateway.call import Relay
from domain.gateway.refusals import meaning
from domain.json_values import at, objects_at
from domain.messages.message import Message
from domain.senders.routes import Envelope, is_chat_name
from domain.states import Outcome


async def relay(transport: Transport, read_file: ReadFile, envelope: Envelope, message: Message, call: Relay) -> Result:
    # A new message follows a group that has become a supergroup. An old one's id would name another message there.
    if call.traits.posts:
        call = call.changed(chat_id=envelope.address)
    if message.silent and call.traits.can_ring:
        call = call.changed(disable_notification=True)
    files: list[RawFile] = [(field, file.name or "file", partial(read_file, file)) for field, file in call.files]
    if message.document is not None:
        files.append(("document", "message.txt", partial(_whole, message.document)))
    reply = await transport.call(
        Raw(call.method, call.params, tuple(files)),
        sent=" ".join(value for _, value in call.params),
        extra_time=time_to_carry(message.uploads).total_seconds(),
    )
    result = reply.result
    if result.outcome is not Outcome.SENT:
        return replace(result, reason=meaning(message, call, result))
    if reply.status != 200 and call.may_be_done:
        return replace(result, raw=None)
    found = objects_at(reply.value if isinstance(reply.value, list) else [reply.value])
    posted = ids_in(found)
    # In the bot's own chat, the id of a business account's message is that of another message.
    if not (posted and call.traits.posts and call.is_own_send):
        return replace(result, message_id=None, posted=posted)
    chat_id = at(found[0], "chat", "id")
    is_news = is_chat_name(envelope.address) and type(chat_id) is int
    return replace(result, message_id=posted[0][0], posted=posted, chat_id=chat_id if is_news else None)


async def _whole(text: str) -> AsyncIterator[bytes]:
    yield text.encode()
