import random
from collections import Counter
from datetime import timedelta

import pytest

from db import pruning
from sandbox import faults
from tests.harness import ADA, BEN

KINDS = """
[comment]
label = "Comments"
batch = "2m"
[urgent]
batch = "10m"
lifetime = "3m"
[polite]
batch = "2m"
outside_hours = "wait"
[like]
batch = "2m"
[once]
batch = "2m"
retry_uncertain = false
"""


@pytest.fixture
def settings(tmp_path, with_mail):
    (tmp_path / "kinds.toml").write_text(KINDS)
    for kind in ("comment", "urgent", "polite", "like", "once"):
        (tmp_path / f"{kind}.j2").write_text("New: {{ data.title or data.who }}")
    (tmp_path / "like-batch.j2").write_text("{{ count }} likes: {% for i in items %}{{ i.data.title }};{% endfor %}")
    return {"kinds_dir": tmp_path, **with_mail}


def publish(service, *titles, kind="comment", **fields):
    ids = [service.publish(kind, title=title, **fields) for title in titles]
    service.run_paced()
    return ids


def read(service, chat=ADA):
    """A list of titles for a batch, and the text for any other message."""
    return [[line[2:] for line in text.splitlines() if line.startswith("• ")] or text for text in service.texts(chat)]


def test_five_comments_are_one_message_at_once_and_one_for_the_other_four(service):
    first, *rest = publish(service, *"abcde")
    assert read(service) == ["New: a"]
    assert {service.fate(each) for each in rest} == {("pending", "awaiting_batch")}
    assert service.status(rest[0])["next_attempt_at"] == "2027-07-14T12:02:00Z"
    service.after(minutes=2, microseconds=-1)
    assert len(service.texts(ADA)) == 1

    service.after(microseconds=1)

    assert service.texts(ADA)[1] == "Comments (4)\n\n• b\n\n• c\n\n• d\n\n• e"
    assert {service.fate(each) for each in (first, *rest)} == {("sent", "confirmed")}
    assert f"belongs to batch {service.status(rest[0])['digest_id']}" in service.status(rest[0])["explanation"]


def test_closing_a_window_opens_the_next_and_an_empty_one_ends_the_run(service):
    publish(service, *"abc")
    service.after(minutes=2)
    service.after(minutes=1)
    publish(service, *"de")
    assert len(service.texts(ADA)) == 2
    service.after(minutes=1)
    service.after(minutes=2)
    publish(service, "f")

    assert read(service) == ["New: a", ["b", "c"], ["d", "e"], "New: f"]


def test_a_lone_item_is_its_ordinary_message_and_opens_the_next_window(service, telegram):
    _, lone, gone = publish(service, *"abc", action={"url": "https://example.com/c"})
    service.withdraw(gone)
    service.after(minutes=2)
    [next_one] = publish(service, "d")

    assert read(service) == ["New: a", "New: b"]
    assert "https://example.com/c" in str(service.sends()[1].params)
    assert (service.status(lone)["digest_id"], service.fate(gone)) == (None, ("suppressed", "withdrawn"))
    assert service.fate(next_one) == ("pending", "awaiting_batch")
    assert service.rows("SELECT FROM tellwell.deliveries WHERE purpose = 'batch' AND finished_at IS NOT NULL") == []


def test_people_kinds_and_batch_keys_have_their_own_windows(service):
    publish(service, *"abc", batch_key="post-1")
    publish(service, *"def", batch_key="post-2")
    publish(service, *"ghi", kind="like", batch_key="post-1")
    publish(service, "j", to="ben", batch_key="post-1")
    service.after(minutes=3)
    service.run_paced()

    assert read(service) == ["New: a", "New: d", "New: g", ["b", "c"], ["e", "f"], "2 likes: h;i;"]
    assert read(service, BEN) == ["New: j"]


def test_what_does_not_fit_is_counted(service):
    ids = publish(service, *map(str, range(43)))
    service.after(minutes=2)

    [_, text] = service.texts(ADA)
    assert text.startswith("Comments (42)")
    assert text.endswith("• 30\n\nand 12 more")
    assert {service.fate(each)[0] for each in ids} == {"sent"}


def test_an_item_without_a_title_is_listed_by_its_own_message(service):
    for who in "abc":
        service.publish("comment", data={"who": who})
    service.run_paced()
    service.after(minutes=2)

    assert read(service)[1] == ["New: b", "New: c"]


def test_what_a_list_cannot_carry_goes_by_itself(service):
    publish(service, *"abc")
    publish(service, "choose", action={"id": "a", "choices": [{"id": "yes", "label": "Yes"}]})
    service.after(minutes=2)

    assert read(service) == ["New: a", "New: choose", ["b", "c"]]


def test_a_batch_goes_early_rather_than_let_an_item_expire(service):
    publish(service, *"abc", kind="urgent")
    service.after(minutes=2)

    assert read(service) == ["New: a", ["b", "c"]]


def test_every_item_is_checked_when_the_batch_goes(service):
    publish(service, *"abc")
    [ignored] = publish(service, "d", organizer="loud")
    [paused] = publish(service, "e")
    service.put("ada", ignored_organizers=["loud"])
    service.rows("SELECT tellwell.pause_event(%s)", service.status(paused)["event_key"])
    service.after(minutes=2)

    assert read(service) == ["New: a", ["b", "c"]]
    assert [service.fate(each)[1] for each in (ignored, paused)] == ["organizer_ignored", "event_paused"]


def test_a_window_that_closes_outside_the_hours_waits_for_them(service):
    service.put("ada", availability=[{"from": "09:00", "to": "12:01"}])
    ids = publish(service, *"abcd", kind="polite")
    service.after(minutes=2)
    assert {service.fate(each)[1] for each in ids[1:]} == {"outside_hours"}

    service.after(hours=21)
    service.after(minutes=2)
    assert read(service) == ["New: a", "New: b", ["c", "d"]]


def test_a_doubt_about_a_batch_is_one_about_each_item(service, telegram):
    _, *items = publish(service, *"abc", kind="once")
    telegram.will_answer(faults.ServerError())
    service.after(minutes=2)
    assert {service.fate(each) for each in items} == {("uncertain", "not_repeated")}

    service.retry(items[0])
    assert {service.fate(each) for each in items} == {("pending", "awaiting_batch")}
    service.after(minutes=1)
    assert read(service)[-1] == ["b", "c"]
    assert all("may have it twice" in service.status(each)["explanation"] for each in items)


def test_items_fall_back_when_their_batch_cannot_reach_the_person(service, telegram, mailbox):
    service.put("ada", email="ada@example.org")
    _, *items = publish(service, *"abcd", fallback=["email"])
    telegram.block(ADA)
    service.after(minutes=2)
    service.after(minutes=2)

    assert {(service.status(each)["channel"], service.fate(each)[0]) for each in items} == {("email", "sent")}


def test_items_fall_back_when_their_sender_is_held_for_long(service, telegram, mailbox):
    service.put("ada", email="ada@example.org")
    _, *items = publish(service, *"abc", fallback=["email"])
    [staying] = publish(service, "d")
    service.rows("UPDATE tellwell.credentials SET refused_at = tellwell.now() WHERE sender = 'default' RETURNING 1")
    service.rows("UPDATE tellwell.credentials SET probe_not_before = 'infinity' RETURNING 1")
    for _ in range(5):
        service.after(minutes=2)

    assert {(service.status(each)["channel"], service.fate(each)[0]) for each in items} == {("email", "sent")}
    assert service.fate(staying)[0] == "pending"


def test_pruning_takes_only_windows_that_are_over(service, clock):
    publish(service, *"abc", batch_key="waits")
    publish(service, "d", batch_key="over")
    clock.advance(hours=1)

    pruning.prune(service.conn, timedelta(days=30))

    assert service.rows("SELECT batch_key FROM tellwell.batch_windows") == [{"batch_key": "waits"}]


@pytest.mark.parametrize("seed", range(3))
def test_every_item_is_in_exactly_one_message_or_has_a_reason(service, telegram, seed):
    rng, ids = random.Random(seed), {}
    for number in range(60):
        ids[f"n{number}"] = service.publish("comment", title=f"n{number}", batch_key=rng.choice("xy"))
        if rng.random() < 0.15:
            service.withdraw(rng.choice(list(ids.values())))
        if rng.random() < 0.1:
            telegram.will_answer(faults.Flood(rng.choice([1, 40])))
        if rng.random() < 0.6:
            service.after(seconds=rng.choice([0, 1, 10, 70]))
    for _ in range(30):
        service.after(minutes=3)

    shown = Counter(title for each in read(service) for title in (each if isinstance(each, list) else [each[5:]]))
    fates = {title: service.fate(each) for title, each in ids.items()}
    assert shown == {title: 1 for title, (state, _) in fates.items() if state == "sent"}
    assert set(fates.values()) == {("sent", "confirmed"), ("suppressed", "withdrawn")}
    assert len(service.texts(ADA)) < 35
