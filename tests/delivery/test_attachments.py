import base64
import threading
import unicodedata
from collections import Counter
from datetime import timedelta

import pytest

from db import pruning
from db.content import files
from db.core import calls
from db.recipients import erasure
from sandbox import faults, png
from tests.harness import ADA, BEN, CY

PDF = b"%PDF-1.7 " + bytes(range(256)) * 4500


def inline(type, name, content):
    return {"type": type, "name": name, "content": base64.b64encode(content).decode()}


def photo(name="map.png", width=64):
    return inline("photo", name, png(width, 48))


def ticket(name="ticket.pdf"):
    return inline("document", name, PDF)


def shown(telegram, chat):
    return [(each.file and (each.file.type, each.file.name), each.text) for each in telegram.messages(chat)]


def test_four_workers_upload_a_file_once_and_it_is_stored_once(service, telegram):
    chats = range(1, 41)
    stored = files.put(service.conn, "ticket.pdf", PDF)
    held, others = faults.Held(), [service.another_worker() for _ in range(3)]
    telegram.will_answer(held, method="sendDocument")
    ids = service.publish(
        "message", [f"chat:{n}" for n in chats], attachments=[{"type": "document", "file": stored["id"]}]
    )
    service.publish("message", "chat:40", text="After it")
    with service.in_flight(held):
        threads = [threading.Thread(target=service.run_due, args=[worker]) for worker in others]
        [each.start() for each in threads]
        [each.join() for each in threads]
        assert Counter(map(service.fate, ids)) == {("sending", "in_flight"): 1, ("pending", "awaiting_upload"): 39}
    service.publish("message", "ada", attachments=[ticket()])
    service.after(seconds=1)
    service.run_paced()
    [worker.close() for worker in others]

    assert {telegram.files(chat)[0].content for chat in (*chats, ADA)} == {PDF}
    assert shown(telegram, 40) == [(("document", "ticket.pdf"), "Hello"), (None, "After it")]
    assert (len(telegram.uploads), service.rows("SELECT count(*) FROM tellwell.files")) == (1, [{"count": 1}])
    assert {len(service.attempts(each)) for each in ids} == {1}


def test_an_upload_that_fails_passes_to_the_next_and_a_forgotten_id_is_uploaded_again(service, telegram):
    telegram.block(ADA)
    ada, ben = service.publish("message", ["ada", "ben"], attachments=[photo(), photo("b.png", 65)])
    service.run_due()
    service.after(seconds=1)
    telegram.forget_file()
    cy = service.publish("message", "cy", attachments=[photo()])
    service.run_due()

    assert [service.fate(each) for each in (ada, ben, cy)] == [("failed", "blocked"), *[("sent", "confirmed")] * 2]
    assert (len(telegram.uploads), [len(telegram.files(chat)) for chat in (BEN, CY)]) == (3, [2, 1])


def test_buttons_follow_an_album_in_a_message_of_their_own_at_the_albums_pace(service, telegram):
    attachments = [ticket(), photo(), photo("b.png", 65), photo("c.png", 66), ticket("../../terms 100%.pdf")]
    sent = service.publish("message", attachments=attachments, action={"url": "https://example.org"})
    service.run_due()
    service.after(seconds=2)
    assert len(telegram.messages(ADA)) == 3
    service.after(seconds=1)
    service.after(seconds=2)

    assert [(file and file[0], text) for file, text in shown(telegram, ADA)] == [
        *[("photo", "")] * 3,
        *[("document", "")] * 2,
        (None, "Hello"),
    ]
    assert telegram.files(ADA)[-1].name == "terms 100%.pdf"
    assert [(bool(each.buttons), each.silent) for each in telegram.messages(ADA)][2::3] == [
        (False, False),
        (True, True),
    ]
    assert service.outcomes(sent) == ["sent"]


def test_a_refused_photo_goes_as_a_document_and_only_the_first_person_finds_that_out(service, telegram):
    ids = service.publish("message", ["ada", "ben", "cy"], attachments=[inline("photo", "strip.png", png(2100, 10))])
    service.run_due()
    service.after(seconds=1)

    assert [shown(telegram, chat) for chat in (ADA, BEN, CY)] == [[(("document", "strip.png"), "Hello")]] * 3
    assert ([service.outcomes(each) for each in ids], len(telegram.uploads)) == (
        [["failed", "sent"], ["sent"], ["sent"]],
        2,
    )


def test_what_is_refused_altogether_is_left_out_and_the_text_and_the_record_say_so(service, telegram):
    telegram.break_url("https://example.org/secret-b.jpg")
    telegram.forbid(-100, photos=True)
    service.put("ada", locale="de")
    urls = [{"type": "photo", "url": f"https://example.org/secret-{name}.jpg"} for name in "abc"]
    ada = service.publish("message", attachments=urls)
    group = service.publish("message", "chat:-100", attachments=[photo(), ticket()])
    service.run_paced()

    assert [each.url[-5:] for each in telegram.files(ADA)] == ["a.jpg", "c.jpg"]
    assert service.texts(ADA)[0] == "Hello\n\n1 Anhang konnte nicht gesendet werden."
    assert shown(telegram, -100) == [(("document", "ticket.pdf"), "Hello\n\n1 attachment could not be sent. (map.png)")]
    assert [(*service.fate(each), service.status(each)["missing_attachments"]) for each in (ada, group)] == [
        ("sent", "attachment_missing", ["attachments[1]"]),
        ("sent", "attachment_missing", ["map.png"]),
    ]
    assert service.recipient("chat:-100")["access"] == "active"
    assert "secret" not in service.everything_stored(but=["events"])


def test_the_text_arrives_even_when_ten_attachments_are_refused_one_by_one(service, telegram):
    urls = [f"https://example.org/{n}.jpg" for n in range(10)]
    [telegram.break_url(each) for each in urls]
    sent = service.publish("message", attachments=[{"type": "photo", "url": each} for each in urls])
    for _ in range(3):
        service.after(seconds=1)

    assert service.texts(ADA) == ["Hello\n\n10 attachments could not be sent."]
    assert service.outcomes(sent) == ["failed"] * 5 + ["sent"]


class TestMail:
    @pytest.fixture
    def settings(self, with_mail):
        return with_mail

    def test_a_mail_carries_the_files_links_to_urls_and_goes_without_what_the_server_refuses(self, service, mailbox):
        service.put("ada", email="ada@example.org", locale="de")
        service.put("ben", email="ben@example.org")
        mailbox.will_answer(faults.Error(552, "5.3.4 Too big"), address="ben@example.org")
        name = 'Übersicht "neu"; x=1.pdf'
        attachments = [ticket(name), photo(), {"type": "document", "name": "Terms", "url": "https://example.org/t.pdf"}]
        action = {"id": "a", "url": "https://example.org/go", "choices": [{"id": "yes", "label": "Count me in"}]}
        ada, ben = service.publish("message", ["ada", "ben"], channel="email", attachments=attachments, action=action)
        service.run_due()

        [whole], [bare] = mailbox.messages("ada@example.org"), mailbox.messages("ben@example.org")
        enclosed = [
            (each.get_filename(), each.get_content_type(), each.get_content())
            for each in whole.headers.iter_attachments()
        ]
        assert enclosed == [(name, "application/pdf", PDF), ("map.png", "image/png", png())]
        assert "Terms: https://example.org/t.pdf\nÖffnen: https://example.org/go" in whole.text.replace("\r", "")
        assert ("Count me in: https://" in whole.text, "Unsubscribe" in whole.text) == (True, False)
        assert "2 attachments could not be sent" in bare.text
        assert [service.fate(each) for each in (ada, ben)] == [("sent", "confirmed"), ("sent", "attachment_missing")]


def test_a_file_goes_with_retention_or_with_the_last_person_who_had_it(service, clock):
    def kept():
        return [row["name"] for row in service.rows("SELECT name FROM tellwell.files ORDER BY name")]

    files.put(service.conn, "unused.pdf", PDF)
    service.publish("message", attachments=[ticket("hers.pdf"), ticket("shared.pdf")])
    stored = files.put(service.conn, "shared.pdf", PDF)
    later = service.event(
        "message", "ben", send_at=clock.ahead(days=60), attachments=[{"type": "document", "file": stored["id"]}]
    )
    calls.publish(service.conn, later)
    service.run_paced()

    erasure.erase(service.conn, "ada", actor="test")
    assert kept() == ["shared.pdf", "unused.pdf"]
    assert "hers" not in service.everything_stored()
    for days, left in ((31, ["shared.pdf"]), (61, [])):
        clock.advance(days=days)
        pruning.prune(service.conn, timedelta(days=30))
        assert kept() == left
    assert calls.publish(service.conn, later | {"send_at": later["send_at"]})["created"] is False
    with pytest.raises(calls.Refusal, match=r"attachments\[0\].file: there is no such file"):
        calls.publish(service.conn, later | {"key": "again", "send_at": None})


@pytest.mark.parametrize("as_edit", [False, True])
def test_a_document_that_could_be_a_sticker_stays_a_document_with_its_text(service, telegram, as_edit):
    series = {"series": "gate", "replace": True}
    if as_edit:
        service.publish("message", **series)
        service.run_due()
    service.publish("message", text="The gate", attachments=[ticket("gate.webp")], **series)
    service.run_paced()

    assert shown(telegram, ADA) == [(("document", "gate.webp"), "The gate")]


def test_a_name_with_decomposed_letters_keeps_its_marks(service, telegram):
    names = ["Новый.pdf", "Töpfern.pdf"]
    decomposed = [unicodedata.normalize("NFD", name) for name in names]
    service.publish("message", "ada", attachments=[ticket(decomposed[0])])
    service.publish("message", "ben", attachments=list(map(ticket, decomposed)))
    service.run_paced()
    service.after(seconds=2)

    assert [each.name for each in telegram.files(ADA) + telegram.files(BEN)] == [names[0], *names]


def test_a_group_that_forbids_what_telegram_makes_of_a_file_still_gets_the_text(service, telegram):
    refusal = faults.Error(400, "Bad Request: not enough rights to send videos to the chat")
    telegram.will_answer(refusal, method="sendDocument")
    clip = service.publish("message", "chat:-5", attachments=[{"type": "document", "url": "https://example.org/a.mp4"}])
    service.run_paced()

    assert service.fate(clip) == ("sent", "attachment_missing")
