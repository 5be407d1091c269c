"""A CodeWhale server as the runtime: JSON over HTTP, with server-sent events."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp

from bridge.codewhale.events import ToolCalls, read_event, read_thread, text
from bridge.runtime import FILE_REFUSED, NotFound, Refused, RuntimeTrouble, Unanswered
from bridge.settings import BridgeSettings
from domain.bridge.events import Ask, Asked, Choice, Effect, PromptFile, Settled, Subject, ThreadEvent, ThreadView
from domain.json_values import at, parsed

# Seconds of silence after which a stream counts as dead: three of the server's keep-alives.
_SILENCE = 45
# Stored events are replayed without a pause, so this many seconds of silence mean that there are no more.
_END_OF_HISTORY = 10
# The most events that the server replays. It keeps the newest, and a tool call starts shortly before its approval
# request.
_LONGEST_REPLAY = 4096
_UNREADABLE = "The agent's answer could not be read."


class CodeWhale:
    name = "codewhale"
    outlives_bridge = True

    def __init__(self, settings: BridgeSettings) -> None:
        self._settings = settings
        self._token = settings.bridge_runtime_token.get_secret_value() if settings.bridge_runtime_token else ""
        # Unlimited, because each running turn keeps a connection.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), headers={"Authorization": f"Bearer {self._token}"}
        )
        self._policy = {
            "mode": settings.bridge_mode,
            "allow_shell": settings.bridge_allow_shell,
            "trust_mode": settings.bridge_trust_mode,
            "auto_approve": settings.bridge_auto_approve,
        }

    async def describe(self) -> list[str]:
        info, place = await self._call("GET", "runtime/info"), await self._call("GET", "workspace/status")
        lines = [f"Runtime: CodeWhale {text(info, 'version')}", f"Workspace: {text(place, 'workspace')}"]
        if at(place, "git_repo"):
            counts = ", ".join(f"{at(place, kind)} {kind}" for kind in ("staged", "unstaged", "untracked"))
            lines.append(f"Branch: {text(place, 'branch')} ({counts})")
        return lines

    async def new_thread(self, model: str | None) -> str:
        workspace = self._settings.bridge_workspace
        body = self._policy | _model(model) | ({"workspace": str(workspace)} if workspace else {})
        return _required(text(await self._call("POST", "threads", body), "id"))

    async def open(self, thread: str) -> ThreadView:
        view = read_thread(await self._call("GET", _path("threads", thread)))
        if view is None:
            raise Unanswered(_UNREADABLE)
        return view

    async def read(self, thread: str) -> ThreadView:
        view = await self.open(thread)
        if any(ask.question is None for ask in view.pending):
            # A failure here must not keep the caller from stopping the turn. The request's own event brings its subject
            # later.
            with suppress(RuntimeTrouble):
                return await self._with_subjects(thread, view)
        return view

    async def accepts(self, media_type: str) -> bool:
        """A turn's request has a field for text and none for files."""
        return False

    async def start(self, thread: str, prompt: str, model: str | None, files: Sequence[PromptFile] = ()) -> str:
        if files:
            raise Refused(FILE_REFUSED)
        # No approval policy is sent: the thread has one, and sending it again could undo a person's "always allow".
        body = {"prompt": prompt} | _model(model)
        return _required(text(await self._call("POST", _path("threads", thread, "turns"), body), "turn", "id"))

    async def compact(self, thread: str) -> str:
        answer = await self._call("POST", _path("threads", thread, "compact"), {"reason": "Asked for in Telegram"})
        return _required(text(answer, "turn", "id"))

    async def must_wait(self, thread: str) -> bool:
        return False

    async def interrupt(self, thread: str, turn: str) -> None:
        await self._call("POST", _path("threads", thread, "turns", turn, "interrupt"))
        # An approval that is left waiting would hold the interrupted turn until it timed out.
        view = await self.open(thread)
        for ask in view.pending if view.running == turn else ():
            if ask.question is None:
                with suppress(NotFound):
                    await self.answer(thread, [(ask, Choice(Effect.DENY, "Deny"))])

    async def answer(self, thread: str, answers: Sequence[tuple[Ask, Choice]]) -> None:
        ask, choice = answers[0]
        if ask.question is None:
            allowed, lasting = choice.effect is not Effect.DENY, choice.effect is Effect.ALLOW_ALWAYS
            body = {"decision": "allow" if allowed else "deny", "remember": lasting}
            await self._call("POST", _path("approvals", ask.request), body)
        else:
            listed = [{"id": each.question, "label": chosen.label, "value": chosen.value} for each, chosen in answers]
            await self._call("POST", _path("user-input", thread, ask.request), {"answers": listed})

    async def events(self, thread: str, *, since: int, until: int | None) -> AsyncGenerator[ThreadEvent, None]:
        calls = ToolCalls()
        async with aclosing(self._stream(thread, since, until)) as stream:
            async for envelope, event in stream:
                if calls.lacks_history_for(envelope):
                    calls = await self._calls_before(thread, event.seq)
                yield replace(event, what=calls.note(envelope, event.what))

    async def close(self) -> None:
        await self._session.close()

    async def _calls_before(self, thread: str, seq: int) -> ToolCalls:
        calls = ToolCalls()
        async with aclosing(self._stream(thread, 0, seq, replay_limit=_LONGEST_REPLAY)) as stream:
            async for envelope, event in stream:
                if event.seq < seq:
                    calls.note(envelope, event.what)
        calls.is_whole = True
        return calls

    async def _with_subjects(self, thread: str, view: ThreadView) -> ThreadView:
        """The thread's list of approvals lacks their input, so the events that asked for them are read again."""
        calls = ToolCalls()
        found: dict[str, Subject | None] = {}
        wanted = {ask.request for ask in view.pending if ask.question is None}
        async with aclosing(self._stream(thread, 0, view.cursor, replay_limit=_LONGEST_REPLAY)) as stream:
            async for envelope, event in stream:
                what = calls.note(envelope, event.what)
                if isinstance(what, Asked) and event.turn == view.running:
                    found |= {ask.request: ask.subject for ask in what.asks}
                elif isinstance(what, Settled):
                    found.pop(what.request, None)
                if wanted <= found.keys():
                    break
        return replace(view, pending=tuple(replace(ask, subject=found.get(ask.request)) for ask in view.pending))

    async def _stream(
        self, thread: str, since: int, until: int | None, **query: int
    ) -> AsyncGenerator[tuple[Any, ThreadEvent], None]:
        if until is not None and since >= until:
            return
        path = f"{_path('threads', thread, 'events')}?{urlencode({'since_seq': since} | query)}"
        with _as_trouble():
            async with self._request("GET", path, None, _SILENCE if until is None else _END_OF_HISTORY) as response:
                if response.status != 200:
                    raise self._refusal(response.status, await response.read())
                try:
                    async for data in _frames(response.content):
                        if (event := read_event(envelope := parsed(data))) is not None:
                            yield envelope, event
                            if until is not None and event.seq >= until:
                                return
                except aiohttp.SocketTimeoutError:
                    if until is not None:
                        return
        raise Unanswered("The agent's events broke off.")

    def _request(self, method: str, path: str, body: object, patience: float) -> Any:
        timeout = aiohttp.ClientTimeout(connect=self._settings.connect_timeout, sock_read=patience)
        url = f"{self._settings.bridge_runtime_url}/v1/{path}"
        return self._session.request(method, url, json=body, timeout=timeout, allow_redirects=False)

    async def _call(self, method: str, path: str, body: object = None) -> Any:
        with _as_trouble():
            async with self._request(method, path, body, self._settings.read_timeout) as response:
                content = await response.read()
        if not 200 <= response.status < 300:
            raise self._refusal(response.status, content)
        return parsed(content)

    def _refusal(self, status: int, content: bytes) -> Refused | Unanswered:
        message = text(parsed(content), "error", "message")
        if status >= 500:
            return Unanswered(f"The agent's server answered {status}.")
        if status == 401:
            return Refused("The agent's server refused the bridge's token. Its operator must correct that.")
        said = f"The agent refused: {message.replace(self._token, '[hidden]')[:500] or status}"
        # A proxy's 404 says nothing about the thread.
        return NotFound(said) if status == 404 and message else Refused(said)


@contextmanager
def _as_trouble() -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
        raise Refused("The agent cannot be reached, so nothing was passed on.") from None
    except (aiohttp.ClientError, TimeoutError):
        raise Unanswered("The agent did not answer.") from None


async def _frames(content: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    """Each frame's data. aiohttp's own reading by lines refuses long ones, and a tool's output makes those."""
    unfinished: list[bytes] = []
    data: list[bytes] = []
    async for chunk in content.iter_any():
        *lines, rest = chunk.split(b"\n")
        for piece in lines:
            line, unfinished = b"".join([*unfinished, piece]).removesuffix(b"\r"), []
            if line.startswith(b"data:"):
                data.append(line.removeprefix(b"data:"))
            elif not line and data:
                yield b"\n".join(data)
                data = []
        unfinished.append(rest)


def _model(name: str | None) -> dict[str, str]:
    """The model is sent only if one was chosen, since even `auto` overrides CodeWhale's own configuration."""
    return {"model": name} if name else {}


def _path(*segments: str) -> str:
    return "/".join(quote(segment, safe="") for segment in segments)


def _required(value: str) -> str:
    if not value:
        raise Unanswered(_UNREADABLE)
    return value
