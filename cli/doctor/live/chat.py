"""The chat that the live check writes in. It keeps the pace, and knows what it has to remove."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, replace
from typing import Any

from bot.outgoing.answers import ApiReply, ids_in
from bot.outgoing.downloads import NotFetched, download
from bot.outgoing.sender import TelegramSender
from bot.outgoing.transport import Call, Transport
from cli import output
from config import Settings
from domain.content.attachments import Attachment, MediaType
from domain.delivery import Result
from domain.delivery.explanations import explain_reason
from domain.json_values import at, objects_at
from domain.messages.message import Message
from domain.senders.routes import Envelope
from domain.states import PAUSES_CHAT, REFUSES_SENDER, Operation, Outcome, Reason
from domain.text.formatted import Text

# The words of a request are blanked in Telegram's refusal of it, so these are words that no refusal has.
LABEL = "Tellwell self-check"
_LONGEST_WAIT_SECONDS = 30
_MOST_TRIES = 3
_LONG_NUMBER = re.compile(r"[0-9]{5,}")


class NotChecked(Exception):
    """Nothing was learned about an assumption. The message says why."""


@dataclass(frozen=True, slots=True)
class Answer:
    # As a worker reads it.
    result: Result
    reply: ApiReply

    @property
    def message(self) -> Any:
        return self.reply.value

    def __str__(self) -> str:
        # Not the result's own detail, to which the sender can add the chat's id.
        said = _LONG_NUMBER.sub("…", self.reply.result.detail) or str(self.reply.status)
        return f'Telegram answered "{said}", which Tellwell reads as {self.result.reason}.'


class _PacedTransport(Transport):
    """Keeps the last reply and the id of every message, including one that Telegram should have refused."""

    last: ApiReply

    def __init__(self, settings: Settings, token: str, chat_id: int, names: Iterable[str]) -> None:
        super().__init__(settings, token)
        self.standing: set[int] = set()
        self._ready_at = 0.0
        self._interval = settings.rates.chat_interval(chat_id).total_seconds()
        self._private = [token, str(chat_id), *names]

    async def wait_for_turn(self) -> None:
        await asyncio.sleep(self._ready_at - time.monotonic())

    async def call(
        self, method: Call, *, sent: str = "", patience: float | None = None, extra_time: float = 0
    ) -> ApiReply:
        await self.wait_for_turn()
        hidden = " ".join([sent, *self._private])
        reply = self.last = await super().call(method, sent=hidden, patience=patience, extra_time=extra_time)
        posted = ids_in(objects_at(reply.value if isinstance(reply.value, list) else [reply.value]))
        self.standing.update(message_id for message_id, _ in posted)
        self._private += [file_id for _, file_id in posted if file_id]
        wait = max(self._interval * max(len(posted), 1), reply.result.retry_after.total_seconds())
        self._ready_at = time.monotonic() + wait
        return reply


class LiveChat:
    """Every request is made, and its answer read, by the sender that workers use."""

    def __init__(self, settings: Settings, token: str, chat_id: int, names: Iterable[str]) -> None:
        """`names` are kept out of whatever Telegram is quoted as saying."""
        self.id = chat_id
        # Once this is set, only the cleaning up makes requests.
        self.why_stopped: str | None = None
        self._transport = _PacedTransport(settings, token, chat_id, names)
        self._files: list[bytes] = []
        self._has_sent = False
        self._unanswered_in_a_row = self._sends_in_doubt = 0
        # The message that was pinned, until Telegram's note of that has been removed.
        self._pinned: int | None = None

    def attachment(self, type: MediaType, name: str, content: bytes) -> Attachment:
        self._files.append(content)
        return Attachment(place=0, type=type, name=name, file=len(self._files) - 1, size=len(content))

    async def deliver(self, message: Message, *, markup: str = "entities") -> Answer:
        """Raises NotChecked unless the answer is Telegram's verdict on this very request."""
        self._require_running()
        answer = await self._request(message, markup)
        self._require_verdict()
        return answer

    async def download(self, file_id: str, *, limit: int) -> bytes | NotFetched:
        self._require_running()
        content = await download(self._transport, file_id, limit=limit)
        self._require_verdict()
        if content is NotFetched.UNAVAILABLE and at(self._transport.last.value, "file_path"):
            raise NotChecked("Telegram offered the file, but the download failed.")
        return content

    async def clean_up(self) -> None:
        """Deleting a message also unpins it, so no request is made that could touch another pin."""
        if self._pinned is not None:
            note = await self._find_note_of(self._pinned)
            if note is not None and await self._delete((note,)):
                self._pinned = None
        if self._transport.standing:
            await self._delete(tuple(sorted(self._transport.standing)))

    def leftovers(self) -> list[str]:
        left = []
        if standing := len(self._transport.standing):
            left.append(f'{output.counted(standing, "message")} with "{LABEL}" could not be deleted.')
        if self._sends_in_doubt:
            left.append(
                f'{output.counted(self._sends_in_doubt, "message")} with "{LABEL}" may have arrived unconfirmed.'
            )
        if self._pinned is not None:
            left.append("Telegram's note that a message was pinned could not be deleted.")
        return left

    async def close(self) -> None:
        await self._transport.close()

    async def _request(self, message: Message, markup: str = "entities") -> Answer:
        sender = TelegramSender(self._transport, markup=markup, read_file=self._read)
        is_send = message.operation is Operation.SEND
        await self._transport.wait_for_turn()
        # Both are noted before the request, since a second Ctrl-C can abandon it.
        self._sends_in_doubt += is_send
        if message.pins:
            self._pinned = message.edits
        result = await sender.deliver(Envelope(address=str(self.id), delivery_id=0), replace(message, silent=True))
        if is_send and (result.outcome is Outcome.FAILED or result.message_id is not None):
            self._sends_in_doubt -= 1
        if message.pins and result.outcome is Outcome.FAILED:
            self._pinned = None
        if result.outcome is Outcome.SENT:
            self._has_sent = True
            self._transport.standing.difference_update(message.deletes)
        return Answer(result, self._transport.last)

    async def _read(self, attachment: Attachment) -> AsyncIterator[bytes]:
        assert attachment.file is not None
        yield self._files[attachment.file]

    def _require_running(self) -> None:
        if self.why_stopped:
            raise NotChecked(self.why_stopped)

    def _require_verdict(self) -> None:
        reply = self._transport.last
        reason = reply.result.reason
        # Later on, a harmless error that reads as a lost chat is a finding: it would pause the chat for nothing.
        lost = {Reason.BLOCKED, Reason.DEACTIVATED} if self._has_sent else PAUSES_CHAT
        is_final = reason in REFUSES_SENDER or reason in lost
        if not is_final and not _is_passing(reply):
            self._unanswered_in_a_row = 0
            return
        self._unanswered_in_a_row += 1
        why = explain_reason(reason, past=True)
        if is_final or self._unanswered_in_a_row >= _MOST_TRIES or self._must_wait_long():
            self.why_stopped = why
        raise NotChecked(why)

    def _must_wait_long(self) -> bool:
        return self._transport.last.result.retry_after.total_seconds() > _LONGEST_WAIT_SECONDS

    async def _find_note_of(self, pinned: int) -> int | None:
        """Only an update gives the note's id, and a guess could hit someone's message. A reply shows what an id is."""
        for candidate in range(pinned + 1, pinned + 1 + _MOST_TRIES):
            if self._must_wait_long():
                break
            answer = await self._request(Message(Text(LABEL), reply_to=candidate))
            if at(answer.message, "reply_to_message", "pinned_message", "message_id") == pinned:
                return candidate
            if answer.result.outcome is not Outcome.SENT:
                break
        return None

    async def _delete(self, message_ids: tuple[int, ...]) -> bool:
        for _ in range(_MOST_TRIES):
            if self._must_wait_long():
                break
            answer = await self._request(Message(Text(""), deletes=message_ids))
            if not _is_passing(answer.reply):
                return answer.result.outcome is Outcome.SENT
        return False


def _is_passing(reply: ApiReply) -> bool:
    """An outage or a rate limit, which says nothing about the request."""
    result = reply.result
    return not reply.is_telegrams or result.outcome is Outcome.UNCERTAIN or result.reason is Reason.RATE_LIMITED
