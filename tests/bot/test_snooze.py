"""Quiet that ends by itself."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from db.core import calls
from domain.recipients.snooze import LONGEST, snooze_end
from tests.harness import ADA, BEN, NOON

GROUP, ADMIN, MEMBER, STRANGER = -5, 7, 8, 555
WAITS, SENT = ("pending", "snoozed"), ("sent", "confirmed")
LISBON = ZoneInfo("Europe/Lisbon")


@pytest.mark.parametrize(
    ("minutes", "spellings"),
    [
        (120, "2h|2 H|for 2 hours|120min|2 Std.|2 horas|на 2 часа|until 15:00|3pm|3:00 PM"),
        (90, "1h30m|1h30|1 hour and 30 minutes|1.5h|1,5 h|1h, 30m"),
        (30, "half an hour|полчаса|media hora|30 Minuten"),
        (60, "an hour|hour|eine Stunde|час"),
        (19 * 60, "tomorrow|until morgen|8am"),
        (24 * 60, "1d|a day|1 Tag|1 día|13:00"),
        (7 * 24 * 60, "1w|a week|неделю"),
        (0, "off|END|0|0h|aus"),
    ],
)
def test_what_people_type_is_understood(minutes, spellings):
    read = {typed: snooze_end(typed, NOON, LISBON) for typed in spellings.split("|")}

    assert read == dict.fromkeys(read, NOON + timedelta(minutes=minutes))


@pytest.mark.parametrize("typed", ["", "2", "soon", "-2h", "h", "2h later", "25:00", "13pm", "1d 5", "²h", "1h" * 500])
def test_what_is_unclear_is_not_guessed(typed):
    assert snooze_end(typed, NOON, LISBON) is None


def test_no_length_overflows():
    assert snooze_end("999999mo" * 7, NOON, LISBON) > NOON + LONGEST


def invite(service, to="ada"):
    notification = service.publish(to=to)
    service.run_paced()
    return notification


def test_what_can_wait_does_and_the_rest_is_silent(service, telegram):
    service.type(ADA, "/snooze 2h")
    invitation, _ = service.publish(), service.publish("message", text="Urgent")
    service.run_paced()

    assert "Snoozed until Wed, Jul 14, 2027, 14:00" in service.texts(ADA)[0]
    assert (service.fate(invitation), service.texts(ADA)[1:]) == (WAITS, ["Urgent"])
    assert telegram.messages(ADA)[-1].silent
    service.after(hours=2)
    assert (service.fate(invitation), telegram.messages(ADA)[-1].silent) == (SENT, False)
    assert service.recipient("ada")["snoozed_until"] is None


def test_what_would_expire_meanwhile_comes_at_once_without_sound(service, telegram):
    service.type(ADA, "/snooze 2h")
    invitation = service.publish(action={"url": "https://example.com", "deadline": service.clock.ahead(hours=1)})
    service.run_paced()

    assert (service.fate(invitation), telegram.messages(ADA)[-1].silent) == (SENT, True)


@pytest.mark.parametrize(
    "end",
    [
        lambda service: service.type(ADA, "/snooze off"),
        lambda service: service.press(ADA, "End the snooze"),
        lambda service: service.put("ada", snoozed_until=None),
        lambda service: (service.type(ADA, "/snooze 5m"), service.after(minutes=5)),
    ],
)
def test_ending_or_shortening_it_wakes_all_that_waits_for_the_chat(service, end):
    service.type(ADA, "/snooze 8h")
    waiting = [invite(service), invite(service, f"chat:{ADA}"), service.publish("discovery")]
    service.run_paced()
    assert [service.fate(each) for each in waiting] == [WAITS, WAITS, ("pending", "awaiting_digest")]

    end(service)
    service.run_paced()

    assert [service.fate(each) for each in waiting] == [SENT] * 3


def test_it_also_holds_what_was_waiting_for_their_hours(service):
    service.put("ada", availability=[{"from": "13:00", "to": "20:00"}])
    invitation = invite(service)
    service.type(ADA, "/snooze 3h")

    assert (service.fate(invitation), service.status(invitation)["next_attempt_at"]) == (WAITS, "2027-07-14T15:00:00Z")


@pytest.mark.parametrize(
    ("typed", "presses"), [("/snooze", ["2 hours"]), ("/snooze 2", ["2 hours"]), ("/settings", ["Snooze", "2 hours"])]
)
def test_buttons_set_it_for_every_account_of_the_chat(service, typed, presses):
    service.put("ada-at-work", chat_id=ADA)
    service.type(ADA, typed)
    service.press(ADA, *presses)
    service.type(ADA, "/settings")

    told = [each for each in service.changes("recipient.changed") if each["fields"] == ["snoozed_until"]]
    assert [(each["recipient"], each["by"]) for each in told] == [("ada", "person"), ("ada-at-work", "person")]
    assert told[0]["values"] == {"snoozed_until": service.recipient("ada")["snoozed_until"]}
    assert "Snoozed until Wed, Jul 14, 2027, 14:00" in service.texts(ADA)[-1]


def test_nothing_changes_for_nonsense_too_long_a_time_or_a_forged_button(service, telegram):
    service.type(ADA, "/snooze whenever")
    service.type(ADA, "/snooze 31d")
    assert ["nothing has changed" in text and "30 days" in text for text in service.texts(ADA)] == [True, True]
    telegram.press_data(ADA, "snooze:999day")
    telegram.press_data(ADA, "snooze:1hour", user_id=BEN)
    service.receive()

    assert service.recipient("ada")["snoozed_until"] is None


def test_the_application_has_the_same_limit(service):
    service.put("ada", snoozed_until=(NOON + LONGEST).isoformat())
    for wrong in ((NOON + LONGEST + timedelta(seconds=1)).isoformat(), "2h"):
        with pytest.raises(calls.Refusal, match="snoozed_until"):
            service.put("ada", snoozed_until=wrong)


def test_a_chat_s_snooze_becomes_the_account_s_when_it_is_linked(service):
    service.type(STRANGER, "/snooze 2h")
    before = invite(service, f"chat:{STRANGER}")
    service.type(STRANGER, "/start " + calls.make_link(service.conn, "dot", {})["url"].partition("=")[2])
    assert (service.fate(before), service.recipient("dot")["snoozed_until"]) == (WAITS, "2027-07-14T14:00:00Z")

    service.put("dot", snoozed_until=None)
    service.run_paced()

    assert service.fate(before) == SENT


class TestInAGroup:
    @pytest.fixture(autouse=True)
    def group(self, service, telegram):
        telegram.make_admin(GROUP, ADMIN)
        service.put("team", chat_id=GROUP)

    def test_only_an_administrator_may_start_or_end_it(self, service):
        service.type(GROUP, "/snooze 2h", user_id=MEMBER)
        assert service.fate(invite(service, "team")) == SENT
        service.type(GROUP, "/snooze", user_id=ADMIN)
        service.press(GROUP, "2 hours", user_id=ADMIN)
        waiting = [invite(service, "team"), invite(service, f"chat:{GROUP}")]

        service.press(GROUP, "End the snooze", user_id=MEMBER)
        assert [service.fate(each) for each in waiting] == [WAITS, WAITS]
        assert service.recipient("team")["snoozed_until"] is None
        service.type(GROUP, "/on", user_id=ADMIN)
        assert [service.fate(each) for each in waiting] == [SENT, SENT]

    def test_it_follows_the_group_to_its_new_id(self, service, telegram):
        service.type(GROUP, "/snooze 2h", user_id=ADMIN)
        telegram.upgrade(GROUP, -1005)
        service.receive()
        waiting = [invite(service, "team"), invite(service, f"chat:{GROUP}")]
        assert [service.fate(each) for each in waiting] == [WAITS, WAITS]

        service.type(-1005, "/snooze off", user_id=ADMIN)

        assert [service.fate(each) for each in waiting] == [SENT, SENT]

    @pytest.mark.parametrize("command", ["/stop", "/help"])
    def test_stop_and_help_point_to_it(self, service, command):
        service.type(GROUP, command, user_id=ADMIN)

        assert "/snooze@sandbox_bot" in service.texts(GROUP)[0]


class TestWithABatch:
    @pytest.fixture
    def settings(self, tmp_path):
        (tmp_path / "kinds.toml").write_text('[invitation]\nbatch = "2m"\n')
        return {"kinds_dir": tmp_path}

    def test_one_that_was_gathering_waits_for_the_snooze_and_goes_at_its_early_end(self, service):
        _, *gathered = [invite(service) for _ in range(3)]
        service.type(ADA, "/snooze 2h")
        service.after(minutes=5)
        assert [service.fate(each)[0] for each in gathered] == ["pending", "pending"]

        service.type(ADA, "/snooze off")
        service.after(minutes=2)

        assert [service.fate(each) for each in gathered] == [SENT, SENT]
