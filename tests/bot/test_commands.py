"""What a person can do from their phone."""

import pytest

from db.core import calls
from db.core.connection import connect
from db.support import health
from sandbox import faults
from tests.harness import ADA, BEN

NEW_CHAT = 555


def link_token(service, recipient="dot", **body):
    url = calls.make_link(service.conn, recipient, body)["url"]
    assert url.startswith("https://t.me/sandbox_bot?start=")
    return url.rpartition("=")[2]


class TestConnecting:
    def test_a_link_connects_once(self, service):
        token = link_token(service)
        service.type(NEW_CHAT, f"/start {token}")
        service.type(666, f"/start {token}")

        assert (service.recipient("dot")["chat_id"], service.recipient("dot")["access"]) == (NEW_CHAT, "active")
        assert service.texts(NEW_CHAT)[0].startswith("Connected.")
        assert "already been used" in service.texts(666)[0]
        assert token not in service.everything_stored()

    def test_an_expired_or_made_up_link_connects_nobody(self, service, clock):
        token = link_token(service, expires_in=60)
        clock.advance(seconds=60)
        for tried in (token, "f" * 32, "dot"):
            service.type(NEW_CHAT, f"/start {tried}")

        assert service.recipient("dot")["access"] == "unlinked"

    def test_using_one_link_ends_the_persons_others(self, service):
        older, newer = link_token(service), link_token(service)
        service.type(NEW_CHAT, f"/start {newer}")
        service.type(666, f"/start {older}")

        assert service.recipient("dot")["chat_id"] == NEW_CHAT

    def test_a_link_pasted_into_a_group_connects_nobody(self, service):
        service.type(-5, f"/start {link_token(service)}", user_id=7)

        assert service.recipient("dot")["access"] == "unlinked"

    def test_a_stranger_is_told_how_to_connect_and_their_chats_id(self, service):
        service.type(NEW_CHAT, "/start")

        assert f"it is {NEW_CHAT}" in service.texts(NEW_CHAT)[0]


class TestSettings:
    @pytest.mark.parametrize(
        ("presses", "field", "value", "shown"),
        [
            (["🔕 Silent"], "preference", "silent", "Notifications: on, without sound"),
            (["⛔ Off"], "preference", "off", "Notifications: off"),
            (["⛔ Off", "🔔 Normal"], "preference", "normal", "Notifications: on\n"),
            (["Kinds", "✅ Suggestions", "« Back"], "muted", ["discovery"], "Muted: Suggestions"),
            (["Kinds", "✅ Suggestions", "🚫 Suggestions", "« Back"], "muted", [], "Muted: nothing"),
            (["Timezone", "Europe", "Berlin"], "timezone", "Europe/Berlin", "Timezone: Europe/Berlin"),
            (
                ["Hours", "Other hours…", "22:00", "06:00", "Weekends"],
                "availability",
                [{"days": ["sat", "sun"], "from": "22:00", "to": "06:00"}],
                "Hours: Weekends, 22:00–06:00",
            ),
            (["Hours", "09:00–21:00", "Hours", "Any time"], "availability", [], "Hours: any time"),
            (["Digest time", "08:00"], "digest_at", "08:00", "Digest: every day at 08:00"),
        ],
    )
    def test_buttons_change_the_same_facts_that_the_application_sees(self, service, presses, field, value, shown):
        service.publish("discovery", "ben")
        service.run_due()
        service.type(ADA, "/settings")
        service.press(ADA, *presses)

        assert service.recipient("ada")[field] == value
        [menu] = service.texts(ADA)
        assert shown in menu

    def test_every_page_of_cities_is_accepted_by_telegram(self, service, telegram):
        service.type(ADA, "/settings")
        service.press(ADA, "Timezone", "America")
        jumps = [button["text"] for row in telegram.messages(ADA)[0].buttons for button in row if "–" in button["text"]]
        service.press(ADA, *jumps)

        assert len(jumps) > 3
        assert {request.status for request in telegram.calls("editMessageText")} == {200}

    def test_a_timezone_can_be_typed(self, service):
        service.type(ADA, "/timezone new york")

        assert service.recipient("ada")["timezone"] == "America/New_York"

    def test_the_history_shows_who_made_each_change(self, service):
        service.put("ada", preference="silent")
        service.type(ADA, "/stop")

        history = service.rows("SELECT actor, changes FROM tellwell.recipient_changes ORDER BY id DESC LIMIT 2")
        assert [(row["actor"], row["changes"]) for row in history] == [
            (f"telegram:{ADA}", {"preference": {"from": "silent", "to": "off"}}),
            ("application", {"preference": {"from": "normal", "to": "silent"}}),
        ]

    def test_a_press_counts_only_for_the_person_whose_chat_it_is(self, service, telegram):
        service.type(ADA, "/settings")
        service.press(ADA, "⛔ Off", user_id=BEN)

        assert [service.recipient(name)["preference"] for name in ("ada", "ben")] == ["normal", "normal"]
        assert telegram.toasts == ["These settings are someone else's."]

    @pytest.mark.parametrize(
        "data", ["", "preference:loud", "timezone:Mars/Base", "mute:nothing", "hours:99:1:all", "show:cities", "x"]
    )
    def test_altered_button_data_changes_nothing(self, service, telegram, data):
        service.type(ADA, "/settings")
        before = service.recipient("ada")
        telegram.press_data(ADA, data)
        service.receive()

        assert service.recipient("ada") == before
        assert "Try /settings" in telegram.toasts[0]
        assert health.set_aside(service.conn).rows == []

    def test_a_person_locked_by_an_application_waits_alone(self, service, database_url):
        with connect(database_url) as application, application.transaction():
            calls.put_recipient(application, "ada", {"locale": "fr"})
            service.telegram.type(ADA, "/stop")
            service.type(BEN, "/stop")
            assert [service.recipient(name)["preference"] for name in ("ada", "ben")] == ["normal", "off"]
        service.receive()

        assert service.recipient("ada")["preference"] == "off"


class TestStop:
    @pytest.fixture(autouse=True)
    def administrator(self, telegram):
        telegram.make_admin(-5, 7)

    def test_in_a_group_only_an_administrator_may_stop_or_undo_it(self, service):
        fates = []
        for user, command in ((8, "/stop"), (7, "/stop"), (8, "/on"), (7, "/on")):
            service.type(-5, command, user_id=user)
            notification = service.publish("message", "chat:-5")
            service.run_paced()
            fates.append(service.fate(notification)[0])

        assert fates == ["sent", "suppressed", "suppressed", "sent"]
        assert sum("Only an administrator" in text for text in service.texts(-5)) == 2

    def test_an_anonymous_administrator_may(self, service, telegram):
        telegram.type_anonymously(-5, "/stop")
        service.receive()

        assert service.texts(-5) == [
            "Notifications are off in this chat. /on@sandbox_bot switches them on again. "
            "For quiet that ends by itself, use /snooze@sandbox_bot instead."
        ]

    def test_nothing_changes_when_telegram_does_not_say_who_is_an_administrator(self, service, telegram):
        telegram.will_answer(faults.ServerError(), method="getChatMember")
        service.type(-5, "/stop", user_id=7)
        notification = service.publish("message", "chat:-5")
        service.run_paced()

        assert service.fate(notification)[0] == "sent"
        assert "Try again" in service.texts(-5)[0]

    @pytest.mark.parametrize("chat", [ADA, NEW_CHAT, -5])
    def test_it_works_for_an_address_whether_or_not_anyone_is_linked(self, service, chat):
        service.type(chat, "/STOP@Sandbox_Bot", user_id=7 if chat < 0 else None)
        notification = service.publish("message", f"chat:{chat}")
        service.run_paced()

        assert service.fate(notification) == ("suppressed", "preference_off")
        assert len(service.texts(chat)) == 1

    def test_an_unlinked_chat_can_switch_on_again(self, service):
        service.type(NEW_CHAT, "/stop")
        service.type(NEW_CHAT, "/settings")
        service.press(NEW_CHAT, "🔔 Normal")
        notification = service.publish("message", f"chat:{NEW_CHAT}")
        service.run_paced()

        assert service.fate(notification)[0] == "sent"

    @pytest.mark.parametrize(
        ("steps", "state"),
        [
            ("/stop /on", "sent"),
            ("/stop normal", "suppressed"),
            ("/stop off /on", "suppressed"),
            ("off /stop /on", "suppressed"),
            ("/stop off /on normal", "sent"),
        ],
    )
    def test_a_group_and_the_application_each_undo_only_their_own_choice(self, service, steps, state):
        service.put("team", chat_id=-5)
        for step in steps.split():
            service.type(-5, step, user_id=7) if step.startswith("/") else service.put("team", preference=step)
        notification = service.publish("message", "team")
        service.run_paced()

        assert service.fate(notification)[0] == state

    def test_a_groups_stop_outlasts_linking_someone_to_it_even_by_its_old_id(self, service, telegram):
        service.type(-5, "/help", user_id=7)
        telegram.upgrade(-5, -1005)
        service.type(-1005, "/stop", user_id=7)
        service.put("team", chat_id=-5)
        notifications = service.publish("message", ["team", "chat:-5"])
        service.run_paced()

        assert {service.fate(each) for each in notifications} == {("suppressed", "preference_off")}

    @pytest.mark.parametrize(
        ("before", "after", "state"),
        [("/help", "/stop", "suppressed"), ("/stop", "/help", "suppressed"), ("/stop", "/on", "sent")],
    )
    def test_it_follows_a_group_that_becomes_a_supergroup(self, service, telegram, before, after, state):
        service.put("team", chat_id=-5)
        service.type(-5, before, user_id=7)
        telegram.upgrade(-5, -1005)
        service.type(-1005, after, user_id=7)
        notifications = service.publish("message", ["team", "chat:-5"])
        service.run_paced()

        assert [service.fate(each)[0] for each in notifications] == [state, state]

    def test_another_bots_stop_and_a_groups_chatter_are_ignored(self, service):
        service.type(-5, "/stop@other_bot", user_id=7)
        service.type(-5, "hello", user_id=7)

        assert service.sends() == []


def test_help_and_any_unknown_command_list_the_commands(service):
    service.type(ADA, "/help")
    service.type(ADA, "/what is this?")

    assert ["/settings" in text and "/stop" in text for text in service.texts(ADA)] == [True, True]


def test_a_heap_of_stray_messages_gets_one_answer(service, telegram):
    for number in range(30):
        telegram.type(ADA, f"forwarded {number}")
    service.receive()

    assert len(service.texts(ADA)) == 1


@pytest.mark.settings(inbox_url="https://app.example.com/notifications")
class TestBlockingAndReturning:
    @pytest.mark.parametrize(
        "come_back",
        [
            lambda telegram: telegram.unblock(ADA),
            lambda telegram: (telegram.unblock(ADA), telegram.type(ADA, "/start")),
        ],
    )
    def test_only_the_return_link_and_what_comes_later_are_sent(self, service, telegram, clock, come_back):
        service.put("ada", preference="silent")
        telegram.block(ADA)
        for number in (1, 2, 3):
            service.publish("message", text=f"event {number}")
            service.after(seconds=1)

        come_back(telegram)
        service.receive()
        service.publish("message", text="event 4")
        service.run_paced()

        welcome, fourth = telegram.messages(ADA)
        assert welcome.buttons == [[{"text": "Current notifications", "url": "https://app.example.com/notifications"}]]
        assert (welcome.silent, fourth.text) == (True, "event 4")
        assert service.recipient("ada")["preference"] == "silent"

    @pytest.mark.parametrize("how", [lambda t: t.type(ADA, "/start"), lambda t: t.grant_write_access(ADA)])
    def test_starting_the_bot_or_granting_write_access_resumes(self, service, telegram, how):
        telegram.will_answer(faults.Error(403, "Forbidden: bot can't initiate conversation with a user"))
        service.publish()
        service.run_due()
        assert service.recipient("ada")["access"] == "paused"

        how(telegram)
        service.receive()

        assert (service.recipient("ada")["access"], len(service.texts(ADA))) == ("active", 1)

    def test_a_message_without_text_resumes_too(self, service, telegram):
        telegram.will_answer(faults.Error(403, "Forbidden: bot was blocked by the user"))
        service.publish()
        service.run_due()
        dice = {"emoji": "🎲", "value": 3}
        telegram.push_update(
            {"message": {"message_id": 9, "date": 1, "chat": {"id": ADA, "type": "private"}, "dice": dice}}
        )
        service.receive()

        assert service.recipient("ada")["access"] == "active"

    def test_someone_who_is_off_returns_without_a_message(self, service, telegram):
        service.put("ada", preference="off")
        telegram.block(ADA)
        service.receive()
        assert service.recipient("ada")["access"] == "paused"
        telegram.unblock(ADA)
        service.receive()

        assert (service.recipient("ada")["access"], service.sends()) == ("active", [])

    def test_a_six_hour_retry_that_spans_block_and_unblock_is_not_sent(self, service, telegram):
        telegram.will_answer(faults.Error(408, "Request Timeout"), times=5)
        notification = service.publish()
        service.run_due()
        for seconds in (30, 120, 600, 3600):
            service.after(seconds=seconds)
        for change in (telegram.block, telegram.unblock):
            service.clock.advance(hours=2)
            change(ADA)
            service.receive()
        service.after(hours=2)

        assert service.fate(notification) == ("suppressed", "missed_while_paused")
        assert [text.splitlines()[0] for text in service.texts(ADA)] == ["Welcome back"]

    def test_a_reminder_scheduled_before_the_block_and_due_after_the_return_is_sent(self, service, telegram, clock):
        reminder = service.publish("reminder", send_at=clock.ahead(hours=3))
        for change in (telegram.block, telegram.unblock):
            clock.advance(hours=1)
            change(ADA)
            service.receive()
        service.after(hours=1)

        assert service.fate(reminder) == ("sent", "confirmed")

    def test_a_slow_refusal_that_lands_after_the_unblock_leaves_the_chat_active(self, service, telegram):
        held = faults.Held(then=faults.Error(403, "Forbidden: bot was blocked by the user"))
        telegram.will_answer(held)
        notification = service.publish()
        with service.in_flight(held):
            telegram.block(ADA)
            telegram.unblock(ADA)
            service.receive()

        assert (service.fate(notification), service.recipient("ada")["access"]) == (("failed", "blocked"), "active")

    def test_staff_can_resend_what_failed_once_the_person_is_back(self, service, telegram, clock):
        telegram.block(ADA)
        notification = service.publish()
        service.run_due()
        clock.advance(hours=1)
        telegram.unblock(ADA)
        service.receive()

        service.retry(notification)
        service.run_paced()

        assert service.fate(notification) == ("sent", "confirmed")


def test_a_chat_that_opens_a_second_accounts_link_is_told_which_it_connected(service):
    link = calls.make_link(service.conn, "ada-at-work", {})["url"]
    service.type(ADA, f"/start {link.rpartition('=')[2]}")

    assert "That was the account ada-at-work. This chat is also connected to another account." in service.texts(ADA)[0]
