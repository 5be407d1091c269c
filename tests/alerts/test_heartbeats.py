import pytest

from db.alerts import heartbeats
from db.core.calls import Refusal
from db.keys import stored_keys
from domain.alerts.heartbeats import read_ping
from tests.alerts.conftest import first_lines
from tests.harness import ADA
from tests.steps.conftest import later


def ping(tool, path="backup", **query):
    heartbeats.ping(tool.service.conn, tool.key, read_ping(path, query))
    later(tool.service, seconds=11)


def test_it_fires_once_when_a_ping_is_late_and_resolves_at_the_next(service, tool):
    ping(tool, every="1h")
    later(service, minutes=65)
    assert service.texts(ADA) == []

    later(service, minutes=1)
    later(service, hours=3)
    assert first_lines(service, ADA) == ["🔴 Firing: backup"]
    assert "has not reported since Wed, Jul 14, 2027, 12:00" in service.texts(ADA)[0]
    assert "Since:" not in service.texts(ADA)[0], "two different times would both be called its start"

    ping(tool)
    later(service, minutes=66)
    assert first_lines(service, ADA) == ["✅ Resolved: backup"] * 2 + ["🔴 Firing: backup"]


def test_a_failure_fires_at_once_and_each_new_one_rings(service, tool):
    for path in ("backup/0", "backup/3", "backup/fail", "backup/0", "backup/fail"):
        ping(tool, path, every="1d")

    assert [line[0] for line in first_lines(service, ADA)] == ["✅", "✅", "🔴"]
    assert "exit status 3" in service.texts(ADA)[0]
    assert "reported a failure" in service.texts(ADA)[2]


def test_the_first_ping_must_say_how_often_they_come(tool):
    with pytest.raises(Refusal, match="every: the first ping"):
        ping(tool)


def test_a_removed_heartbeat_resolves_and_a_revoked_keys_never_fires(service, tool):
    ping(tool, "backup/fail", every="1h")
    ping(tool, "other", every="1h")
    assert heartbeats.remove(service.conn, "prometheus", "backup", actor="tester")
    stored_keys.revoke(service.conn, "prometheus", actor="tester")
    later(service, hours=2)

    assert first_lines(service, ADA) == ["✅ Resolved: backup"] * 2
    assert service.rows("SELECT * FROM tellwell.heartbeats") == []
