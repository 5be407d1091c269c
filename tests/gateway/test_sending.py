import gzip
import json
import logging
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from db import pruning
from db.recipients import erasure
from sandbox import faults, png
from tests.gateway.conftest import drain, gateway_of
from tests.harness import ADA, BEN, CY, eventually, free_port

KEYBOARD = {"inline_keyboard": [[{"text": "Open", "callback_data": "mine"}]]}


def notification(answer):
    return int(answer.headers["Tellwell-Notification"])


def test_every_way_to_write_a_call_arrives_with_its_own_parameters_and_gets_the_real_answer(gateway, service, telegram):
    http, zipped = gateway.http, {"Content-Encoding": "gzip", "Content-Type": "application/json"}
    with gateway.working():
        answers = [
            http.get("SENDMESSAGE", params={"chat_id": 1, "text": "a&b +ü", "brand_new": "[1]"}),
            http.post("sendmessage?text=first", data={"chat_id": 2, "text": "second"}),
            http.post("", json={"method": "sendMessage", "chat_id": "3", "text": "<b>c</b>", "parse_mode": "html"}),
            http.post(
                "sendMessage",
                content=gzip.compress(json.dumps({"chat_id": 4, "text": "d", "reply_markup": KEYBOARD}).encode()),
                headers=zipped,
            ),
            http.post(
                "sendDocument", data={"chat_id": 5, "caption": "e"}, files={"document": ("Bericht ü.pdf", b"%PDF")}
            ),
            http.post(
                "sendMediaGroup",
                data={"chat_id": 6, "media": json.dumps([{"type": "photo", "media": f"attach://{n}"} for n in "xy"])},
                files={"x": ("x.png", png()), "y": ("y.png", png(65))},
            ),
        ]
        refused = gateway.send(7, reply_markup={"inline_keyboard": [[{"text": "x", "callback_data": "x" * 65}]]})

    assert [service.texts(chat) for chat in range(1, 7)] == [["a&b +ü"], ["first"], ["c"], ["d"], ["e"], ["", ""]]
    assert [each.json()["result"]["message_id"] for each in answers[:5]] == [
        telegram.messages(n)[0].message_id for n in range(1, 6)
    ]
    assert (service.sends(1)[0].params["brand_new"], telegram.messages(4)[0].buttons) == (
        "[1]",
        KEYBOARD["inline_keyboard"],
    )
    assert (telegram.files(5)[0].name, [each.content for each in telegram.files(6)]) == (
        "Bericht ü.pdf",
        [png(), png(65)],
    )
    assert (len(answers[5].json()["result"]), service.status(notification(answers[0]))["kind"]) == (2, "gateway")
    assert (refused.status_code, refused.json()["description"]) == (400, "Bad Request: BUTTON_DATA_INVALID")

    eventually(lambda: not service.rows("SELECT FROM tellwell.gateway_calls"))
    erasure.erase(service.conn, "chat:5", actor="test")
    assert len(service.rows("SELECT FROM tellwell.files")) == 2
    service.clock.advance(days=40)
    pruning.prune(service.conn, timedelta(days=30))
    assert "first" not in service.everything_stored(but=["sources"]).replace("first_", "")


def test_during_an_outage_callers_get_ok_at_once_and_their_messages_arrive_later_in_order(service, telegram):
    telegram.will_answer(faults.HtmlError(502), faults.Flood(25))
    with service.working(), gateway_of(service, gateway_wait=2) as gateway:
        answers = [gateway.send(ADA, "alert 0")]
        service.clock.advance(seconds=1)
        answers += [gateway.send(ADA, f"alert {n}") for n in range(1, 4)]
    for seconds in (30, 120):
        service.after(seconds=seconds)
        service.run_paced()

    assert len({each.json()["result"]["message_id"] for each in answers} - set(range(100))) == 4
    assert answers[0].json()["result"]["chat"] == {"id": ADA, "type": "private"}
    assert service.texts(ADA) == [f"alert {n}" for n in range(4)]


def test_bad_formatting_and_a_long_text_or_caption_still_arrive(gateway, service, telegram):
    with gateway.working():
        disk = gateway.send(
            ADA, '<b>Disk</b> (< 10% left) &amp; <a href="https://example.org/?a=1&copy=2">more</a>', parse_mode="HTML"
        )
        long = gateway.send(BEN, "word " * 1000, reply_markup=KEYBOARD)
        photo = gateway.http.post(
            "sendPhoto", data={"chat_id": CY, "caption": "x" * 1025}, files={"photo": ("a.png", png())}
        )
        huge = gateway.send(4, "line\n" * 9000)
    drain(service)

    assert service.texts(ADA) == ["Disk (< 10% left) & more (https://example.org/?a=1&copy=2)"]
    assert [(each.text[-5:], bool(each.buttons)) for each in telegram.messages(BEN)] == [
        ("(1/2)", False),
        ("(2/2)", True),
    ]
    assert (service.texts(CY), "photo" in photo.json()["result"]) == (["", "x" * 1025], True)
    assert telegram.files(4)[0].content.count(b"line") == 9000
    assert all(each.json()["result"]["message_id"] < 100 for each in (disk, long, photo, huge))


def test_a_paused_chat_is_tried_and_resumed_and_a_stop_is_a_403(gateway, service, telegram):
    telegram.block(ADA)
    service.type(BEN, "/stop")
    with gateway.working():
        blocked = gateway.send(ADA)
        assert service.recipient("ada")["access"] == "paused"
        telegram.unblock(ADA)
        returned, stopped = gateway.send(ADA), gateway.send(BEN)

    assert (blocked.status_code, blocked.json()["description"]) == (403, "Forbidden: bot was blocked by the user")
    assert (returned.json()["ok"], service.recipient("ada")["access"]) == (True, "active")
    assert (stopped.status_code, stopped.json()["description"]) == (
        403,
        "Forbidden: The person has switched notifications off.",
    )


def test_a_caller_that_hung_up_and_repeats_joins_its_first_call_and_any_other_repeat_is_sent(gateway, service):
    def stored():
        return len(service.rows("SELECT FROM tellwell.inbox"))

    query = f"GET /bot{service.telegram.token}/sendMessage?chat_id={ADA}&text=Hello HTTP/1.1\r\nHost: x\r\n\r\n"
    with socket.create_connection(("127.0.0.1", gateway.http.base_url.port)) as caller:
        caller.sendall(query.encode())
        eventually(stored)
    eventually(lambda: service.rows("SELECT FROM tellwell.gateway_calls WHERE abandoned_at <= tellwell.now()"))
    with ThreadPoolExecutor(2) as threads:
        repeats = [threads.submit(gateway.send, ADA) for _ in range(2)]
        eventually(lambda: stored() == 2)
        with gateway.working():
            ids = {each.result().json()["result"]["message_id"] for each in repeats}
            ids.add(gateway.send(ADA).json()["result"]["message_id"])

    assert (len(ids & set(range(1, 100))), service.texts(ADA)) == (3, ["Hello"] * 3)


def test_what_cannot_be_stored_is_never_ok_and_no_log_holds_a_path(service, telegram, caplog):
    caplog.set_level(logging.DEBUG)
    nowhere = f"postgresql://nobody@127.0.0.1:{free_port()}/none"
    with gateway_of(service, nowhere) as gateway, pytest.MonkeyPatch.context() as patch:
        patch.setattr("gateway.database._PATIENCE_SECONDS", 0.05)
        http, asked = gateway.http, len(telegram.requests)
        answers = {
            503: [gateway.send(ADA), http.post("sendSticker", json={"chat_id": ADA})],
            401: [http.post(f"{gateway.url}/bot1:unknown/getMe"), http.get(f"{gateway.url}/file/bot1:unknown/a.pdf")],
            404: [http.post("test/getMe"), http.post(""), http.get(f"{gateway.url}/file/bot{telegram.token}/%2E%2E/x")],
            409: [http.post(name) for name in ("getUpdates", "setWebhook", "DELETEWEBHOOK", "logOut", "close")],
            400: [
                *(gateway.send(chat, text) for chat, text in ((None, "a"), ("ada", "a"), (ADA, " "))),
                http.post("sendMessage", content=b"{", headers={"Content-Type": "application/json"}),
                http.post(
                    "sendMessage",
                    content=rb'{"chat_id": 1, "text": "\ud83d"}',
                    headers={"Content-Type": "application/json"},
                ),
                http.post("sendMessage", content=b"x", headers={"Content-Type": "multipart/form-data"}),
                http.get("sendMessage?chat_id=1&text=%FF"),
                http.post("sendDocument", data={"chat_id": 1}, files={"document": ("a", b"")}),
            ],
            413: [
                gateway.send(ADA, "x" * 1024 * 1024),
                http.post("sendDocument", data={"chat_id": 1}, files=[("document", ("a", b"a"))] * 51),
            ],
            501: [http.put("sendMessage")],
        }
        with socket.create_connection(("127.0.0.1", http.base_url.port)) as caller:
            caller.sendall(f"GET /bot{telegram.token}/getMe NONSENSE\r\n\r\n".encode())
            said = caller.makefile().read()
            assert ('"error_code": 400' in said, telegram.token in said) == (True, False)
        assert len(telegram.requests) == asked
        assert http.get("getMe").json()["result"]["username"] == telegram.username

    assert {status: {each.json()["error_code"] for each in group} for status, group in answers.items()} == {
        each: {each} for each in answers
    }
    assert "TELLWELL_UPDATES=forwarded" in answers[409][0].json()["description"]
    logged = [each.getMessage() + str(each.__dict__) for each in caplog.records if not each.name.startswith("http")]
    assert (bool(logged), [each for each in logged if telegram.token.partition(":")[2] in each]) == (True, [])


def test_other_methods_and_downloads_pass_through(gateway, telegram):
    content = bytes(range(256)) * 4000
    with gateway.working():
        sent = gateway.http.post("sendDocument", data={"chat_id": ADA}, files={"document": ("a.bin", content)}).json()[
            "result"
        ]
    path = gateway.http.get("getFile", params={"file_id": sent["document"]["file_id"]}).json()["result"]["file_path"]
    assert gateway.http.get(f"{gateway.url}/file/bot{telegram.token}/{path}").content == content

    telegram.will_answer(faults.HtmlError(502), method="sendChatAction")
    failed = gateway.http.post("sendChatAction", json={"chat_id": BEN, "action": "typing"})
    assert (failed.status_code, telegram.token in failed.text, len(telegram.calls("sendChatAction"))) == (502, False, 1)
