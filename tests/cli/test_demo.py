"""What `tellwell demo` tells a newcomer to look at is there."""

import re
import select
import socket

import httpx
import pytest

from tests.commands import Commands
from tests.harness import eventually, free_port

pytestmark = pytest.mark.long

ADA, BEN, CHLOE, UMA, GRETA = 1001, 1002, 1003, 1007, 1008
VERA, WIM, YARA, ZED = 1009, 1010, 1011, 1012
ALERTS, ON_CALL = "sandbox_alerts_bot", -1002003


class Demo:
    def __init__(self, printed, sandbox, proxy):
        self.printed, self.sandbox, self.proxy = printed, sandbox, proxy

    def items(self, path, **query):
        return self.sandbox.get(f"/sandbox/{path}", params=query).json()["items"]

    def texts(self, chat_id, **bot):
        return [each["text"] for each in self.items("messages", chat_id=chat_id, **bot)]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Started with every proxy variable set, to a port that takes connections and never answers."""
    port = free_port()
    commands = Commands(tmp_path_factory.mktemp("demo"), api_port=free_port(), console_port=free_port())
    with (
        socket.create_server(("127.0.0.1", 0)) as proxy,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as sandbox,
    ):
        with pytest.MonkeyPatch.context() as patch:
            for name in ("http_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
                patch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
            for name in ("no_proxy", "NO_PROXY"):
                patch.delenv(name, raising=False)
            process = commands.start("demo", sandbox_port=port)
        try:
            eventually(lambda: "Publish an event" in process.output() or process.poll() is not None, timeout=240)
            assert process.poll() is None, process.output()
            yield Demo(process.output(), sandbox, proxy)
        finally:
            commands.close()


def test_it_shows_two_bots_and_a_mailbox_and_a_person_who_blocked_the_bot_gets_the_offer_by_e_mail(demo):
    [mail] = demo.items("mail/messages", address="ben@example.org")

    assert "two bots and a mailbox. Ben blocked the bot, so he got the offer of a seat by e-mail" in demo.printed
    assert {"mail", ALERTS} <= set(re.findall(r"/#(\w+)", demo.printed))
    assert "Salsa" in mail["text"]
    assert "Take the seat" in mail["text"]
    assert [any("Salsa" in text for text in demo.texts(chat)) for chat in (ADA, BEN)] == [True, False]
    assert demo.items("mail/messages")[-1] == mail, "the page opens the newest mail"


def test_no_mail_goes_to_someone_whom_the_bot_reached_or_who_said_stop(demo):
    assert [demo.items("mail/messages", address=f"{name}@example.org") for name in ("ada", "femi")] == [[], []]


def test_a_reply_waits_for_staff(demo):
    assert "Your message has been passed on." in demo.texts(2004)


def test_down_and_up_arrive_in_order_after_a_502(demo):
    sends = demo.items("requests", method="sendMessage", chat_id=ADA, bot=ALERTS)

    assert [each["status"] for each in sends] == [502, 200, 200]
    assert demo.texts(ADA, bot=ALERTS) == ["Booking is DOWN", "Booking is UP"]


def test_someone_who_blocked_one_bot_hears_from_the_other(demo):
    assert demo.texts(CHLOE, bot=ALERTS) == []
    assert any("Book club" in text for text in demo.texts(CHLOE))


def test_the_link_in_the_mail_unsubscribes(demo):
    [mail] = demo.items("mail/messages", address="ben@example.org")

    assert "You are unsubscribed" in demo.sandbox.post(mail["unsubscribe_url"]).text


def test_it_shows_files_an_update_in_place_a_recall_and_a_seat_that_one_of_two_can_take(demo):
    assert demo.texts(UMA)[:2] == ["Your ticket for Saturday.", "Order 88 is on its way."]
    eventually(lambda: demo.texts(-1002002) == ["Two new glazes are in.", ""])

    demo.sandbox.post("/sandbox/press", json={"chat_id": GRETA, "label": "Annehmen"}).raise_for_status()

    eventually(lambda: demo.texts(UMA)[-1].endswith("This is no longer available."))
    eventually(lambda: demo.texts(GRETA)[-1].endswith("✓ Annehmen"))


def test_it_shows_a_batch_a_cap_and_a_waiting_list(demo):
    def count(chat, words):
        return sum(words in text for text in demo.texts(chat))

    eventually(lambda: (count(VERA, "Wheel throwing"), count(WIM, "% off")) == (1, 3))
    assert count(WIM, "Wheel throwing") == 0
    demo.sandbox.post("/sandbox/press", json={"chat_id": VERA, "label": "Decline"}).raise_for_status()
    eventually(lambda: count(WIM, "Wheel throwing") == 1)

    demo.sandbox.post("/sandbox/skip", json={"seconds": 120}).raise_for_status()
    eventually(lambda: count(VERA, "(4)") == 1)
    assert (count(VERA, "Lena: "), count(WIM, "% off")) == (2, 3)


def test_its_links_bring_a_welcome_that_waited_and_join_an_audience(demo):
    link, join = re.findall(r"/start [\w-]+", demo.printed)

    for chat, text in ((YARA, link), (ZED, join)):
        demo.sandbox.post("/sandbox/type", json={"chat_id": chat, "text": text}).raise_for_status()

    eventually(lambda: any("Welcome to the studio, Yara" in text for text in demo.texts(YARA)))
    eventually(lambda: any("Studio news" in text for text in demo.texts(ZED)))


def test_it_shows_an_alerts_life_and_a_late_heartbeat_that_the_printed_ping_resolves(demo):
    def first_lines():
        return [text.partition("\n")[0] for text in demo.texts(ON_CALL, bot=ALERTS)]

    eventually(lambda: len(first_lines()) == 3)
    assert first_lines() == ["✅ Resolved: DiskFilling · critical"] * 2 + ["🔴 Firing: backup"]
    assert "Acknowledged by Ada" in demo.texts(ON_CALL, bot=ALERTS)[0]

    demo.sandbox.get(re.search(r"http\S+/ping/\S+", demo.printed)[0]).raise_for_status()

    eventually(lambda: first_lines()[2:] == ["✅ Resolved: backup"] * 2)


def test_it_calls_no_proxy(demo):
    assert select.select([demo.proxy], [], [], 0)[0] == []
