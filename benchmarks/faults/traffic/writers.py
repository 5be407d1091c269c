"""People who reply to a notification, and the check of what became of their replies."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, islice

from benchmarks.faults.stage.deployment import Deployment
from benchmarks.faults.stage.receivers import BOTS, SECRET_WORD, recipient_at
from benchmarks.faults.traffic.notes import MARKER, Notes
from benchmarks.faults.traffic.publisher import Publisher
from benchmarks.rig import until
from db.core import calls
from db.core.connection import scalar

_FIRST_CHAT = 32_000_000
# Well below what one chat may store in a day.
_MOST_FROM_ONE = 20
_REPLIES_FOR_A_REPEAT = 5


class Writers:
    def __init__(self, at: Deployment, notes: Notes, replies: int) -> None:
        self._at, self._notes = at, notes
        self.chats = range(_FIRST_CHAT, _FIRST_CHAT + len(BOTS) + replies // _MOST_FROM_ONE)
        self._turns = cycle(zip(self.chats, cycle(BOTS)))
        # By its text: who wrote it.
        self.written: dict[str, str] = {}

    def introduce(self) -> None:
        for chat, bot in zip(self.chats, cycle(BOTS)):
            calls.put_recipient(self._at.conn, recipient_at(chat), {"bot": bot, "chat_id": chat})
            Publisher(self._notes).publish(self._at.conn, "message", [chat], bot, falls_back=False)

    def write(self, times: int) -> None:
        for chat, name in islice(self._turns, times):
            bot, text = self._at.receivers.bots[name], f"{SECRET_WORD} reply {len(self.written)}"
            notified = next((each.message_id for each in bot.messages(chat) if MARKER.search(each.text)), None)
            update = bot.type(chat, text, reply_to=notified)
            self.written[text] = recipient_at(chat)
            if update is not None and len(self.written) % _REPLIES_FOR_A_REPEAT == 0:
                bot.replay(update)

    def wait_until_heard(self) -> None:
        """Telegram keeps an update for a day, and the clock is about to move further."""
        stored = "SELECT count(*) FROM tellwell.received_messages"
        with suppress(TimeoutError):
            until(lambda: scalar(self._at.conn, stored) >= len(self.written), timeout=90, every=0.2)

    def violations(self) -> Iterator[str]:
        rows = self._at.conn.execute("SELECT text, recipient_id FROM tellwell.received_messages")
        stored, written = Counter((row["text"], row["recipient_id"]) for row in rows), self.written.items()
        for text, writer in sorted(stored.keys() | written):
            if stored[text, writer] != ((text, writer) in written):
                yield f"any sender: {text!r} is stored {stored[text, writer]} times for {writer}"
        posted = Counter(each.recipient for each in self._at.webhook.taken.values() if each.type == "message.received")
        for writer, count in Counter(self.written.values()).items():
            if posted[writer] != count:
                yield f"any sender: {writer} wrote {count} times, and the webhook heard of {posted[writer]}"
