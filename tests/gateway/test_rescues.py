"""A caller that was told `ok` can no longer fall back by itself, so the gateway does."""

import json

import pytest

from sandbox import faults, png
from tests.gateway.conftest import drain
from tests.harness import ADA

PAGE = b"<html>502 Bad Gateway</html>"
GOOD = {"text": "Docs", "url": "https://example.org/docs"}
KEYBOARD = {"inline_keyboard": [[{"text": "Graph", "url": "http://grafana:3000/d/q"}, GOOD]]}


def test_a_button_that_telegram_refuses_is_written_out(quick, service, telegram):
    quick.send(ADA, "Disk full", reply_markup=KEYBOARD)
    quick.result("sendLocation", chat_id=ADA, latitude=1, longitude=2, reply_markup=KEYBOARD)
    drain(service)

    assert [(each.text, each.buttons) for each in telegram.messages(ADA)] == [
        ("Disk full\n\nGraph: http://grafana:3000/d/q", [[GOOD]]),
        ("", [[GOOD]]),
        ("Graph: http://grafana:3000/d/q", []),
    ]


def test_so_is_one_that_looks_right_to_us(quick, service, telegram):
    telegram.will_answer(faults.Error(400, "Bad Request: BUTTON_URL_INVALID"))
    quick.send(ADA, "Read", reply_markup={"inline_keyboard": [[GOOD]]})
    drain(service)

    assert service.texts(ADA) == ["Read\n\nDocs: https://example.org/docs"]


def test_a_photo_that_is_an_error_page_goes_as_a_document_with_its_caption(quick, service, telegram):
    fields = {"chat_id": ADA, "caption": "<b>CPU</b> high", "parse_mode": "HTML"}
    quick.http.post("sendPhoto", data=fields, files={"photo": ("graph.png", PAGE)})
    drain(service)

    [message] = telegram.messages(ADA)
    assert (message.text, message.entities[0]["type"], message.document.content) == ("CPU high", "bold", PAGE)


def test_a_caption_arrives_without_a_file_that_cannot(quick, service, telegram):
    telegram.forbid(-5, photos=True)
    quick.result("sendPhoto", chat_id=-5, photo="https://example.org/a.png", caption="*CPU*", parse_mode="MarkdownV2")
    quick.result(
        "sendVideo", chat_id=ADA, video="no_such_id", caption="Clip", reply_markup={"inline_keyboard": [[GOOD]]}
    )
    drain(service)

    note = "\n\n1 attachment could not be sent."
    assert (service.texts(-5), service.texts(ADA)) == ([f"CPU{note}"], [f"Clip{note}"])
    assert (telegram.messages(-5)[0].entities[0]["type"], telegram.messages(ADA)[0].buttons) == ("bold", [[GOOD]])


def test_a_file_with_no_words_gets_telegrams_refusal(gateway, telegram):
    with gateway.working():
        answer = gateway.http.post("sendDocument", json={"chat_id": ADA, "document": "no_such_id"})

    assert (answer.status_code, "file identifier" in answer.text, len(telegram.calls("sendDocument"))) == (400, True, 1)


def test_one_bad_photo_does_not_cost_an_album_the_others(quick, service, telegram):
    files = {"a": ("a.png", png()), "b": ("b.png", PAGE), "c": ("c.png", png(70))}
    media = [{"type": "photo", "media": f"attach://{name}", "caption": name} for name in files]
    ids = quick.http.post("sendMediaGroup", data={"chat_id": ADA, "media": json.dumps(media)}, files=files).json()
    quick.result("editMessageCaption", chat_id=ADA, message_id=ids["result"][2]["message_id"], caption="Third")
    drain(service)

    assert {each.text: each.file.content for each in telegram.messages(ADA)} == {
        "a": png(),
        "Third": png(70),
        "b": PAGE,
    }


def test_an_edit_that_cannot_be_parsed_is_made_in_plain(quick, service):
    sent = quick.result("sendMessage", chat_id=ADA, text="Checking")["message_id"]
    quick.result("editMessageText", chat_id=ADA, message_id=sent, text="<b>Disk</b> < 10%", parse_mode="HTML")
    drain(service)

    assert service.texts(ADA) == ["Disk < 10%"]


def test_a_reply_that_has_waited_arrives_although_its_message_is_gone(quick, service):
    quick.send(ADA, "Late", reply_parameters={"message_id": 99})
    service.after(seconds=5)

    assert service.texts(ADA) == ["Late"]


@pytest.mark.parametrize(
    ("query", "body", "text"),
    [
        ("", b'{"chat_id": 601, "text": "Disk full" "parse_mode": "HTML"}', "Disk full"),
        ("?chat_id=601&text=Hi", b"not JSON at all", "Hi"),
        ("", b'{"chat_id": 601.0, "text": 1.10}', "1.10"),
    ],
)
def test_a_body_counts_as_far_as_telegram_reads_it(quick, service, query, body, text):
    answer = quick.http.post(f"sendMessage{query}", content=body, headers={"Content-Type": "application/json"})
    service.run_due()

    assert (answer.status_code, service.texts(601)) == (200, [text])
