"""Who is looking. It is asked of the database on every run of a page, and never remembered."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import streamlit as st

from console import deployment
from console.auth.sign_in import COOKIE
from db.core.connection import Conn
from db.support.access import staff
from db.support.access.staff import Member, Role

Identifier = Callable[[Conn], Member | None]


class NotAllowed(Exception):
    def __init__(self, needed: Role = Role.OPERATOR) -> None:
        self.needed = needed


@dataclass(frozen=True, slots=True)
class Visit:
    conn: Conn
    member: Member
    now: datetime

    def operator(self) -> str:
        """The name for the audit trail. Every action gets it here, so none can skip the check."""
        member = identify(self.conn)
        if member is None or not member.is_operator:
            raise NotAllowed
        return member.actor

    def admin(self) -> str:
        """As `operator`, for an action on bots or keys."""
        member = identify(self.conn)
        if member is None or not member.is_admin:
            raise NotAllowed(Role.ADMIN)
        return member.actor


def identify(conn: Conn) -> Member | None:
    return identifier()(conn)


def identifier() -> Identifier:
    """Keeps what the browser presented, for work that runs outside a page and must still ask who that is."""
    match deployment.current().sign_in:
        case "demo":
            return lambda _: Member("demo", Role.ADMIN)
        case "password":
            return partial(staff.of_session, token=session_token())
        case "oidc":
            return partial(_unless_signed_out, name=vouched_name(), signed_in_at=_signed_in_at())
        case _:
            return partial(staff.named, name=vouched_name())


def sign_out(conn: Conn) -> None:
    """Each open tab remembers who signed in, so only the database can tell the others."""
    if deployment.current().sign_in == "oidc":
        staff.sign_out(conn, vouched_name(), signed_in_at=_signed_in_at())
    else:
        staff.close_sessions(conn, session_token())


def _unless_signed_out(conn: Conn, name: str, signed_in_at: datetime) -> Member | None:
    return None if staff.has_signed_out(conn, name, since=signed_in_at) else staff.named(conn, name)


def _signed_in_at() -> datetime:
    return datetime.fromtimestamp(float(str(st.user.get("iat") or 0)), UTC)


def session_token() -> str:
    return st.context.cookies.get(COOKIE, "")


def vouched_name() -> str:
    """Whom the proxy or the identity provider says this is. They still need an account."""
    site = deployment.current()
    if site.sign_in == "proxy":
        # Two values mean that the proxy added its own to one that the browser sent.
        names = st.context.headers.get_all(site.settings.console_proxy_header)
        return names[0] if len(names) == 1 else ""
    if site.sign_in == "oidc" and st.user.get("is_logged_in") and st.user.get("email_verified") in (True, "true"):
        return str(st.user.get("email") or "")
    return ""
