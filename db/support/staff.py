"""Staff accounts and their sessions."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from db.calls import Refusal
from db.connection import Conn, Row, scalar
from db.history import audit


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    role: Role

    @property
    def actor(self) -> str:
        return f"staff:{self.name}"

    @property
    def is_operator(self) -> bool:
        return self.role is Role.OPERATOR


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


def open_session(conn: Conn, name: str, checked_hash: str, lifetime: timedelta) -> str | None:
    """The session's token. None if the account went, or got another password, while this one was checked."""
    token = secrets.token_urlsafe(32)
    with conn.transaction():
        opened = conn.execute(
            """
            INSERT INTO tellwell.staff_sessions
            SELECT %s, name, tellwell.now() + %s FROM tellwell.staff WHERE name = %s AND password_hash = %s FOR SHARE
            """,
            [_hashed(token), lifetime, folded(name), checked_hash],
        ).rowcount
        if not opened:
            return None
        conn.execute("DELETE FROM tellwell.staff_sessions WHERE expires_at <= tellwell.now()")
        audit(conn, f"staff:{folded(name)}", "sign_in")
    return token


def of_session(conn: Conn, token: str) -> Member | None:
    query = """
        SELECT name, role FROM tellwell.staff_sessions JOIN tellwell.staff USING (name)
         WHERE token_hash = %s AND expires_at > tellwell.now()
    """
    return _member(conn.execute(query, [_hashed(token)]).fetchone())


def close_session(conn: Conn, token: str) -> None:
    query = "DELETE FROM tellwell.staff_sessions WHERE token_hash = %s RETURNING name"
    with conn.transaction():
        if name := scalar(conn, query, [_hashed(token)]):
            audit(conn, f"staff:{name}", "sign_out")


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
