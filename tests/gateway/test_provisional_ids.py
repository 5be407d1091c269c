"""Calls that were answered before Telegram had them, and the ids that their callers got."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from sandbox import faults, png
from tests.gateway.conftest import drain
from tests.harness import ADA, BEN, eventually

GROUP = -1005


def test_ten_waiting_edits_are_one_request(quick, service, telegram):
    progress = quick.result("sendMessage", chat_id=ADA, text="0%")["message_id"]
    edits = [quick.result("editMessageText", chat_id=ADA, message_id=progress, text=f"{n}0%") for n in range(1, 11)]
    drain(service)

    assert (2_000_000_000 <= progress < 2**31, {each["message_id"] for each in edits}) == (True, {progress})
    assert (service.texts(ADA), len(telegram.calls("editMessageText"))) == (["100%"], 1)


def test_the_id_of_a_message_that_never_arrived_touches_no_other(quick, service, telegram):
    pinned = quick.result("sendMessage", chat_id=ADA, text="Rules")["message_id"]
    quick.result("pinChatMessage", chat_id=ADA, message_id=pinned)
    drain(service)
    telegram.will_answer(faults.Error(400, "Bad Request: BUTTON_DATA_INVALID"))
    lost = quick.result("sendMessage", chat_id=ADA, text="Lost")["message_id"]
    spare = quick.result("sendMessage", chat_id=ADA, text="Spare")["message_id"]
    quick.result("unpinChatMessage", chat_id=ADA, message_id=lost)
    quick.result("deleteMessages", chat_id=ADA, message_ids=[lost, spare])
    quick.result("sendMessage", chat_id=ADA, text="Reply", reply_to_message_id=lost)
    drain(service)

    assert [(each.text, each.pinned) for each in telegram.messages(ADA)] == [("Rules", True), ("Reply", False)]


def test_an_id_works_only_in_its_own_chat_and_a_files_only_with_its_seal(quick, service, telegram):
    quick.result("sendMessage", chat_id=BEN, text="Ben's")
    adas = quick.http.post("sendPhoto", data={"chat_id": ADA}, files={"photo": ("a.png", png())}).json()["result"]
    quick.result("deleteMessage", chat_id=BEN, message_id=adas["message_id"])
    quick.result("sendPhoto", chat_id=BEN, photo=adas["photo"][0]["file_id"][:-16] + "0" * 16)
    quick.result("sendMessage", chat_id=BEN, text=adas["photo"][0]["file_id"])
    drain(service)

    assert (service.texts(BEN), len(telegram.files(ADA))) == (["Ben's", adas["photo"][0]["file_id"]], 1)


def test_an_id_follows_its_message_into_a_supergroup_and_to_a_named_channel(quick, service, telegram):
    telegram.add_chat(-5)
    telegram.upgrade(-5, -1_000_000_000_005)
    telegram.add_channel(-1_000_000_000_007, username="club_news")
    for chat in (-5, "@club_news"):
        sent = quick.result("sendMessage", chat_id=chat, text="Old")
        quick.result("editMessageText", chat_id=chat, message_id=sent["message_id"], text="New")
    drain(service)

    assert [service.texts(-1_000_000_000_000 - each) for each in (5, 7)] == [["New"], ["New"]]
    assert quick.result("sendMessage", chat_id="@club_news", text="Later")["chat"]["id"] == -1_000_000_000_007


def test_a_video_keeps_its_place_and_obeys_a_stop(quick, gateway, service, telegram):
    for number in range(4):
        quick.send(ADA, str(number))
    quick.result("sendVideo", chat_id=ADA, video="https://example.org/a.mp4", caption="4")
    drain(service)
    assert service.texts(ADA) == list("01234")

    service.put("ada", preference="off")
    with gateway.working():
        refused = gateway.http.post("sendVideo", json={"chat_id": ADA, "video": "https://example.org/a.mp4"})
        assert gateway.result("deleteMessage", chat_id=ADA, message_id=telegram.messages(ADA)[0].message_id)
    assert (refused.status_code, service.texts(ADA)) == (403, list("1234"))


def test_a_caller_that_waits_gets_telegrams_refusal_of_an_edit(gateway, telegram):
    with gateway.working():
        same = {
            "chat_id": ADA,
            "message_id": gateway.result("sendMessage", chat_id=ADA, text="a")["message_id"],
            "text": "a",
        }
        answers = [gateway.http.post("editMessageText", json=same | each).json() for each in ({}, {"message_id": 99})]

    assert [each["description"][:36] for each in answers] == [
        "Bad Request: message is not modified",
        "Bad Request: message to edit not fou",
    ]


def test_a_poll_gets_telegrams_answer_or_an_error_and_is_then_never_sent(quick, service, telegram):
    poll = {"chat_id": GROUP, "question": "Lunch?", "options": [{"text": "Yes"}, {"text": "No"}]}
    with quick.working():
        assert quick.result("sendPoll", **poll)["poll"]["question"] == "Lunch?"
        telegram.refuse_connections()
        refused = quick.http.post("sendPoll", json=poll, timeout=30)
    telegram.accept_connections()
    drain(service)

    assert (refused.status_code, telegram.message_count) == (502, 1)


def test_a_file_that_has_not_gone_yet_cannot_be_fetched_yet(quick, service):
    sent = quick.http.post("sendDocument", data={"chat_id": ADA}, files={"document": ("a.txt", b"abc")}).json()[
        "result"
    ]
    wanted = {"file_id": sent["document"]["file_id"]}
    assert quick.http.post("getFile", json=wanted).status_code == 429

    drain(service)
    assert quick.result("getFile", **wanted)["file_size"] == 3


@pytest.mark.settings(updates="forwarded")
def test_a_press_that_overtakes_its_messages_confirmation_shows_the_provisional_id(quick, service, telegram):
    menu = quick.result(
        "sendMessage",
        chat_id=ADA,
        text="Go?",
        reply_markup={"inline_keyboard": [[{"text": "Yes", "callback_data": "y"}]]},
    )
    eventually(lambda: service.rows("SELECT FROM tellwell.provisional_ids WHERE is_given"))
    telegram.will_answer(held := faults.Held())
    with ThreadPoolExecutor(1) as thread:
        with service.in_flight(held):
            telegram.press(ADA, "Yes")
            polling = thread.submit(quick.result, "getUpdates")
            wait([polling], timeout=0.3)

        assert polling.result()[-1]["callback_query"]["message"]["message_id"] == menu["message_id"]


def test_one_500_costs_a_chat_two_seconds(quick, service, telegram):
    telegram.will_answer(faults.ServerError())
    quick.send(ADA)
    service.run_due()
    service.after(seconds=2)

    assert service.texts(ADA) == ["Hello"]


@pytest.mark.parametrize("how", ["refused", "502"])
def test_the_first_alert_arrives_within_ten_seconds_of_a_minutes_outage(quick, service, telegram, how):
    if how == "refused":
        telegram.refuse_connections()
    for method in ("sendMessage", "getMe"):
        telegram.will_answer(faults.HtmlError(502), method=method, times=None)
    for number in range(20):
        quick.send(GROUP, str(number))
        service.after(seconds=3)
    telegram.accept_connections()
    telegram.clear_faults()
    for _ in range(7):
        service.after(seconds=1)

    assert service.texts(GROUP)[:1] == ["0"]


def test_a_group_never_gets_more_than_twenty_in_a_minute_albums_included(quick, service, telegram):
    album = [{"type": "photo", "media": f"https://example.org/{number}.png"} for number in range(10)]
    for number in range(15):
        quick.send(GROUP, str(number))
    quick.result("sendMediaGroup", chat_id=GROUP, media=album)
    quick.send(GROUP, "last")
    drain(service)

    sent = service.rows(
        "SELECT finished_at, album FROM tellwell.deliveries JOIN tellwell.sent_messages ON delivery_id = id"
    )
    times = sorted(row["finished_at"].timestamp() for row in sent for _ in row["album"] or [1])
    assert (len(times), service.texts(GROUP)[-1], [round(each - times[0]) for each in times[:4]]) == (
        26,
        "last",
        [0, 1, 2, 3],
    )
    assert max(sum(first <= each < first + 59.9 for each in times) for first in times) <= 20


def test_an_upload_is_stored_in_little_memory(quick, service, telegram, tmp_path):
    content = bytes(range(256)) * 80_000
    (path := tmp_path / "big.bin").write_bytes(content)
    tracemalloc.start()
    with path.open("rb") as file:
        answer = quick.http.post("sendDocument", data={"chat_id": ADA}, files={"document": file}, timeout=60)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    service.run_due()

    assert (answer.status_code, peak < len(content) / 4, telegram.files(ADA)[0].content == content) == (200, True, True)
