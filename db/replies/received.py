"""Stores what people write to a bot, and the bytes of its files."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from db.core.connection import Conn, scalar
from domain.replies.message import (
    ALBUM_GATHERS,
    MAX_FILE_BYTES,
    PERIOD,
    FileState,
    Received,
    ReceivedFile,
    Usage,
    next_fetch_in,
)

# An index on the ids of sent messages would cost every send, so a reply is looked for among a person's newest.
_NOTIFICATIONS_SEARCHED = 5000
_ANNOUNCE = "SELECT tellwell.announce_message(%s)"


@dataclass(frozen=True, slots=True)
class Notified:
    id: int
    recipient: str


@dataclass(frozen=True, slots=True)
class DueFile:
    id: int
    message_id: int
    bot: str
    telegram_file_id: str
    tries: int


def notification_at(conn: Conn, bot: str, chat_id: int, message_id: int) -> Notified | None:
    """The one that a message of the bot's shows. A digest or a batch shows no single one."""
    query = """
        SELECT found.id, recipient FROM tellwell.recipients_at(%(bot)s, %(chat)s) AS recipient, LATERAL (
               SELECT i.id FROM (SELECT id FROM tellwell.inbox WHERE recipient_id = recipient
                                  ORDER BY id DESC LIMIT %(most)s) AS i,
                      LATERAL (SELECT id FROM tellwell.deliveries WHERE inbox_id = i.id OFFSET 0) AS d,
                      LATERAL (SELECT * FROM tellwell.sent_messages WHERE delivery_id = d.id OFFSET 0) AS m
                WHERE (m.sender, m.address) = (%(bot)s, %(chat)s) AND %(message)s = ANY (m.album || m.message_id)
                ORDER BY i.id DESC LIMIT 1) AS found
         ORDER BY found.id DESC LIMIT 1
    """
    wanted = {"bot": bot, "chat": str(chat_id), "message": message_id, "most": _NOTIFICATIONS_SEARCHED}
    row = conn.execute(query, wanted).fetchone()
    return Notified(**row) if row else None


def was_ever_notified(conn: Conn, recipients: list[str]) -> bool:
    return bool(scalar(conn, "SELECT true FROM tellwell.inbox WHERE recipient_id = ANY (%s) LIMIT 1", [recipients]))


def is_stored(conn: Conn, bot: str, chat_id: int, message_id: int) -> bool:
    query = "SELECT true FROM tellwell.received_messages WHERE (chat_id, sender) = (%s, %s) AND %s = ANY (message_ids)"
    return bool(scalar(conn, query, [chat_id, bot, message_id]))


def usage(conn: Conn, bot: str, chat_id: int, now: datetime) -> Usage:
    query = """
        SELECT count(DISTINCT m.id) AS messages,
               coalesce(sum(coalesce(size, %s)) FILTER (WHERE state IN ('fetching', 'stored')), 0)::bigint AS bytes
          FROM tellwell.received_messages AS m LEFT JOIN tellwell.received_files AS f ON f.message_id = m.id
         WHERE (chat_id, sender) = (%s, %s) AND at > %s
    """
    [row] = conn.execute(query, [MAX_FILE_BYTES, chat_id, bot, now - PERIOD]).fetchall()
    return Usage(**row)


def join_album(conn: Conn, bot: str, chat_id: int, part: Received) -> int | None:
    """The message that it has joined. One that the application or staff may have dealt with is left as it is."""
    query = """
        UPDATE tellwell.received_messages
           SET message_ids = message_ids || %s::bigint, text = concat_ws(E'\\n', nullif(text, ''), nullif(%s, ''))
         WHERE (chat_id, sender, album) = (%s, %s, %s) AND NOT is_announced AND is_open AND answers = '{}'
        RETURNING id
    """
    joined: int | None = scalar(conn, query, [part.message_id, part.text, chat_id, bot, part.album])
    return joined


def add(
    conn: Conn, bot: str, chat_id: int, message: Received, now: datetime, *, recipient: str, notification_id: int | None
) -> int:
    # Export and erasure know only those recipients who have a row or an inbox.
    conn.execute("SELECT tellwell.add_recipient(%s, %s)", [recipient, now])
    query = """
        INSERT INTO tellwell.received_messages (recipient_id, sender, chat_id, message_ids, album, at, text,
                                                notification_id)
        VALUES (%s, %s, %s, ARRAY[%s::bigint], %s, %s, %s, %s) RETURNING id
    """
    values = [recipient, bot, chat_id, message.message_id, message.album, now, message.text, notification_id]
    added: int = scalar(conn, query, values)
    return added


def attach(conn: Conn, message_id: int, file: ReceivedFile, state: FileState, now: datetime, *, in_album: bool) -> None:
    query = """
        INSERT INTO tellwell.received_files (message_id, type, name, media_type, size, state, telegram_file_id, due_at)
        VALUES (%(message)s, %(type)s, %(name)s, %(media_type)s, %(size)s, %(state)s, %(telegram_file_id)s, %(due)s)
    """
    due = now + (ALBUM_GATHERS if in_album else timedelta(0))
    conn.execute(query, asdict(file) | {"message": message_id, "state": state.value, "due": due})


def announce(conn: Conn, message_id: int) -> None:
    conn.execute(_ANNOUNCE, [message_id])


def has_files_to_fetch(conn: Conn) -> bool:
    return bool(scalar(conn, "SELECT true FROM tellwell.received_files WHERE state = 'fetching' LIMIT 1"))


def due_files(conn: Conn, bots: list[str], most: int) -> list[DueFile]:
    query = """
        SELECT f.id, f.message_id, m.sender AS bot, f.telegram_file_id, f.tries
          FROM tellwell.received_files AS f JOIN tellwell.received_messages AS m ON m.id = f.message_id
         WHERE f.state = 'fetching' AND f.due_at <= (SELECT tellwell.now()) AND m.sender = ANY (%s)
         ORDER BY f.due_at, f.id LIMIT %s
    """
    return [DueFile(**row) for row in conn.execute(query, [bots, most]).fetchall()]


def record_fetch(conn: Conn, file: DueFile, state: FileState, content: bytes | None = None) -> None:
    """An unavailable file is tried again, for as long as it has tries left."""
    delay = next_fetch_in(file.tries + 1) if state is FileState.UNAVAILABLE else None
    query = """
        UPDATE tellwell.received_files
           SET state = %s, content = %b, size = coalesce(%s, size), tries = tries + 1, due_at = tellwell.now() + %s
         WHERE id = %s AND state = 'fetching'
    """
    kept_as = FileState.FETCHING if delay else state
    size = None if content is None else len(content)
    with conn.transaction():
        # Or two files that end together would each leave the announcement to the other.
        conn.execute("SELECT FROM tellwell.received_messages WHERE id = %s FOR NO KEY UPDATE", [file.message_id])
        conn.execute(query, [kept_as.value, content, size, delay or timedelta(0), file.id])
        announce(conn, file.message_id)


def forget_ids(conn: Conn, bot: str) -> None:
    """Telegram's ids of messages and files mean nothing to the next bot under this name."""
    conn.execute("UPDATE tellwell.received_messages SET message_ids = '{}' WHERE sender = %s", [bot])
    query = """
        UPDATE tellwell.received_files AS f SET state = 'unavailable' FROM tellwell.received_messages AS m
         WHERE m.id = f.message_id AND m.sender = %s AND f.state = 'fetching' RETURNING m.id
    """
    for row in conn.execute(query, [bot]).fetchall():
        announce(conn, row["id"])
