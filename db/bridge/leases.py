"""Who polls for the bridge's bot."""

from db.connection import Conn, scalar


def holder(conn: Conn, bot_id: int) -> str | None:
    name: str | None = scalar(conn, "SELECT holder FROM tellwell.pollers WHERE bot_id = %s", [bot_id])
    return name
