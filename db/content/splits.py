"""The pieces of long messages, kept so that a retry resumes with the same split."""

from collections.abc import Collection
from dataclasses import asdict

from db.core.connection import Conn, id_array, scalar, to_json
from domain.content.plan import Split
from domain.messages.message import text_from_json


def load(conn: Conn, delivery_id: int) -> Split | None:
    stored = scalar(conn, "SELECT pieces FROM tellwell.splits WHERE delivery_id = %s", [delivery_id])
    if stored is None:
        return None
    return Split(tuple(map(text_from_json, stored["texts"])), plain=stored["plain"])


def save(conn: Conn, delivery_id: int, split: Split) -> None:
    stored = {"texts": [asdict(piece) for piece in split.pieces], "plain": split.plain}
    conn.execute(
        """
        INSERT INTO tellwell.splits VALUES (%s, %s::jsonb)
            ON CONFLICT (delivery_id) DO UPDATE SET pieces = excluded.pieces
        """,
        [delivery_id, to_json(stored)],
    )


def discard(conn: Conn, sent_ids: Collection[int]) -> None:
    """A message with a button keeps its pieces, since the last may have to be edited."""
    conn.execute(
        """
        DELETE FROM tellwell.splits AS s WHERE delivery_id = ANY (%s::bigint[])
           AND NOT EXISTS (SELECT FROM tellwell.sent_messages WHERE delivery_id = s.delivery_id AND has_button)
        """,
        [id_array(sent_ids)],
    )
