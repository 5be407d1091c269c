"""An operator drops what waits for one chat. tests/keys/ drops what one key has queued."""

import json
import time

import pytest

from db.core import calls
from db.recipients import erasure
from db.support.deliveries import waiting
from sandbox import faults
from tests.harness import ADA, BEN

DROPPED = ("suppressed", "withdrawn")


def audited(service):
    return service.rows("SELECT actor, detail FROM tellwell.audit WHERE action = 'drop_waiting'")


def drop(service, **selection):
    return waiting.drop(service.conn, waiting.preview(service.conn, waiting.Selection(**selection)), actor="staff:olu")


def test_the_command_previews_asks_and_drops_only_that_chats(service, tellwell):
    for_ada, for_ben = service.publish("message", ["ada", "ben"])
    others = [service.publish("message", f"chat:{ADA}:7"), service.publish(send_at=service.clock.ahead(hours=1))]

    shown = tellwell.run("drop", "--chat", ADA, "--dry-run").stdout
    assert "2 of the kind message. The oldest, " in shown
    assert "1 of the kind invitation, 1 of them scheduled for later" in shown
    assert (tellwell.run("drop", "--chat", ADA, stdin="n\n").returncode, audited(service)) == (1, [])
    assert json.loads(tellwell.run("drop", "--chat", ADA, "--bot", "club", "--yes", "--json").stdout)["dropped"] == 0

    assert "Dropped 3 notifications." in tellwell.run("drop", "--chat", ADA, stdin="y\n").stdout
    service.run_due()

    assert [service.fate(each) for each in (for_ada, *others)] == [DROPPED] * 3
    assert (service.texts(ADA), service.fate(for_ben)[0]) == ([], "sent")
    assert [each["detail"] for each in audited(service)] == [{"chat": str(ADA), "dropped": 3}]


@pytest.mark.parametrize("options", [[], ["--bot", "default"], ["--chat", "ada"], ["--chat", ADA, "--key", ""]])
def test_wrong_usage_drops_nothing(service, tellwell, options):
    service.publish()

    assert (tellwell.run("drop", "--yes", *options).returncode, audited(service)) == (2, [])


def test_what_came_after_the_preview_or_is_on_the_wire_stays(service, telegram):
    ids = [service.publish("message", text=text) for text in ("First", "Second")]
    shown = waiting.preview(service.conn, waiting.Selection(chat=str(ADA)))
    service.publish("message", text="Later")
    telegram.will_answer(held := faults.Held())

    with service.in_flight(held):
        assert [waiting.drop(service.conn, shown, actor="staff:olu") for _ in range(2)] == [1, 0]
    service.run_paced()

    assert (service.texts(ADA), service.fate(ids[1]), len(audited(service))) == (["First", "Later"], DROPPED, 1)


def test_a_group_that_became_a_supergroup_is_found_by_its_new_id(service, telegram):
    telegram.add_chat(-5)
    telegram.upgrade(-5, new_id := -1005)
    ids = [service.publish("message", "chat:-5") for _ in range(3)]
    service.run_due()

    assert waiting.longest_queues(service.conn)[0] == [(str(new_id), 2)]
    assert drop(service, chat=str(new_id)) == 2
    service.run_paced()
    assert [service.fate(each) for each in ids[1:]] == [DROPPED] * 2


def test_erasing_a_person_takes_their_chats_id_from_the_audit_trail(service):
    service.publish()
    drop(service, chat=str(ADA))

    erasure.erase(service.conn, "ada", actor="test")

    assert audited(service) == [{"actor": "staff:olu", "detail": {}}]


@pytest.mark.long
def test_100_000_are_dropped_in_seconds_and_none_of_them_is_sent(service):
    for _ in range(10):
        events = [service.event("message") for _ in range(10_000)]
        calls.call(service.conn, "SELECT tellwell.publish_many(%s::jsonb)", json.dumps(events))

    began = time.monotonic()
    assert waiting.longest_queues(service.conn)[0] == [(str(ADA), 100_000)]
    assert drop(service, chat=str(ADA)) == 100_000
    assert time.monotonic() - began < 30

    service.publish("message", "ben")
    service.run_due()
    assert (service.texts(ADA), service.texts(BEN)) == ([], ["Hello"])


def test_an_events_key_is_pointed_to_the_command_that_takes_it(service, tellwell):
    ran = tellwell.run("drop", "--key", "order-17")

    assert (ran.stdout, "tellwell event withdraw" in ran.stderr) == ("Nothing waits there.\n", True)
