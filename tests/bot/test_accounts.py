"""A chat and the accounts that are linked to it: before the link, with several, and afterwards."""

import pytest

from db.core import calls
from sandbox import faults
from tests.harness import ADA

NEW_CHAT = 555
SEAT = {"id": "seat", "choices": [{"id": "accept", "label": "Accept", "closes": True}]}


def open_link(service, recipient, chat_id=NEW_CHAT):
    service.type(chat_id, "/start " + calls.make_link(service.conn, recipient, {})["url"].rpartition("=")[2])
    return service.recipient(recipient)


def labels(service, chat_id=ADA):
    return [button["text"] for row in service.telegram.messages(chat_id)[-1].buttons for button in row]


@pytest.mark.parametrize("now_at", [None, NEW_CHAT])
class TestAnUnlinkedChat:
    @pytest.mark.parametrize("fault", [None, faults.Disconnect()])
    def test_it_cannot_take_the_seat(self, service, telegram, clock, now_at, fault):
        if fault:
            telegram.will_answer(fault)
        service.publish("seat_offer", ["ada", "ben"], action=SEAT | {"deadline": clock.ahead(hours=1)})
        service.run_due()
        service.put("ada", chat_id=now_at)

        service.press(ADA, "Accept")

        assert (telegram.toasts, service.changes("action.answered")) == (["This button no longer works."], [])
        assert service.inbox("ben")[0]["action"]["available"]

    def test_no_button_or_command_reads_or_changes_the_account(self, service, telegram, now_at):
        service.put("ada", timezone="Europe/Lisbon")
        for number in range(6):
            service.publish("message", text=f"Secret {number}")
        service.run_paced()
        service.type(ADA, "/inbox")
        service.type(ADA, "/settings")
        before = service.put("ada", chat_id=now_at)
        asked = len(telegram.requests)

        service.press(ADA, "Older »", "⛔ Off")
        for typed in ("/start", "/inbox", "/settings", "/timezone Tokyo", "/language de", "/inbox", "/stop"):
            service.type(ADA, typed)
        service.press(ADA, "Older »")
        telegram.block(ADA)
        service.receive()

        said = str([each.params for each in telegram.requests[asked:] if each.method != "getUpdates"])
        assert [each for each in ("Secret", "Lisbon") if each in said] == []
        assert service.recipient("ada") == before


class TestTwoAccounts:
    @pytest.fixture(autouse=True)
    def second(self, service):
        service.put("work", chat_id=ADA)

    @pytest.mark.parametrize(("off", "on"), [("ada", "work"), ("work", "ada")])
    def test_the_bot_says_which_is_off(self, service, off, on):
        service.put(off, preference="off")
        fates = service.publish("message", [off, on])
        service.run_paced()
        service.type(ADA, "/start")
        service.type(ADA, "/settings")

        assert [service.fate(each)[0] for each in fates] == ["suppressed", "sent"]
        status, menu = service.texts(ADA)[-2:]
        assert f"Notifications for {off} are switched off, and the others arrive" in status
        assert {f"[{off}] Notifications: off", f"[{on}] Notifications: on", "Muted: nothing"} <= set(menu.split("\n"))
        assert "✓" not in str(labels(service))

        service.press(ADA, "🔔 Normal")
        assert ("[" in service.texts(ADA)[-1], labels(service)[0]) == (False, "✓ Normal")
        assert service.recipient(off)["preference"] == "normal"

    def test_a_kind_counts_as_muted_only_when_none_gets_it(self, service):
        service.put("ada", muted=["discovery"])
        service.type(ADA, "/settings")
        assert "[ada] Muted: Suggestions\n[work] Muted: nothing" in service.texts(ADA)[-1]

        service.press(ADA, "Kinds", "✅ Suggestions")

        assert "🚫 Suggestions" in labels(service)
        assert service.recipient("work")["muted"] == ["discovery"]


class TestChoicesBeforeTheLink:
    def test_they_carry_over_and_leave_the_rest(self, service):
        service.publish("discovery", "ben")
        service.run_due()
        service.put("dot", timezone="Europe/Berlin", muted=["feed"], digest_at="08:00")
        service.type(NEW_CHAT, "/timezone Tokyo")
        service.press(NEW_CHAT, "🔕 Silent", "Hours", "09:00–21:00", "Kinds", "✅ Suggestions")

        dot = open_link(service, "dot")

        assert (dot["timezone"], dot["muted"], dot["preference"]) == ("Asia/Tokyo", ["feed", "discovery"], "silent")
        assert (dot["availability"][0]["to"], dot["digest_at"]) == ("21:00", "08:00")

    def test_they_do_not_undo_later_ones_at_a_second_link(self, service):
        service.type(NEW_CHAT, "/timezone Tokyo")
        open_link(service, "dot")
        service.type(NEW_CHAT, "/timezone Lisbon")
        assert open_link(service, "dot")["timezone"] == "Europe/Lisbon"

        service.put("dot", chat_id=None)

        assert open_link(service, "dot")["timezone"] == "Europe/Lisbon"

    def test_opening_a_link_ends_a_stop_but_switches_no_account_on(self, service):
        service.type(NEW_CHAT, "/stop")
        service.put("quiet", preference="off")
        service.type(666, "/settings")
        service.press(666, "🔕 Silent")

        linked = open_link(service, "dot"), open_link(service, "quiet", 666)

        assert [each["preference"] for each in linked] == ["normal", "off"]


class TestAMenuThatMeetsAnError:
    @pytest.fixture(autouse=True)
    def failed_edit(self, service, telegram):
        service.type(ADA, "/settings")
        telegram.will_answer(faults.ServerError(), method="editMessageText")
        service.press(ADA, "⛔ Off")

    def test_its_edit_is_retried(self, service):
        assert "Notifications: on" in service.texts(ADA)[0]

        service.after(seconds=30)

        assert "Notifications: off" in service.texts(ADA)[0]

    def test_the_retry_does_not_undo_a_later_screen(self, service):
        service.press(ADA, "🔕 Silent")
        service.after(seconds=30)
        service.run_paced()

        [menu] = service.texts(ADA)
        assert "Notifications: on, without sound" in menu
