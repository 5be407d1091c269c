"""A real worker on a real database, against the sandbox, with a clock that stands still until it is moved."""

import asyncio
import itertools
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest.mock import patch

# As `tellwell up` does, which spares each process of the tests three seconds.
import cli.lazy_aiogram  # noqa: F401

# isort: split
from aiogram.methods import GetUpdates

from actors.render.catalog import load_catalog
from actors.worker import Worker
from bot.incoming.handlers import ALLOWED_UPDATES, Handlers
from bot.incoming.update_queue import handle_stored
from bot.outgoing.transport import Transport
from config import Settings, bot_id_of
from db.changes import change_log as changes
from db.core import calls, catalog, clock
from db.core.connection import scalar
from db.delivery import manual_retry, notifications
from db.updates import stored_updates

# A Wednesday in July, when Lisbon is an hour ahead of UTC.
NOON = datetime(2027, 7, 14, 12, tzinfo=UTC)
ADA, BEN, CY = 1001, 1002, 1003


def eventually(condition, timeout=60):
    """For what another process does in its own time."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def answering(handle):
    """A web server on loopback. `handle(headers, body)` gives the status and the text for each POST."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, answer = handle(dict(self.headers), self.rfile.read(int(self.headers["content-length"])))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(answer.encode())

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def hold_lease(conn, bot_id, holder):
    return bool(stored_updates.hold_leases(conn, [bot_id], holder, polled=[]))


class Clock:
    def __init__(self, conn):
        self._conn = conn
        self.now = NOON

    def advance(self, **amount):
        self.move_to(self.now + timedelta(**amount))

    def move_to(self, moment):
        clock.advance(self._conn, moment - self.now)
        self.now = moment

    def ahead(self, **amount):
        return (self.now + timedelta(**amount)).isoformat()


class SteppedWorker:
    """A worker whose timer does not run. A test calls its chores itself, and waits for each."""

    def __init__(self, worker):
        self._worker, self.engine, self.name = worker, worker.engine, worker.engine.name
        self.run, self.close = worker.run, worker.close
        self.report()
        for dispatcher in self.engine.dispatchers.values():
            self.engine.loop.run(dispatcher.probe())

    def __getattr__(self, chore):
        return lambda: self.engine.loop.run(getattr(self._worker, chore)())

    def sweep(self):
        async def sweep():
            await self.engine.refresh()
            await self._worker.report()
            # Twice, since a probe can find a hold for which the chores must then act.
            for _ in range(2):
                await asyncio.gather(*await self.engine.sweep(lambda _: None))

        self.engine.loop.run(sweep())

    def deliver(self, *senders):
        self.engine.loop.run(self.engine.deliver(senders, linger=0))


class Service:
    def __init__(self, conn, url, telegram, clock, **settings):
        self.conn, self.url, self.telegram, self.clock = conn, url, telegram, clock
        defaults = {"bot_token": telegram.token, "telegram_url": telegram.url, "rate_per_second": 1000}
        self.settings = Settings(_env_file=None, **defaults | settings)
        self._keys = itertools.count(1)
        self._offsets = {}
        self.worker = self.another_worker()

    def another_worker(self):
        known = load_catalog(self.settings.kinds_dir, self.settings.languages)
        if self.settings.kinds_dir:
            catalog.sync(self.conn, known.kinds.values(), drop_others=True)
        return SteppedWorker(Worker(self.settings, self.url, known))

    def restart(self):
        self.worker.close()
        self.worker = self.another_worker()

    def plug_in(self, **senders):
        """Restarts the worker with these installed."""
        installed = [SimpleNamespace(name=name, load=lambda it=it: lambda _: it) for name, it in senders.items()]
        with patch("actors.senders.routes.entry_points", return_value=installed):
            self.restart()

    # What the application does

    def put(self, recipient, **fields):
        return calls.put_recipient(self.conn, recipient, fields)

    def event(self, kind="invitation", to="ada", *, title="Book club", **fields):
        data = (
            {"text": fields.pop("text", "Hello")}
            if kind in ("message", "feed", "gateway", "alert")
            else {"title": title}
        )
        recipients = [to] if isinstance(to, str) else to
        return {"key": f"event-{next(self._keys)}", "kind": kind, "recipients": recipients, "data": data} | fields

    def publish(self, kind="invitation", to="ada", **fields):
        """The notification's id, or a list of them for a list of recipients."""
        ids = [each["id"] for each in calls.publish(self.conn, self.event(kind, to, **fields))["notifications"]]
        return ids[0] if isinstance(to, str) else ids

    def markdown(self, text, to="ada", **fields):
        return self.publish("message", to, data={"text": text, "format": "markdown"}, **fields)

    def withdraw(self, notification, **body):
        calls.withdraw(self.conn, self.status(notification)["event_key"], body)

    def set_action(self, action_id, *, available):
        calls.put_action(self.conn, action_id, {"available": available})

    def retry(self, notification):
        manual_retry.retry(self.conn, notification, actor="tester")

    # What is on record

    def status(self, notification):
        return calls.get_notification(self.conn, notification)

    def fate(self, notification):
        status = self.status(notification)
        return status["state"], status["reason"]

    def attempts(self, notification):
        return notifications.attempts(self.conn, notification)

    def outcomes(self, notification):
        return [attempt["outcome"] for attempt in self.attempts(notification)]

    def recipient(self, recipient):
        return calls.get_recipient(self.conn, recipient)

    def inbox(self, recipient):
        return calls.get_inbox(self.conn, recipient)["items"]

    def changes(self, type):
        return [each["data"] for each in changes.read(self.conn, limit=1000)["items"] if each["type"] == type]

    def rows(self, query, *params):
        return self.conn.execute(query, params or None).fetchall()

    def everything_stored(self, *, but=()):
        tables = self.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'tellwell'")
        names = {table["tablename"] for table in tables} - {"known_names", "explanations", *but}
        return "\n".join(str(self.rows(f"SELECT * FROM tellwell.{name}")) for name in sorted(names))

    def texts(self, chat_id):
        return [message.text for message in self.telegram.messages(chat_id)]

    def sends(self, chat_id=None):
        return self.telegram.calls("sendMessage", chat_id)

    # Letting time pass

    def run_due(self, worker=None):
        """All that a worker would do at this instant."""
        worker = worker or self.worker
        self.sweep(worker)
        # Twice, since one sender's failure can give work to another.
        senders = [*worker.engine.dispatchers]
        for sender in senders * min(len(senders), 2):
            worker.deliver(sender)

    def sweep(self, worker=None):
        """What a worker's timer does each second, short of delivering."""
        (worker or self.worker).sweep()

    def after(self, **amount):
        self.clock.advance(**amount)
        self.run_due()

    def live(self, **amount):
        """Lets time pass while a worker keeps the record of incidents, and the bot process polls."""
        clock.skip(self.conn, timedelta(**amount))
        self.clock.now += timedelta(**amount)
        for bot in self.settings.all_bots:
            hold_lease(self.conn, bot_id_of(bot.current_token()), "poller")
            stored_updates.store(self.conn, bot_id_of(bot.current_token()), [])
        self.run_due()
        self.worker.note_incidents()

    def run_paced(self):
        """Also what is waiting only for its turn in a chat, moving the clock by as much as that takes."""
        self.run_due()
        waiting = """
            SELECT true FROM tellwell.endpoints WHERE has_waiting AND ready_at <= tellwell.now() + '4 s'
             UNION ALL
            SELECT true FROM tellwell.deliveries WHERE reason = 'behind_earlier' AND check_at <= tellwell.now() + '1 s'
        """
        while scalar(self.conn, waiting):
            self.after(seconds=1)

    @contextmanager
    def in_flight(self, held, worker=None):
        """Runs the block while a request waits on `held`, then lets it finish and be recorded."""
        thread = threading.Thread(target=self.run_due, args=[worker])
        thread.start()
        try:
            assert held.arrived.wait(20)
            yield
        finally:
            held.release()
            thread.join()

    @contextmanager
    def working(self):
        """Keeps the worker at work during the block, for the sake of another process."""
        done = threading.Event()

        def work():
            while not done.wait(0.02):
                self.run_due()

        thread = threading.Thread(target=work)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def receive(self, bot="default"):
        """One poll, and the handling of what it brought. tests/bot/test_poller.py runs the real loop."""
        chosen = next(each for each in self.settings.all_bots if each.name == bot)
        # In a thread, since Playwright has a loop running in this one.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, self._receive(chosen)).result()
        self.run_paced()

    async def _receive(self, bot):
        transport, handlers = Transport(self.settings, bot.current_token()), Handlers(self.settings, bot.name)
        poll = GetUpdates(offset=self._offsets.get(bot.name), timeout=0, allowed_updates=ALLOWED_UPDATES)
        if batch := (await transport.call(poll)).value:
            self._offsets[bot.name] = batch[-1]["update_id"] + 1
        stored_updates.store(self.conn, transport.bot_id, batch)
        while True:
            for method in handle_stored(self.conn, transport.bot_id, handlers):
                await transport.call(method)
            if not handlers.members.wanted:
                break
            await handlers.members.ask(transport, handlers.members.wanted.pop())
        await transport.close()

    def type(self, chat_id, text, **options):
        self.telegram.type(chat_id, text, **options)
        self.receive()

    def has_written(self, recipient):
        """As if they had sent a file that holds their id. tests/bot/test_replies.py goes the whole way."""
        query = """
            WITH message AS (
                INSERT INTO tellwell.received_messages (recipient_id, sender, chat_id, message_ids, at, text)
                VALUES (%(id)s, 'default', 1, '{1}', tellwell.now(), %(id)s) RETURNING id)
            INSERT INTO tellwell.received_files (message_id, type, name, media_type, size, state, telegram_file_id,
                                                 due_at, content)
            SELECT id, 'document', 'id.txt', 'text/plain', 1, 'stored', '', now(), convert_to(%(id)s, 'UTF8')
              FROM message
        """
        self.conn.execute(query, {"id": recipient})

    def press(self, chat_id, *labels, **options):
        for label in labels:
            self.telegram.press(chat_id, label, **options)
            self.receive()
