"""A test's hold on the mail server. Every method is synchronous and safe to call from any thread."""

import ssl
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Self, TypeVar
from urllib.parse import quote

from sandbox.faults import Fault, Held
from sandbox.listener import HOST
from sandbox.mail.connection import FAULTS, PHASES, Options
from sandbox.mail.records import Mail, Transaction
from sandbox.mail.server import Server
from sandbox.mail.store import Store
from sandbox.script import Cue

T = TypeVar("T")
RECHECK_SECONDS = 0.01


class Mailbox:
    def __init__(
        self,
        port: int = 0,
        *,
        tls: ssl.SSLContext | None = None,
        starttls: ssl.SSLContext | None = None,
        login: tuple[str, str] | None = None,
        smtputf8: bool = True,
    ) -> None:
        if tls and starttls:
            raise ValueError("Give tls or starttls, not both")
        self.port = port
        self._options = Options(tls=tls, starttls=starttls, login=login, smtputf8=smtputf8)
        self._store = Store(time.time)
        self._server: Server | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        """With the user and the password, if the server asks for them."""
        login = self._options.login
        credentials = ":".join(quote(part, safe="") for part in login) + "@" if login else ""
        return f"{'smtps' if self._options.tls else 'smtp'}://{credentials}{HOST}:{self.port}"

    def start(self) -> None:
        """Serve in a background thread. Raises OSError when the port is busy."""
        self._server = Server(self._store, self._options, self.port)
        self.port = self._server.port

    def stop(self) -> None:
        server, self._server = self._server, None
        if server:
            server.stop()

    def follow(self, clock: Callable[[], float]) -> None:
        """Take the times of mails and transactions from this clock."""
        self._store.clock = clock

    # What happened

    def messages(self, address: str | None = None) -> list[Mail]:
        """The accepted mails, oldest first."""
        with self._store.lock:
            return [mail for mail in self._store.mails if address is None or mail.is_to(address)]

    @property
    def transactions(self) -> list[Transaction]:
        """Every try so far, refused ones too."""
        with self._store.lock:
            return list(self._store.transactions)

    def wait_for(self, predicate: Callable[[], T], timeout: float = 10) -> T:
        """Block until the predicate gives a true value, and return that value."""
        deadline = time.monotonic() + timeout
        while not (value := predicate()):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Still not true after {timeout} s and {len(self.transactions)} transactions")
            time.sleep(RECHECK_SECONDS)
        return value

    # Faults

    def will_answer(
        self, fault: Fault, *more_faults: Fault, at: str = "body", address: str | None = None, times: int | None = 1
    ) -> None:
        """Answer that step of the next transactions with these faults, one each, going through them `times` times."""
        if at not in PHASES:
            raise ValueError(f'"at" must be one of {", ".join(PHASES)}')
        if address is not None and PHASES.index(at) < PHASES.index("rcpt"):
            raise ValueError("The server knows no address before rcpt")
        for each in (fault, *more_faults):
            if not isinstance(each.then if isinstance(each, Held) else each, FAULTS):
                raise TypeError(f"A mail server's faults are {', '.join(kind.__name__ for kind in FAULTS)}")
        with self._store.lock:
            self._store.script.add((fault, *more_faults), at, address and address.lower(), times)

    @property
    def waiting_faults(self) -> list[Cue]:
        with self._store.lock:
            return [replace(cue) for cue in self._store.script.cues]

    def clear_faults(self) -> None:
        with self._store.lock:
            self._store.script.cues.clear()

    @property
    def accepts_connections(self) -> bool:
        return self._server is not None and self._server.is_open

    def refuse_connections(self) -> None:
        """Close the port and every open connection."""
        self._started().close()

    def accept_connections(self) -> None:
        self._started().open()

    def _started(self) -> Server:
        if self._server is None:
            raise RuntimeError("The mailbox is not running")
        return self._server
