"""Gives each stored update its effect, once and in its chat's order."""

import json
import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import psycopg
from pydantic import ValidationError

from bot.incoming.update import Update
from config import diagnostic, with_fields
from db.core.connection import Conn
from db.core.outages import may_pass
from db.updates import stored_updates
from db.updates.stored_updates import Stored

log = logging.getLogger("tellwell.bot")
T = TypeVar("T")

_MOST_TOGETHER = 50
_COMMAND = re.compile(r"/([A-Za-z0-9_]+)(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)


class NotYet(Exception):
    """A handler needs an answer from Telegram first. The update is handled again later."""


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    argument: str
    for_this_bot: bool


def read_command(text: str, username: str | None) -> Command | None:
    match = _COMMAND.fullmatch(text.strip())
    if match is None:
        return None
    ours = match[2] is None or username is None or match[2].lower() == username.lower()
    return Command(match[1].lower(), match[3] or "", ours)


def handle_stored(conn: Conn, bot_id: int, handle: Callable[[Conn, Update], Sequence[T]]) -> list[T]:
    """Returns what the handlers want done once their transactions have committed."""
    return list(handle_in_order(conn, stored_updates.unhandled(conn, bot_id), handle, delayed={}))


def handle_in_order(
    conn: Conn,
    updates: Iterable[Stored],
    handle: Callable[[Conn, Update], Sequence[T]],
    handle_presses: Callable[[Conn, list[Update]], Sequence[T]] | None = None,
    *,
    delayed: dict[int | None, float],
) -> Iterator[T]:
    """For one bot. Yields each effect after its commit.

    `delayed` says when each chat that had to wait is tried again, since trying each time would hold up the others.
    """
    for chat_id, until in list(delayed.items()):
        if until <= time.monotonic():
            delayed.pop(chat_id, None)
    waiting = set(delayed)
    for batch in _batches(updates):
        batch = [each for each in batch if each.chat_id not in waiting]
        if handle_presses and len(batch) > 1 and (effects := _handle_together(conn, batch, handle_presses)) is not None:
            yield from effects
            continue
        for stored in batch:
            if (effects := _handle_one(conn, stored.id, handle)) is None:
                delayed[stored.chat_id] = time.monotonic() + 1
                waiting.add(stored.chat_id)
            yield from effects or ()


def _handle_one(conn: Conn, stored_id: int, handle: Callable[[Conn, Update], Sequence[T]]) -> Sequence[T] | None:
    """None if the update has to wait, and so must the later ones of its chat."""
    try:
        with conn.transaction():
            return [effect for update in _take(conn, stored_id) for effect in handle(conn, update)]
    except (NotYet, psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
        # An application's open transaction may have locked this person.
        return None
    except Exception as error:
        if conn.closed:
            raise
        if may_pass(error):
            log.warning("An update has to wait", extra=with_fields(stored_as=stored_id, error=diagnostic(error)))
            return None
        stored_updates.set_aside(conn, stored_id, _why(error))
        log.warning("Set an update aside", extra=with_fields(stored_as=stored_id, error=_why(error)))
        return ()


def _batches(waiting: Iterable[Stored]) -> Iterator[list[Stored]]:
    """In their order. Presses that follow each other in private chats go together, one for each chat."""
    batch: list[Stored] = []
    for stored in waiting:
        if batch and not _fits(stored, batch):
            yield batch
            batch = []
        batch.append(stored)
    if batch:
        yield batch


def _handle_together(
    conn: Conn, batch: Sequence[Stored], handle: Callable[[Conn, list[Update]], Sequence[T]]
) -> Sequence[T] | None:
    """None if they have to be handled one by one, which finds out whose trouble it is."""
    try:
        with conn.transaction():
            return handle(conn, updates) if (updates := _take(conn, *(each.id for each in batch))) else ()
    except Exception:
        if conn.closed:
            raise
        return None


def _fits(stored: Stored, batch: Sequence[Stored]) -> bool:
    are_presses = all(each.type == "callback_query" and (each.chat_id or 0) > 0 for each in (batch[0], stored))
    has_room = len(batch) < _MOST_TOGETHER and all(each.chat_id != stored.chat_id for each in batch)
    return are_presses and has_room


def _take(conn: Conn, *stored_ids: int) -> list[Update]:
    return [Update.model_validate(json.loads(each)) for each in stored_updates.take(conn, *stored_ids)]


def _why(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"could not be read: {'.'.join(map(str, first['loc']))[:100]}: {first['type']}"
    return f"could not be handled: {diagnostic(error)}"
