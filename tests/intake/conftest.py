import httpx
import pytest

from db.keys import stored_keys
from tests.gateway.conftest import gateway_of
from tests.harness import ADA


class Door:
    """The gateway's port, with a key for ada."""

    def __init__(self, gateway):
        self.service, self.url, self.place = gateway.service, gateway.url, gateway.url.removeprefix("http://")
        self.secret = self.key("nas")
        self.bare = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60)
        self.http = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60, auth=("", self.secret))

    def key(self, name, scopes="send", recipients=("ada",), **limits):
        body = {"name": name, "scopes": scopes.split(), "recipients": recipients and list(recipients), **limits}
        return stored_keys.add(self.service.conn, body, self.service.settings, actor="test")["secret"]

    def events(self):
        return self.service.rows("SELECT * FROM tellwell.events ORDER BY id")

    def phone(self, chat_id=ADA):
        self.service.run_paced()
        return self.service.telegram.messages(chat_id)


@pytest.fixture
def door(service):
    with gateway_of(service) as gateway:
        door = Door(gateway)
        with door.bare, door.http:
            yield door
