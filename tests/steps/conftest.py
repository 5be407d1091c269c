import pytest

from db.core import calls
from db.steps import audiences

CHOICES = [{"id": "accept", "label": "Accept", "closes": True}, {"id": "decline", "label": "Decline"}]


def settle(service):
    """Until steps and deliveries no longer give each other work."""
    for _ in range(4):
        service.run_paced()


def later(service, **amount):
    service.clock.advance(**amount)
    settle(service)


def publish(service, kind="message", to=None, **fields):
    event = service.event(kind, to or [], **{"key": "news"} | fields)
    return calls.publish(service.conn, event if to else {name: event[name] for name in event.keys() - {"recipients"}})


def progress(service, key="news"):
    return calls.get_event(service.conn, key)


def step_states(service, key="news"):
    return [step["state"] for step in progress(service, key)["steps"]]


def audience(service, name, members, **fields):
    audiences.put(service.conn, name, fields)
    return audiences.change_members(service.conn, name, {"set": list(members)})


@pytest.fixture
def club(service):
    audience(service, "club", ["ada", "ben"])
