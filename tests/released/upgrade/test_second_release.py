"""What only the second release could leave behind. ../second_stories.py says how each case came about."""

from collections import Counter
from datetime import timedelta
from urllib.parse import urlsplit

import httpx
import pytest

from db.changes import change_log
from db.core import calls
from db.core.connection import scalar
from db.monitoring import incidents
from db.senders import controls
from db.support.access import staff
from sandbox import Sandbox
from sandbox.agent import Say, ScriptedRuntime
from tests.bridge.support import Bridge, FastClock
from tests.harness import ADA, BEN, CY, NOON
from tests.released.support import as_released, cases_in, let_pass, recorded, restore_chats, since

SHARED = recorded("busy")["ids"].keys()


def arrivals(service, mailbox):
    chats = set(service.then["chats"].values())
    texts = [text for bot in service.bots for chat_id in chats for text in since(service, chat_id, bot)]
    return Counter(name for name in cases_in(texts + [mail.text for mail in mailbox.messages()]) if name not in SHARED)


@pytest.mark.parametrize("story", ["second/busy", "second/held"])
@pytest.mark.usefixtures("clock")
def test_inboxes_broadcasts_answers_changes_and_incidents_read_as_they_did(conn, then):
    now = {
        "views": {each: calls.view_inbox(conn, each) for each in then["views"]},
        "progress": {each: calls.get_event(conn, each)["states"] for each in then["progress"]},
        "actions": {each: calls.get_action(conn, each) for each in then["actions"]},
        "changes": {each["id"]: each for each in change_log.read(conn, limit=1000)["items"]},
    }
    spans = incidents.since(conn, NOON - timedelta(days=50))

    for section, answers in now.items():
        for key, before in then[section].items():
            assert as_released(answers[key], before) == before, (section, key)
    assert Counter(
        (each.cause, each.started_at.isoformat(), each.ended_at and each.ended_at.isoformat()) for each in spans
    ) == Counter(map(tuple, then["incidents"].values()))


def test_waiting_mail_files_calls_versions_and_fallbacks_arrive_at_their_time_and_once(service, mailbox, ids, chats):
    telegram, expected = service.telegram, Counter()
    scheduled = ["shop scheduled", "mail scheduled", "file scheduled", "will fall back", "scheduled in UTC-03:30"]
    for wait, due in [
        ({"seconds": 0}, []),
        ({"seconds": 25}, ["mail deferred"]),
        ({"minutes": 88}, []),
        ({"minutes": 2}, ["call waiting", "file call waiting"]),
        ({"minutes": 88}, []),
        ({"minutes": 2}, scheduled),
        ({"hours": 12}, []),
    ]:
        let_pass(service, **wait)
        expected.update(due)
        assert arrivals(service, mailbox) == expected, service.clock.now
        assert {name: service.fate(ids[name]) for name in due} == dict.fromkeys(due, ("sent", "confirmed"))

    [by_mail] = mailbox.messages("mail-scheduled@example.org")
    assert [each.get_content() for each in by_mail.headers.iter_attachments()] == [b"%PDF-1.7 mail scheduled"]
    assert [
        (each.name, each.content)
        for name in ("file scheduled", "file call waiting")
        for each in telegram.files(chats[name])
    ] == [
        ("file scheduled.pdf", b"%PDF-1.7 file scheduled"),
        ("file call waiting.txt", b"a report"),
    ]
    assert service.texts(chats["version one"]) == ["«version three»"]
    assert (service.texts(chats["to be recalled"]), service.status(ids["to be recalled"])["recall"]) == ([], "deleted")

    calls.resume_event(service.conn, "broadcast")
    service.run_paced()
    assert [cases_in(service.texts(chats[f"broadcast {number}"])) for number in range(3)] == [["broadcast"]] * 3


def test_buttons_files_links_and_sessions_that_were_given_out_still_work(service, api, mailbox, then, ids, chats):
    service.press(chats["offer open"], "Accept")
    service.withdraw(ids["album"], recall=True)
    service.publish("message", "read", attachments=[{"type": "document", "file": then["extras"]["file"]}])
    early = service.publish(to="read", key="withdrawn early")
    api.post(urlsplit(then["extras"]["unsubscribe"]["subscribed"]).path).raise_for_status()
    by_mail = service.publish(to=["subscribed", "unsubscribed"], channel="email")
    service.run_paced()

    answers = calls.get_action(service.conn, "offer open")["answers"]
    assert [(each["recipient"], each["choice"]) for each in answers] == [
        ("declined", "decline"),
        ("offer open", "accept"),
    ]
    assert service.telegram.messages(chats["album"]) == []
    assert service.telegram.files(chats["read"])[0].content == b"uploaded, and not yet used"
    assert service.fate(early) == ("suppressed", "withdrawn")
    assert [service.fate(each) for each in by_mail] == [("suppressed", "preference_off")] * 2
    assert staff.of_session(service.conn, then["extras"]["session"]).name == "olga"


@pytest.mark.parametrize("story", ["second/held"])
def test_each_held_sender_keeps_its_queue_until_its_own_trouble_ends(service, telegram, mailbox, ids):
    def sent():
        return {name.rstrip(" 012345") for name in ids if service.fate(ids[name])[0] == "sent"}

    let_pass(service, minutes=5)
    assert (sent(), service.fate(ids.pop("short-lived"))) == (set(), ("expired", "deadline_passed"))
    controls.resume_sending(service.conn, actor="olga")
    expected = set()
    for mend, freed in [
        (lambda: None, []),
        (telegram.restore_token, ["met the refusal", "behind the refusal", "behind the pause"]),
        (mailbox.accept_connections, ["mail unreachable"]),
        (service.bots["revoked"].restore_token, ["bot revoked"]),
        (lambda: service.clock.advance(minutes=20), ["bot flooded"]),
        (lambda: (service.bots["frozen"].clear_faults(), service.clock.advance(hours=1)), ["bot frozen"]),
    ]:
        mend()
        for _ in range(2):
            let_pass(service, seconds=60)
        expected.update(freed)
        assert sent() == expected

    texts = [
        each.text
        for bot in service.bots.values()
        for chat in service.then["chats"].values()
        for each in bot.messages(chat)
    ]
    assert Counter(cases_in(texts + [mail.text for mail in mailbox.messages()])) == Counter(ids.keys())


def test_the_bridge_goes_on_with_its_people_and_the_prompts_that_waited(conn, database_url, clock, then, tmp_path):
    fast = FastClock()
    with Sandbox(limits=None, clock=fast.time) as telegram, ScriptedRuntime(lambda text: [Say(f"Re: {text}")]) as agent:
        runtime = {"bridge_runtime_url": agent.url, "bridge_runtime_token": agent.token, "state_dir": tmp_path}
        bridge = Bridge(conn, database_url, telegram, fast, bridge_allowlist=f"{ADA},{BEN},@kim", **runtime)
        restore_chats(telegram.url, bridge.bot, then["bridge"])
        # Telegram's numbering of updates goes on from where it was.
        bridge.bot.push_update({"update_id": scalar(conn, "SELECT max(update_id) FROM tellwell.updates") + 1})
        bridge.bot.set_username(CY, "kim")
        # The agent outlives the upgrade, and with it the threads up to thr_7. It has forgotten the turn under way.
        with httpx.Client(headers={"Authorization": f"Bearer {agent.token}"}, trust_env=False) as http:
            for _ in range(7):
                http.post(f"{agent.url}/v1/threads", json={}).raise_for_status()
        bridge.start()
        try:
            bridge.bot.press(BEN, "Run it")
            bridge.shows("Re: Late", BEN)
            bridge.bot.type(CY, "Again")
            bridge.shows("Re: Again", CY)
            # The queued prompt has grown old meanwhile, so it asks first.
            bridge.shows("Do you still want it?\n\nNext")
            bridge.bot.press(ADA, "Run it")
            bridge.shows("Re: Next")
        finally:
            bridge.stop()

    assert sorted(agent.prompts) == ["Again", "Late", "Next"]
    assert [what for what, *_ in bridge.failures()] == ["reply"]
