"""What a process delivers with, for one sender."""

import os
import secrets
import socket
from dataclasses import dataclass

from actors.dispatch.live_check import Checker
from actors.render.catalog import Catalog
from actors.render.renderer import Renderer
from actors.senders.configuration import Configured
from db.delivery.queue import Queue


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    worker: str
    sender: Configured
    queue: Queue
    # Whether it takes recalled messages back while all sending is paused.
    recalls_in_a_pause: bool
    catalog: Catalog
    renderer: Renderer
    checker: Checker | None

    @property
    def has_paid_lane(self) -> bool:
        """Only Telegram sells a faster pace."""
        return self.sender.channel.has_paid_lane and self.catalog.has_paid_kinds


def process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}"
