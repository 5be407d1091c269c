NEWS, OTHER = -1001, -1002


def test_a_name_is_tied_to_the_channel_that_took_the_first_message(service, telegram):
    telegram.add_channel(NEWS, "Club_News")
    telegram.add_channel(OTHER)
    action = {"id": "poll", "choices": [{"id": "yes", "label": "Yes"}]}
    first = service.publish("message", "chat:@club_news", text="one", action=action)
    service.publish("message", "chat:@CLUB_NEWS", text="two", series="s", replace=True)
    service.run_paced()
    telegram.set_username(OTHER, "club_news")
    telegram.set_bot_status(OTHER, "member")
    telegram.set_bot_status(OTHER, "administrator")
    service.press(NEWS, "Yes", user_id=5)
    service.publish("message", "chat:@CLUB_NEWS", text="three", series="s", replace=True)
    service.run_paced()

    assert ([text[:5] for text in service.texts(NEWS)], service.texts(OTHER)) == (["one\n\n", "three"], [])
    assert (service.fate(first), service.recipient("chat:@club_news")["chat_id"]) == (("sent", "confirmed"), NEWS)

    telegram.set_bot_status(NEWS, "left")
    telegram.set_bot_status(OTHER, "member")
    telegram.set_bot_status(OTHER, "administrator")
    service.receive()
    service.publish("message", "chat:@club_news", text="four")
    service.run_paced()
    assert service.texts(OTHER) == ["four"]


def test_a_channel_is_paused_without_the_right_to_post_and_resumes_when_that_is_given(service, telegram):
    telegram.add_channel(NEWS, "club_news", can_post=False)
    refused, unknown = service.publish("message", ["chat:@club_news", "chat:@a_person"])
    service.run_due()
    assert [service.fate(each) for each in (refused, unknown)] == [
        ("failed", "no_write_access"),
        ("failed", "chat_not_found"),
    ]
    assert [service.recipient("chat:@club_news")[each] for each in ("access", "chat_id")] == ["paused", None]

    for can_post, access in ((False, "paused"), (True, "active"), (False, "paused"), (True, "active")):
        telegram.set_bot_status(NEWS, "administrator", can_post=can_post)
        service.receive()
        assert service.recipient("chat:@club_news")["access"] == access
    service.retry(refused)
    service.run_paced()

    assert service.texts(NEWS) == ["Hello"]
    assert [each["recipient"] for each in service.changes("recipient.returned")] == ["chat:@club_news"] * 2


def test_a_stop_in_a_public_group_also_stops_what_is_sent_to_its_name(service, telegram):
    telegram.add_chat(NEWS, username="club_talk")
    telegram.make_admin(NEWS, 1)
    service.type(NEWS, "/stop")
    stopped = service.publish("message", "chat:@club_talk")
    service.run_paced()

    assert service.fate(stopped) == ("suppressed", "preference_off")
