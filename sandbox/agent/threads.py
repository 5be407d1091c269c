"""The scripted runtime's threads and turns. All of it runs on the server's event loop."""

import asyncio
import itertools
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sandbox.agent.steps import Approve, Fail, Gate, Question, Say, Script, Step, Think, Wait
from sandbox.records import Json


class TurnFailed(Exception):
    pass


class _Interrupted(Exception):
    pass


@dataclass(slots=True)
class Thread:
    record: Json
    turns: list[Json] = field(default_factory=list)
    events: list[Json] = field(default_factory=list)
    grew: asyncio.Event = field(default_factory=asyncio.Event)
    playing: asyncio.Task[None] | None = None
    interrupted: bool = False

    @property
    def latest_seq(self) -> int:
        return self.events[-1]["seq"] if self.events else 0


@dataclass(slots=True)
class Pending:
    thread: Thread
    payload: Json
    reply: asyncio.Future[Json]


class Threads:
    def __init__(self, script: Script, approval_timeout: float) -> None:
        self.script = script
        self.by_id: dict[str, Thread] = {}
        self.approvals: dict[str, Pending] = {}
        self.questions: dict[str, Pending] = {}
        # Until its turn ends, a question that has expired is still listed, and an answer to it is discarded.
        self.expired: dict[str, Pending] = {}
        self._approval_timeout = approval_timeout
        self._seq, self._ids = itertools.count(1), itertools.count(1)

    def create(self, settings: Json) -> Thread:
        thread = Thread({**settings, "id": self._id("thr")})
        self.by_id[thread.record["id"]] = thread
        self._emit(thread, "thread.started", {"thread": thread.record})
        return thread

    def start(self, thread: Thread, steps: Iterable[Step]) -> Json:
        turn = {"id": self._id("turn"), "status": "in_progress"}
        thread.turns.append(turn)
        self._emit(thread, "turn.started", {"turn": dict(turn)})
        thread.playing = asyncio.create_task(self._play_turn(thread, steps))
        return turn

    def ask_to_stop(self, thread: Thread) -> None:
        """A waiting approval holds the turn until it is settled."""
        if any(pending.thread is thread for pending in self.approvals.values()):
            thread.interrupted = True
            self._emit(thread, "turn.interrupt_requested", {})
        else:
            self.interrupt(thread)

    def interrupt(self, thread: Thread) -> None:
        if thread.playing is not None:
            thread.playing.cancel()
            self._emit(thread, "turn.interrupt_requested", {})
            self._end(thread, {"status": "interrupted"})

    def _end(self, thread: Thread, outcome: Json) -> None:
        thread.playing, thread.interrupted = None, False
        self.expired = {key: pending for key, pending in self.expired.items() if pending.thread is not thread}
        thread.turns[-1] |= outcome
        self._emit(thread, "turn.completed", {"turn": dict(thread.turns[-1])})

    def _id(self, prefix: str) -> str:
        return f"{prefix}_{next(self._ids)}"

    def _emit(self, thread: Thread, name: str, payload: Json, item: str | None = None) -> None:
        envelope = {
            "schema_version": 1,
            "seq": next(self._seq),
            "previous_seq": thread.latest_seq,
            "event": name,
            "kind": name,
            "thread_id": thread.record["id"],
            "turn_id": thread.turns[-1]["id"] if thread.turns else None,
            "item_id": item,
            "timestamp": datetime.fromtimestamp(time.time(), UTC).isoformat(),
            "payload": payload,
        }
        thread.events.append(envelope)
        thread.grew.set()
        thread.grew = asyncio.Event()

    async def _play_turn(self, thread: Thread, steps: Iterable[Step]) -> None:
        try:
            await self._play(thread, steps)
        except TurnFailed as failure:
            self._end(thread, {"status": "failed", "error": str(failure)})
        except _Interrupted:
            self._end(thread, {"status": "interrupted"})
        else:
            self._end(thread, {"status": "completed"})

    async def _play(self, thread: Thread, steps: Iterable[Step]) -> None:
        """Text belongs to one message until the agent asks for something."""
        item, said = self._id("item"), ""
        for step in steps:
            if isinstance(step, Approve | Question):
                self._complete(thread, item, said)
                item, said = self._id("item"), ""
            match step:
                case Say():
                    for piece in step.pieces():
                        self._emit(thread, "item.delta", {"kind": "agent_message", "delta": piece}, item)
                        await asyncio.sleep(step.pause)
                    said += step.text
                case Think(text):
                    self._emit(thread, "item.delta", {"kind": "agent_reasoning", "delta": text}, self._id("item"))
                case Wait(seconds):
                    await asyncio.sleep(seconds)
                case Gate():
                    await asyncio.wrap_future(step.opened)
                case Approve():
                    await self._play(thread, step.allowed if await self._approved(thread, step) else step.denied)
                case Question():
                    await self._ask(thread, step)
                case Fail(error):
                    raise TurnFailed(error)
        self._complete(thread, item, said)

    def _complete(self, thread: Thread, item: str, said: str) -> None:
        if said:
            record = {"id": item, "kind": "agent_message", "status": "completed", "summary": said[:80], "detail": said}
            self._emit(thread, "item.completed", {"item": record}, item)

    async def _approved(self, thread: Thread, step: Approve) -> bool:
        key = self._id("approval")
        item = None if step.input is None else self._start_tool(thread, key, step.tool, dict(step.input))
        payload = {"id": key, "approval_id": key, "tool_name": step.tool, "description": step.description}
        self._emit(thread, "approval.required", payload)
        decided: Json = {"decision": "allow", "auto": True}
        if not thread.record.get("auto_approve"):
            decided = await self._reply(self.approvals, thread, payload, self._approval_timeout)
        if decided.get("timeout"):
            self._emit(thread, "approval.timeout", {"approval_id": key, "timeout_secs": self._approval_timeout})
        allowed = decided.get("decision") == "allow"
        if allowed and decided.get("remember"):
            thread.record["auto_approve"] = True
        self._emit(thread, "approval.decided", {"approval_id": key, "decision": "deny", "remember": False} | decided)
        if thread.interrupted:
            raise _Interrupted
        if item is not None:
            self._end_item(thread, item, "completed" if allowed else "failed")
        return allowed

    def _start_tool(self, thread: Thread, key: str, name: str, given: Json) -> Json:
        item = {"id": self._id("item"), "kind": "tool_call", "status": "in_progress", "summary": f"{name} started"}
        tool = {"id": key, "name": name, "input": given}
        self._emit(thread, "item.started", {"item": item, "tool": tool}, item["id"])
        return item

    def _end_item(self, thread: Thread, item: Json, status: str) -> None:
        self._emit(thread, f"item.{status}", {"item": item | {"status": status}}, item["id"])

    async def _ask(self, thread: Thread, step: Question) -> None:
        questions = [
            {
                "id": f"q{number}",
                "question": question,
                "options": [{"label": label} for label in options],
                "multi_select": question in step.several,
                "allow_free_text": question not in step.options_only,
            }
            for number, (question, options) in enumerate(step.questions.items(), 1)
        ]
        key = self._id("input")
        item = self._start_tool(thread, key, "request_user_input", {"questions": questions})
        payload = {"id": key, "request": {"questions": questions}}
        self._emit(thread, "user_input.required", payload)
        if (await self._reply(self.questions, thread, payload, self._approval_timeout)).get("timeout"):
            self.expired[key] = Pending(thread, payload, asyncio.get_running_loop().create_future())
            status = {"id": self._id("item"), "kind": "status", "summary": "User input timed out"}
            self._end_item(thread, status, "completed")
            self._end_item(thread, item, "failed")
        else:
            self._emit(thread, "user_input.answered", {"id": key, "input_id": key})
            self._end_item(thread, item, "completed")

    async def _reply(self, waiting: dict[str, Pending], thread: Thread, payload: Json, seconds: float | None) -> Json:
        pending = waiting[payload["id"]] = Pending(thread, payload, asyncio.get_running_loop().create_future())
        try:
            async with asyncio.timeout(seconds):
                return await pending.reply
        except TimeoutError:
            return {"timeout": True}
        finally:
            waiting.pop(payload["id"], None)
