"""Stores a row of an import, without undoing a person's "no"."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any

from db import calls, erasure
from db.connection import Conn, scalar
from domain.consent import Standing, without_undoing
from domain.senders import DEFAULT_BOT


class Imported(Enum):
    WHOLE = auto()
    IN_PART = auto()
    STAYS_ERASED = auto()


def store(conn: Conn, recipient: str, fields: Mapping[str, Any], *, actor: str, override: bool) -> Imported:
    kept = dict(fields)
    if not override:
        calls.storable(recipient, "id")
        standing = _standing(conn, recipient, calls.storable(kept.get("bot") or DEFAULT_BOT, "bot"))
        if standing is not None:
            kept = without_undoing(fields, standing)
        elif erasure.was_erased(conn, recipient):
            return Imported.STAYS_ERASED
    calls.change_recipient(conn, recipient, kept, actor=actor)
    return Imported.WHOLE if kept == fields else Imported.IN_PART


def last_change(conn: Conn) -> int:
    return int(scalar(conn, "SELECT coalesce(max(id), 0) FROM tellwell.recipient_changes"))


def changes_since(conn: Conn, last: int, recipients: Sequence[str], *, actor: str) -> dict[str, calls.Json]:
    """For each whose settings this actor has changed: the fields, each with `from` and `to`."""
    query = """
        SELECT recipient_id, changes FROM tellwell.recipient_changes
         WHERE id > %s AND actor = %s AND recipient_id = ANY (%s) ORDER BY id
    """
    return {row["recipient_id"]: row["changes"] for row in conn.execute(query, [last, actor, recipients])}


def _standing(conn: Conn, recipient: str, bot: str) -> Standing | None:
    """None for someone who has never been given a setting. The lock keeps a "no" from coming in unseen."""
    row = conn.execute(
        """
        SELECT tellwell.recipient_fields(r) AS fields,
               ARRAY(SELECT field FROM (VALUES ('chat_id', %(bot)s, %(bot)s), ('email', 'email', 'default'))
                                       AS kinds (field, sender, bot)
                      WHERE NOT EXISTS (SELECT FROM tellwell.addresses AS a
                                         WHERE a.recipient_id = r.id AND a.sender = kinds.sender)
                        AND EXISTS (SELECT FROM tellwell.recipient_changes
                                     WHERE recipient_id = r.id AND changes ? field
                                       AND coalesce(changes -> field ->> 'bot', 'default') = kinds.bot)) AS removed
          FROM tellwell.recipients AS r
         WHERE id = %(id)s AND EXISTS (SELECT FROM tellwell.recipient_changes WHERE recipient_id = r.id)
           FOR NO KEY UPDATE
        """,
        {"id": recipient, "bot": bot},
    ).fetchone()
    return None if row is None else Standing(**row)
