"""Who may upload a file. Streamlit takes one from any open session, even from one that shows only "Sign in"."""

from weakref import WeakValueDictionary

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from console.auth import access
from console.auth.access import Identifier
from db.core.connection import Conn

# By session. The session's own state keeps each alive, so it goes when that does.
_OFFERED: WeakValueDictionary[str, Identifier] = WeakValueDictionary()


def offer() -> None:
    """For a page that draws an uploader."""
    if context := get_script_run_ctx():
        _OFFERED[context.session_id] = st.session_state["uploads.identifier"] = access.identifier()


def is_allowed(conn: Conn, session: str) -> bool:
    identify = _OFFERED.get(session)
    member = identify(conn) if identify else None
    return member is not None and member.is_operator
