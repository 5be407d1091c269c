"""A test's hold on the scripted CodeWhale server. Every method is synchronous and safe to call from any thread."""

import asyncio
import secrets
from collections.abc import Callable
from typing import Self, TypeVar

from sandbox.agent.routes import Call, Routes
from sandbox.agent.showcase import showcase
from sandbox.agent.steps import Script, Step
from sandbox.agent.threads import Threads
from sandbox.faults import Fault
from sandbox.listener import HOST, Listener
from sandbox.records import Json

T = TypeVar("T")


class ScriptedRuntime:
    def __init__(self, script: Script = showcase, *, port: int = 0, approval_timeout: float = 300) -> None:
        self.token = secrets.token_urlsafe(24)
        self._port = port
        self._threads = Threads(script, approval_timeout)
        self._routes = Routes(self._threads, self.token)

    def __enter__(self) -> Self:
        self._listener = Listener(self._routes.application(), self._port)
        return self

    def __exit__(self, *_: object) -> None:
        self.restart()
        self._listener.stop()

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self._listener.port}"

    def will_play(self, *steps: Step) -> None:
        """For every prompt from now on."""
        self._threads.script = lambda _: steps

    def will_follow(self, script: Script) -> None:
        self._threads.script = script

    def will_answer(self, route: str, *faults: Fault) -> None:
        self._inside(lambda: self._routes.faults.setdefault(route, []).extend(faults))

    def calls(self, route: str) -> list[Call]:
        return [call for call in list(self._routes.calls) if call.route == route]

    @property
    def prompts(self) -> list[str]:
        return [call.body.get("prompt", "") for call in self.calls("start")]

    @property
    def turns(self) -> list[Json]:
        return self._inside(lambda: [dict(turn) for each in self._threads.by_id.values() for turn in each.turns])

    @property
    def events(self) -> list[Json]:
        return self._inside(lambda: [event for each in self._threads.by_id.values() for event in each.events])

    @property
    def pending_approvals(self) -> list[str]:
        return self._inside(lambda: list(self._threads.approvals))

    @property
    def pending_questions(self) -> list[str]:
        return self._inside(lambda: list(self._threads.questions))

    def decide(self, approval: str, decision: str) -> None:
        """As another client of the same server would."""
        self._inside(lambda: self._threads.approvals.pop(approval).reply.set_result({"decision": decision}))

    def time_out(self, approval: str) -> None:
        """An approval, or a request's questions."""
        waiting = self._threads.questions if approval in self.pending_questions else self._threads.approvals
        self._inside(lambda: waiting.pop(approval).reply.set_result({"timeout": True}))

    def skip_event(self, seq: int) -> None:
        self._inside(lambda: self._routes.skipped.add(seq))

    def drop_streams(self) -> None:
        def drop() -> None:
            for transport in list(self._routes.streams):
                if isinstance(transport, asyncio.WriteTransport):
                    transport.abort()

        self._inside(drop)

    def restart(self, *, forget: bool = False) -> None:
        """Running turns end as interrupted. With `forget`, the threads are gone too."""

        def end_all() -> None:
            for thread in self._threads.by_id.values():
                self._threads.interrupt(thread)
            if forget:
                self._threads.by_id.clear()

        self._listener.close()
        self._inside(end_all)
        self._listener.open()

    def refuse_connections(self) -> None:
        self._listener.close()

    def accept_connections(self) -> None:
        self._listener.open()

    def _inside(self, work: Callable[[], T]) -> T:
        return self._listener.call(work)
