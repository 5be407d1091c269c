"""What people have asked of the bridge and it has not yet carried out."""

import json
from dataclasses import dataclass

from db.bridge.chats import ChatKey
from db.connection import Conn


@dataclass(frozen=True, slots=True)
class Command:
    id: int
    chat_id: int
    topic: int | None
    name: str
    argument: str


def add(conn: Conn, chat: ChatKey, topic: int | None, name: str, argument: str) -> None:
    conn.execute(
        "INSERT INTO tellwell.bridge_commands (bot_id, chat_id, topic, name, argument) VALUES (%s, %s, %s, %s, %s)",
        [chat.bot_id, chat.chat_id, topic, name, json.dumps(argument)],
    )


def waiting(conn: Conn, bot_id: int, *, after: int) -> list[Command]:
    rows = conn.execute(
        """
        SELECT id, chat_id, topic, name, argument FROM tellwell.bridge_commands
         WHERE bot_id = %s AND id > %s ORDER BY id
        """,
        [bot_id, after],
    ).fetchall()
    return [Command(**row | {"argument": json.loads(row["argument"])}) for row in rows]


def start(conn: Conn, command_id: int, owner: str) -> bool:
    """False if another process has started it. The owner may ask again, as it must after a lost commit."""
    cursor = conn.execute(
        """
        UPDATE tellwell.bridge_commands SET started_by = %(owner)s
         WHERE id = %(id)s AND coalesce(started_by, %(owner)s) = %(owner)s
        """,
        {"id": command_id, "owner": owner},
    )
    return cursor.rowcount == 1


def finish(conn: Conn, command_id: int) -> bool:
    return conn.execute("DELETE FROM tellwell.bridge_commands WHERE id = %s", [command_id]).rowcount == 1
