"""What Telegram can show beyond a text with photos and documents."""

import pytest

from db.core.calls import Refusal
from sandbox import faults
from tests.delivery.test_attachments import inline, photo, shown, ticket
from tests.harness import ADA, BEN, NOON

GROUP, TO_GROUP = -100500, "chat:-100500"
PLACE = {"latitude": 52.5200066, "longitude": -13.4}
APP = {"label": "Seats", "web_app": "https://example.org/app"}
OLD_SERVER = faults.Error(400, "Bad Request: can't parse MessageEntity: Unsupported type specified")


def file(type, name="clip"):
    return inline(type, name, name.encode())


@pytest.mark.parametrize("type", ["video", "animation", "audio", "voice"])
def test_each_sort_of_file_has_the_text_as_its_caption_and_is_uploaded_once(service, telegram, type):
    service.publish("message", ["ada", "ben"], attachments=[file(type)])
    service.run_paced()
    service.after(seconds=1)

    assert shown(telegram, ADA) == shown(telegram, BEN) == [((type, "clip"), "Hello")]
    assert sum(len(each.files) for each in telegram.requests) == 1


def test_only_what_telegram_can_group_goes_as_an_album(service, telegram):
    given = [file(type, f"{type}{n}") for type in ("voice", "audio", "animation", "video") for n in (1, 2)]
    service.publish("message", attachments=[ticket(), *given, photo()], location=PLACE)
    service.run_paced()

    assert [each.method.removeprefix("send") for each in telegram.requests if each.chat_id == ADA] == [
        *("Location", "Photo", "MediaGroup", "Animation", "Animation", "MediaGroup", "Voice", "Voice", "Document")
    ]
    assert [each.text for each in telegram.messages(ADA) if each.text or not each.silent] == ["", "Hello"]


def test_a_video_that_is_refused_goes_as_a_document_and_is_not_uploaded_as_a_video_again(service, telegram):
    telegram.will_answer(faults.Error(400, "Bad Request: VIDEO_CONTENT_TYPE_INVALID"), method="sendVideo")
    service.publish("message", ["ada", "ben"], attachments=[file("video")])
    service.run_paced()
    service.after(seconds=1)

    assert shown(telegram, ADA) == shown(telegram, BEN) == [(("document", "clip"), "Hello")]
    assert [each.method for each in telegram.requests].count("sendVideo") == 1


@pytest.mark.parametrize("said", ["VOICE_MESSAGES_FORBIDDEN", "user restricted receiving of voice note messages"])
def test_someone_who_takes_no_voice_messages_gets_the_text_and_others_get_theirs(service, telegram, said):
    telegram.will_answer(faults.Error(400, f"Bad Request: {said}"), method="sendVoice", chat_id=ADA)
    adas, _ = service.publish("message", ["ada", "ben"], attachments=[file("voice")])
    service.run_paced()
    service.after(seconds=1)

    assert service.texts(ADA) == ["Hello\n\n1 attachment could not be sent. (clip)"]
    assert (service.fate(adas), shown(telegram, BEN)) == (
        ("sent", "attachment_missing"),
        [(("voice", "clip"), "Hello")],
    )


def test_a_new_version_with_a_voice_message_or_protection_goes_anew(service, telegram):
    for more in ({}, {"protect": True}, {"protect": True, "text": "Edited"}, {"attachments": [file("voice")]}):
        service.publish("message", series="s", replace=True, **more)
        service.run_paced()
        service.clock.advance(seconds=1)

    assert [(each.type, each.text, each.protected) for each in telegram.messages(ADA)] == [
        *(("text", "Hello", False), ("text", "Edited", True), ("voice", "Hello", False))
    ]


def test_a_location_is_a_map_above_the_text_and_is_written_out_if_refused(service, telegram):
    telegram.will_answer(faults.Error(400, "Bad Request: something odd"), chat_id=BEN, method="sendLocation")
    service.publish("message", ["ada", "ben"], location=PLACE)
    service.run_paced()

    assert [each.location or each.text for each in telegram.messages(ADA)] == [PLACE | {"latitude": 52.520007}, "Hello"]
    assert service.texts(BEN) == ["Hello\n\n1 attachment could not be sent. (📍 52.520007, -13.4)"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"location": PLACE | {"latitude": 90.1}}, "location.latitude: must be a number from -90 to 90"),
        ({"location": {"latitude": 1, "longitude": "2"}}, "location.longitude: must be a number"),
        ({"location": {"latitude": 1}}, "location.longitude: must be a number"),
        ({"attachments": [{"type": "location", "url": "https://example.org"}]}, "type: must be one of"),
        ({"links": [APP | {"url": "https://example.org"}]}, "exactly one of url and web_app"),
        ({"links": [APP | {"web_app": "http://example.org"}]}, "web_app: must begin with https"),
        ({"action": {"id": "a", "choices": [{"id": "y", "label": "Y", "style": "red"}]}}, "style: must be one of"),
        ({"pin": "yes"}, "pin: must be"),
    ],
)
def test_a_bad_field_is_named(service, fields, words):
    with pytest.raises(Refusal, match=words):
        service.publish("message", **fields)


@pytest.mark.parametrize("more", [{"pin": True}, {"protect": True}, {"preview": True}, {"location": PLACE}])
def test_the_same_key_with_another_option_is_another_event(service, more):
    service.publish("message", key="k")
    service.publish("message", key="k", pin=False, location=None)
    with pytest.raises(Refusal) as refused:
        service.publish("message", key="k", **more)
    assert refused.value.status == 409


def test_a_mini_app_opens_as_a_link_in_a_group_and_choices_have_their_colours(service, telegram):
    telegram.add_chat(GROUP)
    choices = [{"id": "y", "label": "Yes", "style": "success"}, {"id": "n", "label": "No"}]
    service.publish("message", ["ada", TO_GROUP], links=[APP], action={"id": "a", "choices": choices})
    service.run_paced()

    [private], [group] = telegram.messages(ADA), telegram.messages(GROUP)
    assert [each.get("style") for each in private.buttons[0]] == ["success", None]
    assert private.buttons[1] == [{"text": "Seats", "web_app": {"url": APP["web_app"]}}]
    assert group.buttons[1] == [{"text": "Seats", "url": APP["web_app"]}]


def test_a_preview_is_shown_only_on_request_and_outlasts_an_edit(service, telegram):
    service.publish("message", "ben")
    service.publish("message", preview=True, action={"id": "a", "url": "https://example.org"})
    service.run_paced()
    service.set_action("a", available=False)
    service.run_paced()

    asked = {
        (each.chat_id, each.method, "link_preview_options" in each.params) for each in telegram.requests if each.chat_id
    }
    assert asked == {(BEN, "sendMessage", True), (ADA, "sendMessage", False), (ADA, "editMessageText", False)}


def test_every_part_of_a_protected_event_is_protected_and_none_joins_a_digest(service, telegram):
    service.put("ada", digest_at="20:00")
    service.publish("discovery", protect=True, attachments=[photo(), photo("b.png")], location=PLACE)
    service.publish("discovery", protect=True)
    service.run_paced()

    assert [each.protected for each in telegram.messages(ADA)] == [True] * 4


def test_a_message_is_pinned_once_even_through_a_fault_and_an_early_answer(service, telegram):
    telegram.will_answer(faults.Error(500, "Internal Server Error"), method="pinChatMessage")
    service.publish("message", pin=True, action={"id": "a", "choices": [{"id": "y", "label": "Yes"}]})
    service.run_due()
    service.press(ADA, "Yes")
    for _ in range(3):
        service.run_paced()
        service.after(seconds=31)

    [message] = telegram.messages(ADA)
    assert (message.pinned, message.text) == (True, "Hello\n\n✓ Yes")
    assert [each.status for each in telegram.requests if each.method == "pinChatMessage"] == [500, 200]


def test_a_pin_without_the_right_is_on_record_and_pauses_nobody(service, telegram):
    telegram.add_chat(GROUP)
    notification = service.publish("message", TO_GROUP, pin=True)
    service.run_paced()
    service.after(seconds=5)
    service.publish("message", TO_GROUP, text="Next")
    service.run_paced()

    assert (service.fate(notification), service.texts(GROUP)) == (("sent", "confirmed"), ["Hello", "Next"])
    pins = service.rows("SELECT state, reason FROM tellwell.deliveries WHERE purpose = 'revision'")
    assert pins == [{"state": "failed", "reason": "pin_refused"}]


def times_in(message):
    units = message.text.encode("utf-16-le")
    return [
        (units[2 * each["offset"] : 2 * (each["offset"] + each["length"])].decode("utf-16-le"), each["unix_time"])
        for each in message.entities
        if each["type"] == "date_time"
    ]


def test_in_a_group_each_reader_sees_a_time_in_their_own_zone(service, telegram):
    telegram.add_chat(GROUP)
    data = {"title": "😀 Jazz", "starts_at": "2027-11-08T18:00:00+01:00"}
    service.publish("seat_offer", ["ada", TO_GROUP], data=data, action={"deadline": service.clock.ahead(hours=1)})
    service.run_paced()

    starts, until = times_in(telegram.messages(GROUP)[0])
    assert starts == ("Mon, Nov 8, 2027, 17:00 (+00:00)", 1825693200)
    assert until[1] == NOON.timestamp() + 3600
    assert times_in(telegram.messages(ADA)[0]) == []


def test_an_older_server_gets_the_time_as_text_and_keeps_the_formatting(service, telegram):
    telegram.add_chat(GROUP)
    telegram.will_answer(OLD_SERVER, method="sendMessage")
    data = {"title": "Jazz", "starts_at": "2027-11-08T18:00:00+01:00"}
    ids = [service.publish("invitation", TO_GROUP, data=data) for _ in range(2)]
    service.run_paced()

    assert [[each["type"] for each in message.entities] for message in telegram.messages(GROUP)] == [["bold"]] * 2
    assert [len(service.attempts(each)) for each in ids] == [2, 1]
