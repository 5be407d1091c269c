import random
from datetime import time, timedelta

import pytest

from domain.content.kind_file import KindError, read_kinds
from domain.content.kinds import Cap, OutsideHours
from domain.delivery.backlog import can_follow, joined
from domain.delivery.decision import JoinDigest, Stop
from domain.delivery.lifecycle import item_after_batch
from domain.delivery.limits import JoinBatch, Window, over_cap, within_window
from domain.messages.message import Message
from domain.states import Purpose, Reason, State
from domain.text.formatted import Text
from tests.domain.support import NOON, at, delivery, facts

TWO_A_DAY = Cap(2, timedelta(days=1))
FULL = {7: at(hours=3), 8: at(hours=5)}
OVER = Stop(Reason.OVER_CAP)
WITH_DIGEST = {"outside_hours": OutsideHours.DIGEST}


@pytest.mark.parametrize(
    ("given", "uses", "expected"),
    [
        ({}, FULL, OVER),
        ({}, {7: NOON, 8: at(hours=5)}, None),
        ({"inbox_id": 7}, FULL, None),
        ({"parts_sent": 1}, FULL, None),
        (WITH_DIGEST, FULL, JoinDigest(at(hours=5))),
        (WITH_DIGEST | {"deadline": at(hours=1)}, FULL, JoinDigest(at(minutes=45))),
        (WITH_DIGEST | {"deadline": at(minutes=10)}, FULL, OVER),
        (WITH_DIGEST | {"deadline": at(hours=1), "digest_at": time(18)}, FULL, OVER),
        (WITH_DIGEST | {"has_choices": True}, FULL, OVER),
    ],
)
def test_a_cap(given, uses, expected):
    assert over_cap(facts(**given), TWO_A_DAY, uses, NOON) == expected


@pytest.mark.parametrize(
    ("given", "window", "expected"),
    [
        ({}, None, None),
        ({}, Window(NOON), None),
        ({}, Window(NOON, batch_id=9), JoinBatch(NOON)),
        ({}, Window(at(minutes=2)), JoinBatch(at(minutes=2))),
        ({"deadline": at(seconds=150)}, Window(at(minutes=2)), JoinBatch(at(seconds=90))),
        ({"deadline": at(seconds=20)}, Window(at(minutes=2)), JoinBatch(at(seconds=10))),
        ({"attempts": 1}, Window(at(minutes=2)), None),
        ({"has_attachments": True}, Window(at(minutes=2)), None),
        ({"replaces": True}, Window(at(minutes=2)), None),
    ],
)
def test_a_window(given, window, expected):
    assert within_window(facts(**given), window, NOON) == expected


def test_texts_whose_joined_message_is_refused_are_tried_alone():
    refused = delivery(purpose=Purpose.BACKLOG, state=State.FAILED, reason=Reason.MALFORMED_REQUEST)

    item = item_after_batch(delivery(digest_id=9), refused, NOON)

    assert (item.state, item.digest_id, item.last_error) == (State.PENDING, None, "malformed_request")


def test_joining_loses_nothing_and_never_passes_the_limit():
    rng = random.Random(1)
    texts = [rng.choice("a😀") * rng.choice([1, 40, 900, 2048]) for _ in range(300)]
    groups = []
    for each in map(Message, map(Text, texts)):
        if groups and can_follow(groups[-1], each):
            groups[-1].append(each)
        else:
            groups.append([each])
    made = [joined(each).text for each in groups]

    assert [piece for each in made for piece in each.text.split("\n\n")] == texts
    assert max(each.units for each in made) <= 4096
    assert len(made) < 200


def test_a_kind_reads_its_batch_and_its_cap():
    kind = read_kinds('[batch]\nbatch = "2m"\ncap = "2 / 24h"', base={})["batch"]

    assert (kind.batch, kind.cap) == (timedelta(minutes=2), TWO_A_DAY)


@pytest.mark.parametrize(
    "line",
    [
        *("batch = 2", 'batch = "0s"', 'batch = "2m"\njoin_backlog = true', 'join_backlog = "yes"'),
        *("cap = 3", 'cap = "0/1h"', 'cap = "1001/1h"', 'cap = "3/soon"', 'cap = "-1/1h"', 'cap = "3/"'),
    ],
)
def test_a_bad_value_is_refused_by_its_field(line):
    with pytest.raises(KindError, match=rf"^\[news\] {line.split()[0]}: "):
        read_kinds(f"[news]\n{line}", base={})
