"""One request, from the commit of its attempt to the report of what it met."""

import logging
import time
from dataclasses import dataclass
from datetime import datetime

from actors.senders.configuration import EndpointSender
from config import diagnostic
from db.delivery import attempts
from domain.delivery import Result
from domain.delivery.facts import Endpoint
from domain.messages.message import Message
from domain.messages.sent import Notice
from domain.senders.routes import Envelope
from domain.states import Reason

log = logging.getLogger("tellwell.worker")


@dataclass(slots=True)
class Request:
    attempt: attempts.Start
    envelope: Envelope
    message: Message
    asked_at: datetime
    # The reading of the monotonic clock at which the lease or the deadline is gone.
    stale_at: float
    # What a revision makes the message say.
    notice: Notice | None
    # As it was when the request left.
    endpoint: Endpoint

    def report(self, result: Result, elapsed_ms: int | None = None) -> "Report":
        return Report(self.attempt.delivery_id, self.attempt.lease, result, elapsed_ms, self)


@dataclass(slots=True)
class Report:
    delivery_id: int
    lease: int
    result: Result
    elapsed_ms: int | None = None
    # None from the sweep, which speaks for a silent worker.
    request: Request | None = None

    @property
    def message(self) -> Message | None:
        return self.request.message if self.request else None


async def send(sender: EndpointSender, request: Request) -> Report:
    began = time.monotonic()
    if began >= request.stale_at:
        result = Result(Reason.NOT_STARTED, "the lease or the deadline was gone before the request left")
    else:
        try:
            result = await sender.deliver(request.envelope, request.message)
        except Exception as error:
            log.exception("A sender raised")
            result = Result(Reason.SENDER_ERROR, diagnostic(error))
    return request.report(result, round((time.monotonic() - began) * 1000))
