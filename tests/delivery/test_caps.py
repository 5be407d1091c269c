from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from db import pruning
from db.core.connection import connect
from db.delivery import caps
from sandbox import faults
from tests.harness import ADA, BEN

KINDS = """
[promo]
cap = "3/24h"
lifetime = "7d"
retry_delays = ["1h"]
[weekly]
cap = "1/7d"
[tip]
cap = "2/24h"
outside_hours = "digest"
[both]
cap = "3/24h"
batch = "2m"
"""
OVER = ("suppressed", "over_cap")


@pytest.fixture
def settings(tmp_path, with_mail):
    (tmp_path / "kinds.toml").write_text(KINDS)
    for kind in ("promo", "weekly", "tip", "both"):
        (tmp_path / f"{kind}.j2").write_text("{{ data.title }}")
    return {"kinds_dir": tmp_path, **with_mail}


def publish(service, *titles, kind="promo", **fields):
    ids = [service.publish(kind, title=title, **fields) for title in titles]
    service.run_paced()
    return ids


def test_nobody_gets_more_than_the_cap_in_any_period(service):
    publish(service, "a")
    service.after(hours=12)
    *_, fourth = publish(service, *"bcd")
    publish(service, "e", to="ben")
    service.after(hours=12)
    *_, last = publish(service, *"fg")

    assert (service.texts(ADA), service.texts(BEN)) == (list("abcf"), ["e"])
    assert service.fate(fourth) == service.fate(last) == OVER
    assert "cap" in service.status(fourth)["explanation"]


def test_a_doubt_counts_and_its_retry_does_not_count_again(service, telegram):
    publish(service, *"ab")
    telegram.will_answer(faults.ServerError())
    [doubted] = publish(service, "c")
    service.after(minutes=1)
    [fourth] = publish(service, "d")
    service.after(hours=1)

    assert (service.fate(doubted)[0], service.fate(fourth)) == ("sent", OVER)


def test_what_certainly_did_not_arrive_does_not_count(service, telegram):
    publish(service, *"ab")
    telegram.will_answer(faults.Flood(1))
    [refused] = publish(service, "c")
    service.after(minutes=1)
    publish(service, "d")
    service.after(hours=1)

    assert (service.texts(ADA), service.fate(refused)) == (list("abd"), OVER)


def test_a_fallback_counts_once_and_channels_share_the_cap(service, telegram):
    service.put("ada", email="ada@example.org")
    telegram.will_answer(faults.ServerError(), times=2)
    [fell_back] = publish(service, "a", fallback=["email"])
    service.after(minutes=1)
    service.after(hours=1)
    service.after(minutes=1)
    ids = publish(service, *"bc") + publish(service, "d", channel="email")

    assert service.status(fell_back)["channel"] == "email"
    assert [service.fate(each)[0] for each in (fell_back, *ids)] == ["sent", "sent", "sent", "suppressed"]


def test_senders_that_decide_at_once_do_not_pass_it(service):
    people = [f"p{each}" for each in range(40)]
    for number, name in enumerate(people):
        service.put(name, chat_id=5000 + number, email=f"{name}@example.org")
    ids = [each for channel in ("telegram", "email") for each in service.publish("weekly", people, channel=channel)]
    other = service.another_worker()
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda job: job[0].deliver(job[1]), [(service.worker, "default"), (other, "email")]))
    other.close()
    service.run_due()

    assert sorted(s["recipient"] for s in map(service.status, ids) if s["state"] == "sent") == sorted(people)


def test_a_delivery_waits_while_another_sender_decides_on_its_cap(service, clock):
    with connect(service.url) as other, other.transaction():
        assert caps.lock_and_read(other, [("ada", "promo")], clock.now)
        publish(service, "a")
        assert service.texts(ADA) == []
    service.run_due()

    assert service.texts(ADA) == ["a"]


def test_it_outlasts_the_records_and_is_pruned_when_it_ends(service, clock):
    publish(service, "a", kind="weekly")
    clock.advance(days=3)
    pruning.prune(service.conn, timedelta(days=1), content=timedelta(days=1))
    assert service.rows("SELECT FROM tellwell.deliveries") == []
    [second] = publish(service, "b", kind="weekly")
    assert service.fate(second) == OVER

    clock.advance(days=5)
    pruning.prune(service.conn, timedelta(days=1))
    assert service.rows("SELECT FROM tellwell.cap_uses") == []


def test_what_is_over_it_joins_a_digest_that_goes_before_it_would_expire(service):
    *_, third, fourth = publish(service, *"abcd", kind="tip")
    service.after(hours=23)
    assert service.texts(ADA) == ["a", "b"]
    assert service.fate(third) == service.fate(fourth) == ("pending", "awaiting_digest")

    service.after(minutes=45)

    assert service.texts(ADA)[2] == "✨ Your digest\n\n• c\n\n• d"


def test_each_item_of_a_batch_counts(service):
    *_, fourth, fifth = publish(service, *"abcde", kind="both")
    service.after(minutes=2)
    [later] = publish(service, "f", kind="both")

    assert service.texts(ADA) == ["a", "Both (2)\n\n• b\n\n• c"]
    assert {service.fate(each) for each in (fourth, fifth, later)} == {OVER}
