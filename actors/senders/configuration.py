"""The senders that the settings and the installed plug-ins give a process."""

import hmac
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any, Protocol
from urllib.parse import quote

from actors.senders.plug_ins import PlugIn
from actors.senders.routes import plug_ins
from bot.outgoing.sender import TelegramSender
from bot.outgoing.token import TokenWatch
from bot.outgoing.transport import Session, Transport
from config import BotSettings, Settings
from db.content import files
from db.core.connection import Conn, Pool
from db.recipients import tickets
from db.senders import credentials, registry
from db.senders.roster import Roster
from domain.delivery import Result
from domain.messages.message import Message
from domain.senders.channels import Channel, channel_of
from domain.senders.pace import Rates
from domain.senders.routes import EMAIL, Envelope, Route, bot_route
from mail.sender import MailSender

# For saying goodbye to the server, and for recording the outcome.
_MAIL_LEASE_MARGIN_SECONDS = 10


class EndpointSender(Protocol):
    """Makes one request for each call, with no retry of its own, and says what it met.

    It may also have `async probe() -> Result`, which asks its server without sending, and `async close()`.
    """

    provider: str

    async def deliver(self, envelope: Envelope, message: Message) -> Result: ...


class Credential(Protocol):
    @property
    def fingerprint(self) -> str: ...

    def refresh(self, conn: Conn) -> None: ...

    async def probe(self) -> tuple[str, Result, str | None]:
        """The fingerprint that was tried, what it met, and a bot's username."""

    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class Configured:
    route: Route
    transport: EndpointSender
    credential: Credential
    rates: Rates
    in_flight: int
    # Longer than one of its requests can take, apart from the time that files need.
    lease: timedelta
    # How many messages a long text may be cut into. None for a channel that takes any length.
    max_parts: int | None

    @property
    def channel(self) -> Channel:
        return channel_of(self.route.channel)


class Senders:
    def __init__(self, settings: Settings, conn: Conn, pool: Pool, *, with_plug_ins: bool) -> None:
        self._settings, self._pool = settings, pool
        self._roster, self._session = Roster(settings), Session(settings)
        self._bots: dict[BotSettings, Configured] = {}
        self._others = [] if settings.smtp_url is None else [_mail(settings, tickets.secret(conn), pool)]
        self._others += [_plug_in(settings, each.name, each.load()) for each in plug_ins(settings) if with_plug_ins]
        self._is_new = True

    def refresh(self, conn: Conn) -> list[Configured] | None:
        """Takes replaced tokens into use. Returns all senders if one has come or gone, and None otherwise."""
        self._roster.refresh(conn)
        wanted = self._roster.bots.values()
        if not self._is_new and self._bots.keys() == set(wanted):
            for bot, sender in self._bots.items():
                if bot.token_file:
                    sender.credential.refresh(conn)
            return None
        bots = {bot: self._bots.get(bot) or _bot(self._settings, bot, self._session, self._pool) for bot in wanted}
        new = [sender for bot, sender in bots.items() if bot not in self._bots] + self._others * self._is_new
        with conn.transaction():
            # A stored bot was registered when it was added. Doing so again could bring back one that was just removed.
            stored = {bot.name for bot in wanted if bot.is_stored}
            registry.register(conn, [each.route for each in new if each.route.name not in stored])
            for each in new:
                registry.note_rates(conn, each.route.name, each.rates)
                each.credential.refresh(conn)
        self._bots, self._is_new = bots, False
        return [*bots.values(), *self._others]

    async def close(self) -> None:
        await self._session.close()


def _bot(settings: Settings, bot: BotSettings, session: Session, pool: Pool) -> Configured:
    transport = Transport(settings, bot.current_token(), session)
    return Configured(
        route=bot_route(bot.name),
        transport=TelegramSender(transport, markup=settings.markup, read_file=partial(files.read, pool)),
        credential=TokenWatch(bot, transport),
        rates=bot.rates,
        in_flight=settings.concurrency,
        lease=timedelta(seconds=settings.lease_seconds),
        max_parts=settings.max_parts,
    )


def _mail(settings: Settings, signing_key: bytes, pool: Pool) -> Configured:
    def message_id(envelope: Envelope) -> str:
        # Keyed, because another database has the same ids.
        name = f"{envelope.delivery_id}.{envelope.part}"
        return f"{name}.{hmac.digest(signing_key, f'message:{name}'.encode(), 'sha256').hex()[:16]}"

    def unsubscribe_url(envelope: Envelope) -> str | None:
        if envelope.notification_id is None:
            return None
        if settings.public_url is None:
            return f"mailto:{quote(settings.email_author().address, safe='@')}?subject=unsubscribe"
        ticket = tickets.for_unsubscribing(signing_key, envelope.notification_id, envelope.address)
        return f"{settings.public_url}/unsubscribe/{ticket}"

    def choice_url(envelope: Envelope, place: int) -> str | None:
        if envelope.notification_id is None or settings.public_url is None:
            return None
        ticket = tickets.for_answering_by_mail(signing_key, envelope.notification_id, envelope.address)
        return f"{settings.public_url}/answer/{ticket}/{place}"

    transport = MailSender(
        settings,
        message_id=message_id,
        unsubscribe_url=unsubscribe_url,
        choice_url=choice_url,
        read_file=partial(files.read, pool),
    )
    rate = settings.email_rate_per_second
    return Configured(
        route=Route(EMAIL, EMAIL),
        transport=transport,
        credential=_Account(EMAIL, transport),
        rates=Rates(bot_per_second=rate, chat_per_second=math.inf, group_per_minute=math.inf),
        in_flight=settings.email_connections,
        lease=timedelta(seconds=max(settings.lease_seconds, transport.longest_seconds + _MAIL_LEASE_MARGIN_SECONDS)),
        max_parts=channel_of(EMAIL).most_parts(settings.max_parts),
    )


def _plug_in(settings: Settings, name: str, factory: Callable[[Settings], Any]) -> Configured:
    plug_in = PlugIn(name, factory(settings), lease_seconds=settings.lease_seconds)
    return Configured(
        route=Route(name, name),
        transport=plug_in,
        credential=_Account(name, plug_in),
        rates=channel_of(name).rates(settings.rates),
        in_flight=settings.concurrency,
        lease=timedelta(seconds=settings.lease_seconds),
        max_parts=settings.max_parts,
    )


class _Account:
    """The credential of a sender that is no bot. It changes only with a restart."""

    def __init__(self, sender: str, transport: MailSender | PlugIn) -> None:
        self.fingerprint, self._transport = sender, transport
        self._is_known = False

    def refresh(self, conn: Conn) -> None:
        if not self._is_known:
            credentials.take_into_use(conn, self.fingerprint, self.fingerprint)
            self._is_known = True

    async def probe(self) -> tuple[str, Result, str | None]:
        return self.fingerprint, await self._transport.probe(), None

    async def close(self) -> None:
        await self._transport.close()
