"""The bridge's messages that failed or may not have arrived. No row holds any of their text."""

from dataclasses import dataclass
from typing import Literal

from db.core.connection import Conn
from domain.bridge.conversation import ConversationKey
from domain.delivery import Result


@dataclass(frozen=True, slots=True)
class Failure:
    what: Literal["answer", "approval", "reply"]
    result: Result
    part: int = 1


def record(conn: Conn, key: ConversationKey, failure: Failure) -> None:
    result = failure.result
    conn.execute(
        """
        INSERT INTO tellwell.bridge_failures (bot_id, chat_id, what, part, state, reason, error, at)
        VALUES (%s, %s, %s, %s, %s, %s, %s, tellwell.now())
        """,
        [
            key.bot_id,
            key.chat_id,
            failure.what,
            failure.part,
            str(result.outcome),
            str(result.reason),
            result.error,
        ],
    )
