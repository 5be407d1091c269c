"""What would become of the queue if the hold on a sender were lifted now."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from db import catalog, facts
from db.connection import Conn, one
from db.support import ended
from domain.decision import Send, Stop, decide
from domain.states import EXPIRES, Reason, State

CHECKED = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Outlook:
    will_send: int
    will_expire: int
    will_wait: int
    stopped: Counter[Reason]
    # Counted as sending, on their deadlines alone.
    unchecked: int
    expired_meanwhile: int


def outlook(conn: Conn, now: datetime, *, sender: str, held_since: datetime, per_second: int) -> Outlook:
    """An estimate: each takes its turn at the full pace, and the first `CHECKED` are put to every check."""
    queue = one(
        conn,
        """
        SELECT count(*) AS due, count(*) FILTER (WHERE too_late) AS too_late,
               coalesce(array_agg(id) FILTER (WHERE place <= %(checked)s AND NOT too_late), '{}') AS first
          FROM (SELECT id, place, deadline <= %(now)s + (place - 1) * %(gap)s * interval '1 s' AS too_late
                  FROM (SELECT id, deadline, row_number() OVER turns AS place
                          FROM tellwell.deliveries
                         WHERE state IN ('pending', 'sending') AND (check_at <= %(now)s OR waits_on IS NOT NULL)
                           AND listed AND sender = %(sender)s
                        WINDOW turns AS (ORDER BY priority, not_before, id)) AS due) AS placed
        """,
        {"now": now, "sender": sender, "checked": CHECKED, "gap": 1 / per_second},
    )
    kinds = catalog.read_kinds(conn)
    decisions = [decide(each.facts(kinds), now) for each in facts.read(conn, queue["first"])]
    stops = [each.reason for each in decisions if isinstance(each, Stop)]
    sends = sum(isinstance(each, Send) for each in decisions)
    unchecked = queue["due"] - queue["too_late"] - len(decisions)
    return Outlook(
        will_send=sends + unchecked,
        will_expire=queue["too_late"] + sum(reason in EXPIRES for reason in stops),
        will_wait=len(decisions) - sends - len(stops),
        stopped=Counter(reason for reason in stops if reason not in EXPIRES),
        unchecked=unchecked,
        expired_meanwhile=ended.count(conn, ended.Filter(state=State.EXPIRED, since=held_since, sender=sender)),
    )
