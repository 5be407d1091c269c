"""Staff accounts and their sessions."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from db.core.calls import Refusal
from db.core.connection import Conn, Row, column, scalar
from db.delivery.history import audit

_IN_THE_BROWSER_OF = "browser = (SELECT browser FROM tellwell.staff_sessions WHERE token_hash = %s)"


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    role: Role

    @property
    def actor(self) -> str:
        return f"staff:{self.name}"

    @property
    def is_operator(self) -> bool:
        """An admin can do all that an operator can."""
        return self.role in (Role.OPERATOR, Role.ADMIN)

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN


def folded(name: str) -> str:
    """Empty if no account can have this name."""
    name = name.strip()
    # Only ASCII is folded: Unicode would fold the Kelvin sign into someone else's "k".
    lowered = "".join(char.lower() if char.isascii() else char for char in name)
    return lowered if len(name) <= 200 and name.isprintable() else ""


def add(conn: Conn, name: str, role: Role, password_hash: str | None, *, actor: str) -> None:
    if not folded(name):
        raise Refusal("name", "must be 1 to 200 printable characters")
    query = "INSERT INTO tellwell.staff VALUES (%s, %s, %s, tellwell.now()) ON CONFLICT DO NOTHING"
    with conn.transaction():
        if not conn.execute(query, [folded(name), role.value, password_hash]).rowcount:
            raise Refusal("name", "already has an account", 409)
        audit(conn, actor, "add_staff", name=folded(name), role=role)


def remove(conn: Conn, name: str, *, actor: str) -> None:
    with conn.transaction():
        _require(conn.execute("DELETE FROM tellwell.staff WHERE name = %s", [folded(name)]).rowcount)
        audit(conn, actor, "remove_staff", name=folded(name))


def set_role(conn: Conn, name: str, role: Role, *, actor: str) -> None:
    query = "UPDATE tellwell.staff SET role = %s WHERE name = %s"
    with conn.transaction():
        _require(conn.execute(query, [role.value, folded(name)]).rowcount)
        audit(conn, actor, "set_staff_role", name=folded(name), role=role)


def set_password(conn: Conn, name: str, password_hash: str, *, actor: str) -> None:
    """Also signs them out everywhere."""
    query = "UPDATE tellwell.staff SET password_hash = %s WHERE name = %s"
    with conn.transaction():
        _require(conn.execute(query, [password_hash, folded(name)]).rowcount)
        conn.execute("DELETE FROM tellwell.staff_sessions WHERE name = %s", [folded(name)])
        audit(conn, actor, "set_staff_password", name=folded(name))


def everyone(conn: Conn) -> list[Row]:
    query = "SELECT name, role, password_hash IS NOT NULL AS has_password FROM tellwell.staff ORDER BY name"
    return conn.execute(query).fetchall()


def named(conn: Conn, name: str) -> Member | None:
    return _member(conn.execute("SELECT name, role FROM tellwell.staff WHERE name = %s", [folded(name)]).fetchone())


def password_hash(conn: Conn, name: str) -> str | None:
    stored: str | None = scalar(conn, "SELECT password_hash FROM tellwell.staff WHERE name = %s", [folded(name)])
    return stored


def open_session(
    conn: Conn, name: str, checked_hash: str, lifetime: timedelta, *, browser: str, replaces: str = ""
) -> str | None:
    """The session's token. None if the account went, or got another password, while this one was checked.

    `replaces` is the token that the browser had until now, which its other tabs go on using.
    """
    token = secrets.token_urlsafe(32)
    with conn.transaction():
        opened = conn.execute(
            """
            INSERT INTO tellwell.staff_sessions (token_hash, name, expires_at, browser)
            SELECT %s, name, tellwell.now() + %s, %s
              FROM tellwell.staff WHERE name = %s AND password_hash = %s FOR SHARE
            """,
            [_hashed(token), lifetime, _hashed(browser), folded(name), checked_hash],
        ).rowcount
        if not opened:
            return None
        query = f"UPDATE tellwell.staff_sessions SET browser = %s WHERE {_IN_THE_BROWSER_OF}"
        conn.execute(query, [_hashed(browser), _hashed(replaces)])
        conn.execute("DELETE FROM tellwell.staff_sessions WHERE expires_at <= tellwell.now()")
        audit(conn, f"staff:{folded(name)}", "sign_in")
    return token


def of_session(conn: Conn, token: str) -> Member | None:
    query = """
        SELECT name, role FROM tellwell.staff_sessions JOIN tellwell.staff USING (name)
         WHERE token_hash = %s AND expires_at > tellwell.now()
    """
    return _member(conn.execute(query, [_hashed(token)]).fetchone())


def close_sessions(conn: Conn, token: str) -> None:
    """All of that browser's. An open tab keeps the token that it began with, whatever the cookie has become."""
    query = f"DELETE FROM tellwell.staff_sessions WHERE {_IN_THE_BROWSER_OF} RETURNING name"
    with conn.transaction():
        for name in sorted(set(column(conn, query, [_hashed(token)]))):
            audit(conn, f"staff:{name}", "sign_out")


def has_signed_out(conn: Conn, name: str, *, since: datetime) -> bool:
    return bool(scalar(conn, "SELECT signed_out_at >= %s FROM tellwell.staff WHERE name = %s", [since, folded(name)]))


def sign_out(conn: Conn, name: str, *, signed_in_at: datetime) -> None:
    """For a sign-in that an identity provider vouches for, and whose clock may be ahead of ours."""
    query = "UPDATE tellwell.staff SET signed_out_at = greatest(signed_out_at, tellwell.now(), %s) WHERE name = %s"
    with conn.transaction():
        conn.execute(query, [signed_in_at, folded(name)])
        audit(conn, f"staff:{folded(name)}", "sign_out")


def cookie_secret(conn: Conn) -> str:
    """For OIDC's cookie: the same for every console process, and of no use for anything else that is signed."""
    query = (
        "SELECT encode(sha256('console cookie'::bytea || value), 'hex') FROM tellwell.secrets WHERE name = 'signing'"
    )
    return str(scalar(conn, query))


def _require(found: int) -> None:
    if not found:
        raise Refusal("name", "has no account", 404)


def _member(row: Row | None) -> Member | None:
    return Member(row["name"], Role(row["role"])) if row else None


def _hashed(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
