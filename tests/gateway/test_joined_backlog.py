import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox import faults
from tests.gateway.conftest import drain, gateway_of
from tests.harness import ADA, NOON, eventually

GROUP = -1001234


def send(gateway, count, *, start=0, chat=GROUP, **params):
    return [
        gateway.result("sendMessage", chat_id=chat, text=f"text {n}", **params)["message_id"]
        for n in range(start, start + count)
    ]


def lines(service, chat=GROUP):
    return [line for text in service.texts(chat) for line in text.split("\n\n")]


def texts(count):
    return [f"text {n}" for n in range(count)]


@pytest.fixture
def ids(quick, service):
    """Of 25 texts. All but the first share a message."""
    given = send(quick, 25)
    drain(service)
    assert len(service.texts(GROUP)) == 2
    return given


def test_a_backlog_arrives_whole_and_in_order_to_its_end(quick, service, clock):
    sent = [f"{n} " + "x" * 400 for n in range(60)]
    for each in sent:
        quick.result("sendMessage", chat_id=GROUP, text=each)
    drain(service)

    assert lines(service) == sent
    assert len(service.texts(GROUP)) == 7
    assert (clock.now - NOON).total_seconds() < 30


@pytest.mark.parametrize(("count", "messages"), [(21, 21), (22, 2)])
def test_only_more_than_a_minutes_worth_is_joined(quick, service, count, messages):
    send(quick, count)
    drain(service)

    assert (lines(service), len(service.texts(GROUP))) == (texts(count), messages)


def test_what_is_not_plain_keeps_its_place_and_its_own_message(quick, service):
    send(quick, 12)
    quick.result("sendMessage", chat_id=GROUP, text="<b>text 12</b>", parse_mode="HTML")
    send(quick, 6, start=13, parse_mode="HTML")
    send(quick, 6, start=19, protect_content=True)
    drain(service)

    assert lines(service) == texts(25)
    assert [text.count("text") for text in service.texts(GROUP)] == [1, 11, 1, 6, 6]


def test_a_retry_of_a_joined_message_is_not_passed(quick, service, telegram):
    send(quick, 25)
    quick.result("sendMessage", chat_id=GROUP, text="<b>text 25</b>", parse_mode="HTML")
    service.run_due()
    telegram.will_answer(faults.Flood(1))
    drain(service)

    assert lines(service) == texts(26)


def test_an_edit_sends_the_text_anew_and_the_next_edits_that(quick, service, ids):
    before = service.texts(GROUP)
    for text in ("first", "second"):
        quick.result("editMessageText", chat_id=GROUP, message_id=ids[5], text=text)
        drain(service)
        assert service.texts(GROUP) == [*before, text]

    quick.result("deleteMessage", chat_id=GROUP, message_id=ids[5])
    drain(service)
    assert service.texts(GROUP) == before


def test_a_deletion_spares_the_neighbours_and_says_so(quick, gateway, service, ids):
    joined = service.texts(GROUP)[1]
    quick.result("deleteMessages", chat_id=GROUP, message_ids=ids[:3])
    with gateway.working():
        answer = gateway.http.post("deleteMessage", json={"chat_id": GROUP, "message_id": ids[5]})

    assert (answer.status_code, "joined with others" in answer.text) == (400, True)
    assert service.texts(GROUP) == [joined]


def test_a_reply_is_to_the_joined_message_and_a_forward_takes_only_its_own_text(quick, service, telegram, ids):
    shared = telegram.messages(GROUP)[1]
    quick.result("sendMessage", chat_id=GROUP, text="re", reply_to_message_id=ids[5])
    quick.result("forwardMessage", chat_id=ADA, from_chat_id=GROUP, message_id=ids[5])
    drain(service)

    assert int(service.sends(GROUP)[-1].params["reply_to_message_id"]) == shared.message_id
    assert service.texts(ADA) == ["text 5"]


def test_waiting_callers_get_their_own_text_and_an_id_of_their_own(gateway, service):
    with ThreadPoolExecutor(25) as threads:
        calls = [threads.submit(gateway.result, "sendMessage", chat_id=GROUP, text=each) for each in texts(25)]
        eventually(lambda: len(service.rows("SELECT FROM tellwell.deliveries")) == 25)
        drain(service)
        answers = [each.result() for each in calls]

    assert [each["text"] for each in answers] == texts(25)
    assert len({each["message_id"] for each in answers}) == 25
    assert len(service.texts(GROUP)) == 2


def test_a_caller_does_not_wait_for_a_turn_that_comes_too_late(quick, service):
    send(quick, 10)
    with gateway_of(service, gateway_wait=8) as gateway, service.working():
        began = time.monotonic()
        send(gateway, 1, start=10)

    assert time.monotonic() - began < 6


class TestAnotherKind:
    @pytest.fixture
    def settings(self, tmp_path):
        (tmp_path / "kinds.toml").write_text("[message]\njoin_backlog = true")
        return {"kinds_dir": tmp_path}

    def test_it_keeps_its_formatting_and_each_text_is_checked(self, service, telegram):
        ids = [service.markdown(f"**text** {n}", f"chat:{GROUP}") for n in range(26)]
        service.run_due()
        service.withdraw(ids[-1])
        drain(service)

        assert lines(service) == texts(25)
        assert len(telegram.messages(GROUP)[1].entities) == 24
