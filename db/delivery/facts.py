"""Reads what a decision needs, as it stands now."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import lru_cache
from typing import Any

from db.core.connection import Conn, Row, id_array, read_as
from db.delivery import deliveries
from db.messages import sent_messages
from domain.alerts.state import Alert, storm_proof
from domain.content.attachments import Album, Attachment
from domain.content.choices import Choice, Chosen
from domain.content.events import Action, Event, Link
from domain.content.kinds import HOUSEKEEPING, Kind
from domain.delivery.facts import Endpoint, Facts, Person, ReplyTarget
from domain.delivery.lifecycle import Delivery
from domain.delivery.live_check import Verdict
from domain.delivery.order import LONGEST_WAIT
from domain.recipients.consent import endpoint_decides, strictest
from domain.recipients.hours import DAYS, Window
from domain.senders.channels import channel_of
from domain.senders.routes import is_chat_address
from domain.states import Preference, Purpose
from domain.text.template_numbers import with_numerals

_NO_ACTION = Action()
_STAYING = ", ".join(f"'{purpose}'" for purpose in Purpose if not purpose.policy.follows_person)
_SERIES_KEEPS_FILES = """(i.series IS NOT NULL AND EXISTS (
    SELECT FROM tellwell.events WHERE series = i.series AND replaces AND attachments IS NOT NULL OFFSET 0))"""
_LEFT_AUDIENCE = "(i.by_audience AND NOT tellwell.is_member(i.recipient_id, e.audiences))"
_QUERY = f"""
    SELECT {deliveries.COLUMNS}, d.payload, d.sent_otherwise, d.verdict_send, d.verdict_reason, d.verdict_until,
           tellwell.withdrawn_at(i, e) IS NOT NULL AS withdrawn,
           -- One column for what few events have, since each column costs every send.
           CASE WHEN e.replaces OR i.taken OR d.id <> i.id OR {_SERIES_KEEPS_FILES} OR {_LEFT_AUDIENCE}
                  OR num_nonnulls(e.attachments, e.choices, e.paused_at, e.recalled_at, i.recalled_at,
                                  d.message_part, d.files_of, own.resumed_at, e.links, e.reply_to, e.alert_id,
                                  e.preview, e.pin, e.protect) > 0
           THEN json_build_object(
               'may_carry_files', e.attachments IS NULL AND (e.replaces OR {_SERIES_KEEPS_FILES}),
               'carried', CASE WHEN d.files_of IS NOT NULL THEN tellwell.carried_files(d) END,
               'published_at', tellwell.iso(e.published_at),
               'has_attachments', e.attachments IS NOT NULL, 'has_choices', e.choices IS NOT NULL,
               'has_links', e.links IS NOT NULL, 'has_options', num_nonnulls(e.preview, e.pin, e.protect) > 0,
               'alert', CASE WHEN e.alert_id IS NOT NULL THEN tellwell.alert_of(e) END,
               'reply_target', CASE WHEN e.reply_to IS NOT NULL THEN tellwell.reply_target(e, d, target.address) END,
               'replaces', e.replaces, 'taken', i.taken, 'event_paused', e.paused_at IS NOT NULL,
               'recalled', coalesce(i.recalled_at, e.recalled_at) IS NOT NULL,
               'chosen', (SELECT json_build_array(choice, actor_name, NOT starts_with(actor, 'telegram'))
                            FROM tellwell.answers WHERE notification_id = i.id),
               'chosen_elsewhere', CASE WHEN e.has_steps THEN (
                   SELECT ARRAY[choice, actor_name] FROM tellwell.answer_under(e.key, i.recipient_id)
                    WHERE notification_id <> i.id) END,
               'left_audience', {_LEFT_AUDIENCE} IS TRUE,
               'linked_at', CASE WHEN own.resumed_at IS NOT NULL THEN (
                   SELECT tellwell.iso(max(at)) FROM tellwell.recipient_changes
                    WHERE recipient_id = d.recipient_id AND changes #>> '{{chat_id,to}}' IS NOT NULL
                      AND coalesce(changes #>> '{{chat_id,bot}}', 'default') = d.sender AND actor <> 'telegram') END,
               'sent', (SELECT sent FROM (SELECT *, {sent_messages.ALERTS} FROM tellwell.sent_messages AS m
                         WHERE m.delivery_id = d.message_of AND m.part = d.message_part) AS sent)) END AS rare,
           CASE WHEN e.step > 0 THEN tellwell.is_overtaken(e.key, i.recipient_id)
                ELSE i.series IS NOT NULL AND tellwell.is_superseded(i) END AS superseded,
           e.key AS event_key, e.action_id, e.organizer, e.action_deadline,
           tellwell.is_open_for(a, e.id) AS action_available,
           r.timezone, r.locale, r.preference, r.permitted, r.eligible, r.schedule_changed_at, r.digest_at,
           nullif(r.muted, '{{}}') AS muted, nullif(r.ignored_organizers, '{{}}') AS ignored_organizers,
           r.availability::text AS availability,
           target.address AS to_address, target.thread_id AS to_thread,
           own.paused_at IS NOT NULL AS paused, own.access_epoch, own.resumed_at, own.ready_at, own.held_until,
           own.recent, greatest(r.snoozed_until, own.snoozed_until) AS snoozed_until,
           coalesce(moved.preference, named.preference) AS endpoint_preference,
           CASE WHEN d.recipient_id LIKE 'chat:%%' THEN (
               SELECT jsonb_agg(jsonb_build_array(owner.permitted, owner.preference,
                                                  {deliveries.PURPOSE} = 'gateway_call' AND d.kind = ANY (owner.muted),
                                                  tellwell.iso(owner.snoozed_until)))
                 FROM tellwell.addresses AS theirs JOIN tellwell.recipients AS owner ON owner.id = theirs.recipient_id
                WHERE theirs.address IN (link.address, named.migrated_to) AND theirs.sender = d.sender
                  AND (theirs.thread_id IS NULL OR theirs.thread_id = link.thread_id)) END AS owners,
           CASE WHEN d.kind <> ALL (ARRAY(SELECT name FROM tellwell.kinds WHERE ordered)) THEN NULL
           WHEN (SELECT tellwell.ordered_expansions()) IS NOT NULL
                AND tellwell.is_behind_expansion((SELECT tellwell.ordered_expansions()), d) THEN ARRAY[d.due_at, NULL]
           -- The endpoint's last request has lost its lease. Until the sweep finds it, no retry holds its place.
           WHEN own.lease IS NOT NULL AND own.lease = ANY (ARRAY(
               SELECT lease FROM tellwell.attempts WHERE lease_until <= (SELECT tellwell.now())))
           THEN ARRAY[own.ready_at, NULL] ELSE (
               SELECT ARRAY[coalesce(earlier.check_at, earlier.not_before),
                            CASE WHEN earlier.reason <> 'behind_earlier' THEN coalesce(earlier.retried_at, (
                                SELECT completed_at FROM tellwell.attempts
                                 WHERE delivery_id = earlier.id AND number = 1), earlier.unanswered_since) END]
                 FROM tellwell.deliveries AS earlier
                WHERE (earlier.state = 'pending' OR earlier.state = 'sending' AND NOT earlier.on_wire)
                  AND earlier.address = target.address AND earlier.sender = d.sender
                  AND (earlier.due_at, earlier.id) < (d.due_at, d.id) AND earlier.digest_id IS NULL
                  -- Nothing waits for one that is so far off, as when paused, and it must not hide those before it.
                  AND coalesce(earlier.check_at, earlier.not_before)
                      <= (SELECT tellwell.now() + interval '{LONGEST_WAIT.total_seconds()} s')
                  -- A call of the gateway, or an event with a priority of its own, passes less urgent ones.
                  AND (earlier.priority <= d.priority OR d.payload IS NULL AND e.priority IS NULL)
                  AND earlier.thread_id IS NOT DISTINCT FROM target.thread_id
                  AND earlier.kind = ANY (ARRAY(SELECT name FROM tellwell.kinds WHERE ordered))
                ORDER BY earlier.due_at DESC, earlier.id DESC LIMIT 1) END AS earlier
      FROM unnest(%s::bigint[]) WITH ORDINALITY AS wanted (id, place)
      JOIN tellwell.deliveries AS d USING (id)
      LEFT JOIN tellwell.inbox AS i ON i.id = d.inbox_id
      LEFT JOIN tellwell.events AS e ON e.id = d.event_id
      LEFT JOIN tellwell.actions AS a ON a.id = e.action_id
      LEFT JOIN tellwell.recipients AS r ON r.id = d.recipient_id
     CROSS JOIN tellwell.address_of(d.recipient_id, d.sender) AS link
      LEFT JOIN LATERAL (SELECT * FROM tellwell.endpoints WHERE address = link.address AND sender = d.sender OFFSET 0)
           AS named ON true
      LEFT JOIN tellwell.endpoints AS moved ON moved.address = named.migrated_to AND moved.sender = named.sender
     CROSS JOIN LATERAL (SELECT d.purpose IN ({_STAYING}) AS stays) AS purpose
     CROSS JOIN LATERAL (
           SELECT CASE WHEN stays THEN d.address ELSE coalesce(named.migrated_to, link.address) END AS address,
                  CASE WHEN stays THEN d.thread_id ELSE link.thread_id END AS thread_id) AS target
      -- OFFSET 0 keeps this an index lookup. Without it, a plan cached while the table was empty scans every endpoint.
      LEFT JOIN LATERAL (SELECT * FROM tellwell.endpoints WHERE address = target.address AND sender = d.sender OFFSET 0)
           AS own ON true
     ORDER BY wanted.place
"""


@dataclass(slots=True)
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
        return {"id": delivery.inbox_id, "recipient": delivery.recipient_id, "kind": delivery.kind, **named}

    def facts(self, kinds: Mapping[str, Kind]) -> Facts:
        row, delivery, rare = self.row, self.delivery, _rare(self.row["rare"])
        kind = kinds.get(delivery.kind) if delivery.purpose.policy.has_event else HOUSEKEEPING
        return Facts(
            delivery=delivery,
            kind=storm_proof(kind) if kind and rare.get("alert") and delivery.purpose.policy.has_event else kind,
            person=_person(row),
            endpoint=_endpoint(row),
            organizer=row["organizer"],
            withdrawn=row["withdrawn"],
            superseded=row["superseded"],
            action_available=row["action_available"],
            action_deadline=row["action_deadline"],
            sent_otherwise=row["sent_otherwise"],
            earlier_goes_at=row["earlier"] and row["earlier"][0],
            earlier_failing_since=row["earlier"] and row["earlier"][1],
            heeds_settings=delivery.purpose is not Purpose.GATEWAY_CALL or self.payload["heeds_settings"],
            **rare,
        )


def claim(conn: Conn, ids: Collection[int]) -> list[Candidate]:
    """Locks the deliveries, in the order given. One that another transaction has locked is left out."""
    return _candidates(conn.execute(_QUERY + "FOR NO KEY UPDATE OF d SKIP LOCKED", [id_array(ids)]).fetchall())


def read(conn: Conn, ids: Collection[int]) -> list[Candidate]:
    return _candidates(conn.execute(_QUERY, [id_array(ids)]).fetchall())


def read_events(conn: Conn, ids: Collection[int], *, stored_within: int | None = None) -> dict[int, Event]:
    """With `stored_within`, those whose data takes more bytes than that are left out, unread."""
    query = """
        SELECT e.id, e.kind, e.data, e.occurred_at, e.organizer, e.silent, e.attachments, e.translations,
               e.action_id, e.action_url, e.action_label, e.choices, e.action_translations, e.links,
               e.preview, e.protect,
               CASE WHEN e.has_steps THEN (SELECT tellwell.offered_until(events) FROM tellwell.events WHERE id = e.id)
                    ELSE e.action_deadline END AS action_deadline,
               octet_length(concat(e.data, e.translations)) AS size,
               (SELECT data::text FROM tellwell.kinds WHERE name = e.kind) AS types
          FROM unnest(%s::bigint[]) AS wanted (id),
               LATERAL (SELECT * FROM tellwell.events WHERE id = wanted.id OFFSET 0) AS e
         WHERE (pg_column_size(e.data) + coalesce(pg_column_size(e.translations), 0) > %s::integer) IS NOT TRUE
    """
    return {row["id"]: _event(row) for row in conn.execute(query, [id_array(ids), stored_within]).fetchall()}


def read_event(conn: Conn, event_id: int) -> Event:
    return read_events(conn, [event_id])[event_id]


def attachments_from(stored: Any) -> Album:
    return tuple(read_as(Attachment, each | {"place": place}) for place, each in enumerate(stored or ()))


def _event(row: Row) -> Event:
    choices = tuple(Choice(**each) for each in row["choices"] or ())
    types = _types(row["types"])
    action = Action(row["action_id"], row["action_url"], row["action_label"], row["action_deadline"], choices)
    return Event(
        id=row["id"],
        kind=row["kind"],
        data=with_numerals(row["data"], types),
        occurred_at=row["occurred_at"],
        organizer=row["organizer"],
        action=None if action == _NO_ACTION else action,
        silent=row["silent"],
        preview=bool(row["preview"]),
        protect=bool(row["protect"]),
        attachments=attachments_from(row["attachments"]),
        translations={name: with_numerals(each, types) for name, each in (row["translations"] or {}).items()},
        action_translations=row["action_translations"] or {},
        links=tuple(Link(**each) for each in row["links"] or ()),
        size=row["size"],
    )


@lru_cache(maxsize=256)
def _types(stored: str | None) -> Mapping[str, str]:
    """Those that a kind declares for its data."""
    return json.loads(stored or "{}") or {}


def _rare(stored: Row | None) -> Row:
    if stored is None:
        return {}
    sent = stored["sent"]
    return stored | {
        **{name: stored[name] and Chosen(*stored[name]) for name in ("chosen", "chosen_elsewhere")},
        **{name: stored[name] and datetime.fromisoformat(stored[name]) for name in ("published_at", "linked_at")},
        "sent": sent and sent_messages.from_row(sent),
        "alert": stored["alert"] and read_as(Alert, stored["alert"]),
        "reply_target": stored["reply_target"] and ReplyTarget(**stored["reply_target"]),
        "carried": attachments_from(stored["carried"]),
    }


def _candidates(rows: list[Row]) -> list[Candidate]:
    return [Candidate(deliveries.from_row(row), row) for row in rows]


def _person(row: Row) -> Person:
    """A chat: address also obeys the people who are linked to that chat, and anyone may be bound by their endpoint."""
    person = Person(snoozed_until=row["snoozed_until"]) if row["timezone"] is None else _own_settings(row)
    for permitted, chosen, has_muted_it, snoozed in row["owners"] or ():
        if snoozed and not person.is_snoozing(until := datetime.fromisoformat(snoozed)):
            person = replace(person, snoozed_until=until)
        # The gateway knows people only by their chats, so there their mutes count too.
        person = replace(person, muted=person.muted | {row["kind"]}) if has_muted_it else person
        preference = strictest([person.preference, Preference(chosen)])
        person = replace(person, permitted=person.permitted and permitted, preference=preference)
    if row["endpoint_preference"] not in (None, Preference.NORMAL) and endpoint_decides(
        is_private_chat=channel_of(row["channel"]).is_private_chat(row["to_address"]),
        has_people=bool(row["owners"]) or not is_chat_address(row["recipient_id"]),
    ):
        return replace(person, preference=strictest([person.preference, Preference(row["endpoint_preference"])]))
    return person


def _own_settings(row: Row) -> Person:
    return Person(
        timezone=row["timezone"],
        locale=row["locale"],
        preference=Preference(row["preference"]),
        permitted=row["permitted"],
        eligible=row["eligible"],
        muted=frozenset(row["muted"] or ()),
        ignored_organizers=frozenset(row["ignored_organizers"] or ()),
        hours=_hours(row["availability"]),
        digest_at=row["digest_at"],
        schedule_changed_at=row["schedule_changed_at"],
        snoozed_until=row["snoozed_until"],
    )


@lru_cache(maxsize=1024)
def _hours(stored: str) -> tuple[Window, ...]:
    return tuple(map(_window, json.loads(stored)))


def _window(stored: Mapping[str, Any]) -> Window:
    end = time() if stored["to"] == "24:00" else time.fromisoformat(stored["to"])
    return Window(frozenset(map(DAYS.index, stored["days"])), time.fromisoformat(stored["from"]), end)


def _endpoint(row: Row) -> Endpoint | None:
    if row["to_address"] is None:
        return None
    return Endpoint(
        address=row["to_address"],
        thread_id=row["to_thread"],
        paused=row["paused"],
        access_epoch=row["access_epoch"] or 0,
        resumed_at=row["resumed_at"],
        ready_at=row["ready_at"],
        held_until=row["held_until"],
        recent=row["recent"] or (),
    )
