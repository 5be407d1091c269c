"""A test's hold on one bot. Every method is synchronous and safe to call from any thread."""

import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from sandbox.acting import Acting
from sandbox.errors import Refusal
from sandbox.faults import Fault
from sandbox.methods.table import METHODS, canonical_name
from sandbox.records import File, Json, Message, Press, Request

T = TypeVar("T")
# A predicate may look at things outside the sandbox, whose changes wake nobody.
RECHECK_SECONDS = 0.05


class BotHandle(Acting):
    @property
    def token(self) -> str:
        return self._bot.token

    @property
    def username(self) -> str:
        return self._bot.username

    # What happened

    @property
    def requests(self) -> list[Request]:
        """Every call so far, refused ones too."""
        with self._world.lock:
            return list(self._bot.requests)

    def calls(self, method: str, chat_id: int | None = None) -> list[Request]:
        method = canonical_name(method)
        return [r for r in self.requests if r.method == method and chat_id in (None, r.chat_id)]

    @property
    def uploads(self) -> list[Request]:
        """The calls that carried the bytes of a file, refused ones too."""
        return [request for request in self.requests if request.files]

    def messages(self, chat_id: int, deleted: bool = False) -> list[Message]:
        """The bot's messages in this chat, oldest first, as they now stand. `deleted` adds those that are gone."""
        with self._world.lock:
            chat = self._bot.chats.get(chat_id)
            return [m for m in chat.messages.values() if m.from_bot and (deleted or not m.deleted)] if chat else []

    def history(self, chat_id: int) -> list[Message]:
        """The bot's messages in this chat, once as sent and again after each change, in that order."""
        with self._world.lock:
            chat = self._bot.chats.get(chat_id)
            return [m for m in chat.history if m.from_bot] if chat else []

    def ephemeral_messages(self, chat_id: int) -> list[Message]:
        """Those that only one member of the group sees."""
        with self._world.lock:
            chat = self._bot.chats.get(chat_id)
            return [m for m in chat.ephemeral.values() if not m.deleted] if chat else []

    def draft(self, chat_id: int) -> Message | None:
        """What the bot is shown to be writing."""
        now = self._world.now()
        with self._world.lock:
            chat = self._bot.chats.get(chat_id)
            return chat.live_draft(now) if chat else None

    def files(self, chat_id: int) -> list[File]:
        return [message.file for message in self.messages(chat_id) if message.file]

    @property
    def presses(self) -> list[Press]:
        """Every press so far, with its answer at this moment."""
        with self._world.lock:
            return [replace(press) for press in self._bot.presses.values()]

    @property
    def message_count(self) -> int:
        """How many of the bot's messages arrived in all chats. It takes constant time."""
        return self._bot.message_count

    @property
    def toasts(self) -> list[str]:
        with self._world.lock:
            return list(self._bot.toasts)

    @property
    def commands(self) -> list[Json]:
        return list(self._bot.commands)

    def commands_for(self, language_code: str) -> list[Json]:
        """The menu that a person with this language sees: its own if the bot set one, or else `commands`."""
        with self._world.lock:
            return list(self._bot.menu(language_code))

    @property
    def pending_updates(self) -> list[Json]:
        """The updates that the bot has not yet confirmed."""
        now = self._world.now()
        with self._world.lock:
            return self._bot.updates.pending(now)

    def wait_for(self, predicate: Callable[[], T], timeout: float = 10) -> T:
        """Block until the predicate gives a true value, and return that value."""
        deadline = time.monotonic() + timeout
        while True:
            seen, began = self._world.changes, time.monotonic()
            # Outside the lock, so that a slow predicate does not stall the server.
            if value := predicate():
                return value
            checked = time.monotonic()
            if checked >= deadline:
                raise TimeoutError(f"Still not true after {timeout} s and {len(self._bot.requests)} requests")
            # Under load every request wakes us; resting leaves most of the interpreter to the server.
            time.sleep(min(RECHECK_SECONDS, 0.001 + 10 * (checked - began)))
            with self._world.lock:
                if self._world.changes == seen:
                    self._world.lock.wait(RECHECK_SECONDS)

    # Faults

    def will_answer(
        self,
        fault: Fault,
        *more_faults: Fault,
        method: str | None = "sendMessage",
        chat_id: int | None = None,
        times: int | None = 1,
    ) -> None:
        """Answer the next matching calls with these faults, one each, going through them `times` times."""
        if method is not None and (method := canonical_name(method)) not in METHODS:
            raise ValueError(f"The sandbox has no method {method!r}")
        with self._changing():
            self._bot.script.add((fault, *more_faults), method, chat_id, times)

    def clear_faults(self) -> None:
        with self._changing():
            self._bot.script.cues.clear()

    def forget_file(self, file_id: str | None = None) -> None:
        """Refuse this id from now on, or every id given so far. Messages keep their files."""
        with self._changing():
            self._bot.files.forget(file_id)

    def break_url(self, url: str, wrong_type: bool = False) -> None:
        """Telegram cannot fetch this URL, or finds something there that is not the file's type."""
        with self._changing():
            self._bot.files.broken_urls[url] = "WEBPAGE_MEDIA_EMPTY" if wrong_type else "WEBPAGE_CURL_FAILED"

    def mend_url(self, url: str) -> None:
        with self._changing():
            self._bot.files.broken_urls.pop(url, None)

    def revoke_token(self) -> None:
        with self._changing():
            self._bot.revoked = True
            self._bot.updates.end_poll(Refusal(401, "Unauthorized"))

    def restore_token(self) -> None:
        with self._changing():
            self._bot.revoked = False

    def replace_token(self) -> str:
        """Give the same bot a new token. The old one is refused from now on."""
        with self._changing():
            self.revoke_token()
            self._bot.former_tokens.append(self._bot.token)
            self._bot.token = f"{self._bot.id}:{secrets.token_urlsafe(26)}"
            self.restore_token()
            return self._bot.token
