"""Videos, voice messages and the other files, and what is neither a text nor a file."""

import pytest
from aiogram.exceptions import TelegramRetryAfter, TelegramServerError
from aiogram.types import InputMediaAnimation, InputMediaAudio, InputMediaPhoto, InputMediaVideo

from sandbox import File, Limits, faults
from tests.sandbox.test_files import URL, refused, upload

NAMES = {
    "video": "videos",
    "animation": "animations",
    "audio": "music",
    "voice": "voice notes",
    "sticker": "stickers",
    "video_note": "video notes",
}


@pytest.mark.parametrize("kind", NAMES)
def test_a_file_goes_by_upload_by_id_and_by_url_or_is_refused(bot, telegram, kind):
    send = getattr(bot, f"send_{kind}")
    file_id = getattr(send(5, upload(b"bytes", "a.bin")), kind).file_id
    send(5, file_id)
    send(5, URL)
    bot.send_document(5, file_id)

    file = File("a.bin", b"bytes", kind)
    assert telegram.files(5) == [file, file, File("seat plan.pdf", b"", kind, URL), file]
    assert bot.download(file_id).read() == b"bytes"
    telegram.break_url(URL)
    telegram.forbid(-5, others=[kind])
    for chat_id, source, reason in (
        (5, upload(b""), "file must be non-empty"),
        (5, URL, "failed to get HTTP URL content"),
        (5, "attach://gone", f"there is no {kind.replace('_', ' ')} in the request"),
        (5, bot.send_photo(-5, upload()).photo[0].file_id, "can't use file of type Photo as"),
        (-5, file_id, f"not enough rights to send {NAMES[kind]} to the chat"),
    ):
        with refused(reason):
            send(chat_id, source)


def test_videos_mix_with_photos_and_audio_with_nothing(bot, telegram):
    photo, video, audio = InputMediaPhoto(media=URL), InputMediaVideo(media=URL), InputMediaAudio(media=URL, title="A")
    bot.send_media_group(5, [photo, video])
    assert bot.send_media_group(5, [audio, audio])[0].audio.title == "A"
    bot.edit_message_media(video, chat_id=5, message_id=1)

    with refused("audio can't be mixed with other media types"):
        bot.send_media_group(5, [audio, video])
    for message_id, media in ((1, audio), (3, video), (2, InputMediaAnimation(media=URL))):
        with refused("can't change media type in the album"):
            bot.edit_message_media(media, chat_id=5, message_id=message_id)
    assert [message.type for message in telegram.messages(5)] == ["video", "video", "audio", "audio"]


def test_what_has_no_words_can_have_only_its_buttons_edited(bot, telegram):
    bot.send_sticker(5, URL)
    bot.send_location(5, 1, 2)
    bot.send_voice(5, URL)
    markup = {"inline_keyboard": [[{"text": "Go", "callback_data": "go"}]]}

    for message_id in (1, 2):
        with refused("message can't be edited"):
            bot.edit_message_text("x", chat_id=5, message_id=message_id)
        bot.edit_message_reply_markup(chat_id=5, message_id=message_id, reply_markup=markup)
    with refused("message can't be edited"):
        bot.edit_message_live_location(3, 4, chat_id=5, message_id=2)
    with refused("message media can't be edited"):
        bot.edit_message_media(InputMediaVideo(media=URL), chat_id=5, message_id=3)
    assert telegram.messages(5)[1].location == {"latitude": 1, "longitude": 2}


POLL = {"question": "When?", "options": ["Now", {"text": "Later"}]}


@pytest.mark.parametrize(
    ("method", "params", "reason"),
    [
        ("sendLocation", {"latitude": 1}, "longitude is empty"),
        ("sendLocation", {"latitude": "1e999", "longitude": 0}, "invalid location specified"),
        ("sendLocation", {"latitude": 1, "longitude": 2, "live_period": 59}, "wrong live location period"),
        ("sendVenue", {"latitude": 91, "longitude": 0}, "wrong venue location specified"),
        ("sendContact", {"phone_number": "1"}, 'parameter "first_name" is required'),
        ("sendDice", {"emoji": "x"}, "EMOTICON_INVALID"),
        ("sendPoll", POLL | {"question": "x" * 301}, "poll question length must not exceed 300"),
        ("sendPoll", POLL | {"options": ["x"] * 13}, "poll can't have more than 12 options"),
        ("sendPoll", POLL | {"options": [1]}, "expected an option to be of type String"),
        ("sendPoll", POLL | {"type": "quiz"}, "correct quiz option list must be non-empty"),
        ("sendPoll", POLL | {"type": "quiz", "correct_option_ids": [2]}, "wrong quiz correct_option_id"),
        ("sendMediaGroup", {"media": [{"type": "animation", "media": URL}] * 2}, "can't be used in sendMediaGroup"),
    ],
)
def test_a_bad_call_is_refused_and_leaves_nothing(http, telegram, method, params, reason):
    status, answer = http(f"/bot{telegram.token}/{method}", {"chat_id": 5, **params})

    assert (status, telegram.messages(5)) == (400, [])
    assert reason in answer["description"]


def test_a_poll_is_stopped_once(bot, telegram):
    bot.send_poll(5, "When?", ["Now", "Later"])
    bot.send_message(5, "Text")
    bot.stop_poll(5, 1)

    for message_id, reason in ((1, "poll has already"), (2, "message is not a poll"), (3, "message with poll to stop")):
        with refused(reason):
            bot.stop_poll(5, message_id)
    assert telegram.messages(5)[0].poll["is_closed"]


@pytest.mark.parametrize("options", [{"limits": Limits()}])
def test_faults_and_flood_control_meet_every_send_and_flood_control_no_pin(bot, telegram):
    telegram.will_answer(faults.ServerError(accept=True), method="sendvideo")
    with pytest.raises(TelegramServerError):
        bot.send_video(5, URL)
    bot.send_dice(5)
    bot.copy_message(5, 5, 1)

    for send in (lambda: bot.send_location(5, 1, 2), lambda: bot.forward_messages(5, 5, [1, 2])):
        with pytest.raises(TelegramRetryAfter):
            send()
    assert bot.pin_chat_message(5, 1)
    assert [message.type for message in telegram.messages(5)] == ["video", "dice", "video"]
