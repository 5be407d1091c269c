"""What each bot knows of each stored file. The caller holds the bot's lock."""

from dataclasses import asdict

from db.core.connection import Conn, read_as
from domain.content.attachments import Attachment, Upload


def load(conn: Conn, sender: str, attachment: Attachment) -> Upload:
    query = """
        SELECT * FROM tellwell.uploads
         WHERE file = %(file)s AND sender = %(sender)s AND type = %(type)s AND name = %(name)s
    """
    return read_as(Upload, conn.execute(query, _key(sender, attachment)).fetchone() or {})


def save(conn: Conn, sender: str, attachment: Attachment, upload: Upload) -> None:
    """Saves nothing for a file that has been erased meanwhile."""
    conn.execute(
        """
        INSERT INTO tellwell.uploads
        SELECT id, %(sender)s, %(type)s, %(name)s,
               %(file_id)s, %(busy_until)s, %(refusals)s, %(refused_at)s, %(refusal)s
          FROM tellwell.files WHERE id = %(file)s
            ON CONFLICT (file, sender, type, name) DO UPDATE
           SET (file_id, busy_until, refusals, refused_at, refusal) = (
                   excluded.file_id, excluded.busy_until, excluded.refusals, excluded.refused_at, excluded.refusal)
        """,
        _key(sender, attachment) | asdict(upload),
    )


def _key(sender: str, attachment: Attachment) -> dict[str, object]:
    return {"file": attachment.file, "sender": sender, "type": attachment.type.value, "name": attachment.name}
