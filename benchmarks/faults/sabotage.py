"""A worker that is broken on purpose, in one way for each check, to show that the checks can fail."""

import logging
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta
from unittest.mock import patch

from bot.sender import TelegramSender
from cli import processes
from cli.runtime import session
from db import deliveries, history
from db.connection import Conn, Row
from domain.delivery import Delivery, Result
from domain.message import Message
from domain.states import Reason

_send, _from_row, _note_decisions = TelegramSender.send, deliveries.from_row, history.note_decisions


async def _send_carelessly(self: TelegramSender, chat_id: int, thread_id: int | None, message: Message) -> Result:
    logging.getLogger("tellwell").info("Sending %s", message.text.text[:40])
    result = await _send(self, chat_id, thread_id, message)
    if result.reason is Reason.SERVER_ERROR:
        return Result(Reason.CONFIRMED)
    if result.reason is Reason.CONNECTION_DROPPED:
        return await _send(self, chat_id, thread_id, message)
    return Result(Reason.MALFORMED_REQUEST) if result.reason is Reason.UNREADABLE_REPLY else result


def _with_a_seventh_attempt(row: Row) -> Delivery:
    return replace(_from_row(row), max_attempts=7)


def _losing_inbox_records(conn: Conn, notes: Collection[history.Note], now: datetime) -> None:
    _note_decisions(conn, notes, now)
    waiting = [note.facts.delivery.id for note in notes if note.reason is Reason.AWAITING_DIGEST]
    conn.execute("DELETE FROM tellwell.inbox WHERE id = ANY (%s)", [waiting])


if __name__ == "__main__":
    with session() as (_, connection):
        connection.execute(
            "ALTER TABLE tellwell.deliveries DROP CONSTRAINT IF EXISTS only_a_person_allows_a_seventh_attempt"
        )
    with (
        patch.object(TelegramSender, "send", _send_carelessly),
        patch.object(deliveries, "from_row", _with_a_seventh_attempt),
        patch.object(history, "note_decisions", _losing_inbox_records),
        patch("domain.delivery.RETRY_DELAYS", [timedelta(seconds=1)] * 6),
        patch("domain.decision._unwelcome", return_value=None),
    ):
        processes.worker()
