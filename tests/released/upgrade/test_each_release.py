"""A database that a release left in the middle of its work. ../stories.py says how each case came about."""

import hashlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from db.core import calls, schema
from db.core.connection import connect, scalar
from db.delivery import notifications
from db.senders import controls
from db.support.access import trail
from db.support.deliveries import details
from tests.harness import eventually
from tests.released.support import (
    MIGRATIONS,
    ROLE,
    as_released,
    cases_in,
    corrected,
    let_pass,
    recorded,
    restore_database,
    since,
)

both_stories = pytest.mark.parametrize("story", ["busy", "held", "second/busy", "second/held"])
# The cases that only the second release has are in test_second_release.py.
SHARED = recorded("busy")["ids"].keys()


@pytest.fixture(params=["busy", pytest.param("second/busy", marks=pytest.mark.long)])
def story(request):
    return request.param


def arrivals(service):
    chats = set(service.then["chats"].values())
    return Counter(name for chat_id in chats for name in cases_in(since(service, chat_id)) if name in SHARED)


def fate(service, name):
    return service.fate(service.then["ids"][name])


@pytest.mark.parametrize("release", ["release", "second/release"])
def test_the_released_migrations_never_change(release):
    hashes = recorded(release)["migrations"]

    assert {name: hashlib.sha256((MIGRATIONS / name).read_bytes()).hexdigest() for name in hashes} == hashes


@both_stories
@pytest.mark.parametrize(
    ("section", "ask"),
    [
        ("notifications", lambda conn, key: calls.get_notification(conn, int(key))),
        ("attempts", lambda conn, key: notifications.attempts(conn, int(key))),
        ("recipients", calls.get_recipient),
        ("inboxes", calls.get_inbox),
        ("feeds", calls.get_feed),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.usefixtures("clock")
def test_every_answer_is_what_the_release_gave(conn, story, section, ask):
    for key, then in recorded(story)[section].items():
        assert as_released(ask(conn, key), corrected(then)) == corrected(then), key


@both_stories
def test_the_audit_trail_is_kept(conn, story):
    now = {str(row["id"]): [row["actor"], row["action"], row["delivery_id"]] for row in trail.page(conn).rows}
    then = recorded(story)["audit"]

    assert as_released(now, then) == then


def test_a_review_is_kept_and_what_was_pruned_still_says_so(conn, ids):
    reviewed = details.read(conn, ids["uncertain"])

    assert (reviewed["reviewed_by"], reviewed["note"]) == ("olga", "She has it.")
    with pytest.raises(calls.Refusal, match="pruned"):
        calls.get_notification(conn, ids["pruned"])


@pytest.mark.usefixtures("clock")
def test_the_applications_role_can_still_call_all_that_it_was_granted_and_public_nothing(conn, then):
    by_public = """SELECT proname FROM pg_proc WHERE pronamespace = 'tellwell'::regnamespace
                      AND has_function_privilege('public', oid, 'EXECUTE')"""
    conn.execute(f"SET ROLE {ROLE}")

    published = calls.publish(conn, then["events"]["button live"] | {"key": "another"})
    assert calls.get_notification(conn, published["notifications"][0]["id"])["state"] == "pending"
    assert calls.withdraw(conn, "another", {})["withdrawn"] == 1
    assert calls.put_action(conn, "button live", {"available": False})["available"] is False
    assert calls.put_recipient(conn, "sent", {"locale": "de"}) == calls.get_recipient(conn, "sent")
    assert calls.make_link(conn, "sent", {})["url"].startswith("https://t.me/sandbox_bot?start=")
    assert calls.get_inbox(conn, "sent")["items"]
    assert (
        calls.post_feed(conn, then["posts"]["feed sent"])["delivered"] == calls.get_feed(conn, "feed sent")["delivered"]
    )
    assert conn.execute(by_public).fetchall() == []


@pytest.mark.usefixtures("clock")
def test_publishing_or_posting_the_same_again_makes_nothing_new(conn, then, ids):
    for name, body in then["events"].items():
        answer = calls.publish(conn, body)
        published = [each["id"] for each in answer["notifications"]]
        assert (answer["created"], published[0], len(published)) == (False, ids[name], len(body["recipients"])), name
    for name, body in then["posts"].items():
        assert calls.post_feed(conn, body)["queued"] == [], name

    with pytest.raises(calls.Refusal, match="other content"):
        calls.publish(conn, then["events"]["sent"] | {"data": {"title": "Another"}})


@pytest.mark.parametrize("story", ["busy", "second/busy"])
def test_open_work_goes_on_at_its_time_and_arrives_exactly_once(service, telegram, pigeon, then, ids, chats):
    expected = Counter()
    for wait, due in [
        ({"seconds": 0}, ["queued", "feed queued", "second in line"]),
        ({"seconds": 20}, ["retry", "retry in doubt"]),
        ({"seconds": 30}, []),
        ({"seconds": 45}, ["on the wire", "digest to retry"]),
        ({"minutes": 77}, []),
        ({"minutes": 2}, ["flooded", "behind the flood"]),
        ({"minutes": 98}, []),
        ({"minutes": 2}, ["scheduled", "scheduled for a topic", "scheduled for the old group"]),
        ({"hours": 1}, ["series new"]),
        ({"hours": 2}, ["outside hours", "gathering", "gathering too"]),
        ({"days": 2}, []),
    ]:
        let_pass(service, **wait)
        expected.update(due)
        assert arrivals(service) == expected, service.clock.now
        assert {name: fate(service, name) for name in due} == dict.fromkeys(due, ("sent", "confirmed"))

    assert cases_in(message.text.text for _, _, message in pigeon.carried) == ["retry by pigeon", "scheduled by pigeon"]
    assert [chat_id for chat_id, _, _ in pigeon.carried] == [chats["retry by pigeon"], chats["scheduled by pigeon"]]
    assert telegram.messages(chats["forum"])[-1].thread_id == 6
    assert service.outcomes(ids["scheduled for the old group"]) == ["sent"]
    assert len(since(service, chats["gathering"])) == 1
    assert service.outcomes(ids["on the wire"]) == service.outcomes(ids["retry in doubt"]) == ["uncertain", "sent"]
    assert fate(service, "feed on the wire") == ("uncertain", "not_repeated")
    assert fate(service, "withdrawn unseen") == ("suppressed", "withdrawn")
    for before in (then["notifications"].get(str(ids[name])) for name in SHARED - {"pruned"}):
        now = service.status(before["id"])
        if before["state"] in ("pending", "sending"):
            assert now["state"] not in ("pending", "sending"), before
        else:
            assert as_released(now, corrected(before)) == corrected(before)


def test_a_long_message_goes_on_with_its_next_part_and_a_failure_can_be_retried_by_hand(service, then, ids, chats):
    for name in ("failed", "failed part-way", "digest failed"):
        service.retry(ids[name])
    service.run_paced()

    for name in ("between parts", "failed part-way"):
        first, second = service.texts(chats[name])
        words = first.removesuffix("(1/2)").split() + second.removesuffix("(2/2)").split()
        assert words == then["events"][name]["data"]["text"].split()
        assert fate(service, name) == ("sent", "confirmed")
    assert [cases_in(since(service, chats[name])) for name in ("failed", "digest failed")] == [
        ["failed"],
        ["digest failed"],
    ]
    assert service.outcomes(ids["failed"]) == ["failed", "sent"]


def test_what_is_published_now_joins_what_the_release_began(service, then, chats):
    item = service.publish("discovery", "gathering", title="«newer»")
    service.publish(to="series old", series="class-9", send_at=service.clock.ahead(hours=5))
    service.run_paced()
    let_pass(service, hours=6)

    assert item > max(map(int, then["notifications"]))
    assert [cases_in([text]) for text in since(service, chats["gathering"])] == [
        ["gathering", "gathering too", "newer"]
    ]
    assert fate(service, "series new") == ("suppressed", "superseded")


def test_each_button_is_removed_once_when_its_action_ends(service, telegram, chats):
    def shown(name):
        [message] = telegram.messages(chats[name])
        return message.text.rpartition("\n")[2] if message.edits else None, message.edits, bool(message.buttons)

    service.run_paced()
    assert shown("button live") == (None, 0, True)
    assert shown("button to remove") == shown("button closed unseen") == ("This is no longer available.", 1, False)

    service.set_action("button live", available=False)
    service.run_paced()
    let_pass(service, hours=3)

    assert shown("button live") == shown("button to remove") == ("This is no longer available.", 1, False)
    assert shown("button removed") == (None, 0, False)


def test_a_live_button_still_ends_at_its_deadline(service, telegram, chats):
    let_pass(service, hours=2)

    [message] = telegram.messages(chats["button live"])
    assert "«button live»" in message.text
    assert (message.text.rpartition("\n")[2], message.buttons) == ("The time to respond has passed.", [])


def test_answers_that_were_owed_and_updates_that_were_stored_are_dealt_with_once(service, chats):
    for _ in range(2):
        service.receive()

    [help_text], [welcome] = since(service, chats["asking"]), since(service, chats["returning"])
    assert ("/settings" in help_text, welcome.startswith("Welcome back")) == (True, True)
    assert since(service, chats["returned"]) == []
    for name in ("stopping", "stopping again"):
        assert (service.recipient(name)["preference"], len(since(service, chats[name]))) == ("off", 1)


def test_whoever_could_not_be_reached_or_said_no_still_gets_nothing_and_the_others_do(service, chats):
    expected = {
        "blocked": "paused",
        "unlinked": "unlinked",
        "never linked": "unlinked",
        "stopped": "preference_off",
        "not permitted": "not_permitted",
        "choosy": "muted",
        f"chat:{chats['blocked']}": "paused",
        f"chat:{chats['stopped']}": "preference_off",
        f"chat:{chats['stopped group']}": "preference_off",
        f"chat:{chats['stopped address']}": "preference_off",
        "flooded": "chat_held",
        "returned": "confirmed",
        "linked": "confirmed",
        "team": "confirmed",
        f"chat:{chats['forum']}:5": "confirmed",
    }
    ids = service.publish(to=list(expected))
    service.run_paced()

    assert {service.status(each)["recipient"]: service.fate(each)[1] for each in ids} == expected
    assert service.sends(chats["team"]) == []


def test_a_chat_that_was_paused_comes_back_without_what_it_missed(service, telegram, chats):
    telegram.unblock(chats["blocked"])
    service.receive()
    service.publish(to="blocked", title="«newer»")
    service.run_paced()

    welcome, newer = since(service, chats["blocked"])
    assert (welcome.startswith("Welcome back"), cases_in([newer])) == (True, ["newer"])


def test_links_and_menus_that_people_already_have_still_work(service, telegram, api, then, chats):
    tokens = {name: url.partition("start=")[2] for name, url in then["links"].items()}
    service.type(5001, f"/start {tokens['unused']}")
    service.type(5002, f"/start {tokens['used']}")
    service.press(chats["menu open"], "🔕 Silent")
    [[button]] = telegram.messages(chats["returned"])[0].buttons

    assert [service.recipient(name)["chat_id"] for name in ("invited", "linked")] == [5001, chats["linked"]]
    assert service.recipient("menu open")["preference"] == "silent"
    assert "«returned»" in api.get(urlsplit(button["url"]).path).text


def test_a_worker_process_copes_with_the_nudges_that_the_release_left(service, tellwell, chats):
    worker = tellwell.start("worker", rate_per_second=1000)
    service.telegram.wait_for(lambda: since(service, chats["queued"]), timeout=60)
    worker.terminate()

    assert worker.wait(60) == 0
    assert "Traceback" not in worker.output()


@pytest.mark.parametrize("story", ["held"])
def test_a_pause_and_a_refused_token_both_stay_until_each_is_lifted(service, telegram, then):
    short_lived = then["ids"].pop("short-lived")

    def reasons():
        return {service.fate(each)[1] for each in then["ids"].values()}

    let_pass(service, minutes=5)
    assert (reasons(), service.fate(short_lived)) == ({"sending_paused"}, ("expired", "deadline_passed"))

    controls.resume_sending(service.conn, actor="olga")
    service.run_due()
    assert (reasons(), service.sends()) == ({"token_refused"}, [])

    telegram.restore_token()
    let_pass(service, seconds=60)
    assert reasons() == {"confirmed"}
    assert [cases_in(service.texts(then["chats"][name])) for name in then["ids"]] == [[name] for name in then["ids"]]


@pytest.mark.parametrize("story", ["held", "second/held"])
def test_an_application_that_publishes_during_the_upgrade_waits_and_loses_nothing(empty_database, story):
    def event(key):
        return {"key": key, "kind": "message", "recipients": ["newcomer"], "data": {"text": "Hello"}, "series": "s"}

    def waits(whom):
        query = "SELECT true FROM pg_stat_activity WHERE pid = %s AND wait_event IN ('relation', 'PgSleep')"
        return eventually(lambda: scalar(watcher, query, [whom.info.backend_pid]))

    with ExitStack() as stack:
        operator, application, watcher = (stack.enter_context(connect(empty_database)) for _ in range(3))
        thread = stack.enter_context(ThreadPoolExecutor(1))
        restore_database(operator, story)
        with operator.transaction():
            with application.transaction():
                calls.put_recipient(application, "newcomer", {})
                migrating = thread.submit(schema.migrate, operator)
                waits(operator)
                calls.publish(application, event("before"))
            migrating.result()
            publishing = thread.submit(calls.publish, application, event("during"))
            waits(application)

        assert publishing.result()["created"]
        assert not calls.publish(application, event("during"))["created"]
        assert [each["event_key"] for each in calls.get_inbox(application, "newcomer")["items"]] == ["during", "before"]


@pytest.mark.parametrize("story", ["busy"])
def test_a_stored_locale_is_not_replaced_by_telegrams(conn):
    stored = conn.execute("SELECT DISTINCT locale = 'en' AS is_default, has_locale FROM tellwell.recipients").fetchall()

    assert {(row["is_default"], row["has_locale"]) for row in stored} == {(True, False), (False, True)}
