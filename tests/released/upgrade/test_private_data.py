"""An upgrade deletes nobody's inbox, and pruning reaches what the release left behind."""

import json

import pytest

from actors.render.catalog import load_catalog
from db.core import calls, catalog, schema
from db.core.connection import connect
from db.recipients import erasure
from db.support import people
from tests.released.support import restore_database


def test_an_entry_whose_text_the_release_had_pruned_gets_it_back(service, ids):
    def entry():
        [row] = service.rows("SELECT recipient_id FROM tellwell.inbox WHERE id = %s", ids["pruned with a file"])
        items = calls.view_inbox(service.conn, row["recipient_id"])["items"]
        return next(each for each in items if each["id"] == ids["pruned with a file"])

    before = entry()
    service.worker.render_inbox()
    service.worker.prune()

    assert (before["rendered"], entry()["rendered"]) == (False, True)
    assert ("«pruned with a file»" in entry()["text"], entry()["attachments"]) == (True, before["attachments"])


@pytest.mark.settings(retention_days=30)
def test_what_the_release_left_of_a_pruned_call_goes(service, ids):
    left = ("SELECT FROM tellwell.inbox WHERE id = %s", ids["pruned call"])
    assert service.rows(*left) == [{}]

    service.worker.prune()

    assert service.rows(*left) == []


@pytest.mark.settings(content_days=30)
def test_content_days_reaches_the_releases_events(service):
    assert "«pruned with a file»" in service.everything_stored()

    service.worker.prune()

    assert "«pruned with a file»" not in service.everything_stored()


@pytest.mark.usefixtures("clock")
def test_everyone_can_be_exported_and_erased(conn):
    while page := calls.list_recipients(conn, limit=1)["items"]:
        assert json.loads(erasure.export(conn, page[0]["id"], actor="tester"))["recipient"]["id"] == page[0]["id"]
        erasure.erase(conn, page[0]["id"], actor="tester")

    assert conn.execute("SELECT FROM tellwell.events WHERE data <> '{}'").fetchall() == []


def test_a_past_pause_goes_to_whoever_had_the_chat_then(empty_database):
    with connect(empty_database) as conn:
        restore_database(conn, "second/busy")
        calls.put_recipient(conn, "carl", {"chat_id": 91010})
        conn.execute(
            """
            INSERT INTO tellwell.endpoints (sender, address) VALUES ('default', '91010');
            INSERT INTO tellwell.incidents (cause, sender, address, started_at, ended_at)
            VALUES ('blocked', 'default', '91010', tellwell.now(), tellwell.now())
            """
        )
        calls.put_recipient(conn, "carl", {"chat_id": None})
        calls.put_recipient(conn, "dora", {"chat_id": 91010})
        schema.migrate(conn)
        catalog.sync(conn, load_catalog(None).kinds.values(), drop_others=False)

        assert [len(people.pauses(conn, {"id": each}).rows) for each in ("carl", "dora")] == [1, 0]
