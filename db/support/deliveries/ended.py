"""Deliveries that ended without a confirmation, by cause."""

from dataclasses import asdict, dataclass
from datetime import datetime

from db.core.connection import Conn, Row
from db.support.deliveries import entries
from db.support.paging import LAST_ID, SIZE, Cursor, Page
from domain.states import State

# The first line repeats the condition of the index `deliveries_ended`, which holds what lists filter by.
_MATCHING = """
      FROM tellwell.deliveries AS d
     WHERE finished_at IS NOT NULL AND listed
       AND state = %(state)s AND finished_at >= coalesce(%(since)s::timestamptz, '-infinity')
       AND (%(kind)s::text IS NULL OR kind = %(kind)s) AND (%(reason)s::text IS NULL OR reason = %(reason)s)
       AND (%(sender)s::text IS NULL OR sender = %(sender)s)
       AND (%(reviewed)s::boolean IS NULL OR %(reviewed)s = (id IN (
               SELECT delivery_id FROM tellwell.reviews AS review
                WHERE attempts = (SELECT attempts FROM tellwell.deliveries WHERE id = review.delivery_id))))
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Filter:
    state: State
    since: datetime | None = None
    kind: str | None = None
    reason: str | None = None
    reviewed: bool | None = None
    sender: str | None = None


def causes(conn: Conn, wanted: Filter) -> list[Row]:
    query = f"SELECT reason, count(*), max(finished_at) AS latest {_MATCHING} GROUP BY reason ORDER BY 2 DESC, 1"
    # A prepared plan would have to suit every filter at once.
    return conn.execute(query, asdict(wanted), prepare=False).fetchall()


def count(conn: Conn, wanted: Filter) -> int:
    return sum(cause["count"] for cause in causes(conn, wanted))


def page(conn: Conn, wanted: Filter, after: Cursor | None = None) -> Page:
    return entries.page(conn, _keys(conn, wanted, after, SIZE + 1), "finished_at", "id")


def latest_ids(conn: Conn, wanted: Filter, limit: int, after: Cursor | None = None) -> list[int]:
    return [row["id"] for row in _keys(conn, wanted, after, limit)]


def latest_by_cause(conn: Conn, wanted: Filter, each: int) -> list[int]:
    query = f"""
        SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY reason ORDER BY finished_at DESC, id DESC) AS place
                        {_MATCHING}) AS placed
         WHERE place <= %(each)s
    """
    return [row["id"] for row in conn.execute(query, asdict(wanted) | {"each": each}, prepare=False)]


def _keys(conn: Conn, wanted: Filter, after: Cursor | None, limit: int) -> list[Row]:
    at, last_id = after or ("infinity", LAST_ID)
    query = f"""
        SELECT id, finished_at {_MATCHING} AND (finished_at, id) < (%(at)s::timestamptz, %(id)s)
         ORDER BY finished_at DESC, id DESC LIMIT %(limit)s
    """
    return conn.execute(query, asdict(wanted) | {"at": at, "id": last_id, "limit": limit}, prepare=False).fetchall()
