"""Says what the message for a delivery's next request is made of, and takes it from the renderer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from actors.render import alert_messages
from actors.render.catalog import Catalog
from actors.render.relayed_calls import in_its_turn
from actors.render.renderer import CannotRender, Events, Texts
from db.content import lateness, splits, versions
from db.core.connection import Conn
from db.delivery import batches
from db.delivery.facts import Candidate
from db.messages import sent_messages
from domain.alerts.state import Alert
from domain.content import composition, local_times
from domain.content.attachments import Album
from domain.content.composition import DIGEST_ITEMS, Progress
from domain.content.events import Event
from domain.content.lateness import dated
from domain.content.plan import Plan, in_plain
from domain.content.welcome import greeting, welcome_for
from domain.delivery import Result
from domain.delivery import lifecycle as rules
from domain.delivery.backlog import can_follow, is_plain, joined
from domain.delivery.decision import Send
from domain.delivery.facts import Facts, Person, ReplyTarget
from domain.delivery.lifecycle import Delivery
from domain.gateway.call import relay_from_json
from domain.gateway.rescue import as_given, rescued
from domain.messages.message import Message, message_from_json
from domain.messages.revisions import revised, revision
from domain.messages.sent import Notice, SentMessage, as_edit_of
from domain.senders.routes import is_group
from domain.states import Operation, Purpose, Reason
from domain.text.formatted import Text


@dataclass(slots=True)
class Prepared:
    # With its operation, and with the attachments that it leaves out.
    delivery: Delivery
    message: Message
    part: int = 0
    total: int = 1
    # Those that a carrier's message stands for.
    items: Sequence[Delivery] = ()
    # What a revision makes the message say.
    notice: Notice | None = None


@dataclass(frozen=True, slots=True)
class _Composed:
    plan: Plan
    messages: list[Message]
    left_out: list[int]


class Preparer:
    """For one claim. Its methods raise TooSlow, CannotRender, NotYet and Needless."""

    def __init__(self, catalog: Catalog, texts: Texts, *, max_parts: int | None) -> None:
        self._texts = texts
        self._catalog, self._templates, self._max_parts = catalog, catalog.templates, max_parts

    def prepare(self, conn: Conn, candidate: Candidate, facts: Facts, send: Send, now: datetime) -> Prepared:
        prepared = self._prepare(conn, candidate, facts, send, now)
        return self._with_times(prepared, [facts]) if is_group(send.endpoint.address) else prepared

    def _prepare(self, conn: Conn, candidate: Candidate, facts: Facts, send: Send, now: datetime) -> Prepared:
        delivery = facts.delivery
        match delivery.purpose:
            case Purpose.REPLY:
                return Prepared(delivery, self._reply(candidate))
            case Purpose.REVISION:
                return self._revision(conn, facts, now)
            case Purpose.WELCOME_BACK:
                return Prepared(delivery, replace(self._welcome_back(candidate, facts, send), silent=send.silent))
            case Purpose.GATEWAY_CALL:
                return self._dated(conn, facts, send, self._relayed(conn, candidate, facts, send, now))
            case _:
                return self._dated(conn, facts, send, self._notification(conn, facts, send, now))

    def carrying(
        self, conn: Conn, carrier: Facts, send: Send, items: Sequence[tuple[Candidate, Facts]], *, more: bool
    ) -> Prepared:
        """The next message of a digest, a batch or a backlog. `more` says that it has items beyond those given."""
        delivery, ids = carrier.delivery, tuple(_event_id(each.delivery) for each, _ in items)
        match delivery.purpose:
            case Purpose.DIGEST:
                message, count = self._digest(carrier, ids)
            case Purpose.BATCH:
                if len(alerts := [facts.alert for _, facts in items if facts.alert]) == len(items):
                    target = items[0][1].reply_target or ReplyTarget()
                    message = replace(self._storm(conn, carrier, alerts, delivery.id), reply_to=target.message_id)
                else:
                    message = self._batch(carrier, ids)
                message, count = replace(message, silent=message.silent or batches.are_silent(conn, ids)), len(ids)
            case _:
                message, count = self._joined(conn, carrier, send, items)
        prepared = Prepared(
            delivery,
            replace(message, silent=message.silent or send.silent),
            delivery.parts_sent,
            delivery.parts_sent + (2 if more or count < len(items) else 1),
            [each.delivery for each, _ in items[:count]],
        )
        listed = [facts for _, facts in items[:DIGEST_ITEMS]]
        return self._with_times(prepared, listed) if is_group(send.endpoint.address) else prepared

    def plain_text(self, candidate: Candidate, facts: Facts) -> Message | None:
        """Its ordinary message, if that is one that can be joined with others."""
        if facts.delivery.purpose is Purpose.GATEWAY_CALL:
            messages = [as_given(relay_from_json(candidate.payload))]
        else:
            messages = self._composed(facts.delivery, facts.person, _UNTOUCHED).messages
        return (
            messages[0]
            if len(messages) == 1
            and is_plain(messages[0])
            and not (facts.reply_target or facts.alert or facts.has_options)
            else None
        )

    def _with_times(self, prepared: Prepared, about: Sequence[Facts]) -> Prepared:
        if prepared.delivery.plain or not local_times.may_hold_a_time(prepared.message):
            return prepared
        ids = tuple(each.delivery.event_id for each in about if each.delivery.event_id)
        alerts = [alert for each in about for alert in (each.alert, *((each.sent and each.sent.alerts) or ())) if alert]
        others = frozenset(moment for each in alerts for moment in (each.silenced_until, each.resolved_at))
        timezone, locale = about[0].person.timezone, about[0].person.locale
        known = self._texts.get(
            (local_times.Printed, ids, others, timezone, locale),
            ids,
            lambda events: local_times.printed(events.values(), others, timezone=timezone, locale=locale),
        )
        return replace(prepared, message=local_times.with_times(prepared.message, known))

    def _digest(self, digest: Facts, ids: tuple[int, ...]) -> tuple[Message, int]:
        delivery, person, continued = digest.delivery, digest.person, digest.delivery.parts_sent > 0

        def make(events: Events) -> tuple[Message, int]:
            listed = [events[each] for each in ids]
            text, count = composition.digest_part(
                self._templates, listed, person, continued=continued, plain=delivery.plain
            )
            return Message(text, silent=all(event.silent for event in listed[:count]), locale=person.locale), count

        return self._texts.get((Purpose.DIGEST, ids, continued, *_form(delivery, person)), ids, make)

    def _batch(self, batch: Facts, ids: tuple[int, ...]) -> Message:
        delivery, person, shown = batch.delivery, batch.person, ids[:DIGEST_ITEMS]

        def make(events: Events) -> Message:
            kind, listed = self._catalog.kinds[delivery.kind], [events[each] for each in shown]
            text = composition.batch_text(self._templates, kind, listed, person, count=len(ids), plain=delivery.plain)
            return Message(text, locale=person.locale)

        return self._texts.get((Purpose.BATCH, shown, len(ids), *_form(delivery, person)), shown, make)

    def _storm(self, conn: Conn, facts: Facts, alerts: Sequence[Alert], batch_id: int) -> Message:
        words = self._templates.words(facts.person.locale)
        message = alert_messages.storm(conn, self._texts, facts, alerts, words)
        return alert_messages.with_state(message, alerts, batch_id, facts.delivery.channel, words)

    def _joined(
        self, conn: Conn, backlog: Facts, send: Send, items: Sequence[tuple[Candidate, Facts]]
    ) -> tuple[Message, int]:
        messages: list[Message] = []
        # They fitted when they were gathered, but the person's language or the templates may have changed since.
        for candidate, facts in items:
            message = self.plain_text(candidate, facts)
            if message is None or (messages and not can_follow(messages, message)):
                break
            messages.append(message)
        if not messages:
            raise CannotRender(Result(Reason.CANNOT_RENDER, "its first text can no longer be joined with others"))
        message, last = joined(messages), items[len(messages) - 1][1]
        if backlog.delivery.plain and message.relay is None:
            message = in_plain(message)
        return self._dated(conn, last, send, Prepared(last.delivery, message)).message, len(messages)

    def _notification(self, conn: Conn, facts: Facts, send: Send, now: datetime) -> Prepared:
        delivery, carried = facts.delivery, facts.carried
        # Once a part is in the chat, other files would change which parts are left.
        if (facts.may_carry_files or carried) and not delivery.parts_sent:
            carried = versions.carry_overtaken_files(conn, delivery.id, now)
        progress = _progress(delivery, carried)
        # At another endpoint nothing of it has arrived, so it starts again from its first part.
        begun = delivery.parts_total > 1 and delivery.address == send.endpoint.address
        if begun and (delivery.parts_sent or delivery.doubts):
            progress = replace(progress, parts_sent=delivery.parts_sent, stored=splits.load(conn, delivery.id))
        person, part = facts.person, progress.parts_sent
        composed = self._composed(delivery, person, progress, facts.alert)
        split = composed.plan.split
        if len(split.pieces) > 1 and part >= len(composed.plan.albums) and split != progress.stored:
            splits.save(conn, delivery.id, split)
        message, edited = composed.messages[part], None
        # Once a new message may have arrived, an edit of the old one would hide that doubt.
        if facts.replaces and not (delivery.doubts and delivery.operation is Operation.SEND):
            last = sent_messages.last_of_series(conn, delivery.sender, delivery.inbox_id)
            where = (send.endpoint.address, send.endpoint.thread_id)
            if last and (edit := as_edit_of(last, composed.messages, *where, channel=delivery.channel)):
                message, edited = edit, last.delivery_id
        delivery = rules.operating(delivery, Operation.EDIT if edited else Operation.SEND, on=edited)
        if facts.has_choices:
            message = _with_own_buttons(message, delivery)
        if facts.alert and part + 1 == len(composed.messages):
            words = self._templates.words(person.locale)
            message = alert_messages.with_state(message, [facts.alert], delivery.id, delivery.channel, words)
        if facts.reply_target and not part:
            message = replace(message, reply_to=facts.reply_target.message_id)
        if send.silent:
            message = replace(message, silent=True)
        return Prepared(rules.without(delivery, composed.left_out), message, part, len(composed.messages))

    def _dated(self, conn: Conn, facts: Facts, send: Send, prepared: Prepared) -> Prepared:
        delivery, person = prepared.delivery, facts.person
        # Only one that has been tried, or has waited in line, has an address and can have been passed.
        if delivery.address is None or not (facts.kind and facts.kind.ordered):
            return prepared
        if prepared.part + 1 < prepared.total or delivery.operation is not Operation.SEND:
            return prepared
        if (written_at := lateness.written_at_if_passed(conn, delivery, send.endpoint)) is None:
            return prepared
        words = self._templates.words(person.locale)
        return replace(prepared, message=dated(prepared.message, written_at, person, words, plain=delivery.plain))

    def _composed(
        self, delivery: Delivery, person: Person, progress: Progress, alert: Alert | None = None
    ) -> _Composed:
        event_id = _event_id(delivery)
        return self._texts.get(
            (event_id, self._named(delivery), delivery.channel, person.timezone, person.locale, progress, alert),
            [event_id],
            lambda events: self._compose(delivery, events[event_id], person, progress, alert),
        )

    def _compose(
        self, delivery: Delivery, event: Event, person: Person, progress: Progress, alert: Alert | None = None
    ) -> _Composed:
        laid_out, left_out = composition.compose(
            self._templates,
            event,
            self._catalog.kinds[event.kind],
            person,
            progress,
            recipient=self._named(delivery),
            channel=delivery.channel,
            max_parts=self._max_parts,
            text_of=self._texts.text_of,
            alert=alert,
        )
        return _Composed(laid_out, composition.messages_of(laid_out, event, person.locale), left_out)

    def _revision(self, conn: Conn, facts: Facts, now: datetime) -> Prepared:
        delivery, person, sent, wanted = facts.delivery, facts.person, facts.sent, revision(facts, facts.sent, now)
        assert sent is not None
        assert wanted is not None
        delivery = rules.operating(delivery, wanted.operation, on=sent.delivery_id)
        if wanted.operation is Operation.DELETE:
            return Prepared(delivery, Message(Text(""), deletes=sent.album or (sent.message_id,)))
        if wanted.operation is Operation.PIN:
            return Prepared(delivery, Message(Text(""), edits=sent.message_id, pins=True))
        if wanted.is_of_alerts:
            return Prepared(delivery, replace(self._alerts_as_they_stand(conn, facts, sent), edits=sent.message_id))
        event_id, notice, form = _event_id(delivery), wanted.notice, sent.form
        stored = splits.load(conn, sent.delivery_id) if sent.part else None
        progress = replace(_progress(delivery, facts.carried), text_only=False)

        def make(events: Events) -> Message:
            event = events[event_id]
            last = Plan(stored).last if stored else self._compose(delivery, event, person, progress).plan.last
            words = (
                composition.notice_text(self._templates, notice, event, person, facts.answer) if notice else Text("")
            )
            edit = replace(revised(last, form, notice, words), preview=event.preview)
            return in_plain(edit) if delivery.plain else edit

        says = (event_id, stored, progress, form, notice, facts.answer, self._named(delivery))
        edit = self._texts.get((Purpose.REVISION, *says, *_form(delivery, person)), [event_id], make)
        return Prepared(delivery, replace(_with_own_buttons(edit, delivery), edits=sent.message_id), notice=notice)

    def _alerts_as_they_stand(self, conn: Conn, facts: Facts, sent: SentMessage) -> Message:
        delivery, person, alerts = facts.delivery, facts.person, sent.alerts or ()
        if delivery.event_id is None:
            return self._storm(conn, facts, alerts, sent.delivery_id)
        last = self._composed(delivery, person, _progress(delivery, ()), alerts[0]).messages[-1]
        words = self._templates.words(person.locale)
        return alert_messages.with_state(last, alerts, sent.delivery_id, delivery.channel, words)

    def _relayed(self, conn: Conn, candidate: Candidate, facts: Facts, send: Send, now: datetime) -> Prepared:
        relay = in_its_turn(conn, candidate.delivery, relay_from_json(candidate.payload), now)
        delivery = rules.operating(candidate.delivery, relay.traits.operation, on=None)
        parts = [as_given(relay)]
        if delivery.plain or delivery.as_documents or delivery.left_out:
            progress, words = _progress(delivery, ()), self._templates.words(facts.person.locale)
            blamed = (delivery.last_error or "").startswith(Reason.BUTTON_REFUSED)
            make = partial(rescued, relay, progress, words, max_parts=self._max_parts or 1, is_a_button_refused=blamed)
            parts = self._texts.get((relay, progress, words, blamed), [], lambda _: make())
        part = min(delivery.parts_sent, len(parts) - 1)
        return Prepared(delivery, replace(parts[part], silent=send.silent), part, len(parts))

    def _welcome_back(self, candidate: Candidate, facts: Facts, send: Send) -> Message:
        delivery, person, welcome = facts.delivery, facts.person, welcome_for(candidate.payload, send.endpoint.address)

        def make(_: Events) -> Message:
            return greeting(self._templates, welcome, person, plain=delivery.plain)

        return self._texts.get((Purpose.WELCOME_BACK, welcome, *_form(delivery, person)), [], make)

    def _reply(self, candidate: Candidate) -> Message:
        message = message_from_json(candidate.payload)
        if not candidate.delivery.plain:
            return message
        return self._texts.get((Purpose.REPLY, message), [], lambda _: in_plain(message))

    def _named(self, delivery: Delivery) -> str | None:
        personal = self._catalog.personal_kinds
        # A revision does not have its event's kind.
        is_personal = bool(personal) if delivery.purpose is Purpose.REVISION else delivery.kind in personal
        return delivery.recipient_id if is_personal else None


_UNTOUCHED = Progress()


def _progress(delivery: Delivery, carried: Album) -> Progress:
    if not (delivery.attempts or delivery.plain or delivery.as_documents or delivery.left_out or carried):
        return _UNTOUCHED
    return Progress(
        plain=delivery.plain,
        as_documents=tuple(delivery.as_documents or ()),
        left_out=tuple(delivery.left_out or ()),
        text_only=rules.must_save_the_text(delivery),
        carried=carried,
    )


def _with_own_buttons(message: Message, delivery: Delivery) -> Message:
    """The rest of the message is rendered once for all who get it."""
    rows = tuple(
        tuple(replace(each, data=f"{each.data}{delivery.inbox_id}") if each.data else each for each in row)
        for row in message.buttons
    )
    return replace(message, buttons=rows)


def _form(delivery: Delivery, person: Person) -> tuple[str, str, bool]:
    return person.timezone, person.locale, delivery.plain


def _event_id(delivery: Delivery) -> int:
    assert delivery.event_id is not None
    return delivery.event_id
