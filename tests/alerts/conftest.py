import pytest

from db.intake import events
from db.keys import stored_keys
from tests.harness import NOON
from tests.steps.conftest import later, settle

GROUP = -100500


def alert(name="DiskFull", status="firing", *, start=NOON, end=None, severity="warning", instance="db1:9100", **more):
    return {
        "status": status,
        "labels": {"alertname": name, "severity": severity, "instance": instance, "job": "node"},
        "annotations": {"summary": "/ is 95% full", "runbook_url": "https://example.org/runbook"},
        "startsAt": start.isoformat(),
        "endsAt": end.isoformat() if end else "0001-01-01T00:00:00Z",
        "generatorURL": "https://example.org/graph",
    } | more


class Tool:
    """Reports with a key of its own."""

    def __init__(self, service, to="ada", name="prometheus", **limits):
        recipients = [to] if isinstance(to, str) else to
        stored_keys.add(
            service.conn, {"name": name, "scopes": ["send"], "recipients": recipients} | limits, None, actor="t"
        )
        self.service, self.key = service, stored_keys.named(service.conn, name)

    def post(self, *alerts):
        events.report_alerts(self.service.conn, self.key, {"alerts": list(alerts)})

    def tell(self, *alerts):
        """And lets the storm's window close."""
        self.post(*alerts)
        settle(self.service)
        later(self.service, seconds=11)


@pytest.fixture
def tool(service):
    return Tool(service)


def press(service, chat, label, **options):
    service.press(chat, label, **options)
    settle(service)
    return service.telegram.toasts[-1]


def labels(message):
    return [each["text"] for row in message.buttons for each in row]


def first_lines(service, chat):
    return [text.partition("\n")[0] for text in service.texts(chat)]
