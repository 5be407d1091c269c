"""What RETENTION_DAYS and CONTENT_DAYS take, and what they leave."""

from datetime import timedelta

import pytest

from actors.upkeep import inbox_texts
from db import pruning
from db.core import calls
from db.core.connection import connect, scalar
from db.support.deliveries import reviews
from sandbox import faults
from tests.harness import ADA, BEN, CY
from tests.privacy.support import document, prune_after

FEED = {
    "subject": "repo",
    "recipients": ["ada"],
    "items": [{"kind": "comment", "id": 1, "text": "zcomment", "author": "zauthor", "at": "2027-07-01T00:00Z"}],
}
UNSHOWN = ("zrelayed", "zcaption", "zupload", "zuploaded")
SHOWN = ("ztitle", "zbody", "ztitel", "zorganizer", "zurl", "zlabel", "zchoice", "zwahl", "zticket", "zbytes")
ELSEWHERE = ("zlong", "zcomment", "zauthor", "zquoted", "znote", f"User {BEN}")


def offer(service):
    action = {
        "id": "seat",
        "url": "https://example.com/zurl",
        "label": "zlabel",
        "choices": [{"id": "yes", "label": "zchoice"}],
        "translations": {"de": {"choices": {"yes": "zwahl"}}},
    }
    return {
        "key": "offer",
        "kind": "invitation",
        "recipients": ["ada", "chat:-100"],
        "data": {"title": "ztitle", "body": "zbody", "starts_at": "2027-07-20T18:00:00Z"},
        "translations": {"de": {"title": "ztitel"}},
        "organizer": "zorganizer",
        "action": action,
        "attachments": [document("zticket.pdf", "zbytes")],
    }


def call_the_gateway(service, gateway):
    gateway.send(ADA, "zrelayed")
    files = {"document": ("zupload.pdf", b"zuploaded")}
    gateway.http.post("sendDocument", data={"chat_id": ADA, "caption": "zcaption"}, files=files)
    service.run_paced()


def entries(service, recipient="ada"):
    return calls.view_inbox(service.conn, recipient)["items"]


@pytest.mark.parametrize("settings", [{"content_days": 30}, {"content_days": 30, "retention_days": 10}], ids=str)
def test_after_content_days_no_dump_holds_a_word_and_nothing_is_sent_again(service, telegram, gateway, in_dump):
    telegram.add_chat(-100)
    published = calls.publish(service.conn, offer(service))
    service.run_paced()
    telegram.will_answer(faults.Disconnect(), chat_id=ADA)
    [doubt] = calls.post_feed(service.conn, FEED)["queued"]
    service.run_paced()
    assert reviews.mark(service.conn, doubt["id"], "znote", actor="olga")
    service.after(seconds=30)
    telegram.press(-100, "zchoice", user_id=BEN)
    service.receive()
    call_the_gateway(service, gateway)
    service.type(ADA, "/inbox")
    telegram.will_answer(faults.Succeed(), faults.Error(400, "Bad Request: zquoted is wrong"), chat_id=CY)
    service.publish("message", "cy", text="zlong " * 1000)
    service.run_paced()
    service.worker.render_inbox()
    record, sent = calls.get_feed(service.conn, "repo"), len(telegram.requests)
    everything = [*SHOWN, *UNSHOWN, *ELSEWHERE]
    assert in_dump(*everything) == everything

    prune_after(service, days=29)
    assert [each["kind"] for each in entries(service)] == ["feed", "invitation"]
    prune_after(service, days=2)

    assert in_dump(*everything) == []
    assert (entries(service), service.inbox("ada"), calls.count_unread(service.conn, "ada")) == ([], [], {"unread": 0})
    repeat = calls.publish(service.conn, offer(service))
    assert (repeat["created"], repeat["notifications"]) == (False, published["notifications"])
    assert calls.post_feed(service.conn, FEED) == record | {"queued": []}
    service.put("ada", locale="de")
    prune_after(service, seconds=1)
    assert [each for each in telegram.requests[sent:] if each.chat_id] == []
    assert service.rows("SELECT FROM tellwell.inbox_texts") == []


@pytest.mark.settings(retention_days=30)
def test_without_content_days_an_entry_stays_whole_and_what_no_inbox_shows_goes(service, telegram, gateway, in_dump):
    calls.publish(service.conn, offer(service) | {"recipients": ["ada"]})
    paused = service.event()
    calls.publish(service.conn, paused)
    call_the_gateway(service, gateway)
    calls.pause_event(service.conn, paused["key"])
    service.type(4004, "/help")
    service.worker.render_inbox()
    before = entries(service)
    assert [(each["rendered"], each["state"]) for each in before] == [(True, "sent")] * 2
    # In quotes, as the stored call has it. The counts for the metrics keep a method's bare name.
    assert in_dump('"sendDocument"')

    prune_after(service, days=400)

    assert entries(service) == before
    assert service.rows("SELECT FROM tellwell.deliveries") == []
    assert in_dump(*UNSHOWN, '"sendDocument"', f"chat:{ADA}", "zbytes") == []
    service.put("ada", locale="de")
    service.sweep()
    service.worker.render_inbox()
    assert [each["rendered"] for each in entries(service)] == [True, True]


@pytest.mark.settings(content_days=7)
class TestContentDays:
    def test_the_record_of_a_delivery_stays_and_nothing_can_send_its_empty_message(self, service, telegram, clock):
        action = {"id": "seat", "deadline": clock.ahead(days=60), "choices": [{"id": "yes", "label": "Yes"}]}
        telegram.will_answer(faults.Error(400, "Bad Request: no"), chat_id=BEN)
        sent, failed = service.publish("seat_offer", ["ada", "ben"], action=action)
        service.run_due()
        service.set_action("seat", available=False)
        service.run_paced()
        prune_after(service, days=8)
        shown = service.texts(ADA)

        service.set_action("seat", available=True)
        with pytest.raises(calls.Refusal, match="cannot be retried"):
            service.retry(failed)
        service.withdraw(sent)
        service.after(days=60)

        assert (service.fate(sent), service.fate(failed)[0]) == (("sent", "confirmed"), "failed")
        assert (service.texts(ADA), service.texts(BEN), entries(service)) == (shown, [], [])

    def test_its_button_no_longer_works_and_the_next_version_is_a_new_message(self, service, telegram):
        version = {"series": "order", "replace": True}
        service.publish(title="Placed", action={"id": "a", "choices": [{"id": "ok", "label": "OK"}]}, **version)
        service.run_due()
        prune_after(service, days=8)

        service.press(ADA, "OK")
        service.publish(title="Shipped", **version)
        service.run_paced()

        assert calls.get_action(service.conn, "a")["answers"] == []
        assert [("Placed" in text, "Shipped" in text) for text in service.texts(ADA)] == [(True, False), (False, True)]
        assert ["Shipped" in each["text"] for each in entries(service)] == [True]

    def test_a_text_that_was_being_rendered_meanwhile_is_not_stored(self, service, monkeypatch):
        service.publish(title="ztitle")
        service.run_due()
        service.clock.advance(days=8)
        render = inbox_texts.inbox_words

        def render_while_another_worker_prunes(*arguments):
            service.worker.prune()
            return render(*arguments)

        monkeypatch.setattr(inbox_texts, "inbox_words", render_while_another_worker_prunes)
        service.worker.render_inbox()

        assert "ztitle" not in service.everything_stored()

    def test_an_open_offer_keeps_its_words_until_its_button_is_gone(self, service, telegram, clock):
        service.publish(action={"url": "https://example.com/a", "deadline": clock.ahead(days=20)})
        service.run_due()
        prune_after(service, days=19)
        assert entries(service)[0]["action"]["available"]

        clock.advance(days=2)
        service.worker.prune()
        prune_after(service, minutes=2)

        [message] = telegram.messages(ADA)
        assert ("Book club" in message.text, message.buttons, entries(service)) == (True, [], [])

    def test_the_days_count_from_when_it_ended_for_the_last_recipient(self, service, clock):
        event = service.event("seat_offer", ["ada", "ben"], action={"deadline": clock.ahead(days=11)})
        calls.publish(service.conn, event)
        calls.pause_event(service.conn, event["key"])
        service.publish(title="Later", send_at=clock.ahead(days=30))
        prune_after(service, days=10)
        calls.resume_event(service.conn, event["key"])
        service.run_due()
        assert ["Book club" in text for text in service.texts(ADA)] == [True]

        prune_after(service, days=6)
        assert len(entries(service)) == 1
        prune_after(service, days=2)
        assert entries(service) == []
        prune_after(service, days=12)
        assert "Later" in service.texts(ADA)[-1]

    def test_a_file_that_a_newer_event_has_stays_without_the_older_name(self, service, telegram, in_dump):
        logo = scalar(service.conn, "SELECT tellwell.put_file('logo.pdf', 'zbytes') ->> 'id'")
        service.publish("message", attachments=[{"type": "document", "file": logo, "name": "zname.pdf"}])
        service.run_paced()
        service.publish(
            "message", "ben", attachments=[{"type": "document", "file": logo}], send_at=service.clock.ahead(days=9)
        )

        prune_after(service, days=8)
        assert in_dump("zname", "zbytes") == ["zbytes"]
        prune_after(service, days=1)
        assert [each.chat_id for each in telegram.calls("sendDocument")] == [ADA, BEN]
        prune_after(service, days=8)
        assert in_dump("zbytes", "logo.pdf") == []

    def test_an_open_transaction_stalls_no_pruning(self, service):
        first, _ = service.publish(), service.publish(to="ben")
        service.run_due()
        service.clock.advance(days=8)
        service.conn.execute("SET lock_timeout = '2s'")
        with connect(service.url) as application, application.transaction():
            calls.withdraw(application, service.status(first)["event_key"], {})
            calls.mark_read(application, "ben", {})
            pruning.prune(service.conn, timedelta(days=90), content=timedelta(days=7))

        assert (len(service.inbox("ada")), service.inbox("ben")) == (1, [])


@pytest.mark.parametrize("events", [1, 1500], ids=["a broadcast", "an event each"])
def test_a_batch_reads_its_own_rows_however_many_are_waiting(service, clock, events):
    conn, people = service.conn, [f"p{n}" for n in range(1500)]
    calls.publish_many(conn, [service.event("message", people[n::events], text="zword") for n in range(events)])
    service.run_due()
    conn.execute("ANALYZE")
    clock.advance(days=8)
    read = "SELECT max(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables"
    costs, more = [], True

    while more:
        with conn.transaction():
            conn.execute("SELECT pg_stat_force_next_flush()")
        with conn.transaction():
            more = pruning.prune(conn, timedelta(days=90), content=timedelta(days=7), batch=50)
            costs.append(scalar(conn, read))

    assert (len(costs) >= 30, max(costs) < 600) == (True, True), costs
    assert "zword" not in service.everything_stored()
