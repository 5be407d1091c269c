"""What surrounds every page: the check of the account, a connection, and plain words for whatever goes wrong."""

import logging
from collections.abc import Callable

import psycopg
import streamlit as st
from markupsafe import Markup

from console import deployment, ui
from console.auth import access, sign_in
from console.auth.access import NotAllowed, Visit
from console.wording import words
from db.core.calls import Refusal
from db.core.connection import Conn, now
from db.support.access import staff
from db.support.access.staff import Member

log = logging.getLogger("tellwell.console")

# Whom the page was last drawn for, and whether it found the database away. Neither grants anything.
_DRAWN_FOR = "frame.member"
_IS_WAITING = "frame.waiting"


def guarded(path: str, show: Callable[[Visit], None], *, refresh_seconds: int | None) -> None:
    # A refresh or a click runs only this function, so the check of the account and the sidebar have to be inside it.
    @st.fragment(run_every=refresh_seconds)
    def page() -> None:
        account = st.sidebar.container()
        _draw(path, show)
        with account:
            _account()

    page()
    if refresh_seconds is None:
        with st.sidebar:
            _watch(full_run=[True])


def _draw(path: str, show: Callable[[Visit], None]) -> None:
    st.session_state[_IS_WAITING] = False
    try:
        with deployment.current().pool.connection() as conn:
            member = st.session_state[_DRAWN_FOR] = access.identify(conn)
            if member is None:
                _ask_to_sign_in(conn, path)
                return
            ui.show_news()
            show(Visit(conn, member, now(conn)))
    except psycopg.OperationalError:
        st.session_state[_IS_WAITING] = True
        ui.notice("bad", sign_in.DATABASE_DOWN, sign_in.STILL_SIGNED_IN)
        st.button("Try again")
    except NotAllowed as error:
        ui.notice("bad", f"Only an {error.needed} can do that.", "Nothing was changed.")
    except Refusal as refusal:
        ui.notice("bad", "That was not accepted.", words.refusal(refusal.field, refusal.problem))
    except Exception:
        # Caught here because Streamlit would log the error's message, which can quote someone's text.
        log.exception("A page failed")
        ui.notice("bad", "This page met an error of Tellwell's own.", "The console's log says where.")


@st.fragment(run_every=sign_in.RETRY_SECONDS)
def _watch(full_run: list[bool]) -> None:
    """Draws a page that does not refresh itself again, when the account has changed or the database is back."""
    # The page has only just asked. Streamlit passes the same list to each later run, which finds it empty.
    if full_run and full_run.pop():
        return
    try:
        with deployment.current().pool.connection() as conn:
            member = access.identify(conn)
    except psycopg.OperationalError:
        # The page stays, with whatever has been typed into it.
        return
    if st.session_state.get(_IS_WAITING) or member != st.session_state.get(_DRAWN_FOR):
        st.rerun()


def _account() -> None:
    mode = deployment.current().sign_in
    member: Member | None = st.session_state.get(_DRAWN_FOR)
    if member is None:
        return
    if mode == "demo":
        st.caption("This is the demo. Its people are made up, and nothing leaves this machine.")
        return
    # Without the database, the role is not known.
    st.text(member.name if st.session_state.get(_IS_WAITING) else f"{member.name} · {member.role}")
    if mode != "proxy" and st.button("Sign out", icon=":material/logout:"):
        _sign_out(is_oidc=mode == "oidc")


def _sign_out(*, is_oidc: bool) -> None:
    try:
        with deployment.current().pool.connection() as conn:
            access.sign_out(conn)
    except psycopg.OperationalError:
        st.caption("You are still signed in, because signing out needs the database.")
        return
    if is_oidc:
        st.logout()
    else:
        st.rerun()


def _ask_to_sign_in(conn: Conn, path: str) -> None:
    st.session_state.clear()
    mode = deployment.current().sign_in
    ui.title("Sign in")
    if mode == "password":
        target = sign_in.address(then=ui.address(path, **st.query_params.to_dict()))
        ui.notice("info", "You are signed out.", link=Markup('<a href="{}">Sign in</a>').format(target))
    elif (name := access.vouched_name()) and staff.named(conn, name):
        ui.notice("info", "You are signed out.")
    elif name:
        ui.notice("warn", f"{name} has no account here.", "Whoever runs Tellwell can add one: tellwell staff add.")
    elif mode == "proxy":
        ui.notice("warn", "The proxy did not say who you are.", "Open the console through the signing-in proxy.")
    elif st.user.get("is_logged_in"):
        ui.notice("warn", "Your identity provider gave no verified email address.")
    if mode == "oidc" and st.button("Sign in with your organisation", type="primary"):
        st.login()
