import pytest

from actors.upkeep.steps import advance
from db.core import calls
from db.core.calls import Refusal
from db.core.connection import connect, scalar
from db.steps import audiences
from sandbox import faults
from tests.harness import ADA, BEN, CY
from tests.steps.conftest import audience, later, progress, publish, settle, step_states

CROWD = [f"member-{n:05}" for n in range(5300)]


def notified(service):
    return [row["recipient_id"] for row in service.rows("SELECT recipient_id FROM tellwell.inbox ORDER BY 1")]


def expand(conn):
    while advance(conn)[0]:
        pass


@pytest.fixture
def crowd(service):
    """Published to, with its first portion made."""
    audience(service, "crowd", CROWD)
    answer = publish(service, audiences=["crowd"])
    assert (answer["expected"], answer["notifications"], notified(service)) == (5300, [], [])
    advance(service.conn)
    assert 0 < len(notified(service)) < 5300


def test_someone_in_two_audiences_gets_one_notification(service, club):
    audience(service, "choir", ["ben", "cy"])

    answer = publish(service, to="ben", audiences=["club", "choir"], **{"except": ["cy"]})
    settle(service)

    assert (answer["created"], answer["not_sending"]) == (True, None)
    assert [service.texts(chat) for chat in (ADA, BEN, CY)] == [["Hello"], ["Hello"], []]
    assert (progress(service)["total"], progress(service)["done"]) == (2, True)
    service.worker.render_inbox()
    assert calls.view_inbox(service.conn, "ada")["items"][0]["rendered"]


def test_except_applies_to_listed_recipients_too(service):
    answer = publish(service, to=["ada", "ben"], **{"except": ["ada"]})

    assert [each["recipient"] for each in answer["notifications"]] == ["ben"]


def test_the_members_at_its_time_get_it(service, club):
    publish(service, audiences=["club"], delay="1h")
    settle(service)
    audience(service, "club", ["ben", "cy"])

    later(service, hours=1)

    assert notified(service) == ["ben", "cy"]


def test_leaving_is_checked_before_each_attempt(service, telegram, club):
    telegram.will_answer(*[faults.Flood(60)] * 2, method="sendMessage")
    publish(service, to="ben", audiences=["club"])
    service.run_due()

    audiences.change_members(service.conn, "club", {"remove": ["ada", "ben"]})
    later(service, minutes=2)

    assert service.fate(service.inbox("ada")[0]["id"]) == ("suppressed", "left_audience")
    assert service.texts(BEN) == ["Hello"]


def test_a_repeat_compares_the_name_and_not_the_members(service, club):
    publish(service, audiences=["club"])
    settle(service)
    audience(service, "club", ["cy"])
    audience(service, "choir", ["cy"])

    again = publish(service, audiences=["club"])
    assert (again["created"], again["notifications"]) == (False, [])
    with pytest.raises(Refusal, match="other content"):
        publish(service, audiences=["choir"])
    audiences.delete(service.conn, "club")
    assert not publish(service, audiences=["club"])["created"]
    settle(service)
    assert notified(service) == ["ada", "ben"]


def test_an_empty_audience_says_so(service):
    audience(service, "club", [])

    assert publish(service, audiences=["club"])["not_sending"] == "no_recipients"
    assert publish(service, key="later", audiences=["club"], delay="1h")["not_sending"] is None


def test_progress_counts_those_who_are_not_expanded_yet(service, crowd):
    seen = progress(service)

    assert (seen["total"], seen["states"]["pending"], seen["done"]) == (5300, 5300, False)
    assert seen["unexpanded"] == 5300 - len(notified(service))
    assert seen["estimated_done_at"] > service.clock.ahead(seconds=4)


def test_a_crash_in_the_expansion_neither_skips_nor_repeats_anyone(service, crowd):
    with connect(service.url) as worker, worker.transaction(force_rollback=True):
        advance(worker)

    expand(service.conn)

    assert (notified(service), step_states(service)) == (CROWD, ["done"])


def test_a_pause_holds_the_expansion_until_it_is_resumed(service, crowd):
    before = notified(service)
    calls.pause_event(service.conn, "news")
    expand(service.conn)
    assert (notified(service), step_states(service)) == (before, ["paused"])

    calls.resume_event(service.conn, "news")
    service.sweep()
    assert notified(service) == CROWD


def test_a_withdrawal_ends_the_expansion(service, crowd):
    before = notified(service)

    assert calls.withdraw(service.conn, "news", {"recall": True})["withdrawn"] == 5300
    settle(service)

    assert notified(service) == before
    assert (progress(service)["done"], progress(service)["recall"]) == (True, {"not_sent": len(before)})


def test_a_withdrawal_for_someone_holds_even_while_its_transaction_is_open(service, crowd):
    with connect(service.url) as application, application.transaction():
        calls.withdraw(application, "news", {"recipients": [CROWD[-1]]})
        expand(service.conn)

    expand(service.conn)

    assert notified(service) == CROWD[:-1]


def test_a_withdrawal_in_advance_holds_for_an_audience(service, club):
    calls.withdraw(service.conn, "news", {"recipients": ["ada"], "missing_ok": True})

    publish(service, audiences=["club"])
    settle(service)

    assert notified(service) == ["ben"]


@pytest.mark.parametrize("first", [{"audiences": ["club"]}, {"to": "ada"}])
@pytest.mark.parametrize("second", [{"audiences": ["club"]}, {"to": "ada"}])
@pytest.mark.parametrize("delay", [None, "2h"])
def test_the_later_version_wins_whichever_way_each_is_addressed(service, club, first, second, delay):
    publish(service, key="v1", text="Room 1", series="room", **first)
    publish(service, key="v2", text="Room 2", series="room", delay=delay, **second)

    settle(service)
    later(service, hours=2)

    assert service.texts(ADA) == ["Room 2"]


@pytest.mark.settings(rate_per_second=30)
def test_the_answer_says_when_not_all_can_be_reached_in_time(service):
    audience(service, "crowd", CROWD[:5000])

    by_name = publish(service, "reminder", audiences=["crowd"])["shortfall"]
    listed = publish(service, "reminder", CROWD[:5000], key="listed")["shortfall"]

    assert by_name == listed
    assert (listed["recipients"], listed["in_time"], listed["seconds_needed"]) == (5000, 3600, 167)
    assert "at most 3,600 of 5,000" in listed["explanation"]
    assert "shortfall" not in publish(service, "reminder", CROWD[:3600], key="fits")


def test_a_persons_own_leaving_survives_every_sync(service, club):
    assert audiences.choose(service.conn, "club", "ada", follows=False, actor="telegram:1001")

    for body in ({"set": ["ada", "ben"]}, {"remove": ["ada"]}, {"set": ["ben"]}, {"add": ["ada"]}):
        assert audiences.change_members(service.conn, "club", body)["size"] == 1
    assert audiences.change_members(service.conn, "club", {"add": ["ada"]})["left"] == 1

    assert audiences.choose(service.conn, "club", "ada", follows=True, actor="telegram:1001")
    assert [each["id"] for each in audiences.members(service.conn, "club")["items"]] == ["ada", "ben"]
    assert (
        service.changes("audience.left")
        == service.changes("audience.joined")
        == [{"audience": "club", "recipient": "ada"}]
    )


def test_nobody_lets_themselves_into_a_private_audience(service, club):
    audiences.choose(service.conn, "club", "ada", follows=False, actor="telegram:1001")
    audience(service, "club", ["ben"])

    assert not any(audiences.choose(service.conn, "club", each, follows=True, actor="x") for each in ("ada", "cy"))

    assert audiences.put(service.conn, "club", {"public": True})["url"].startswith("https://t.me/")
    assert all(audiences.choose(service.conn, "club", each, follows=True, actor="x") for each in ("ada", "cy"))
    assert audiences.get(service.conn, "club")["size"] == 3


def test_writers_of_one_audience_do_not_wait_for_each_other(service, club):
    service.conn.execute("SET lock_timeout = '2s'")
    with connect(service.url) as application, application.transaction():
        audience_size = audiences.change_members(application, "club", {"add": ["cy"]})["size"]
        audiences.change_members(service.conn, "club", {"add": ["dora"], "remove": ["ada"]})
        service.sweep()
    service.sweep()
    service.conn.execute("RESET lock_timeout")

    assert audience_size == audiences.get(service.conn, "club")["size"] == 3
    assert scalar(service.conn, "SELECT count(*) FROM tellwell.audience_sizes") == 1


def test_a_deleted_audience_starts_empty_when_it_is_made_again(service, club):
    audiences.delete(service.conn, "club")

    assert audiences.put(service.conn, "club", {})["size"] == 0
    assert audiences.page(service.conn)["items"] == [audiences.get(service.conn, "club")]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "body"),
        ({"set": ["ada"], "add": ["ben"]}, "body"),
        ({"add": "ada"}, "add"),
        ({"add": ["ada", ""]}, "add[1]"),
        ({"add": ["ada"], "remove": ["ada"]}, "remove"),
        ({"members": ["ada"]}, "members"),
    ],
)
def test_a_bad_change_of_members_is_refused(service, club, body, field):
    with pytest.raises(Refusal) as refused:
        audiences.change_members(service.conn, "club", body)

    assert refused.value.field == field


def test_a_later_message_does_not_pass_one_that_is_still_being_expanded(service, club):
    first = service.event("message", [], text="First", audiences=["club"])
    calls.publish_many(service.conn, [first, service.event("message", ["ada", "cy"], text="Second")])
    service.clock.advance(seconds=1)

    service.worker.deliver("default")
    assert (service.texts(ADA), service.texts(CY)) == ([], ["Second"])

    settle(service)
    assert service.texts(ADA) == ["First", "Second"]
