"""A database that release 0.1.0 left in the middle of its work. stories.py says how each case came about."""

import hashlib
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from urllib.parse import urlsplit

import pytest

from actors.catalog import load_catalog
from db import calls, catalog, controls, notifications, schema
from db import clock as movable_clock
from db.connection import connect, scalar
from db.support import details, trail
from tests.harness import NOON, Service, eventually
from tests.released.support import MIGRATIONS, ROLE, as_released, corrected, recorded, restore_chats, restore_database

THEN = recorded("busy")
ID, CHAT = THEN["ids"], THEN["chats"]
both_stories = pytest.mark.parametrize("story", ["busy", "held"])


@pytest.fixture(scope="module")
def upgraded(server):
    @cache
    def template(story):
        name = server.create()
        with connect(server.url_of(name)) as conn:
            restore_database(conn, story)
            movable_clock.install(conn, frozen_at=NOON)
            with conn.transaction():
                schema.migrate(conn)
                catalog.sync(conn, load_catalog(None).kinds.values(), drop_others=False)
        return name

    return template


@pytest.fixture
def story():
    return "busy"


@pytest.fixture
def database_url(server, upgraded, story):
    name = server.create(upgraded(story))
    yield server.url_of(name)
    server.drop(name)


@pytest.fixture
def service(conn, database_url, telegram, clock, pigeon, story):
    restore_chats(telegram, story)
    if story == "held":
        telegram.revoke_token()
    service = Service(conn, database_url, telegram, clock)
    yield service
    service.worker.close()


def since(service, chat_id):
    """The texts that have arrived in a chat since the upgrade."""
    earlier = THEN["telegram"].get(str(chat_id), {"messages": []})["messages"]
    return service.texts(chat_id)[sum(message["from_bot"] for message in earlier) :]


def cases_in(texts):
    return [name for text in texts for name in re.findall("«(.*?)»", text)]


def arrivals(service):
    return Counter(name for chat_id in set(CHAT.values()) for name in cases_in(since(service, chat_id)))


def fate(service, name):
    return service.fate(ID[name])


def let_pass(service, **amount):
    service.clock.advance(**amount)
    service.run_paced()


def test_the_released_migrations_never_change():
    hashes = recorded("release")["migrations"]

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


def test_a_review_is_kept_and_what_was_pruned_still_says_so(conn):
    reviewed = details.read(conn, ID["uncertain"])

    assert (reviewed["reviewed_by"], reviewed["note"]) == ("olga", "She has it.")
    with pytest.raises(calls.Refusal, match="pruned"):
        calls.get_notification(conn, ID["pruned"])


@pytest.mark.usefixtures("clock")
def test_the_applications_role_can_still_call_all_that_it_was_granted_and_public_nothing(conn):
    by_public = """SELECT proname FROM pg_proc WHERE pronamespace = 'tellwell'::regnamespace
                      AND has_function_privilege('public', oid, 'EXECUTE')"""
    conn.execute(f"SET ROLE {ROLE}")

    published = calls.publish(conn, THEN["events"]["button live"] | {"key": "another"})
    assert calls.get_notification(conn, published["notifications"][0]["id"])["state"] == "pending"
    assert calls.withdraw(conn, "another", {})["withdrawn"] == 1
    assert calls.put_action(conn, "button live", {"available": False})["available"] is False
    assert calls.put_recipient(conn, "sent", {"locale": "de"}) == calls.get_recipient(conn, "sent")
    assert calls.make_link(conn, "sent", {})["url"].startswith("https://t.me/sandbox_bot?start=")
    assert calls.get_inbox(conn, "sent")["items"]
    assert (
        calls.post_feed(conn, THEN["posts"]["feed sent"])["delivered"] == calls.get_feed(conn, "feed sent")["delivered"]
    )
    assert conn.execute(by_public).fetchall() == []


@pytest.mark.usefixtures("clock")
def test_publishing_or_posting_the_same_again_makes_nothing_new(conn):
    for name, body in THEN["events"].items():
        answer = calls.publish(conn, body)
        assert (answer["created"], [each["id"] for each in answer["notifications"]]) == (False, [ID[name]]), name
    for name, body in THEN["posts"].items():
        assert calls.post_feed(conn, body)["queued"] == [], name

    with pytest.raises(calls.Refusal, match="other content"):
        calls.publish(conn, THEN["events"]["sent"] | {"data": {"title": "Another"}})


def test_open_work_goes_on_at_its_time_and_arrives_exactly_once(service, telegram, pigeon):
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
    assert [chat_id for chat_id, _, _ in pigeon.carried] == [CHAT["retry by pigeon"], CHAT["scheduled by pigeon"]]
    assert telegram.messages(CHAT["forum"])[-1].thread_id == 6
    assert service.outcomes(ID["scheduled for the old group"]) == ["sent"]
    assert len(since(service, CHAT["gathering"])) == 1
    assert service.outcomes(ID["on the wire"]) == service.outcomes(ID["retry in doubt"]) == ["uncertain", "sent"]
    assert fate(service, "feed on the wire") == ("uncertain", "not_repeated")
    assert fate(service, "withdrawn unseen") == ("suppressed", "withdrawn")
    for key, then in THEN["notifications"].items():
        now = service.status(int(key))
        if then["state"] in ("pending", "sending"):
            assert now["state"] not in ("pending", "sending"), then
        else:
            assert as_released(now, corrected(then)) == corrected(then)


def test_a_long_message_goes_on_with_its_next_part_and_a_failure_can_be_retried_by_hand(service):
    for name in ("failed", "failed part-way", "digest failed"):
        service.retry(ID[name])
    service.run_paced()

    for name in ("between parts", "failed part-way"):
        first, second = service.texts(CHAT[name])
        words = first.removesuffix("(1/2)").split() + second.removesuffix("(2/2)").split()
        assert words == THEN["events"][name]["data"]["text"].split()
        assert fate(service, name) == ("sent", "confirmed")
    assert [cases_in(since(service, CHAT[name])) for name in ("failed", "digest failed")] == [
        ["failed"],
        ["digest failed"],
    ]
    assert service.outcomes(ID["failed"]) == ["failed", "sent"]


def test_what_is_published_now_joins_what_the_release_began(service):
    item = service.publish("discovery", "gathering", title="«newer»")
    service.publish(to="series old", series="class-9", send_at=service.clock.ahead(hours=5))
    service.run_paced()
    let_pass(service, hours=6)

    assert item > max(map(int, THEN["notifications"]))
    assert [cases_in([text]) for text in since(service, CHAT["gathering"])] == [["gathering", "gathering too", "newer"]]
    assert fate(service, "series new") == ("suppressed", "superseded")


def test_each_button_is_removed_once_when_its_action_ends(service, telegram):
    def shown(name):
        [message] = telegram.messages(CHAT[name])
        return message.text.rpartition("\n")[2] if message.edits else None, message.edits, bool(message.buttons)

    service.run_paced()
    assert shown("button live") == (None, 0, True)
    assert shown("button to remove") == shown("button closed unseen") == ("This is no longer available.", 1, False)

    service.set_action("button live", available=False)
    service.run_paced()
    let_pass(service, hours=3)

    assert shown("button live") == shown("button to remove") == ("This is no longer available.", 1, False)
    assert shown("button removed") == (None, 0, False)


def test_a_live_button_still_ends_at_its_deadline(service, telegram):
    let_pass(service, hours=2)

    [message] = telegram.messages(CHAT["button live"])
    assert "«button live»" in message.text
    assert (message.text.rpartition("\n")[2], message.buttons) == ("The time to respond has passed.", [])


def test_answers_that_were_owed_and_updates_that_were_stored_are_dealt_with_once(service):
    for _ in range(2):
        service.receive()

    [help_text], [welcome] = since(service, CHAT["asking"]), since(service, CHAT["returning"])
    assert ("/settings" in help_text, welcome.startswith("Welcome back")) == (True, True)
    assert since(service, CHAT["returned"]) == []
    for name in ("stopping", "stopping again"):
        assert (service.recipient(name)["preference"], len(since(service, CHAT[name]))) == ("off", 1)


def test_whoever_could_not_be_reached_or_said_no_still_gets_nothing_and_the_others_do(service):
    expected = {
        "blocked": "paused",
        "unlinked": "unlinked",
        "never linked": "unlinked",
        "stopped": "preference_off",
        "not permitted": "not_permitted",
        "choosy": "muted",
        f"chat:{CHAT['blocked']}": "paused",
        f"chat:{CHAT['stopped']}": "preference_off",
        f"chat:{CHAT['stopped group']}": "preference_off",
        f"chat:{CHAT['stopped address']}": "preference_off",
        "flooded": "chat_held",
        "returned": "confirmed",
        "linked": "confirmed",
        "team": "confirmed",
        f"chat:{CHAT['forum']}:5": "confirmed",
    }
    ids = service.publish(to=list(expected))
    service.run_paced()

    assert {service.status(each)["recipient"]: service.fate(each)[1] for each in ids} == expected
    assert service.sends(CHAT["team"]) == []


def test_a_chat_that_was_paused_comes_back_without_what_it_missed(service, telegram):
    telegram.unblock(CHAT["blocked"])
    service.receive()
    service.publish(to="blocked", title="«newer»")
    service.run_paced()

    welcome, newer = since(service, CHAT["blocked"])
    assert (welcome.startswith("Welcome back"), cases_in([newer])) == (True, ["newer"])


def test_links_and_menus_that_people_already_have_still_work(service, telegram, api):
    tokens = {name: url.partition("start=")[2] for name, url in THEN["links"].items()}
    service.type(5001, f"/start {tokens['unused']}")
    service.type(5002, f"/start {tokens['used']}")
    service.press(CHAT["menu open"], "🔕 Silent")
    [[button]] = telegram.messages(CHAT["returned"])[0].buttons

    assert [service.recipient(name)["chat_id"] for name in ("invited", "linked")] == [5001, CHAT["linked"]]
    assert service.recipient("menu open")["preference"] == "silent"
    assert "«returned»" in api.get(urlsplit(button["url"]).path).text


def test_a_worker_process_copes_with_the_nudges_that_the_release_left(service, tellwell):
    worker = tellwell.start("worker", rate_per_second=1000)
    service.telegram.wait_for(lambda: since(service, CHAT["queued"]), timeout=60)
    worker.terminate()

    assert worker.wait(60) == 0
    assert "Traceback" not in worker.output()


@pytest.mark.parametrize("story", ["held"])
def test_a_pause_and_a_refused_token_both_stay_until_each_is_lifted(service, telegram):
    then = recorded("held")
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


def test_an_application_that_publishes_during_the_upgrade_waits_and_loses_nothing(empty_database):
    def event(key):
        return {"key": key, "kind": "message", "recipients": ["newcomer"], "data": {"text": "Hello"}, "series": "s"}

    def waits(whom):
        query = "SELECT true FROM pg_stat_activity WHERE pid = %s AND wait_event IN ('relation', 'PgSleep')"
        return eventually(lambda: scalar(watcher, query, [whom.info.backend_pid]))

    with ExitStack() as stack:
        operator, application, watcher = (stack.enter_context(connect(empty_database)) for _ in range(3))
        thread = stack.enter_context(ThreadPoolExecutor(1))
        restore_database(operator, "held")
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


def test_a_stored_locale_is_not_replaced_by_telegrams(conn):
    stored = conn.execute("SELECT DISTINCT locale = 'en' AS is_default, has_locale FROM tellwell.recipients").fetchall()

    assert {(row["is_default"], row["has_locale"]) for row in stored} == {(True, False), (False, True)}
