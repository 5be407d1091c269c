"""The real bridge in a thread, on a clock that runs fast."""

import asyncio
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

from bridge.chat.command_runner import Conversation
from bridge.clock import Clock
from bridge.process import run_bridge
from bridge.settings import BridgeSettings
from db.core.connection import scalar
from tests.harness import ADA, BEN, eventually

TOKEN = "7000000002:token-of-the-bridge-in-the-tests"
MARK = "▌"
NEVER = 10**8


class FastClock(Clock):
    """The sandbox can share it. A test may assert that a gap is at least so long, never that it is short."""

    SPEED = 20

    def __init__(self):
        self.sleeps = []
        self._began = time.monotonic()

    def time(self):
        # Ahead of the database's clock, whether that is real or a test's, so that no message is old by accident.
        return 4_000_000_000 + (time.monotonic() - self._began) * self.SPEED

    def now(self):
        return datetime.fromtimestamp(self.time(), UTC)

    async def sleep(self, seconds):
        self.sleeps.append(seconds)
        await super().sleep(seconds / self.SPEED)

    async def wait(self, event, seconds):
        await super().wait(event, seconds and seconds / self.SPEED)

    def pass_seconds(self, seconds):
        time.sleep(seconds / self.SPEED)


class Bridge:
    def __init__(self, conn, url, telegram, clock, **settings):
        self.conn, self.url, self.clock = conn, url, clock
        self.bot = telegram.add_bot(TOKEN, "agent_bot")
        self.settings = {
            "telegram_url": telegram.url,
            "bridge_bot_token": TOKEN,
            "bridge_allowlist": f"{ADA},{BEN}",
            "bridge_turn_timeout": NEVER,
            "bridge_approval_timeout": NEVER,
        } | settings
        self._thread = None
        self._unanswered = []

    def start(self, **settings):
        self._loop = asyncio.new_event_loop()
        given = BridgeSettings(_env_file=None, **self.settings | settings)
        self._task = self._loop.create_task(run_bridge(given, self.url, clock=self.clock))

        def run():
            with suppress(asyncio.CancelledError):
                self._loop.run_until_complete(self._task)

        self._thread = threading.Thread(target=run)
        self._thread.start()

    def follow_replies(self, monkeypatch):
        """A refused prompt leaves the database before its reply is sent, so the tables alone would settle too soon."""
        serve, unanswered = Conversation._serve, self._unanswered

        async def answered():
            unanswered.pop()

        async def serving(conversation, command):
            unanswered.append(command.id)
            await serve(conversation, command)
            conversation._replies.then(answered)

        monkeypatch.setattr(Conversation, "_serve", serving)

    def stop(self):
        if self._thread is not None:
            self._loop.call_soon_threadsafe(self._task.cancel)
            self._thread.join()
            self._loop.run_until_complete(self._loop.shutdown_default_executor())
            self._loop.close()
            self._unanswered.clear()
            self._thread = None

    def restart(self, **settings):
        self.stop()
        self.start(**settings)

    def texts(self, chat_id=ADA):
        return [message.text for message in self.bot.messages(chat_id)]

    def shows(self, words, chat_id=ADA):
        """Waits for a message with these words."""
        return eventually(lambda: next((m for m in self.bot.messages(chat_id) if words in m.text), None))

    def count(self, table):
        return scalar(self.conn, f"SELECT count(*) FROM tellwell.{table}")

    def handled(self):
        """Waits until all that people have done so far has been carried out."""
        waiting = """SELECT EXISTS (SELECT FROM tellwell.updates WHERE state = 'received')
                         OR EXISTS (SELECT FROM tellwell.bridge_commands)
                         OR EXISTS (SELECT FROM tellwell.bridge_pieces)"""
        eventually(lambda: not self.bot.pending_updates and not scalar(self.conn, waiting))

    def settle(self):
        """Also until every turn has been delivered."""
        self.handled()
        eventually(lambda: not self.count("bridge_turns") and not self._unanswered)

    def say(self, text, chat_id=ADA, **options):
        """Types, and gives the texts of the messages that it brought once all is quiet."""
        before = len(self.texts(chat_id))
        self.bot.type(chat_id, text, **options)
        self.settle()
        return self.texts(chat_id)[before:]

    def failures(self):
        return [(row["what"], row["part"], row["state"], row["reason"]) for row in stored_failures(self.conn)]


class Topic:
    """Ada in one topic of a chat, or outside its topics."""

    def __init__(self, bridge, chat_id, topic):
        self.bridge, self.bot, self.chat_id, self.topic = bridge, bridge.bot, chat_id, topic

    def messages(self):
        return [message for message in self.bot.messages(self.chat_id) if message.thread_id == self.topic]

    def texts(self):
        return [message.text for message in self.messages()]

    def shows(self, words):
        return eventually(lambda: next((message for message in self.messages() if words in message.text), None))

    def type(self, text):
        prefix = "/cw@agent_bot " if self.chat_id < 0 else ""
        self.bot.type(self.chat_id, prefix + text, user_id=ADA, thread_id=self.topic)

    def say(self, text):
        before = len(self.texts())
        self.type(text)
        self.bridge.settle()
        return self.texts()[before:]

    def press(self, label, **options):
        *_, message = (message for message in self.messages() if label in labels(message))
        self.bot.press(self.chat_id, label, user_id=ADA, message_id=message.message_id, **options)


def labels(message):
    return [button["text"] for row in message.buttons for button in row]


def stored_failures(conn):
    return conn.execute("SELECT * FROM tellwell.bridge_failures ORDER BY id").fetchall()
