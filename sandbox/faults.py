"""Scripted failures, for `will_answer`.

`accept=True` carries the call out before it fails: the message arrives, and its sender cannot know.
"""

import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass

from sandbox.errors import TooManyRequests
from sandbox.records import Json


class Fault:
    accept: bool


@dataclass
class Error(Fault):
    """Any error in the Bot API's JSON form."""

    status: int
    description: str
    parameters: Json | None = None
    accept: bool = False


class Flood(Error):
    """A 429 that asks for a wait."""

    def __init__(self, seconds: int) -> None:
        refusal = TooManyRequests(seconds)
        super().__init__(refusal.status, refusal.description, refusal.parameters)


class ServerError(Error):
    """A 500 in JSON."""

    def __init__(self, accept: bool = False) -> None:
        super().__init__(500, "Internal Server Error: request aborted", accept=accept)


class Frozen(Error):
    """The bot's account is frozen."""

    def __init__(self) -> None:
        super().__init__(400, "Bad Request: FROZEN_METHOD_INVALID")


class PaidBroadcastRefused(Error):
    """The bot does not qualify for `allow_paid_broadcast`."""

    def __init__(self) -> None:
        super().__init__(400, "Bad Request: FLOODSKIP_NOT_ALLOWED")


class PeerFlood(Error):
    """A spam limit on the bot, with no word of how long it lasts."""

    def __init__(self) -> None:
        super().__init__(400, "Bad Request: PEER_FLOOD")


@dataclass
class Raw(Fault):
    """An HTTP answer with exactly this body."""

    status: int
    body: bytes | str
    accept: bool = False


@dataclass
class HtmlError(Fault):
    """A proxy's error page, which echoes the request's URL and so the token."""

    status: int = 502
    accept: bool = False


@dataclass
class NoAnswer(Fault):
    """Silence on an open connection, until the caller gives up."""

    accept: bool = True


@dataclass
class Disconnect(Fault):
    """The connection closes with no answer."""

    accept: bool = True


@dataclass
class NotHttp(Fault):
    """Bytes that are not HTTP, then the connection closes."""

    accept: bool = True


@dataclass
class Succeed(Fault):
    """No fault: a place in a sequence for a call that is handled as usual."""

    accept: bool = True


class Held(Fault):
    """The answer waits for `release()`. Whatever the call stores is stored on arrival."""

    def __init__(self, then: Fault | None = None) -> None:
        self.then = then or Succeed()
        self.accept = self.then.accept
        self.arrived = threading.Event()
        self.released: Future[None] = Future()
        # A running future cannot be cancelled, so a caller that hangs up does not spoil it for others.
        self.released.set_running_or_notify_cancel()

    def release(self) -> None:
        with suppress(InvalidStateError):
            self.released.set_result(None)
