"""What people have asked of the bridge and it has not yet carried out."""

import json
from dataclasses import asdict, astuple, dataclass
from datetime import datetime

from db.bridge.chats import keyed
from db.core.connection import Conn, Row, now, read_as, scalar
from domain.bridge.conversation import ConversationKey
from domain.bridge.prompt import Extras

_NO_EXTRAS = Extras()


@dataclass(frozen=True, slots=True)
class Command:
    id: int
    conversation: ConversationKey
    name: str
    argument: str
    extras: Extras = _NO_EXTRAS
    sent_at: datetime | None = None
    # For a button press: the id of the message that has the button.
    pressed_in: int | None = None


def add(
    conn: Conn,
    conversation: ConversationKey,
    name: str,
    argument: str,
    *,
    extras: Extras = _NO_EXTRAS,
    sent_at: datetime | None = None,
    pressed_in: int | None = None,
) -> Command:
    sent_at = sent_at or now(conn)
    command_id = scalar(
        conn,
        """
        INSERT INTO tellwell.bridge_commands (bot_id, chat_id, topic, name, argument, extras, sent_at, pressed_in)
        VALUES (%s, %s, %s, %s, %s, %s, %s, %s) RETURNING id
        """,
        [*astuple(conversation), name, json.dumps(argument), json.dumps(asdict(extras)), sent_at, pressed_in],
    )
    return Command(command_id, conversation, name, argument, extras, sent_at, pressed_in)


def waiting(conn: Conn, bot_id: int, *, after: int) -> list[Command]:
    rows = conn.execute(
        """
        SELECT id, bot_id, chat_id, topic, name, argument, extras, sent_at, pressed_in FROM tellwell.bridge_commands
         WHERE bot_id = %s AND id > %s ORDER BY id
        """,
        [bot_id, after],
    ).fetchall()
    return [Command(**decoded(row)) for row in rows]


def decoded(row: Row) -> Row:
    extras = read_as(Extras, json.loads(row["extras"]))
    return keyed(row) | {"argument": json.loads(row["argument"]), "extras": extras}


def pending(conn: Conn, command_id: int) -> Row | None:
    """The command's `age`, or None once it has been carried out."""
    query = "SELECT tellwell.now() - sent_at AS age FROM tellwell.bridge_commands WHERE id = %s"
    return conn.execute(query, [command_id]).fetchone()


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
