import asyncio
import secrets
import socket
import threading
from contextlib import contextmanager

import httpx
import pytest

from db.gateway.stored_calls import NewCall, store


class Gateway:
    def __init__(self, service, port):
        self.service, self.url = service, f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=f"{self.url}/bot{service.telegram.token}/", trust_env=False, verify=False)

    def send(self, chat_id, text="Hello", **params):
        return self.http.post("sendMessage", json={"chat_id": chat_id, "text": text, **params})

    def result(self, method, **params):
        answer = self.http.post(method, json=params).json()
        assert answer["ok"], answer
        return answer["result"]

    @contextmanager
    def working(self):
        """With a worker at work, on a clock that runs ten times as fast."""
        done = threading.Event()

        def work():
            while not done.wait(0.02):
                self.service.after(milliseconds=200)

        thread = threading.Thread(target=work)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


@contextmanager
def gateway_of(service, database_url=None, port=0, **settings):
    from gateway.server import listening

    listener, loop = socket.create_server(("127.0.0.1", port)), asyncio.new_event_loop()
    port = listener.getsockname()[1]
    server = listening(
        service.settings.model_copy(update={"gateway_port": port, **settings}), database_url or service.url, listener
    )
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    asyncio.run_coroutine_threadsafe(server.__aenter__(), loop).result()
    gateway = Gateway(service, port)
    try:
        yield gateway
    finally:
        gateway.http.close()
        asyncio.run_coroutine_threadsafe(server.__aexit__(None, None, None), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def drain(service):
    """Lets time pass until every call has ended."""
    waiting = """SELECT extract(epoch FROM min(coalesce(check_at, due_at)) - tellwell.now())::float AS wait
                   FROM tellwell.deliveries WHERE finished_at IS NULL"""
    for _ in range(1000):
        service.run_due()
        if (wait := service.rows(waiting)[0]["wait"]) is None:
            return
        service.clock.advance(seconds=max(wait, 1))
    raise AssertionError("some calls never ended")


def store_call(service, method, recipient, **params):
    """As the gateway would."""
    request = {"method": method, "params": list(params.items()), "files": [], "heeds_settings": True}
    unused = {"ids_needed": 0, "targets": [], "source": None, "lasts": None}
    call = NewCall(bot="default", recipient=recipient, request=request, fingerprint=secrets.token_hex(), **unused)
    return store(service.conn, call).id


@pytest.fixture
def quick(service):
    """It answers as soon as it has stored."""
    with gateway_of(service, gateway_wait=0) as gateway:
        yield gateway


@pytest.fixture
def gateway(service):
    # Long, so that a loaded machine changes no outcome. No test waits it out.
    with gateway_of(service, gateway_wait=20) as gateway:
        yield gateway
