import struct

import pytest
from aiogram.exceptions import TelegramBadRequest, TelegramForbiddenError, TelegramRetryAfter
from aiogram.types import BufferedInputFile, InputMediaDocument, InputMediaPhoto

from sandbox import Limits, faults, png
from sandbox.errors import Refusal
from sandbox.records import File
from sandbox.state.files import Files, clean_name
from sandbox.state.flood import FloodControl
from sandbox.state.images import read_image

URL = "https://a.example/files/seat%20plan.pdf?v=2"
JPEG = b"\xff\xd8\xff\xe0\0\4ab\xff\xff\xc2\0\x0b\x08" + struct.pack(">HH", 30, 40)


def upload(content=None, name="a.png"):
    return BufferedInputFile(png() if content is None else content, name)


def photos(*sources):
    return [InputMediaPhoto(media=source) for source in sources]


def refused(reason):
    return pytest.raises(TelegramBadRequest, match=f"Bad Request: {reason}")


@pytest.mark.filterwarnings("ignore::aiohttp.BadContentDispositionHeader")
def test_a_file_is_uploaded_once_and_its_id_serves_one_bot_and_one_type(bot, connect, telegram):
    picture = png(1600, 800)
    sizes = bot.send_photo(5, upload(picture), caption="Hall").photo
    document = bot.send_document(5, upload(b"%PDF", 'a;b;"c".pdf')).document
    bot.send_photo(6, sizes[0].file_id)
    bot.send_document(6, document.file_id)

    assert [(size.width, size.height) for size in sizes] == [(90, 45), (320, 160), (800, 400), (1280, 640)]
    assert (document.file_name, document.mime_type) == ("a;b; c.pdf", "application/pdf")
    assert telegram.files(6) == [File("a.png", picture, "photo"), File("a;b; c.pdf", b"%PDF")]
    assert [len(request.files) for request in telegram.uploads] == [1, 1]
    with refused("can't use file of type Photo as Document"):
        bot.send_document(6, sizes[-1].file_id)
    with refused("wrong file identifier/HTTP URL specified"):
        connect(telegram.add_bot("2:other", "other_bot").token).send_document(6, document.file_id)
    telegram.forget_file(document.file_id)
    with refused("wrong file identifier/HTTP URL specified"):
        bot.send_document(6, document.file_id)
    assert bot.send_photo(6, sizes[-1].file_id)


def test_equal_bytes_are_kept_once(bot, telegram):
    for chat_id in (5, 6):
        bot.send_document(chat_id, upload(b"the same", f"{chat_id}.txt"))

    kept = [*telegram.files(5), *telegram.files(6), *(request.files[0] for request in telegram.uploads)]
    assert (len(kept), len({id(file.content) for file in kept})) == (4, 1)


def test_a_url_is_taken_on_trust_until_the_test_breaks_it(bot, telegram):
    telegram.break_url(URL)
    with refused("failed to get HTTP URL content"):
        bot.send_document(5, URL)
    telegram.break_url(URL, wrong_type=True)
    with refused("wrong type of the web page content"):
        bot.send_photo(5, URL)
    telegram.mend_url(URL)
    bot.send_document(5, bot.send_document(6, URL).document.file_id)

    assert (telegram.files(5), telegram.uploads) == ([File("seat plan.pdf", b"", url=URL)], [])


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (lambda: png().ljust(10 * 2**20 + 1), "file of size 10485761 bytes is too big for a photo"),
        (lambda: png(5001, 5000), "PHOTO_INVALID_DIMENSIONS"),
        (lambda: png(10, 201), "PHOTO_INVALID_DIMENSIONS"),
        (lambda: png(0, 0), "IMAGE_PROCESS_FAILED"),
        (lambda: b"%PDF", "IMAGE_PROCESS_FAILED"),
        (lambda: "nonsense", "wrong remote file identifier specified"),
        (lambda: "ftp://a.example/a.png", "invalid file HTTP URL specified"),
        (lambda: "tg://a.png", "invalid file HTTP URL specified"),
    ],
)
def test_what_is_no_photo(source, reason):
    given = source()

    with pytest.raises(Refusal, match=reason):
        Files().accept("photo", File("a.png", given) if isinstance(given, bytes) else given)


def test_a_photo_may_reach_each_limit():
    for width, height in ((5000, 5000), (10, 200)):
        file = Files().accept("photo", File("a", png(width, height).ljust(10 * 2**20)))
        assert (file.width, file.height) == (width, height)


@pytest.mark.parametrize("header", [png(40, 30)[:24], JPEG, b"GIF89a\x28\0\x1e\0"], ids=["png", "jpeg", "gif"])
def test_a_whole_header_gives_the_size_and_a_cut_one_nothing(header):
    assert read_image(header)[1:] == (40, 30)
    assert not any(read_image(header[:end]) for end in range(len(header)))


def test_a_name_is_cleaned():
    names = {
        "../../Grüße 2.tar.gz": "Grüße 2.tar.gz",
        "a%20b<c>\u202e.txt": "a b c.txt",
        "x" * 70 + "." + "y" * 20: "x" * 64 + "." + "y" * 16,
        ".env": "env",
        "🎫?": "file",
    }
    assert {name: clean_name(name) for name in names} == names


def test_an_album_arrives_whole_without_buttons_or_not_at_all(bot, http, telegram):
    items = [InputMediaPhoto(media=upload(), caption="*One*", parse_mode="MarkdownV2"), *photos(URL)]
    first, second = bot.send_media_group(5, items)
    again = [{"type": "photo", "media": sent.photo[-1].file_id} for sent in (first, second)]
    markup = {"inline_keyboard": [[{"text": "Go", "callback_data": "go"}]]}
    http(f"/bot{telegram.token}/sendMediaGroup", {"chat_id": 5, "media": again, "reply_markup": markup})
    telegram.break_url(URL)
    for album, reason in (
        (photos(upload()), "too few"),
        (photos(*[URL] * 11), "too many messages to send as an album"),
        ([*photos(URL), InputMediaDocument(media=URL)], "document can't be mixed"),
        (photos("attach://gone", URL), "can't parse InputMedia: media not found"),
        (photos(upload(), URL), 'failed to send message #2 with the error message "WEBPAGE_CURL_FAILED"'),
        (photos(upload(b"x"), URL), 'failed to send message #1 with the error message "IMAGE_PROCESS_FAILED"'),
    ):
        with refused(reason):
            bot.send_media_group(5, album)

    messages = telegram.messages(5)
    assert [(m.message_id, m.text, m.buttons) for m in messages] == [(1, "One", []), *((n, "", []) for n in (2, 3, 4))]
    assert first.media_group_id == second.media_group_id == messages[0].album != messages[2].album


def test_a_block_is_a_403_except_for_an_album(bot, telegram):
    telegram.block(5)

    with pytest.raises(TelegramForbiddenError, match="bot was blocked by the user"):
        bot.send_photo(5, URL)
    with refused('failed to send message #1 with the error message "USER_IS_BLOCKED"'):
        bot.send_media_group(5, photos(URL, URL))


def test_a_chat_can_forbid_photos_while_the_rest_passes(bot, telegram):
    telegram.forbid(-5, photos=True)

    with refused("not enough rights to send photos to the chat"):
        bot.send_media_group(-5, photos(URL, URL))
    assert bot.send_document(-5, URL)
    assert bot.send_message(-5, "x")
    assert bot.get_chat(-5).permissions.can_send_photos is False
    telegram.set_bot_status(-5, "restricted")
    assert bot.get_chat_member(-5, bot.aiogram.id).can_send_photos is False
    telegram.set_bot_status(-5, "administrator")
    assert bot.send_photo(-5, URL)


@pytest.mark.parametrize("options", [{"limits": Limits()}])
def test_faults_and_flood_control_cover_files(bot, telegram):
    telegram.will_answer(faults.Error(400, "Bad Request: lost", accept=True), method="sendMediaGroup", chat_id=5)
    with refused("lost"):
        bot.send_media_group(5, photos(*[URL] * 10))
    with pytest.raises(TelegramRetryAfter, match="retry after 8"):
        bot.send_message(5, "x")
    assert telegram.message_count == 10


def test_a_backlog_of_equal_uploads_is_a_flood():
    flood = FloodControl(Limits())
    for _ in range(14):
        flood.admit_upload(5_000_000, 1000)

    with pytest.raises(Refusal, match="retry after 60"):
        flood.admit_upload(5_000_000, 1000)
    flood.admit_upload(5_000_001, 1000)
    flood.admit_upload(5_000_000, 1001)


def test_a_webp_becomes_a_sticker_without_its_caption_unless_detection_is_off(bot, telegram):
    sticker = bot.send_document(5, upload(b"RIFF", "gate.webp"), caption="Gate").sticker
    bot.send_document(5, sticker.file_id, caption="Gate", disable_content_type_detection=True)
    bot.send_document(5, upload(b"RIFF", "gate.webp"), caption="Gate", disable_content_type_detection=True)
    bot.send_media_group(5, [InputMediaDocument(media=upload(b"RIFF", "gate.webp"), caption="Gate") for _ in "ab"])

    shown = [(each.file.type, each.text) for each in telegram.messages(5)]
    assert shown == [("sticker", "")] * 2 + [("document", "Gate")] * 3
