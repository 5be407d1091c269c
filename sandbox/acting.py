"""The half of a test's handle that sets up chats and acts as people do."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sandbox.errors import Refusal
from sandbox.people import Person
from sandbox.records import File, Json
from sandbox.state.chat import BOT_STATUSES, RIGHTS
from sandbox.state.world import BotState, World

LARGEST_ALBUM = 10


class Acting:
    def __init__(self, world: World, bot: BotState) -> None:
        self._world = world
        self._bot = bot

    # Chats

    def add_chat(
        self, chat_id: int, title: str | None = None, topics: Iterable[int] = (), username: str | None = None
    ) -> None:
        with self._changing():
            chat = self._bot.ensure_chat(chat_id)
            if username is not None:
                self._bot.name_chat(chat, username)
            chat.title = title or chat.title
            chat.topic_is_open |= dict.fromkeys(topics, True)
            self._bot.mark_active(chat)

    def add_channel(
        self,
        chat_id: int,
        username: str | None = None,
        title: str | None = None,
        status: str = "administrator",
        can_post: bool = True,
    ) -> None:
        """`status` and `can_post` are the bot's, as in `set_bot_status`, but no update is queued."""
        _check_status(chat_id, status)
        with self._changing():
            self.add_chat(chat_id, title or f"Channel {-chat_id}", username=username)
            chat = self._bot.chats[chat_id]
            chat.is_channel, chat.bot_status, chat.bot_can_post = True, status, can_post

    def set_username(self, chat_id: int, username: str | None) -> None:
        """Give the chat this name, taking it from any other. None leaves the chat without one."""
        with self._changing():
            self._bot.name_chat(self._bot.ensure_chat(chat_id), username)

    def forbid(
        self,
        chat_id: int,
        photos: bool = False,
        documents: bool = False,
        text: bool = False,
        others: Iterable[str] = (),
    ) -> None:
        """Only administrators may send these from now on, and the rest is allowed. `others` are types of message."""
        named = {"photo": photos, "document": documents, "text": text} | dict.fromkeys(others, True)
        if not named.keys() <= RIGHTS.keys():
            raise ValueError(f"A type of message is one of {', '.join(RIGHTS)}")
        with self._changing():
            self._bot.ensure_chat(chat_id).forbidden = frozenset(RIGHTS[kind][0] for kind in named if named[kind])

    def set_privacy(self, on: bool) -> None:
        """Privacy mode, as @BotFather sets it for all of a bot's groups."""
        with self._changing():
            self._bot.privacy = on

    def close_topic(self, chat_id: int, topic: int) -> None:
        with self._changing():
            self._bot.ensure_chat(chat_id).topic_is_open[topic] = False

    def make_admin(self, chat_id: int, user_id: int, owner: bool = False) -> None:
        if chat_id > 0:
            raise ValueError("Only a group, whose id is negative, has administrators")
        with self._changing():
            chat = self._bot.ensure_chat(chat_id)
            if user_id == self._bot.id:
                chat.bot_status = "administrator"
            else:
                chat.admins[user_id] = "creator" if owner else "administrator"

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

    def set_bot_status(self, chat_id: int, status: str, can_post: bool = True) -> int | None:
        """Add, promote, restrict or remove the bot. `can_post` is an administrator's right in a channel."""
        _check_status(chat_id, status)
        with self._person(chat_id) as person:
            return person.set_bot_status(status, can_post)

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
        links: dict[str, str] | None = None,
        reply_to: int | None = None,
        quote: str | None = None,
        ago: float = 0,
    ) -> int | None:
        """A text that is too long for one message is cut into several. `ago` dates it so many seconds back."""
        if not text.strip():
            raise ValueError("A person cannot send an empty message")
        with self._person(chat_id, user_id) as person:
            if language_code is not None:
                person.speak(language_code)
            return person.type(text, thread_id, links, reply_to, quote, ago)

    def send_files(
        self,
        chat_id: int,
        files: dict[str, bytes],
        caption: str = "",
        as_photos: bool = False,
        user_id: int | None = None,
        thread_id: int | None = None,
    ) -> int | None:
        """`files` gives each one's bytes by its name. Several make an album."""
        if not 1 <= len(files) <= LARGEST_ALBUM:
            raise ValueError(f"A person sends 1 to {LARGEST_ALBUM} files at once")
        with self._person(chat_id, user_id) as person:
            try:
                kind = "photo" if as_photos else "document"
                accepted = [self._bot.files.accept(kind, File(name, content)) for name, content in files.items()]
            except Refusal as refusal:
                raise ValueError(refusal.description) from None
            return person.send_files(accepted, caption.strip(), thread_id)

    def type_anonymously(self, chat_id: int, text: str, thread_id: int | None = None) -> int | None:
        """Write as an administrator who stays anonymous: `sender_chat` is the group."""
        if chat_id > 0 or not text.strip():
            raise ValueError("An anonymous administrator needs a group, whose id is negative, and some text")
        with self._person(chat_id) as person:
            return person.type_anonymously(text, thread_id)

    def press(
        self,
        chat_id: int,
        label: str,
        user_id: int | None = None,
        message_id: int | None = None,
        late: bool = False,
        inaccessible: bool = False,
    ) -> int | None:
        """Press a callback button on the latest message that has one with this label, or had one if `late`."""
        with self._person(chat_id, user_id) as person:
            return person.press(label, message_id, late, inaccessible)

    def press_data(
        self,
        chat_id: int,
        data: str,
        user_id: int | None = None,
        message_id: int | None = None,
        inaccessible: bool = False,
    ) -> int | None:
        """Send callback data that need not match any button, as a stale or altered client can."""
        with self._person(chat_id, user_id) as person:
            return person.press_data(data, message_id, inaccessible)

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

    def replay(self, update_id: int, new_id: bool = False) -> int | None:
        """Deliver an update once more, even if it was confirmed: under its own id, or under the next."""
        now = self._world.now()
        with self._changing():
            return self._bot.updates.replay(update_id, new_id, now)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._world.lock:
            yield
            self._world.changed()

    @contextmanager
    def _person(self, chat_id: int, user_id: int | None = None) -> Iterator[Person]:
        now = self._world.now()
        with self._changing():
            yield Person(self._bot, chat_id, user_id, now, self._world.spoke_last(self._bot, chat_id))


def _check_status(chat_id: int, status: str) -> None:
    if chat_id >= 0:
        raise ValueError("A group or a channel has a negative id")
    if status not in BOT_STATUSES:
        raise ValueError(f"The bot's status is one of {', '.join(BOT_STATUSES)}")
