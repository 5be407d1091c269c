"""What surrounds every page: the check of the account, a connection, and plain words for whatever goes wrong."""

import logging
from collections.abc import Callable
from contextlib import suppress

import psycopg
import streamlit as st
from markupsafe import Markup

from console import access, deployment, sign_in, ui
from console.access import NotAllowed, Visit
from db.calls import Refusal
from db.connection import now
from db.support import staff
from db.support.staff import Member

log = logging.getLogger("tellwell.console")


def guarded(path: str, show: Callable[[Visit], None], *, refresh_seconds: int | None) -> None:
    member: Member | None = None

    # A refresh runs only this function, so the check of the account has to be inside it.
    @st.fragment(run_every=refresh_seconds)
    def page() -> None:
        nonlocal member
        try:
            with deployment.current().pool.connection() as conn:
                member = access.identify(conn)
                if member is None:
                    _ask_to_sign_in(path)
                    return
                ui.show_news()
                show(Visit(conn, member, now(conn)))
        except psycopg.OperationalError:
            ui.notice("bad", sign_in.DATABASE_DOWN)
            st.button("Try again")
        except NotAllowed:
            ui.notice("bad", "Only an operator can do that.", "Nothing was changed.")
        except Refusal as refusal:
            ui.notice("bad", "That was not accepted.", f"The {refusal.field} {refusal.problem}.")
        except Exception:
            # Caught here because Streamlit would log the error's message, which can quote someone's text.
            log.exception("A page failed")
            ui.notice("bad", "This page met an error of Tellwell's own.", "The console's log says where.")

    page()
    if member is not None:
        with st.sidebar:
            _account(member)


def _account(member: Member) -> None:
    mode = deployment.current().sign_in
    if mode == "demo":
        st.caption("This is the demo. Its people are made up, and nothing leaves this machine.")
        return
    st.text(f"{member.name} · {member.role}")
    if mode != "proxy" and st.button("Sign out", icon=":material/logout:"):
        if mode == "oidc":
            st.logout()
        else:
            # With the database down the next run says so.
            with suppress(psycopg.OperationalError), deployment.current().pool.connection() as conn:
                staff.close_session(conn, access.session_token())
            st.rerun()


def _ask_to_sign_in(path: str) -> None:
    st.session_state.clear()
    mode = deployment.current().sign_in
    ui.title("Sign in")
    if mode == "password":
        target = sign_in.address(then=ui.address(path, **st.query_params.to_dict()))
        ui.notice("info", "You are signed out.", link=Markup('<a href="{}">Sign in</a>').format(target))
    elif name := access.vouched_name():
        ui.notice("warn", f"{name} has no account here.", "Whoever runs Tellwell can add one: tellwell staff add.")
    elif mode == "proxy":
        ui.notice("warn", "The proxy did not say who you are.", "Open the console through the signing-in proxy.")
    elif st.user.get("is_logged_in"):
        ui.notice("warn", "Your identity provider gave no verified email address.")
    if mode == "oidc" and st.button("Sign in with your organisation", type="primary"):
        st.login()
