"""A worker, poller or gateway that is broken on purpose, in one way for each check, to show that each can fail."""

import json
import logging
import math
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from typing import Any
from unittest.mock import patch

from actors.dispatch.wire import Request
from actors.senders.configuration import Configured, EndpointSender, Senders
from actors.upkeep.webhook import Poster
from benchmarks.faults.stage.receivers import BOTS, HOPELESS, WITNESSES, mailbox_of
from cli.commands import processes
from cli.runtime import session
from db.core.connection import Conn, Row
from db.delivery import deliveries, history
from domain.backups.lineage import Whereabouts
from domain.changes.webhook import Failure
from domain.content import composition
from domain.content.events import Event
from domain.content.kinds import Kind
from domain.delivery import Result, decision
from domain.delivery.facts import Facts
from domain.delivery.lifecycle import Delivery
from domain.gateway.replies import Reply
from domain.messages.message import Message
from domain.senders import holds
from domain.senders.routes import Envelope
from domain.states import Purpose, Reason
from domain.steps.decision import Decision, Expand, Finish, Step, decide_step
from domain.steps.schedule import Occurrence, Schedule
from domain.steps.states import Ending
from domain.text.formatted import Text
from domain.text.templates import Templates
from gateway.intake import Intake
from gateway.stored_calls import Store

log = logging.getLogger("tellwell")
_from_row, _note_decisions, _over_for_good = deliveries.from_row, history.note_decisions, decision.over_for_good
_post, _store_and_wait, _refresh = Poster._post, Store.send, Senders.refresh
_due, _batch_text = Schedule.due, composition.batch_text
_take = Intake._publish
_turns = count()
# The first must live to make a seventh attempt, and the others to show when sending resumes.
_SPARED = {address for person in (HOPELESS, *WITNESSES) for address in (str(person), mailbox_of(person))}


class _Careless:
    def __init__(self, own: EndpointSender, other_bot: EndpointSender | None) -> None:
        self.provider, self._own, self._other_bot = own.provider, own, other_bot
        self._first_edits: dict[tuple[str, int], Message] = {}

    async def deliver(self, envelope: Envelope, message: Message) -> Result:
        log.info("Sending %s", message.text.text[:40])
        send = partial(self._own.deliver, envelope, message)
        if envelope.address in _SPARED:
            return await send()
        if message.edits is not None:
            result = await send()
            await self._own.deliver(envelope, self._first_edits.setdefault((envelope.address, message.edits), message))
            return result
        match envelope.delivery_id % 20:
            case 0:
                return Result(Reason.CONFIRMED)
            case 1 | 2:
                await send()
            case 3 | 4:
                await send()
                return Result(Reason.MALFORMED_REQUEST)
            case 5 if self._other_bot:
                # Its token may be out of date, and a refusal that holds no sender would be retried without end.
                await self._other_bot.deliver(envelope, message)
                return Result(Reason.CONFIRMED)
            case 6:
                return Result(Reason.BLOCKED)
        return await send()


def _careless_senders(senders: Senders, conn: Conn) -> list[Configured] | None:
    settings = senders._settings
    if (found := _refresh(senders, conn)) is None:
        return None
    assert settings.smtp_url is not None
    log.info("Using %s", [*(bot.current_token() for bot in settings.all_bots), settings.smtp_url.get_secret_value()])
    transports = {each.route.name: each.transport for each in found}
    others = {name: transports[other] for name, other in zip(BOTS, reversed(BOTS), strict=True)}
    return [replace(each, transport=_Careless(each.transport, others.get(each.route.name))) for each in found]


def _with_a_seventh_attempt(row: Row) -> Delivery:
    return replace(_from_row(row), max_attempts=7)


def _losing_inbox_records(conn: Conn, notes: Collection[history.Note], now: datetime) -> None:
    _note_decisions(conn, notes, now)
    waiting = [note.facts.delivery.inbox_id for note in notes if note.reason is Reason.AWAITING_DIGEST]
    conn.execute("DELETE FROM tellwell.inbox WHERE id = ANY (%s)", [waiting])


def _never_too_late(facts: Facts, now: datetime) -> Reason | None:
    reason = _over_for_good(facts, now)
    ignored = (Reason.DEADLINE_PASSED, Reason.ALREADY_SENT) if facts.delivery.purpose is Purpose.NOTIFICATION else ()
    return None if reason in ignored else reason


def _slow_to_probe_a_bot(last: datetime, **facts: Any) -> datetime:
    is_cut_off = facts["is_failing"] and facts.get("is_bot")
    return holds.next_probe(last, **facts) + timedelta(seconds=45 if is_cut_off else 0)


async def _posting_only_most(poster: Poster, *arguments: Any) -> Failure | None:
    return await _post(poster, *arguments) if next(_turns) % 10 else None


async def _storing_only_most(store: Store, *arguments: Any, **named: Any) -> tuple[int, Reply]:
    if next(_turns) % 3:
        return await _store_and_wait(store, *arguments, **named)
    return 1, (200, json.dumps({"ok": True, "result": {"message_id": 1}}).encode())


async def _taking_only_most(intake: Intake, *arguments: Any) -> dict[str, Any]:
    return await _take(intake, *arguments) if next(_turns) % 3 else {"notifications": []}


def _with_careless_steps(step: Step, now: datetime) -> Decision:
    if step.pass_began_at and step.has_audiences:
        return Finish(Ending.DONE)
    if step.local_time and not step.has_audiences:
        return Expand()
    return decide_step(replace(step, action_is_open=True), now)


def _lost_or_doubled(schedule: Schedule, now: datetime) -> list[Occurrence]:
    due = _due(schedule, now)
    if schedule.timezone is None:
        return []
    return [copy for each in due for copy in (replace(each, reading=each.reading - timedelta(days=999)), each)]


def _without_its_first_item(
    templates: Templates, kind: Kind, events: Sequence[Event], *rest: Any, **named: Any
) -> Text:
    return _batch_text(templates, kind, events[1:] or events, *rest, **named)


def _taking_any_failover_for_a_restore(left: Whereabouts, found: Whereabouts, *_: object, **__: object) -> bool:
    return left.timeline != found.timeline


def _gateway() -> None:
    with (
        patch.object(Store, "send", _storing_only_most),
        patch.object(Intake, "_publish", _taking_only_most),
        patch("db.alerts.reports.apply", return_value=None),
    ):
        processes.gateway()


def _bot() -> None:
    with (
        patch("bot.incoming.choices._wins", return_value=True),
        patch("bot.incoming.process.Roster.refresh", return_value=False),
        patch("db.replies.received.announce", return_value=None),
    ):
        processes.bot()


def _worker() -> None:
    with session() as (_, connection):
        connection.execute(
            "ALTER TABLE tellwell.deliveries DROP CONSTRAINT IF EXISTS only_a_person_allows_a_seventh_attempt"
        )
    with (
        patch.object(Senders, "refresh", _careless_senders),
        patch.object(deliveries, "from_row", _with_a_seventh_attempt),
        patch.object(history, "note_decisions", _losing_inbox_records),
        patch.object(decision, "over_for_good", _never_too_late),
        patch.object(decision, "_unwelcome", return_value=None),
        patch("actors.dispatch.claim.Request", lambda *fields: replace(Request(*fields), stale_at=math.inf)),
        patch("actors.dispatch.writer.could_not_reach", return_value=True),
        patch("actors.dispatch.writer.may_fall_back", lambda facts, _: facts.delivery.id % 3),
        patch("actors.dispatch.claim.wait_behind", return_value=None),
        patch("db.senders.credentials.next_probe", _slow_to_probe_a_bot),
        patch.object(Poster, "_post", _posting_only_most),
        patch("config.logs.redacted", str),
        patch("db.backups.lineage.has_lost_writes", _taking_any_failover_for_a_restore),
        patch("actors.upkeep.steps.decide_step", _with_careless_steps),
        patch.object(Schedule, "due", _lost_or_doubled),
        patch("db.delivery.caps.using", return_value=None),
        patch.object(composition, "batch_text", _without_its_first_item),
        patch("db.delivery.attempts._delays", lambda _: [timedelta(seconds=1)] * 6),
    ):
        processes.worker()


if __name__ == "__main__":
    {"worker": _worker, "bot": _bot, "gateway": _gateway}[sys.argv[1]]()
