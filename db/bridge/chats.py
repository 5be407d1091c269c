"""The threads and the model of each of a chat's conversations."""

from dataclasses import asdict, dataclass

from db.core.connection import Conn, Row, scalar
from domain.bridge.conversation import ConversationKey

_IN_CONVERSATION = "(bot_id, chat_id, topic) = (%(bot_id)s, %(chat_id)s, %(topic)s)"


@dataclass(frozen=True, slots=True)
class Thread:
    id: int
    thread: str
    title: str | None
    current: bool


def keyed(row: Row) -> Row:
    """The row, with its `conversation` in place of the three columns that name it."""
    fields = dict(row)
    conversation = ConversationKey(fields.pop("bot_id"), fields.pop("chat_id"), fields.pop("topic"))
    return fields | {"conversation": conversation}


def is_notification_bot(conn: Conn, bot_id: int) -> bool:
    return bool(scalar(conn, "SELECT true FROM tellwell.credentials WHERE bot_id = %s LIMIT 1", [bot_id]))


def threads(conn: Conn, conversation: ConversationKey, runtime: str) -> list[Thread]:
    """Its own threads and the chat's unclaimed ones: the current one first, and then the most recently used."""
    rows = conn.execute(
        f"""
        SELECT id, thread, title,
               (thread = (SELECT thread FROM tellwell.bridge_chats WHERE {_IN_CONVERSATION})) IS TRUE AS current
          FROM tellwell.bridge_threads
         WHERE bot_id = %(bot_id)s AND chat_id = %(chat_id)s AND runtime = %(runtime)s
           AND (topic = %(topic)s OR topic IS NULL)
         ORDER BY current DESC, used_at DESC, id DESC
        """,
        asdict(conversation) | {"runtime": runtime},
    ).fetchall()
    return [Thread(**row) for row in rows]


def claim_thread(conn: Conn, conversation: ConversationKey, runtime: str, thread: str) -> bool:
    """False if another conversation has it. A claim is for good, so that two can never drive one thread."""
    params = asdict(conversation) | {"runtime": runtime, "thread": thread}
    it = "(bot_id, chat_id, runtime, thread) = (%(bot_id)s, %(chat_id)s, %(runtime)s, %(thread)s)"
    conn.execute(f"UPDATE tellwell.bridge_threads SET topic = %(topic)s WHERE {it} AND topic IS NULL", params)
    return bool(scalar(conn, f"SELECT topic = %(topic)s FROM tellwell.bridge_threads WHERE {it}", params))


def use_thread(
    conn: Conn, conversation: ConversationKey, runtime: str, thread: str, *, title: str | None = None
) -> None:
    """Makes a thread that is new, or that the conversation has claimed, its current one. It keeps its first title."""
    # An agent that was restarted can give a new thread the id of one that it lost, which another topic then loses too.
    conn.execute(
        """
        WITH owned AS (
            INSERT INTO tellwell.bridge_threads AS t (bot_id, chat_id, topic, runtime, thread, title, used_at)
            VALUES (%(bot_id)s, %(chat_id)s, %(topic)s, %(runtime)s, %(thread)s, %(title)s, tellwell.now())
                ON CONFLICT (bot_id, chat_id, runtime, thread)
                DO UPDATE SET topic = excluded.topic, used_at = excluded.used_at,
                              title = coalesce(t.title, excluded.title))
        INSERT INTO tellwell.bridge_chats AS c (bot_id, chat_id, topic, thread)
        VALUES (%(bot_id)s, %(chat_id)s, %(topic)s, %(thread)s)
            ON CONFLICT (bot_id, chat_id, topic) DO UPDATE SET thread = excluded.thread
         WHERE c.thread IS DISTINCT FROM excluded.thread
        """,
        asdict(conversation) | {"runtime": runtime, "thread": thread, "title": title},
    )


def model(conn: Conn, conversation: ConversationKey) -> str | None:
    query = f"SELECT model FROM tellwell.bridge_chats WHERE {_IN_CONVERSATION}"
    name: str | None = scalar(conn, query, asdict(conversation))
    return name


def set_model(conn: Conn, conversation: ConversationKey, name: str | None) -> None:
    conn.execute(
        """
        INSERT INTO tellwell.bridge_chats (bot_id, chat_id, topic, model)
        VALUES (%(bot_id)s, %(chat_id)s, %(topic)s, %(model)s)
            ON CONFLICT (bot_id, chat_id, topic) DO UPDATE SET model = excluded.model
        """,
        asdict(conversation) | {"model": name},
    )
