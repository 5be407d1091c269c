"""A test's hold on one bot. Every method is synchronous and safe to call from any thread."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sandbox.errors import Refusal
from sandbox.faults import Fault
from sandbox.methods import METHODS, canonical_name
from sandbox.people import Person
from sandbox.records import Json, Message, Request
from sandbox.world import BotState, World

T = TypeVar("T")
# A predicate may look at things outside the sandbox, whose changes wake nobody.
RECHECK_SECONDS = 0.05


class BotHandle:
    def __init__(self, world: World, bot: BotState) -> None:
        self._world = world
        self._bot = bot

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

    def messages(self, chat_id: int) -> list[Message]:
        """The bot's messages that arrived in this chat, oldest first, as they now stand."""
        with self._world.lock:
            chat = self._bot.chats.get(chat_id)
            return [message for message in chat.messages.values() if message.from_bot] if chat else []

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

    # Chats

    def add_chat(self, chat_id: int, title: str | None = None, topics: Iterable[int] = ()) -> None:
        with self._changing():
            chat = self._bot.ensure_chat(chat_id)
            chat.title = title or chat.title
            chat.topic_is_open |= dict.fromkeys(topics, True)
            self._bot.mark_active(chat)

    def close_topic(self, chat_id: int, topic: int) -> None:
        with self._changing():
            self._bot.ensure_chat(chat_id).topic_is_open[topic] = False

    def make_admin(self, chat_id: int, user_id: int, owner: bool = False) -> None:
        if chat_id > 0:
            raise ValueError("Only a group, whose id is negative, has administrators")
        with self._changing():
            self._bot.ensure_chat(chat_id).admins[user_id] = "creator" if owner else "administrator"

    def upgrade(self, chat_id: int, new_id: int) -> None:
        with self._person(chat_id) as person:
            person.upgrade(new_id)

    # People. Each of these gives the id of the update that it queued, if it queued one.

    def block(self, chat_id: int) -> int | None:
        with self._person(chat_id) as person:
            return person.shut_bot_out(True)

    def unblock(self, chat_id: int) -> int | None:
        """Undo `block` or `kick`."""
        with self._person(chat_id) as person:
            return person.shut_bot_out(False)

    def kick(self, chat_id: int) -> int | None:
        if chat_id > 0:
            raise ValueError("Only a group, whose id is negative, can kick a bot; a person blocks it")
        return self.block(chat_id)

    def set_language(self, user_id: int, language_code: str) -> None:
        """The `language_code` in this person's updates from now on. An empty one leaves the field out."""
        with self._changing():
            self._bot.languages[user_id] = language_code

    def type(
        self,
        chat_id: int,
        text: str,
        user_id: int | None = None,
        thread_id: int | None = None,
        language_code: str | None = None,
    ) -> int | None:
        if not text.strip():
            raise ValueError("A person cannot send an empty message")
        with self._person(chat_id, user_id) as person:
            if language_code is not None:
                person.speak(language_code)
            return person.type(text, thread_id)

    def type_anonymously(self, chat_id: int, text: str, thread_id: int | None = None) -> int | None:
        """Write as an administrator who stays anonymous: `sender_chat` is the group."""
        if chat_id > 0 or not text.strip():
            raise ValueError("An anonymous administrator needs a group, whose id is negative, and some text")
        with self._person(chat_id) as person:
            return person.type_anonymously(text, thread_id)

    def press(self, chat_id: int, label: str, user_id: int | None = None, message_id: int | None = None) -> int | None:
        """Press a callback button on the latest message that has one with this label."""
        with self._person(chat_id, user_id) as person:
            return person.press(label, message_id)

    def press_data(
        self, chat_id: int, data: str, user_id: int | None = None, message_id: int | None = None
    ) -> int | None:
        """Send callback data that need not match any button, as a stale or altered client can."""
        with self._person(chat_id, user_id) as person:
            return person.press_data(data, message_id)

    def grant_write_access(self, chat_id: int) -> int | None:
        with self._person(chat_id) as person:
            return person.grant_write_access()

    def push_update(self, update: Json) -> int | None:
        """Queue any update, valid or not. `update_id` is filled in unless it is given."""
        if not isinstance(update.get("update_id", 0), int):
            raise TypeError("update_id must be an integer")
        now = self._world.now()
        with self._changing():
            return self._bot.updates.push(update, now)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._world.lock:
            yield
            self._world.changed()

    @contextmanager
    def _person(self, chat_id: int, user_id: int | None = None) -> Iterator[Person]:
        now = self._world.now()
        with self._changing():
            yield Person(self._bot, chat_id, user_id, now)
