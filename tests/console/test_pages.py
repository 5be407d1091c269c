import csv
import io
from datetime import timedelta

import pytest

from console import lists
from console.actions import export
from console.navigation import VIEWS
from console.wording import replies
from db.core import calls
from db.core.connection import open_pool
from db.monitoring.health import snapshot
from db.recipients import erasure
from db.senders import controls
from db.support import charts, health
from db.support.deliveries import details, entries
from db.support.paging import SIZE
from domain.states import Reason, State
from sandbox import faults
from tests.harness import ADA, BEN

HOSTILE = "<img src=x> **b** ![i](http://x.example/i)"


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("overview", "Nothing is waiting"),
        ("search", "Type an id"),
        ("notification", "will appear here"),
        ("uncertain", "would appear"),
        ("failed", "would be grouped here"),
        ("recipients", "Nobody is paused"),
        ("credentials", "No worker has used a token yet"),
    ],
)
def test_an_empty_page_says_what_would_appear(console, path, words):
    assert words in console.open(path).text


def test_with_the_database_down_a_page_says_so(console, server, database_url):
    with open_pool(server.url_of("gone"), size=1) as pool:
        pool.timeout = 0.1
        console.configure(pool=pool)

        assert all("The database is not available" in console.open(view.path).text for view in VIEWS)


def test_an_error_of_a_page_is_logged_and_its_message_is_not_shown(console, monkeypatch, caplog):
    tab = console.open("overview")
    monkeypatch.setattr(health, "waiting", lambda *_: int("someone's words"))

    tab.app.run()

    assert "error of Tellwell's own" in tab.text
    assert "someone's words" not in tab.text
    assert not tab.app.exception
    assert "A page failed" in caplog.messages


def test_the_overview_puts_what_needs_attention_first(console, service, failure, doubt):
    failure()
    controls.pause_sending(service.conn, actor="staff:olu")
    waiting = service.publish(to="cy")
    service.clock.advance(minutes=5)

    text = console.open("overview").text

    concerns = ["No worker is running", "paused all sending: staff:olu. It began at", "1 delivery failed"]
    assert all(text.index(concern) < text.index("Outcomes") for concern in [*concerns, "1 uncertain delivery"])
    assert f"Oldest due delivery 5 min #{waiting}" in text
    assert "1 Bot default An operator has paused all sending." in text


def test_what_waits_is_counted_under_the_reason_that_its_status_gives(service, telegram):
    telegram.will_answer(faults.Flood(300))
    ids = [service.publish(to="ada"), service.publish(to="ada"), service.publish(send_at=service.clock.ahead(hours=1))]
    service.run_due()
    service.after(seconds=2)

    counted = {row["reason"]: row["count"] for row in health.waiting(service.conn, service.clock.now)}

    assert counted == {service.fate(each)[1]: 1 for each in ids}
    assert "chat_held" in counted
    assert snapshot(service.conn).due_for.total_seconds() == 2


def test_charts_count_notifications_and_leave_out_answers_to_commands(service):
    service.publish("message")
    service.after(seconds=4)
    service.type(BEN, "/help")
    hour = timedelta(hours=1)

    counted = charts.outcomes(service.conn, service.clock.now, step=hour, steps=24)

    assert len(service.texts(BEN)) == 1
    assert [(row["state"], row["count"]) for row in counted if row["count"]] == [("sent", 1)]
    assert [row["median"] for row in charts.delays(service.conn, counted)] == [4]


def test_one_box_finds_a_notification_by_anything_that_names_it(console, service):
    offer = service.publish(key="spring", action={"id": "seat-9", "url": "https://example.com/9"})
    item = {"kind": "comment", "id": 1, "text": "Hi", "at": service.clock.ahead()}
    posted = calls.post_feed(service.conn, {"subject": "repo#4", "recipients": ["cy"], "items": [item]})
    fed = posted["queued"][0]["id"]
    tab = console.open("search")

    for term in ("ada", "ad", str(ADA), "spring", " seat-9 ", str(offer), f"#{offer}"):
        assert f"Invitation #{offer}" in tab.set("Recipient id", term).text
        assert f"Feed #{fed}" not in tab.text
    assert f"Feed #{fed}" in tab.set("Recipient id", "repo#4").text
    for term in ("%", "9" * 30, "a\0b", "'; --"):
        assert "Nothing matches" in tab.set("Recipient id", term).text


def test_a_long_list_is_paged_without_a_gap_or_a_repeat(console, service):
    ids = service.publish(to=[f"stranger-{n}" for n in range(SIZE + 5)])
    service.run_due()
    tab = console.open("failed", state="suppressed")

    pages = [tab.text, tab.click("Next").text]

    assert [sum(f"Invitation #{each} " in page for each in ids) for page in pages] == [SIZE, 5]
    assert all(f"Invitation #{each} " in "".join(pages) for each in ids)
    assert tab.click("Previous").text == pages[0]


def test_a_timeline_gives_the_facts_of_that_moment_in_both_zones(console, service):
    service.put("ada", timezone="Europe/Lisbon", preference="off")
    offer = service.publish("seat_offer", action={"deadline": service.clock.ahead(hours=1)})
    service.run_due()
    service.put("ada", preference="normal")

    text = console.open("notification", id=offer).text

    assert "2027-07-14 12:00:00 UTC · Wed 14 Jul 13:00:00 in Europe/Lisbon Decided not to send it." in text
    assert "Preference: off" in text
    assert "Your seat offer of 14 July at 13:00 (Lisbon time) was not delivered, because your notifications" in text


def test_no_reply_calls_an_uncertain_delivery_lost_or_delivered(service, doubt):
    found = details.read(service.conn, doubt)

    for reason in Reason:
        assert "cannot tell whether it reached you" in replies.reply(found | {"reason": reason})
    assert "may have reached you" in replies.reply(found | {"state": State.PENDING})
    assert "twice" in replies.reply(found | {"state": State.SENT})


def test_a_reply_calls_every_kind_by_a_word_that_the_person_knows(service, doubt):
    found = details.read(service.conn, doubt)

    for kind, noun in {"reminder": "reminder", "gateway": "message", "shipped": "notification"}.items():
        assert replies.reply(found | {"kind": kind}).startswith(f"We tried to send your {noun} of ")


def test_an_inbox_record_outlives_its_delivery(console, service):
    notification = service.publish(key="old")
    service.run_due()
    service.conn.execute("DELETE FROM tellwell.deliveries")

    for tab in (
        console.open("notification", id=notification),
        console.open("recipients", id="ada"),
        console.open("search", q="old"),
    ):
        assert lists.PRUNED in tab.text


def test_failures_are_grouped_by_cause_and_filtered_by_kind_and_time(console, service, telegram, failure, doubt):
    old = failure()
    service.clock.advance(hours=2)
    telegram.block(BEN)
    blocked = service.publish(to="ben")
    service.run_due()
    tab = console.open("failed")

    assert "Ask them to open the chat with the bot in Telegram and unblock it" in tab.text
    assert ("Every cause: 2 deliveries" in tab.text, f"#{doubt} " in tab.text) == (True, False)
    for narrowed in (console.open("failed", cause="blocked"), console.open("failed", kind="invitation")):
        assert (f"#{blocked} " in narrowed.text, f"#{old} " in narrowed.text) == (True, False)
    assert "Every cause: 1 delivery" in tab.set("Ended", "hour").text


def test_a_person_s_page_shows_their_pause_their_history_and_what_they_missed(console, service, telegram):
    got = service.publish()
    service.run_due()
    service.type(ADA, "/stop")
    telegram.block(ADA)
    service.receive()
    missed = service.publish()
    service.run_due()

    tab = console.open("recipients", id="ada")

    assert "ada Chat 1001" in console.open("recipients").text
    assert "unblock it" in tab.text
    assert f"telegram:{ADA} Preference: normal → off" in tab.text
    assert (tab.buttons, f"#{got} " in tab.text) == ([], True)
    tab.set("Show", "Missed")
    assert (f"#{got} " in tab.text, f"#{missed} " in tab.text) == (False, True)


def test_a_refused_token_is_shown_by_its_fingerprint_with_the_steps_that_fix_it(console, service, telegram):
    telegram.revoke_token()
    service.publish()
    service.run_due()

    tab = console.open("credentials")

    assert "Get the bot's token from @BotFather" in tab.text
    assert f"{snapshot(service.conn).senders[0].credential.fingerprint} Refused" in tab.text
    assert telegram.token.partition(":")[2] not in tab.html
    telegram.restore_token()
    tab.click("Check now")
    service.run_due()
    assert "Accepted" in tab.refresh().text


def test_users_text_is_never_markup(console, service, failure):
    service.put(HOSTILE, chat_id=77, ignored_organizers=[HOSTILE])
    notification = failure(HOSTILE, key=HOSTILE, text=HOSTILE)

    for tab in (
        console.open("failed"),
        console.open("search", q=HOSTILE),
        console.open("recipients", id=HOSTILE),
        console.open("notification", id=HOSTILE),
        console.open("notification", id=notification).click("Reveal content"),
    ):
        assert HOSTILE in tab.text
        assert "<img" not in tab.html
        assert not any("**b**" in each.value for each in (*tab.app.markdown, *tab.app.caption, *tab.app.toast))


def test_an_export_holds_no_formula_and_no_content(console, service, failure):
    service.put("@ada", chat_id=77)
    notification = failure("@ada", key="=1+1", text="private words")

    file = export.as_csv(entries.read(service.conn, [notification])).decode("utf-8-sig")

    [row] = csv.DictReader(io.StringIO(file))
    assert (row["recipient"], row["event_key"], "private" in file) == ("'@ada", "'=1+1", False)


def test_erasing_a_person_takes_the_notes_about_them(console, service, doubt):
    tab = console.open("notification", id=doubt)
    tab.widget("What did you find").set_value("Ben phoned")
    tab.click("Mark as reviewed")
    assert "Ben phoned" in console.open("audit").text

    erasure.erase(service.conn, "ben", actor="application")

    assert "Ben phoned" not in service.everything_stored()
    assert "staff:olu Marked as reviewed" in console.open("audit").set("What", "review").text


def test_a_reply_does_not_send_the_person_looking_for_what_was_recalled_or_edited(service):
    recalled, _ = service.publish(), service.publish("message", "ben", series="s")
    service.run_due()
    edit = service.publish("message", "ben", text="New", series="s", replace=True)
    service.withdraw(recalled, recall=True)
    service.run_paced()

    said = [replies.reply(details.read(service.conn, each)) for each in (recalled, edit)]
    assert said[0].endswith("We withdrew it afterwards, and deleted it from the chat.")
    assert said[1].endswith("It changed an earlier message there, without a sound.")
