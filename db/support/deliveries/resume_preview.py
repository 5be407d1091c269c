"""What would become of the queue if a sender could send again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from db.core import catalog
from db.core.connection import Conn, Row, id_array, scalar
from db.delivery import facts
from db.senders import registry
from db.support.deliveries import ended
from db.support.reading import uncompiled, without_jit
from domain.delivery.decision import Stop
from domain.delivery.facts import Facts
from domain.delivery.forecast import Goes, Refused, Topic, Waits, forecast
from domain.senders.pace import Rates
from domain.states import EXPIRES, Reason, State

CHECKED = 1000
_SHUTS_A_TOPIC = (Reason.TOPIC_CLOSED, Reason.TOPIC_UNKNOWN)

_DUE = "sender = %(sender)s AND (check_at <= %(start)s OR waits_on IS NOT NULL)"
# A message that is partly in its chat is finished during a pause.
_OBEYS_ITS_EVENT = "purpose = 'notification' AND parts_sent = 0"
_TURN = """
    CASE WHEN count(check_at) OVER (PARTITION BY priority, check_at, event_id) > tellwell.largest_small_event()
         THEN row_number() OVER (PARTITION BY priority, check_at, event_id ORDER BY id) ELSE 0 END AS turn
"""
# Only the head of each event's run is ranked. `may_run_out` is false if even the last in line would be in time for the
# first deadline, with one message of each run in its chat.
_SUMMARY = f"""
    WITH runs AS MATERIALIZED (
        SELECT *, (SELECT CASE WHEN withdrawn_at IS NOT NULL THEN 'withdrawn'
                               WHEN paused_at IS NOT NULL THEN 'paused' END
                     FROM tellwell.events WHERE id = event_id AND obeys) AS halt
          FROM (SELECT event_id, listed, {_OBEYS_ITS_EVENT} AS obeys, count(*), min(deadline) AS deadline,
                       array_agg(id) AS ids
                  FROM tellwell.deliveries WHERE {_DUE} GROUP BY 1, 2, 3, priority, check_at) AS counted
    ), first AS (
        SELECT id, listed, priority, not_before, {_TURN} FROM tellwell.deliveries WHERE id = ANY (ARRAY(
               SELECT id FROM runs, LATERAL (SELECT unnest(ids) AS id ORDER BY 1
                                              LIMIT %(checked)s + tellwell.largest_small_event()) AS head
                WHERE halt IS NULL))
         ORDER BY priority, turn, not_before, id LIMIT %(checked)s
    )
    SELECT ARRAY(SELECT id FROM first) AS first, ARRAY(SELECT id FROM first WHERE NOT listed) AS unlisted,
           coalesce(array_agg(event_id) FILTER (WHERE halt IS NOT NULL), '{{}}') AS halted,
           coalesce(sum(count) FILTER (WHERE halt = 'paused'), 0)::bigint AS paused,
           coalesce(sum(count) FILTER (WHERE halt = 'withdrawn'), 0)::bigint AS withdrawn,
           coalesce(sum(count) FILTER (WHERE halt IS NULL AND listed), 0)::bigint
               - (SELECT count(*) FROM first WHERE listed) AS rest,
           min(deadline) FILTER (WHERE halt IS NULL) <= %(start)s + interval '1 s' * greatest(
               sum(count) * greatest(%(gap)s, %(paid_gap)s),
               sum(CASE WHEN obeys THEN 1 ELSE count END) * %(chat_gap)s) AS may_run_out
      FROM runs
"""
_TOO_LATE = f"""
    WITH queued AS (
        SELECT id, listed, deadline, priority, not_before, recipient_id,
               kind = ANY (%(paid_kinds)s) AND channel = 'telegram' AS paid, {_TURN}
          FROM tellwell.deliveries WHERE {_DUE} AND NOT ({_OBEYS_ITS_EVENT} AND event_id = ANY (%(halted)s::bigint[]))
    ), due AS (
        SELECT *, row_number() OVER (ORDER BY priority, turn, not_before, id) AS place,
               row_number() OVER (PARTITION BY recipient_id ORDER BY priority, not_before, id) AS place_in_chat
          FROM queued
    )
    SELECT count(*) FILTER (WHERE place > %(checked)s AND listed AND deadline <= %(start)s + interval '1 s' *
               greatest((place - 1) * CASE WHEN paid THEN %(paid_gap)s ELSE %(gap)s END,
                        (place_in_chat - 1) * %(chat_gap)s)) AS too_late
      FROM due
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Outlook:
    will_send: int
    will_expire: int
    will_wait: int
    stopped: Counter[Reason]
    refused: Counter[Reason]
    # Those beyond the first `CHECKED`, which are judged by their deadlines alone.
    unchecked: int
    # When the last one goes, if all were checked.
    done_at: datetime | None
    expired_meanwhile: int

    @property
    def total(self) -> int:
        return self.will_send + self.will_expire + self.will_wait + self.stopped.total() + self.refused.total()


def outlook(conn: Conn, start: datetime, *, sender: str, held_since: datetime) -> Outlook:
    """Were it to resume at `start`."""
    rates, kinds = registry.noted_rates(conn, sender), catalog.read_kinds(conn)
    queue = _queue(conn, sender, rates, start)
    with uncompiled(conn):
        first = [each.facts(kinds) for each in facts.read(conn, queue["first"])]
    # Replies and revisions take their turns too, but no list shows them.
    unlisted = set(queue["unlisted"])
    played = forecast(first, rates, start, shut=_shut_topics(conn, sender, first), answer_in=_answer_in(conn, sender))
    fates = [fate for delivery_id, fate in played.items() if delivery_id not in unlisted]
    stops = [each.reason for each in fates if isinstance(each, Stop)]
    sends = [each.at for each in fates if isinstance(each, Goes)]
    return Outlook(
        will_send=len(sends) + queue["rest"] - queue["too_late"],
        will_expire=sum(reason in EXPIRES for reason in stops) + queue["too_late"],
        will_wait=sum(isinstance(each, Waits) for each in fates) + queue["paused"],
        stopped=Counter(reason for reason in stops if reason not in EXPIRES)
        + Counter({Reason.WITHDRAWN: queue["withdrawn"]}),
        refused=Counter(each.reason for each in fates if isinstance(each, Refused)),
        unchecked=queue["rest"],
        done_at=None if queue["rest"] else max(sends, default=None),
        expired_meanwhile=ended.count(conn, ended.Filter(state=State.EXPIRED, since=held_since, sender=sender)),
    )


def _queue(conn: Conn, sender: str, rates: Rates, start: datetime) -> Row:
    """What is due, in the order of its turns. Those of an event that is paused or withdrawn take no turn."""
    params = {
        "start": start,
        "sender": sender,
        "checked": CHECKED,
        "paid_kinds": [name for name, kind in catalog.read_kinds(conn).items() if kind.paid_broadcast],
        "gap": 1 / rates.bot_per_second,
        "paid_gap": 1 / rates.paid_per_second,
        "chat_gap": 1 / rates.chat_per_second,
    }
    with conn.transaction():
        # The planner expects many runs, and would sort a broadcast to find its one.
        conn.execute("SET LOCAL enable_sort = off")
        [queue] = without_jit(conn, _SUMMARY, params)
    if not (queue["rest"] and queue["may_run_out"]):
        return queue | {"too_late": 0}
    return queue | without_jit(conn, _TOO_LATE, params | {"halted": id_array(queue["halted"])})[0]


def _answer_in(conn: Conn, sender: str) -> timedelta:
    """The median of its recent requests. Only the latest of all senders are read, so a quiet one costs no search."""
    query = """
        SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY d.finished_at - a.started_at)
          FROM (SELECT id, sender, attempts, parts_total, finished_at FROM tellwell.deliveries
                 WHERE finished_at IS NOT NULL AND listed AND state = 'sent' ORDER BY finished_at DESC LIMIT 200) AS d
          JOIN tellwell.attempts AS a ON (a.delivery_id, a.number) = (d.id, d.attempts)
         WHERE d.sender = %s AND d.parts_total = 1
    """
    return scalar(conn, query, [sender]) or timedelta(0)


def _shut_topics(conn: Conn, sender: str, queue: Sequence[Facts]) -> dict[Topic, Reason]:
    """Telegram cannot be asked about a topic, so the last answer from each stands for it."""
    people = {each.delivery.recipient_id for each in queue if each.endpoint and each.endpoint.thread_id}
    answers = conn.execute(
        """
        SELECT DISTINCT ON (address, thread_id) address, thread_id, reason
          FROM unnest(%(people)s::text[]) AS person (id) CROSS JOIN LATERAL (
               SELECT d.address, d.thread_id, d.reason, d.finished_at
                 FROM tellwell.inbox AS i JOIN tellwell.deliveries AS d ON d.inbox_id = i.id
                WHERE i.recipient_id = person.id AND d.sender = %(sender)s AND d.purpose = 'notification'
                  AND d.finished_at IS NOT NULL AND (d.state = 'sent' OR d.reason = ANY (%(shuts)s))
                ORDER BY i.id DESC LIMIT 50) AS answered
         ORDER BY address, thread_id, finished_at DESC
        """,
        {"people": list(people), "sender": sender, "shuts": [*map(str, _SHUTS_A_TOPIC)]},
    )
    return {
        (row["address"], row["thread_id"]): Reason(row["reason"]) for row in answers if row["reason"] in _SHUTS_A_TOPIC
    }
