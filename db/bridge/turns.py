"""Turns whose answers have not yet been delivered."""

import json
from dataclasses import asdict, astuple, dataclass
from datetime import timedelta

from db.bridge import commands
from db.bridge.chats import keyed
from db.core.connection import Conn, read_as, scalar
from domain.bridge.conversation import ConversationKey
from domain.bridge.turn import AgentTurn


@dataclass(frozen=True, slots=True)
class Found:
    key: str
    conversation: ConversationKey
    state: str
    age: timedelta
    unseen_for: timedelta

    def turn(self) -> AgentTurn:
        return read_as(AgentTurn, json.loads(self.state))


def begin(conn: Conn, conversation: ConversationKey, turn: AgentTurn, *, command_id: int, owner: str) -> bool:
    """The command becomes a turn, so that nothing is left to run twice. False if another process took it."""
    with conn.transaction():
        if not commands.finish(conn, command_id):
            # An earlier try of this call may have begun the turn, and lost its connection during the commit.
            return bool(scalar(conn, "SELECT true FROM tellwell.bridge_turns WHERE key = %s", [turn.key]))
        conn.execute(
            """
            INSERT INTO tellwell.bridge_turns (key, bot_id, chat_id, topic, owner, state, started_at, seen_at)
            SELECT %s, %s, %s, %s, %s, %s, clock.now, clock.now FROM tellwell.now() AS clock (now)
            """,
            [turn.key, *astuple(conversation), owner, json.dumps(asdict(turn))],
        )
    return True


def save(conn: Conn, turn: AgentTurn, owner: str) -> bool:
    """False if another process has taken the turn over."""
    query = "UPDATE tellwell.bridge_turns SET state = %s, seen_at = tellwell.now() WHERE key = %s AND owner = %s"
    return conn.execute(query, [json.dumps(asdict(turn)), turn.key, owner]).rowcount == 1


def finish(conn: Conn, key: str, owner: str) -> bool:
    """False if another process has taken the turn over."""
    return conn.execute("DELETE FROM tellwell.bridge_turns WHERE key = %s AND owner = %s", [key, owner]).rowcount == 1


def take_over(conn: Conn, bot_id: int, owner: str) -> list[Found]:
    """Makes `owner` the owner of all the bot's turns, and returns them oldest first."""
    rows = conn.execute(
        """
        WITH taken AS (UPDATE tellwell.bridge_turns SET owner = %s WHERE bot_id = %s RETURNING *)
        SELECT key, bot_id, chat_id, topic, state, clock.now - started_at AS age, clock.now - seen_at AS unseen_for
          FROM taken, tellwell.now() AS clock (now) ORDER BY position
        """,
        [owner, bot_id],
    ).fetchall()
    return [Found(**keyed(row)) for row in rows]
