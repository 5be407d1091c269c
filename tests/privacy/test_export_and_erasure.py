"""A person's data: all of it is exported, all of it is erased, and nobody else's is."""

import json
from urllib.parse import urlsplit

import psycopg
import pytest

from db.core import calls
from db.core.connection import connect
from db.recipients import imports
from db.senders import registry
from db.steps import audiences, schedules
from db.support import people
from db.support.deliveries import reviews
from sandbox import faults
from tellwell_client import Invalid, NotFound, Tellwell
from tests.alerts.conftest import Tool, alert, press
from tests.bot.test_replies import fetch
from tests.client.support import as_application
from tests.harness import ADA, BEN
from tests.privacy.support import document, prune_after

ZOE, CHAT, GROUP = "zoe-4711", 47114711, -100

# Every table is in one of these three. A new one that holds anything of a person's belongs in the first: give Zoe a
# row of it in `zoe`, and add it to db/functions/export.sql and erasure.sql.
PERSONAL = {
    *("recipients", "addresses", "recipient_changes", "links", "endpoints", "incidents", "paused_recipients"),
    *("events", "inbox", "inbox_texts", "answers", "early_withdrawals", "feed_signatures", "pruned_outcomes"),
    *("deliveries", "attempts", "decisions", "reviews", "sent_messages", "splits", "files", "file_uses", "uploads"),
    *("audit", "changes", "new_changes", "updates", "gateway_calls", "rechecks", "texts_wanted"),
    *("provisional_ids", "call_targets", "members", "step_recipients", "schedules", "batch_windows", "cap_uses"),
    *("alerts", "silences", "received_messages", "received_files"),
    *("bridge_chats", "bridge_commands", "bridge_failures", "bridge_held_prompts", "bridge_pieces", "bridge_threads"),
}
# Rows that last no longer than their transaction, or than the bridge's turn.
PASSING = {"erasures_at_commit", "import_rows", "bridge_turns"}
IMPERSONAL = {
    *("actions", "change_log", "credentials", "dramatiq_queue", "dramatiq_result", "dramatiq_worker", "explanations"),
    *("kinds", "known_names", "migrations", "paces", "pollers", "readings", "secrets", "senders", "sending_pause"),
    *("sources", "tallies", "watch", "webhook", "posted_ahead", "workers", "erased", "erased_opt_outs", "bots"),
    *("lineage", "pulse"),
    *("keys", "call_counts", "dead_keys", "audiences", "audience_sizes", "steps", "step_checks", "heartbeats"),
    # Staff, and those whom the bridge's settings allow, are no recipients.
    *("staff", "staff_sessions", "sign_in_tries", "bridge_usernames", "announcement_drafts"),
}
WORDS = (
    *(ZOE, str(CHAT), "zoe@example.org", "Asia/Tomsk", "zancient", "ztitle", "zticket", "zlong", "zquoted", "znote"),
    *("zcomment", "zrelayed", "ztopic", "zearly", "zaside", "zcommand", "zfailure", "zheld", "zpiece"),
    *("zthread", "zmodel", "zplanned", "zweekly", "zwindow", "zcapped", "Zname", "zwritten", "zscan"),
)
BRIDGE = f"""
    INSERT INTO tellwell.bridge_chats VALUES (1, {CHAT}, 't', 'zmodel');
    INSERT INTO tellwell.bridge_commands (bot_id, chat_id, name, argument, extras)
    VALUES (1, {CHAT}, '', 'zcommand', '');
    INSERT INTO tellwell.bridge_failures (bot_id, chat_id, what, part, state, reason, error, at)
    VALUES (1, {CHAT}, 'answer', 1, 'failed', 'rejected', 'zfailure', now());
    INSERT INTO tellwell.bridge_held_prompts (key, bot_id, chat_id, argument, extras, reason, held_at, offered)
    VALUES ('k', 1, {CHAT}, 'zheld', '', 'late', now(), false);
    INSERT INTO tellwell.bridge_pieces (bot_id, chat_id, user_id, sent_at, piece)
    VALUES (1, {CHAT}, {CHAT}, now(), 'zpiece');
    INSERT INTO tellwell.bridge_threads (bot_id, chat_id, runtime, thread, title, used_at)
    VALUES (1, {CHAT}, 'acp', 't', 'zthread', now());
    INSERT INTO tellwell.updates (bot_id, update_id, chat_id, type, payload, state, error, received_at)
    VALUES (1, 1, {CHAT}, 'message', 'zaside', 'set_aside', 'failed', now())
"""


@pytest.fixture
def zoe(service, telegram, gateway, clock):
    """Someone with a row in every table that can have one."""
    conn = service.conn
    service.publish(to=ZOE, title="zancient")
    service.run_due()
    prune_after(service, days=91)
    service.type(CHAT, "/help")
    service.put(ZOE, chat_id=CHAT, email="zoe@example.org", timezone="Asia/Tomsk")
    calls.make_link(conn, ZOE, {})
    service.publish(to=ZOE, title="ztitle", attachments=[document("zticket.pdf", "zbytes")])
    service.publish(to=[ZOE, "ada"], title="Shared")
    service.publish(to="ada", title="Only for Ada")
    item = {"kind": "comment", "id": 1, "text": "zcomment", "at": "2027-07-01T00:00Z"}
    service.run_paced()
    telegram.will_answer(faults.Disconnect(), chat_id=CHAT)
    [doubt] = calls.post_feed(conn, {"subject": "repo", "recipients": [ZOE], "items": [item]})["queued"]
    service.run_paced()
    assert reviews.mark(conn, doubt["id"], "znote", actor="olga")
    service.after(seconds=30)
    telegram.add_chat(GROUP)
    service.publish(to=f"chat:{GROUP}", action={"id": "vote", "choices": [{"id": "yes", "label": "Yes"}]})
    service.run_paced()
    telegram.press(GROUP, "Yes", user_id=CHAT)
    service.receive()
    Tool(service, f"chat:{GROUP}").tell(alert())
    for label in ("Acknowledge", "Silence 24 h"):
        press(service, GROUP, label, user_id=CHAT)
    conn.execute(
        "UPDATE tellwell.alerts SET acknowledged_name = 'Zname'; UPDATE tellwell.silences SET actor_name = 'Zname'"
    )
    telegram.will_answer(faults.Succeed(), faults.Error(400, "Bad Request: zquoted"), chat_id=CHAT)
    service.publish("message", ZOE, text="zlong " * 1000)
    service.run_paced()
    service.settings = service.settings.model_copy(update={"replies": "keep"})
    telegram.send_files(CHAT, {"zscan.pdf": b"zbytes"}, caption="zwritten")
    service.receive()
    fetch(service)
    telegram.block(CHAT)
    service.receive()
    service.publish(to=ZOE)
    service.run_due()
    service.worker.render_inbox()
    service.worker.place_changes()
    telegram.unblock(CHAT)
    service.receive()
    audiences.put(conn, "club", {})
    audiences.change_members(conn, "club", {"add": [ZOE, "ada"]})
    calls.publish(
        conn, service.event(to=ZOE, title="zplanned", send_at_local="8:00", then=[{"after": "1h", "channel": "email"}])
    )
    asking = {"id": "ask", "choices": [{"id": "yes", "label": "Yes"}], "answerers": [ZOE, "ada"]}
    service.publish(to="ben", action=asking, then=[{"after": "1h", "recipients": [ZOE, "ada"]}])
    for name, to in (("zweekly", [ZOE]), ("Shared", [ZOE, "ada"])):
        event = {
            "kind": "message",
            "recipients": to,
            "data": {"text": name},
            "then": [{"after": "1h", "recipients": [ZOE]}],
        }
        schedules.put(conn, f"to-{len(to)}", {"cron": "0 8 * * 1", "timezone": "UTC", "event": event})
    gateway.send(CHAT, "zrelayed")
    service.publish("message", f"chat:{CHAT}:7", text="ztopic")
    service.put(ZOE, timezone="Asia/Omsk")
    calls.withdraw(conn, "zearly", {"missing_ok": True, "recipients": [ZOE]})
    conn.execute(BRIDGE)
    conn.execute("INSERT INTO tellwell.batch_windows VALUES (%s, 'message', 'default', 'zwindow', now())", [ZOE])
    conn.execute("INSERT INTO tellwell.cap_uses VALUES (1, 1, %s, 'zcapped', now())", [ZOE])
    conn.execute("INSERT INTO tellwell.gateway_calls SELECT max(id), '', now() FROM tellwell.deliveries")
    conn.execute(f"INSERT INTO tellwell.call_targets SELECT 'default', {CHAT}, 1, max(id) FROM tellwell.deliveries")


def test_every_table_is_known_to_hold_personal_data_or_none(conn):
    tables = conn.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'tellwell'")

    assert {row["tablename"] for row in tables} == PERSONAL | PASSING | IMPERSONAL


@pytest.mark.usefixtures("zoe")
def test_the_export_has_all_that_a_dump_has_and_erasure_leaves_none_of_it(service, api, in_dump):
    assert [name for name in PERSONAL if not service.rows(f"SELECT FROM tellwell.{name}")] == []
    assert in_dump(*WORDS, "zbytes") == [*WORDS, "zbytes"]
    adas = calls.view_inbox(service.conn, "ada")

    export = api.get(f"/recipients/{ZOE}/export")
    assert [word for word in WORDS if word not in export.text] == []
    assert [word for word in ("Only for Ada", '"ada"') if word in export.text] == []
    assert api.delete(f"/recipients/{ZOE}").status_code == 204

    assert in_dump(*WORDS, "zbytes") == []
    assert calls.view_inbox(service.conn, "ada") == adas
    assert audiences.get(service.conn, "club")["size"] == 1
    assert [each["event"]["recipients"] for each in schedules.page(service.conn)["items"]] == [["ada"]]
    assert [each["by"] for each in calls.get_action(service.conn, "vote")["answers"]] == ["telegram"]
    audited = service.rows("SELECT actor, action FROM tellwell.audit WHERE action LIKE '%recipient' ORDER BY id")
    assert audited == [{"actor": "application", "action": f"{each}_recipient"} for each in ("export", "erase")]
    assert api.get(f"/recipients/{ZOE}/export").status_code == 404


def test_a_chat_goes_with_its_last_account_even_after_unlinking(service, gateway, api):
    service.put("ada-at-work", chat_id=ADA)
    gateway.send(ADA, "zrelayed")
    service.publish(to="ada-at-work", title="zwork")
    service.run_paced()
    service.type(ADA, "/inbox")

    api.delete("/recipients/ada-at-work")
    assert ("zrelayed" in service.everything_stored(), "zwork" in service.everything_stored()) == (True, False)
    service.put("ada", chat_id=None)
    assert "zrelayed" not in api.get("/recipients/ada/export").text
    api.delete("/recipients/ada")
    assert "zrelayed" not in service.everything_stored()


def test_a_groups_records_are_not_those_of_a_recipient_who_is_reached_there(service, telegram, gateway, api):
    telegram.add_chat(GROUP)
    service.put("team", chat_id=GROUP)
    gateway.send(GROUP, "zrelayed")

    assert "zrelayed" not in api.get("/recipients/team/export").text
    api.delete("/recipients/team")
    service.run_paced()
    assert service.texts(GROUP) == ["zrelayed"]


def test_a_chat_that_said_stop_stays_stopped(service, api):
    service.type(ADA, "/stop")
    api.delete("/recipients/ada")
    notification = service.publish("message", f"chat:{ADA}")
    service.run_paced()

    assert service.fate(notification) == ("suppressed", "preference_off")


def test_a_shared_text_comes_back_for_a_reader_far_down_a_broadcast(service, api):
    for name in ("ada", "zed"):
        service.put(name, timezone="Asia/Tomsk")
    service.publish(to=["ada", *(f"p{n}" for n in range(300)), "zed"])
    service.worker.render_inbox()
    before = calls.view_inbox(service.conn, "zed")

    api.delete("/recipients/ada")
    service.worker.render_inbox()

    assert (calls.view_inbox(service.conn, "zed"), before["items"][0]["rendered"]) == (before, True)


class TestAMailboxThatUnsubscribed:
    @pytest.fixture
    def settings(self, with_mail):
        return with_mail

    @pytest.mark.parametrize("way", ["added", "changed", "imported"])
    def test_it_stays_so_when_its_recipient_is_erased_and_added_again(self, service, api, mailbox, way):
        service.put("ada", email="ada@example.org")
        service.publish(channel="email")
        service.run_due()
        api.post(urlsplit(mailbox.messages()[0].unsubscribe_url).path)
        api.delete("/recipients/ada")
        assert "ada@example.org" not in service.everything_stored()

        if way == "imported":
            row = imports.Row(2, "new", {"email": "ADA@example.org"})
            with service.conn.transaction():
                imports.store(service.conn, [row], actor="tester", override=False)
        else:
            service.put("new", email="other@example.org" if way == "changed" else None)
            service.put("new", email="ADA@example.org")
        notification = service.publish(to="new", channel="email")
        service.run_paced()

        assert (service.fate(notification), len(mailbox.messages())) == (("suppressed", "preference_off"), 1)
        assert service.recipient("new")["endpoints"][0]["unsubscribed"]


def test_a_pause_stays_in_the_history_of_whoever_had_the_chat_then(service, telegram, api):
    def pauses(recipient):
        shown = people.pauses(service.conn, service.recipient(recipient)).rows
        assert len(shown) == len(api.get(f"/recipients/{recipient}/export").json()["pauses"])
        return len(shown)

    service.put("carl", chat_id=1010)
    for change in (telegram.block, telegram.unblock):
        change(1010)
        service.receive()
    service.put("carl", chat_id=None)
    service.put("dora", chat_id=1010)
    assert (pauses("carl"), pauses("dora")) == (1, 0)

    telegram.block(1010)
    service.receive()
    assert (pauses("carl"), pauses("dora")) == (1, 1)
    api.delete("/recipients/carl")
    assert (pauses("dora"), len(service.rows("SELECT FROM tellwell.incidents WHERE address = '1010'"))) == (1, 1)


class TestInAnApplicationsTransaction:
    @pytest.fixture
    def application(self, database_url):
        with psycopg.connect(as_application(database_url)) as conn:
            yield conn

    def test_it_happens_at_the_commit_and_stalls_no_sending_before(self, service, application):
        service.publish(to=["ada", "ben"])
        Tellwell(application).erase_recipient("ada")
        application.rollback()
        for _ in range(2):
            Tellwell(application).erase_recipient("ada")
        service.run_due()
        assert (len(service.texts(BEN)), len(service.inbox("ada"))) == (1, 1)

        application.commit()

        with pytest.raises(NotFound):
            Tellwell(application).get_recipient("ada")
        assert "'ada'" not in service.everything_stored()

    def test_a_snapshot_that_would_miss_newer_rows_is_refused(self, service, application):
        application.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ

        with pytest.raises(Invalid, match="needs READ COMMITTED"):
            Tellwell(application).erase_recipient("ada")


def test_no_sender_works_while_an_erasure_does(service):
    with connect(service.url) as eraser, eraser.transaction():
        eraser.execute("SELECT tellwell.erase('ada', 'tester')")
        service.conn.execute("SET lock_timeout = '20ms'")

        with pytest.raises(psycopg.errors.LockNotAvailable), service.conn.transaction():
            registry.lock(service.conn, "default")


def test_on_the_command_line(service, tellwell):
    service.publish(title="Töpfern")

    export = json.loads(tellwell.run("export", "ada").stdout)
    assert export["notifications"][0]["event"]["data"] == {"title": "Töpfern"}
    assert (tellwell.run("erase", "ada", stdin="n\n").returncode, len(service.inbox("ada"))) == (1, 1)
    assert tellwell.run("erase", "ada", "--yes").stdout == "Erased ada.\n"

    gone = tellwell.run("export", "ada")
    assert (gone.stdout, gone.returncode != 0, "no such recipient" in gone.stderr) == ("", True, True)
    actors = service.rows("SELECT actor FROM tellwell.audit WHERE action LIKE '%recipient'")
    assert [row["actor"].startswith("cli:") for row in actors] == [True, True]
