"""Exports and erases a person. `functions/export.sql` and `functions/erasure.sql` do the work."""

from collections.abc import Sequence

from db.core import calls
from db.core.connection import Conn, column, scalar, to_json


def export(conn: Conn, recipient: str, *, actor: str) -> str:
    """As JSON text, which can be large and is only passed on."""
    with calls.refusals():
        return str(scalar(conn, "SELECT tellwell.export(%s, %s)::text", [calls.storable(recipient, "id"), actor]))


def erase(conn: Conn, recipient: str, *, actor: str) -> None:
    """All sending waits until the transaction ends, so call it outside one."""
    calls.call(conn, "SELECT tellwell.erase(%s, %s)", calls.storable(recipient, "id"), actor)


def erased_among(conn: Conn, recipients: Sequence[str]) -> set[str]:
    """Those whom the application has not given any setting since."""
    query = """
        SELECT id FROM json_array_elements_text(%s::json) AS given (id)
         WHERE EXISTS (SELECT FROM tellwell.erased)
           AND CASE WHEN EXISTS (
                        SELECT FROM tellwell.erased
                         WHERE mark = tellwell.erasure_mark((SELECT tellwell.signing_secret()), 'erased', given.id)
                        OFFSET 0)
                    THEN NOT EXISTS (SELECT FROM tellwell.recipient_changes WHERE recipient_id = given.id OFFSET 0) END
    """
    return set(column(conn, query, [to_json(recipients)]))
