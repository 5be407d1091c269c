"""Reads what a decision needs, as it stands now."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

from db import deliveries
from db.connection import Conn, Row, id_array
from domain.composing import Action, Event
from domain.delivery import Delivery
from domain.facts import Chat, Facts, Person, strictest
from domain.hours import DAYS, Window
from domain.kinds import HOUSEKEEPING, Kind
from domain.live_check import Verdict
from domain.states import Preference, Purpose

_QUERY = f"""
    SELECT {deliveries.COLUMNS}, d.payload, d.verdict_send, d.verdict_reason, d.verdict_until,
           i.withdrawn_at IS NOT NULL AS withdrawn,
           i.series IS NOT NULL AND tellwell.is_superseded(i) AS superseded,
           e.key AS event_key, e.action_id, e.organizer, e.action_deadline,
           a.available IS NOT FALSE AS action_available,
           r.timezone, r.locale, r.preference, r.permitted, r.eligible, r.schedule_changed_at, r.digest_at,
           nullif(r.muted, '{{}}') AS muted, nullif(r.ignored_organizers, '{{}}') AS ignored_organizers,
           nullif(r.availability, '[]') AS availability, r.is_address,
           coalesce(named.migrated_to, target.chat_id) AS to_chat, target.thread_id AS to_thread,
           c.paused_at IS NOT NULL AS paused, c.access_epoch, c.resumed_at, c.ready_at, c.held_until,
           c.preference AS chat_preference,
           CASE WHEN r.is_address THEN (
               SELECT jsonb_agg(jsonb_build_array(owner.permitted, owner.preference))
                 FROM tellwell.recipients AS owner
                WHERE owner.chat_id IN (r.chat_id, named.migrated_to) AND NOT owner.is_address
                  AND (owner.thread_id IS NULL OR owner.thread_id = r.thread_id)) END AS owners
      FROM unnest(%s::bigint[]) WITH ORDINALITY AS wanted (id, place)
      JOIN tellwell.deliveries AS d USING (id)
      LEFT JOIN tellwell.inbox AS i ON i.id = d.inbox_id
      LEFT JOIN tellwell.events AS e ON e.id = d.event_id
      LEFT JOIN tellwell.actions AS a ON a.id = e.action_id
      LEFT JOIN tellwell.recipients AS r ON r.id = d.recipient_id
     CROSS JOIN LATERAL (SELECT d.purpose IN ('reply', 'button_removal') AS holds) AS fixed
     CROSS JOIN LATERAL (SELECT CASE WHEN fixed.holds THEN d.chat_id ELSE r.chat_id END AS chat_id,
                                CASE WHEN fixed.holds THEN d.thread_id ELSE r.thread_id END AS thread_id) AS target
      LEFT JOIN tellwell.chats AS named ON named.id = target.chat_id AND NOT fixed.holds
      LEFT JOIN tellwell.chats AS c ON c.id = coalesce(named.migrated_to, target.chat_id)
     ORDER BY wanted.place
"""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A delivery with its facts still unread, so that a row which cannot be read fails alone."""

    delivery: Delivery
    row: Row

    @property
    def payload(self) -> Any:
        return self.row["payload"]

    def verdict(self, now: datetime) -> Verdict | None:
        """The application's answer to a live check, while it holds."""
        until = self.row["verdict_until"]
        return Verdict(self.row["verdict_send"], self.row["verdict_reason"]) if until and now < until else None

    def description(self) -> dict[str, object]:
        """What a live check says of it."""
        delivery = self.delivery
        named = {name: self.row[name] for name in ("event_key", "action_id", "organizer")}
        return {"id": delivery.id, "recipient": delivery.recipient_id, "kind": delivery.kind, **named}

    def facts(self, kinds: Mapping[str, Kind]) -> Facts:
        row, delivery = self.row, self.delivery
        return Facts(
            delivery=delivery,
            kind=kinds.get(delivery.kind) if delivery.purpose is Purpose.NOTIFICATION else HOUSEKEEPING,
            person=_person(row),
            chat=_chat(row),
            organizer=row["organizer"],
            withdrawn=row["withdrawn"],
            superseded=row["superseded"],
            action_available=row["action_available"],
            action_deadline=row["action_deadline"],
        )


def claim(conn: Conn, ids: Collection[int]) -> list[Candidate]:
    """Locks the deliveries, in the order given. One that another transaction has locked is left out."""
    return _candidates(conn.execute(_QUERY + "FOR NO KEY UPDATE OF d SKIP LOCKED", [id_array(ids)]).fetchall())


def read(conn: Conn, ids: Collection[int]) -> list[Candidate]:
    return _candidates(conn.execute(_QUERY, [id_array(ids)]).fetchall())


def read_events(conn: Conn, ids: Collection[int]) -> dict[int, Event]:
    query = "SELECT *, octet_length(data::text) AS size FROM tellwell.events WHERE id = ANY (%s::bigint[])"
    return {row["id"]: _event(row) for row in conn.execute(query, [id_array(ids)]).fetchall()}


def read_event(conn: Conn, event_id: int) -> Event:
    return read_events(conn, [event_id])[event_id]


def _event(row: Row) -> Event:
    action = Action(row["action_id"], row["action_url"], row["action_label"], row["action_deadline"])
    return Event(
        kind=row["kind"],
        data=row["data"],
        occurred_at=row["occurred_at"],
        organizer=row["organizer"],
        action=None if action == Action() else action,
        silent=row["silent"],
        size=row["size"],
    )


def _candidates(rows: list[Row]) -> list[Candidate]:
    return [Candidate(deliveries.from_row(row), row) for row in rows]


def _person(row: Row) -> Person:
    if row["timezone"] is None:
        return Person()
    preference, permitted = Preference(row["preference"]), row["permitted"]
    for allowed, chosen in row["owners"] or ():
        permitted, preference = permitted and allowed, strictest([preference, Preference(chosen)])
    # A group's own /stop stands whoever is linked to it. A private chat's gives way to its person.
    if row["chat_preference"] and (row["to_chat"] < 0 or (row["is_address"] and not row["owners"])):
        preference = strictest([preference, Preference(row["chat_preference"])])
    return Person(
        timezone=row["timezone"],
        locale=row["locale"],
        preference=preference,
        permitted=permitted,
        eligible=row["eligible"],
        muted=frozenset(row["muted"] or ()),
        ignored_organizers=frozenset(row["ignored_organizers"] or ()),
        hours=tuple(map(_window, row["availability"] or ())),
        digest_at=row["digest_at"],
        schedule_changed_at=row["schedule_changed_at"],
    )


def _window(stored: Mapping[str, Any]) -> Window:
    end = time() if stored["to"] == "24:00" else time.fromisoformat(stored["to"])
    return Window(frozenset(map(DAYS.index, stored["days"])), time.fromisoformat(stored["from"]), end)


def _chat(row: Row) -> Chat | None:
    if row["to_chat"] is None:
        return None
    return Chat(
        id=row["to_chat"],
        thread_id=row["to_thread"],
        paused=row["paused"],
        access_epoch=row["access_epoch"] or 0,
        resumed_at=row["resumed_at"],
        ready_at=row["ready_at"],
        held_until=row["held_until"],
    )
