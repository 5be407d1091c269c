"""Messages that wait for the rest of their paste or album."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime

from db.bridge.chats import ChatKey
from db.core.connection import Conn, read_as
from domain.bridge.prompt import Piece


@dataclass(frozen=True, slots=True)
class Writer:
    chat: ChatKey
    user_id: int


def add(conn: Conn, writer: Writer, piece: Piece, sent_at: datetime) -> None:
    conn.execute(
        "INSERT INTO tellwell.bridge_pieces (bot_id, chat_id, user_id, sent_at, piece) VALUES (%s, %s, %s, %s, %s)",
        [writer.chat.bot_id, writer.chat.chat_id, writer.user_id, sent_at, json.dumps(asdict(piece))],
    )


def latest(conn: Conn, writer: Writer) -> Piece | None:
    row = conn.execute(
        """
        SELECT piece FROM tellwell.bridge_pieces
         WHERE bot_id = %s AND chat_id = %s AND user_id = %s ORDER BY id DESC LIMIT 1
        """,
        [writer.chat.bot_id, writer.chat.chat_id, writer.user_id],
    ).fetchone()
    return None if row is None else read_as(Piece, json.loads(row["piece"]))


def take(conn: Conn, writer: Writer) -> list[tuple[Piece, datetime]]:
    """Each with the time when it was sent, oldest first."""
    rows = conn.execute(
        """
        WITH taken AS (
            DELETE FROM tellwell.bridge_pieces WHERE bot_id = %s AND chat_id = %s AND user_id = %s RETURNING *)
        SELECT piece, sent_at FROM taken ORDER BY id
        """,
        [writer.chat.bot_id, writer.chat.chat_id, writer.user_id],
    ).fetchall()
    return [(read_as(Piece, json.loads(row["piece"])), row["sent_at"]) for row in rows]


def writers(conn: Conn, bot_id: int) -> dict[int, Writer]:
    """The people who have pieces waiting, by the id of each one's latest piece."""
    rows = conn.execute(
        """
        SELECT max(id) AS id, chat_id, user_id FROM tellwell.bridge_pieces
         WHERE bot_id = %s GROUP BY chat_id, user_id ORDER BY 1
        """,
        [bot_id],
    ).fetchall()
    return {row["id"]: Writer(ChatKey(bot_id, row["chat_id"]), row["user_id"]) for row in rows}
