"""Prompts that wait for the person's tap, or for the turn before them. A prompt is either here or a command."""

from dataclasses import astuple, dataclass, replace
from datetime import timedelta
from typing import Any, LiteralString

from db.bridge import commands
from db.bridge.commands import Command
from db.core.connection import Conn
from domain.bridge.conversation import ConversationKey
from domain.bridge.prompt import Extras
from domain.bridge.waiting import OFFERED_FOR, Hold

_COLUMNS = "key, bot_id, chat_id, topic, argument, extras, reason, offered, tellwell.now() - queued_at AS queued_for"
_WAITING_IN = "(bot_id, chat_id, topic) = (%s, %s, %s) AND (queued_at IS NOT NULL OR held_at > tellwell.now() - %s)"


@dataclass(frozen=True, slots=True, kw_only=True)
class HeldPrompt:
    key: str
    conversation: ConversationKey
    argument: str
    extras: Extras
    reason: Hold
    # True once the bridge has tried to send the message with this prompt's buttons.
    offered: bool
    queued_for: timedelta | None


def hold(conn: Conn, conversation: ConversationKey, command_id: int, key: str, reason: Hold) -> HeldPrompt | None:
    """Turns a command into a held prompt. None if another process took the command."""
    conn.execute(
        """
        WITH taken AS (DELETE FROM tellwell.bridge_commands WHERE id = %s RETURNING *)
        INSERT INTO tellwell.bridge_held_prompts (key, bot_id, chat_id, topic, argument, extras, reason, held_at)
        SELECT %s, bot_id, chat_id, topic, argument, extras, %s, tellwell.now() FROM taken
        """,
        [command_id, key, reason.value],
    )
    return find(conn, conversation, key)


def find(conn: Conn, conversation: ConversationKey, key: str) -> HeldPrompt | None:
    """Searches only this conversation's prompts, so that a button works in no other."""
    return next(iter(_where(conn, f"{_WAITING_IN} AND key = %s", *astuple(conversation), OFFERED_FOR, key)), None)


def unfinished(conn: Conn, bot_id: int) -> list[HeldPrompt]:
    """The held prompts that the bridge must act on without another tap."""
    return _where(conn, "bot_id = %s AND (queued_at IS NOT NULL OR NOT offered)", bot_id)


def waiting_in(conn: Conn, conversation: ConversationKey) -> list[HeldPrompt]:
    return _where(conn, _WAITING_IN, *astuple(conversation), OFFERED_FOR)


def _where(conn: Conn, condition: LiteralString, *params: object) -> list[HeldPrompt]:
    query = f"SELECT {_COLUMNS} FROM tellwell.bridge_held_prompts WHERE {condition} ORDER BY position"
    return [_read(row) for row in conn.execute(query, params)]


def note_offer(conn: Conn, key: str) -> None:
    conn.execute("UPDATE tellwell.bridge_held_prompts SET offered = true WHERE key = %s", [key])


def queue(conn: Conn, key: str) -> None:
    """Puts the prompt at the end of its conversation's queue, unless it is queued already."""
    conn.execute(
        """
        UPDATE tellwell.bridge_held_prompts SET queued_at = tellwell.now(), position = DEFAULT
         WHERE key = %s AND queued_at IS NULL
        """,
        [key],
    )


def ask_again(conn: Conn, prompt: HeldPrompt) -> HeldPrompt:
    conn.execute(
        """
        UPDATE tellwell.bridge_held_prompts
           SET queued_at = NULL, offered = false, reason = 'late', held_at = tellwell.now() WHERE key = %s
        """,
        [prompt.key],
    )
    return replace(prompt, queued_for=None, reason=Hold.LATE)


def drop(conn: Conn, key: str) -> None:
    conn.execute("DELETE FROM tellwell.bridge_held_prompts WHERE key = %s", [key])


def release_next(conn: Conn, conversation: ConversationKey) -> tuple[HeldPrompt, Command] | None:
    """The first in the queue becomes a command again, as if it had just been sent."""
    with conn.transaction():
        row = conn.execute(
            f"""
            DELETE FROM tellwell.bridge_held_prompts WHERE key = (
                SELECT key FROM tellwell.bridge_held_prompts
                 WHERE (bot_id, chat_id, topic) = (%s, %s, %s) AND queued_at IS NOT NULL ORDER BY position LIMIT 1)
            RETURNING {_COLUMNS}
            """,
            astuple(conversation),
        ).fetchone()
        if row is None:
            return None
        prompt = _read(row)
        extras = replace(prompt.extras, may_be_partial=False)
        return prompt, commands.add(conn, conversation, "prompt", prompt.argument, extras=extras)


def _read(row: dict[str, Any]) -> HeldPrompt:
    fields = commands.decoded(row)
    return HeldPrompt(reason=Hold(fields.pop("reason")), **fields)
