"""A call that writes to a chat: stored, waited for, and answered."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256

import psycopg

from config import BotSettings
from db.content import files
from db.core import calls
from db.core.batches import Batches, in_one_statement
from db.core.connection import Conn, brief_transaction
from db.gateway import provisional_ids, stored_calls
from db.gateway.stored_calls import NewCall, Stored
from domain.gateway.call import Relay, address_in
from domain.gateway.methods import Answer
from domain.gateway.provisional_ids import mentioned
from domain.gateway.replies import NO_STAND_IN_LASTS, OUTCOME_UNKNOWN, Refused, Reply, recipient_of, reply_to, success
from domain.gateway.stand_ins import Promise, ids_needed, stand_in
from domain.keys.key import Key
from gateway.bots import Bot
from gateway.database import Database
from gateway.request import Upload
from gateway.waiting_room import WaitingRoom

# Longer than a call without a stand-in lasts, and a request that leaves at the end of that.
_UNTIL_IT_ENDS_SECONDS = 55


class Store:
    def __init__(self, database: Database, room: WaitingRoom, *, wait: float) -> None:
        self._database, self._room, self._wait = database, room, wait
        self._batches = Batches(database.connection, in_one_statement(stored_calls.STORE_BATCH))
        # PostgreSQL holds a whole file while it stores it, and texts need connections too.
        self._storing_files = asyncio.Lock()
        # By fingerprint, the calls whose callers have hung up, until that is on record.
        self._abandoning: dict[str, asyncio.Task[None]] = {}

    async def send(self, bot: Bot, call: Relay, uploads: Sequence[Upload], key: Key | None) -> tuple[int, Reply]:
        """The notification's id, and the answer. It is cancelled when the caller hangs up."""
        new, has_stand_in = _new_call(bot.settings, call, uploads, key), call.traits.answer is not Answer.OWN
        if earlier := self._abandoning.get(new.fingerprint):
            await asyncio.shield(earlier)
        storing = asyncio.create_task(self._store(new, uploads))
        try:
            stored = await asyncio.shield(storing)
            seconds = self._wait if has_stand_in else _UNTIL_IT_ENDS_SECONDS
            reply = reply_to(await self._room.wait(stored.id, seconds, to_the_end=not has_stand_in))
        except asyncio.CancelledError:
            abandoning = self._abandoning[new.fingerprint] = asyncio.create_task(self._abandon(storing))
            abandoning.add_done_callback(lambda _: self._abandoning.pop(new.fingerprint, None))
            # The files must stay open until they are stored.
            await abandoning
            raise
        self._room.note_answered(stored.id, is_provisional=reply is None)
        if reply is not None:
            return stored.id, await self._with_ids_as_given(bot, reply) if mentioned(call) else reply
        if not has_stand_in:
            return stored.id, OUTCOME_UNKNOWN
        promise = Promise(
            bot_id=bot.transport.bot_id,
            bot_name=bot.settings.name,
            address=stored.address,
            ids=stored.provisional_ids,
            seal=stored.seal,
            at=datetime.now(UTC),
        )
        return stored.id, success(stand_in(call, promise))

    async def _with_ids_as_given(self, bot: Bot, reply: Reply) -> Reply:
        answer = json.loads(reply[1])
        with suppress(psycopg.Error):
            await self._database.run(partial(provisional_ids.show_as_given, sender=bot.settings.name, value=answer))
        return reply[0], json.dumps(answer).encode()

    async def _abandon(self, storing: asyncio.Future[Stored]) -> None:
        with suppress(psycopg.Error, calls.Refusal):
            await self._database.run(partial(stored_calls.abandon, delivery_id=(await storing).id))

    async def _store(self, new: NewCall, uploads: Sequence[Upload]) -> Stored:
        if not uploads:
            stored = await self._batches.add(new.as_json())
            return Stored(**stored) if stored else await self._database.run(partial(stored_calls.store, call=new))

        def store_with_files(conn: Conn) -> Stored:
            with brief_transaction(conn):
                kept = [
                    {"field": each.field, "name": each.name, "size": each.size}
                    | {"file": files.stream(conn, each.spool, each.size, each.digest)}
                    for each in uploads
                ]
                return stored_calls.store(conn, replace(new, request=new.request | {"files": kept}))

        async with self._storing_files:
            return await self._database.run(store_with_files)


def _new_call(bot: BotSettings, call: Relay, uploads: Sequence[Upload], key: Key | None) -> NewCall:
    recipient = recipient_of(call)
    if any(not each.size for each in uploads):
        raise Refused(400, "Bad Request: file must be non-empty")
    # Someone who has switched notifications off is not disturbed by an edit or a deletion.
    heeds_settings = bot.is_polled and call.traits.can_ring
    return NewCall(
        bot=bot.name,
        recipient=recipient,
        request={"method": call.method, "params": call.params, "files": [], "heeds_settings": heeds_settings},
        fingerprint=_fingerprint([bot.name, key and key.name], call, uploads),
        ids_needed=ids_needed(call),
        source=address_in(call.get(call.source)),
        targets=call.targets,
        lasts=NO_STAND_IN_LASTS if call.traits.answer is Answer.OWN else None,
        key_name=key.name if key else None,
        priority_of=key.kind if key else None,
    )


def _fingerprint(caller: object, call: Relay, uploads: Sequence[Upload]) -> str:
    text = json.dumps([caller, call.method, sorted(call.params)])
    # Libraries make up the names of their files' fields afresh for each request.
    for number, each in enumerate(uploads):
        text = text.replace(f"attach://{each.field}", f"attach://{number}")
    return sha256(json.dumps([text, [(each.name, each.digest.hex()) for each in uploads]]).encode()).hexdigest()
