"""The console's page: what needs a person's attention."""

import psycopg
import streamlit as st

from config import Settings, load
from db import chats, credentials, notifications, updates
from db.connection import Conn, Row, connect
from domain.explanations import explain_reason
from domain.states import Reason, State

_COLUMNS = ("id", "recipient", "kind", "event_key", "attempts", "explanation", "last_error")


def _table(title: str, rows: list[Row], when_empty: str) -> None:
    st.subheader(title)
    if rows:
        st.dataframe(rows, hide_index=True)
    else:
        st.caption(when_empty)


def _deliveries(conn: Conn, state: State) -> list[Row]:
    return [{name: each[name] for name in _COLUMNS} for each in notifications.page(conn, [state])["items"]]


def _page(conn: Conn) -> None:
    credential = credentials.current(conn)
    if credential is None:
        st.info("No worker has used a bot token yet.")
    elif credential["refused_at"]:
        st.error(explain_reason(Reason.TOKEN_REFUSED))
    elif credential["probe_error"] or not credential["probed_at"]:
        st.warning("Telegram has not answered the latest check of the token.")
    else:
        st.success(f"Telegram accepts the token with the fingerprint {credential['fingerprint']}.")
    _table("Uncertain: these may have arrived", _deliveries(conn, State.UNCERTAIN), "No delivery is in doubt.")
    _table("Failed", _deliveries(conn, State.FAILED), "No delivery has failed.")
    paused = [row | {"why": explain_reason(Reason(row["why"]))} for row in chats.paused_recipients(conn)]
    _table("Paused recipients", paused, "The bot can write to everyone.")
    _table("Updates set aside", updates.list_set_aside(conn), "Every update from Telegram was handled.")


st.set_page_config(page_title="Tellwell", layout="wide")
st.title("Tellwell")
settings = load(Settings)
assert settings.database_url is not None
try:
    with connect(settings.database_url.get_secret_value(), pgbouncer=settings.pgbouncer) as connection:
        _page(connection)
except psycopg.OperationalError:
    st.error("The database is not available.")
