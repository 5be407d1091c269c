"""Messages that wait for the rest of their paste or album."""

import json
from dataclasses import asdict, astuple, dataclass
from datetime import datetime

from db.bridge.chats import keyed
from db.core.connection import Conn, read_as
from domain.bridge.conversation import ConversationKey
from domain.bridge.prompt import Piece

_BY_WRITER = "(bot_id, chat_id, topic, user_id) = (%s, %s, %s, %s)"


@dataclass(frozen=True, slots=True)
class Writer:
    conversation: ConversationKey
    user_id: int


def add(conn: Conn, writer: Writer, piece: Piece, sent_at: datetime) -> None:
    conn.execute(
        """
        INSERT INTO tellwell.bridge_pieces (bot_id, chat_id, topic, user_id, sent_at, piece)
        VALUES (%s, %s, %s, %s, %s, %s)
        """,
        [*astuple(writer.conversation), writer.user_id, sent_at, json.dumps(asdict(piece))],
    )


def latest(conn: Conn, writer: Writer) -> Piece | None:
    query = f"SELECT piece FROM tellwell.bridge_pieces WHERE {_BY_WRITER} ORDER BY id DESC LIMIT 1"
    row = conn.execute(query, [*astuple(writer.conversation), writer.user_id]).fetchone()
    return None if row is None else read_as(Piece, json.loads(row["piece"]))


def take(conn: Conn, writer: Writer) -> list[tuple[Piece, datetime]]:
    """Each with the time when it was sent, oldest first."""
    rows = conn.execute(
        f"""
        WITH taken AS (DELETE FROM tellwell.bridge_pieces WHERE {_BY_WRITER} RETURNING *)
        SELECT piece, sent_at FROM taken ORDER BY id
        """,
        [*astuple(writer.conversation), writer.user_id],
    ).fetchall()
    return [(read_as(Piece, json.loads(row["piece"])), row["sent_at"]) for row in rows]


def writers(conn: Conn, bot_id: int) -> dict[int, Writer]:
    """The people who have pieces waiting, by the id of each one's latest piece."""
    rows = conn.execute(
        """
        SELECT max(id) AS id, bot_id, chat_id, topic, user_id FROM tellwell.bridge_pieces
         WHERE bot_id = %s GROUP BY bot_id, chat_id, topic, user_id ORDER BY 1
        """,
        [bot_id],
    ).fetchall()
    return {row["id"]: Writer(row["conversation"], row["user_id"]) for row in map(keyed, rows)}
