"""Many events at once, each with a text of its own, which is rendered ahead of its claim."""

from unittest.mock import Mock, patch

import pytest

from actors.inbox_texts import SpareTime
from db import facts
from sandbox import faults

SLOTS, CHATS = 8, range(1, 121)
pytestmark = pytest.mark.settings(concurrency=SLOTS, rate_per_second=100_000)


def publish_one_each(service):
    with service.conn.transaction():
        for chat in CHATS:
            service.put(f"p{chat}", chat_id=chat)
            service.publish(to=f"p{chat}", title=f"Evening {chat}")
    service.sweep()


def test_each_gets_their_own_text_and_their_facts_are_seldom_read_twice(service):
    publish_one_each(service)

    with patch.object(facts, "claim", wraps=facts.claim) as claim:
        service.run_due()

    assert [service.texts(chat) for chat in CHATS] == [[f"✉️ You are invited\nEvening {chat}"] for chat in CHATS]
    assert sum(len(call.args[1]) for call in claim.call_args_list) < 1.5 * len(CHATS)


def test_what_changes_after_the_rendering_still_counts(service, telegram):
    publish_one_each(service)
    held = faults.Held()
    telegram.will_answer(held, times=SLOTS)

    with service.in_flight(held):
        service.put("p20", locale="de")
        service.put("p21", permitted=False)

    assert "eingeladen" in service.texts(20)[0]
    assert service.texts(21) == []
    assert "invited" in service.texts(22)[0]


@pytest.mark.parametrize(("own", "others", "rest"), [(0.9, 0.1, 0), (0.1, 0.9, 0.5), (0, 0, 0)])
def test_texts_for_the_inbox_rest_only_while_the_other_threads_are_busy(own, others, rest):
    stopping = Mock()
    spare = SpareTime(stopping)
    with patch("actors.inbox_texts.time") as time:
        time.process_time.side_effect, time.thread_time.side_effect = [0, own + others], [0, own]
        time.monotonic.side_effect = [0, 1]
        spare.rest()
        spare.rest()

    stopping.wait.assert_called_once_with(pytest.approx(rest))
