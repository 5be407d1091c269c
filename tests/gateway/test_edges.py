"""The gateway with odd callers, backlogs and a database that goes away."""

import socket
import subprocess
import threading
from datetime import timedelta

import psycopg
import pytest

from db import pruning
from sandbox import faults
from tests.gateway.conftest import gateway_of
from tests.harness import ADA, eventually, free_port


def id_of(answer):
    return int(answer.headers["Tellwell-Notification"])


def test_a_callers_paid_flag_does_not_hold_the_whole_bot(quick, service, telegram):
    telegram.will_answer(faults.PaidBroadcastRefused(), chat_id=ADA, times=None)
    paid = id_of(quick.send(ADA, "paid", allow_paid_broadcast=True))
    service.run_paced()
    other = service.publish("message", "ben")
    service.after(seconds=2)
    assert (service.fate(paid)[0], service.fate(other)) == ("failed", ("sent", "confirmed"))


def test_the_linked_persons_mute_gives_403(gateway, service):
    service.put("ada", muted=["gateway"])
    with gateway.working():
        assert gateway.send(ADA).status_code == 403


def test_nothing_outlives_retention(quick, service):
    quick.http.post(
        "sendDocument", data={"chat_id": ADA, "caption": "zcaption"}, files={"document": ("zname.pdf", b"zbytes")}
    )
    service.run_paced()
    service.clock.advance(days=40)
    pruning.prune(service.conn, timedelta(days=30))
    stored = service.everything_stored(but=["sources"])
    assert [each for each in ("zcaption", "zname", "zbytes") if each in stored] == []


def test_a_hung_up_call_that_failed_is_not_joined(gateway, service, telegram):
    telegram.block(ADA)
    query = f"GET /bot{telegram.token}/sendMessage?chat_id={ADA}&text=Hello HTTP/1.1\r\nHost: x\r\n\r\n"
    with socket.create_connection(("127.0.0.1", gateway.http.base_url.port)) as caller:
        caller.sendall(query.encode())
        eventually(lambda: service.rows("SELECT FROM tellwell.inbox"))
    eventually(lambda: service.rows("SELECT FROM tellwell.gateway_calls WHERE abandoned_at <= tellwell.now()"))
    service.run_paced()
    telegram.unblock(ADA)
    with gateway.working():
        assert gateway.send(ADA).status_code == 200


@pytest.mark.settings(updates="forwarded")
def test_added_types_stay_hidden_when_a_later_poll_omits_allowed_updates(quick, telegram):
    quick.http.post("getUpdates", json={"allowed_updates": ["message"]})
    telegram.block(ADA)
    assert quick.http.post("getUpdates", json={}).json()["result"] == []


@pytest.mark.settings(updates="forwarded")
def test_the_types_of_updates_are_read_in_any_case(quick, telegram):
    telegram.type(ADA, "Hello")
    assert quick.result("getUpdates", allowed_updates=["MESSAGE"])[0]["message"]["text"] == "Hello"


def test_a_bare_space_in_the_url_is_taken(quick, service, telegram):
    with socket.create_connection(("127.0.0.1", quick.http.base_url.port)) as caller:
        caller.sendall(
            f"GET /bot{telegram.token}/sendMessage?chat_id=1&text=Disk full HTTP/1.1\r\nHost: x\r\n\r\n".encode()
        )
        assert b" 200 " in caller.recv(100)
    service.run_due()
    assert service.texts(1) == ["Disk full"]


def test_a_download_from_a_server_in_local_mode_says_why_it_fails(quick, telegram):
    answer = quick.http.get(f"{quick.url}/file/bot{telegram.token}//var/lib/telegram-bot-api/{telegram.token}/a.pdf")
    assert (answer.status_code, "local mode" in answer.text) == (404, True)


@pytest.mark.long
@pytest.mark.settings(updates="forwarded")
def test_a_long_poll_ends_at_its_timeout_although_it_met_tellwells_update(quick, telegram):
    threading.Timer(1.5, telegram.block, [ADA]).start()
    quick.http.post("getUpdates", json={"timeout": 2, "allowed_updates": ["message"]})
    assert [int(each.params["timeout"]) for each in telegram.calls("getUpdates")][-1] < 2


def test_one_failure_deep_in_a_backlog_keeps_the_order(quick, service, telegram):
    # As when these have spent three minutes behind 60 others in a group.
    for n in range(4):
        quick.send(-5, str(n))
    service.clock.advance(seconds=185)
    telegram.will_answer(faults.HtmlError(502))
    for _ in range(12):
        service.after(seconds=3)
    service.run_paced()
    assert service.texts(-5) == list("0123")


def test_an_answered_call_is_not_joined_after_the_gateway_lost_the_database(service, monkeypatch):
    def away(*_, **__):
        raise psycopg.OperationalError

    with monkeypatch.context() as patch:
        patch.setattr("db.gateway.stored_calls.forget", away)
        with gateway_of(service, gateway_wait=0) as first:
            assert first.send(ADA, "Door opened").json()["ok"]
    service.after(seconds=30)
    with gateway_of(service, gateway_wait=0) as second:
        assert second.send(ADA, "Door opened").json()["ok"]
    service.run_paced()
    assert service.texts(ADA) == ["Door opened"] * 2


def test_it_takes_the_bodies_that_shell_scripts_write(quick, service):
    bodies = [b'"one\ntwo"', rb'"v1\.2 C:\\.x"', b'"a,}", ']
    for chat, text in enumerate(bodies, 1):
        quick.http.post(
            "sendMessage",
            content=b'{"chat_id":%d,"text":%s}' % (chat, text),
            headers={"Content-Type": "application/json"},
        )
    for chat, kind, body in ((4, "application/json", b"null"), (5, "multipart/form-data", b"")):
        quick.http.post(f"sendMessage?chat_id={chat}&text=b", content=body, headers={"Content-Type": kind})
    service.run_due()

    assert [service.texts(chat) for chat in range(1, 6)] == [["one\ntwo"], ["v1.2 C:\\.x"], ["a,}"], ["b"], ["b"]]


@pytest.mark.long
def test_the_real_process_takes_utf8_in_a_url_and_a_large_upload_from_curl_and_logs_no_token(
    service, tellwell, telegram, tmp_path
):
    port, content = free_port(), bytes(range(256)) * 12_000
    (tmp_path / "big.bin").write_bytes(content)
    process = tellwell.start("gateway", gateway_port=port, gateway_wait=0, log_level="debug", fresh=True)
    eventually(lambda: "The gateway is listening" in process.output())
    for call in (["sendMessage?chat_id=1&text=Привет"], ["sendDocument?chat_id=2", "-F", "document=@big.bin"]):
        url = f"http://127.0.0.1:{port}/bot{telegram.token}/{call[0]}"
        subprocess.run(["curl", "-sS", "--fail", "--noproxy", "*", url, *call[1:]], cwd=tmp_path, check=True)
    process.terminate()
    service.run_due()

    assert (service.texts(1), telegram.files(2)[0].content == content) == (["Привет"], True)
    assert (process.wait(30), telegram.token.partition(":")[2] in process.output()) == (0, False)
