"""What a mail holds."""

import re
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.header import decode_header, make_header

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.mail import Author
from domain.delivery import Result
from domain.messages.message import Button, Message
from domain.states import Reason
from domain.text.formatted import Entity, Text, bold, link
from mail.body import body_of
from mail.headers import header_lines, subject_of
from sandbox import Mailbox

NOON = datetime(2027, 1, 15, 12, tzinfo=UTC)
CLUB = Author("Club", "club@example.org")
HEADERS = ["From", "To", "Subject", "Date", "Message-ID", "Auto-Submitted", "MIME-Version", "Content-Type"]
BREAKS = ["\r", "\n", "\r\n", "\r\n\r\n", "\r\n ", "\x0b", "\x0c", "\x1c", "\x85", "\u2028", "\u2029", "\x00", "\t"]
WORDS = ["=?utf-8?q?a=0D=0ABcc:_eve@example.org?=", "=?utf-8?b?SGk=?=", "=?", "?=", "Bcc: eve@example.org", "From "]
WORDS += [".", "--", "=", "_", '"', "\\", "<b>", "(", ",", "x" * 200, "я" * 90, "👩‍👩‍👧", "שלום", "a\u00a0b"]
words = st.sampled_from(WORDS) | st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=12)


def written(message, author=CLUB, unsubscribe_url=None):
    subject = subject_of(message)
    raw = header_lines(
        author=author,
        to="ada@example.org",
        subject=subject,
        date=NOON,
        message_id="d7",
        unsubscribe_url=unsubscribe_url,
    ) + body_of(message, unsubscribe_url)
    assert re.fullmatch(rb"(?:[\t -~]{0,998}\r\n)+", raw)
    return raw


def parsed(raw):
    return message_from_bytes(raw, policy=policy.default)


def test_a_mail_has_the_text_then_the_url_buttons_then_the_way_out(mail, sender):
    text = bold("A seat is free") + "\nat " + link("Chess & tea", "https://club.example/e?a=1&b=2")
    buttons = ((Button("Take <it>", "https://club.example/take"), Button("Mute", data="mute")),)

    sender.deliver(Message(text, buttons))

    [got] = mail.messages()
    assert got.text == (
        "A seat is free\nat Chess & tea (https://club.example/e?a=1&b=2)\n\n"
        "Take <it>: https://club.example/take\n\n-- \nUnsubscribe: https://club.example/off/7\n"
    )
    assert re.findall(r'<a href="(.*?)".*?>(.*?)</a>', got.html) == [
        ("https://club.example/e?a=1&amp;b=2", "Chess &amp; tea"),
        ("https://club.example/take", "Take &lt;it&gt;"),
        ("https://club.example/off/7", "Unsubscribe"),
    ]
    assert (got.headers.get_content_type(), got.headers["Date"].datetime.tzinfo) == ("multipart/alternative", UTC)
    assert {name: value for name, value in got.headers.items() if name not in ("Date", "Content-Type")} == {
        "From": "Club <club@example.org>",
        "To": "ada@example.org",
        "Subject": "A seat is free",
        "Message-ID": "<d7@example.org>",
        "Auto-Submitted": "auto-generated",
        "List-Unsubscribe": "<https://club.example/off/7>",
        "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
        "MIME-Version": "1.0",
    }


def test_a_long_text_arrives_whole_with_its_lone_dots(mail, sender_to):
    text = "Log\n.\n..\nQUIT\n" + "я" * 20_000 + "\n."

    sender_to(mail.url, unsubscribe_url=None).deliver(Message(Text(text)))

    [got] = mail.messages()
    assert (got.text, "nsubscribe" in got.raw.decode()) == (text + "\n", False)


def test_a_document_is_attached():
    [attached] = parsed(written(Message(Text("Log"), document="é"))).iter_attachments()

    assert (attached.get_filename(), attached.get_content()) == ("message.txt", "é\r\n")


def test_a_button_that_a_browser_would_run_is_left_out():
    assert b"Press" not in written(Message(Text("Hi"), ((Button("Press", "javascript:go()"),),)))


@pytest.mark.parametrize(
    ("text", "subject", "expected"),
    [
        ("Body", "Given", "Given"),
        ("\n \u200b\n First \nSecond", " ", "First"),
        ("word " * 30, None, "word " * 14 + "word…"),
        ("👩‍👩‍👧" * 30, None, "👩‍👩‍👧" * 15 + "…"),
        ("Body", "x" * 5000, "x" * 499 + "…"),
        ("half \ud83d", None, "half \ufffd"),
        ("", None, ""),
    ],
    ids=range(7),
)
def test_the_subject_is_the_given_one_or_the_first_line_shortened(text, subject, expected):
    assert parsed(written(Message(Text(text), subject=subject)))["Subject"] == expected


@given(st.lists(st.tuples(words, st.sampled_from([*BREAKS, " ", ""])), min_size=1, max_size=8))
def test_a_subject_stays_one_line_of_text(pieces):
    meant = " ".join(filter(None, "".join(word + (gap and " ") for word, gap in pieces).split(" ")))

    raw = written(Message(Text("Hi"), subject="".join(word + gap for word, gap in pieces)))

    got = parsed(raw)
    assert (got.keys(), got.defects) == (HEADERS, [])
    assert got["Subject"] == meant or (len(meant) > 500 and meant.startswith(got["Subject"].removesuffix("…")))
    assert [line for line in raw.splitlines() if b"=?" in line and len(line) > 76] == []


@given(st.lists(words | st.sampled_from(["\n", " ", "\t", "\u2028", "\x85"]), min_size=1, max_size=12).map("".join))
def test_a_text_reads_back_as_it_was(text):
    got = parsed(written(Message(Text(text))))

    assert got.keys() == HEADERS
    assert got.get_body(["plain"]).get_content().replace("\r\n", "\n") == text.removesuffix("\n") + "\n"


@given(st.lists(words, min_size=1, max_size=4).map(lambda chosen: " ".join(chosen)[:100].strip()))
def test_the_authors_name_stays_a_name(name):
    raw = written(Message(Text("Hi")), Author(name, "club@example.org"))

    [author] = parsed(raw)["From"].addresses
    assert (author.addr_spec, parsed(raw).keys()) == ("club@example.org", HEADERS)
    # The newer parser puts a space between two encoded words of a name, against RFC 2047.
    header = message_from_bytes(raw)["From"]
    assert name == (str(make_header(decode_header(header)[:-1])) if "=?" in header else author.display_name)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://club.example/off?t=" + "a%2B_" * 100, "https://club.example/off?t=" + "a%2B_" * 100),
        ("https://club.example/ü>\r\nBcc: e", "https://club.example/%C3%BC%3E%0D%0ABcc:%20e"),
        ("https://club.example/" + "a" * 1000, None),
    ],
    ids=["long", "odd", "too long for a line"],
)
def test_the_unsubscribe_header_is_whole_or_absent(url, expected):
    got = message_from_bytes(written(Message(Text("Hi")), unsubscribe_url=url))

    assert (got["List-Unsubscribe"], bool(got["List-Unsubscribe-Post"])) == (
        expected and f"<{expected}>",
        bool(expected),
    )


@pytest.mark.parametrize(
    ("address", "on_the_wire"),
    [
        (" O'Neil+club@Example.ORG ", "O'Neil+club@example.org"),
        ("ada@straße.example", "ada@xn--strae-oqa.example"),
        ("зоя@пример.example", "зоя@xn--e1afmkfd.example"),
    ],
)
def test_a_domain_goes_in_ascii_and_the_name_as_it_is(mail, sender, address, on_the_wire):
    sender.deliver(to=address)

    [got] = mail.messages()
    assert (got.recipients, f"\r\nTo: {on_the_wire}\r\n".encode() in got.raw) == ((on_the_wire,), True)


def test_a_server_without_smtputf8_fails_only_the_addresses_that_need_it(sender_to):
    with Mailbox(smtputf8=False) as mail:
        sender = sender_to(mail.url)

        assert sender.deliver(to="зоя@example.org") == Result(Reason.MAIL_REFUSED, "rcpt: SMTPUTF8 is not offered")
        assert sender.deliver(to="zoya@пример.example").reason is Reason.CONFIRMED


def test_what_is_not_one_address_is_refused_without_a_connection(mail, sender):
    odd = ["", "ada", "ada@", "@x.org", "a@x.org, b@x.org", "Ada <a@x.org>", "a@x.org\r\nDATA", "a\u2028b@x.org"]
    odd += ["a..b@x.org", "a@x..org", "a@x.org.", "a" * 250 + "@x.org", "=?utf-8?q?eve?=@x.org", "a\ud800@x.org"]

    assert {sender.deliver(to=each) for each in odd} == {Result(Reason.MAIL_REFUSED, "rcpt: not an address")}
    assert mail.transactions == []


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("termin.ics", "SUMMARY:Töpfern".encode(), ("text/calendar", "utf-8")),
        ("liste.csv", "Töpfern".encode("utf-16"), ("text/csv", "utf-16")),
        ("alt.txt", "Töpfern".encode("latin-1"), ("text/plain", None)),
        ("plan.pdf", "Töpfern".encode(), ("application/pdf", None)),
    ],
)
def test_a_text_file_names_its_charset_if_that_is_known_and_keeps_its_bytes(name, content, expected):
    [attached] = parsed(body_of(Message(Text("Hi")), None, [(name, content)])).iter_attachments()

    assert (attached.get_content_type(), attached.get_content_charset()) == expected
    assert (attached.get_filename(), attached.get_payload(decode=True)) == (name, content)


def directions(text):
    html = parsed(written(Message(text))).get_body(["html"]).get_content()
    return re.findall(r'<div dir="(\w+)"[^>]*>(.*?)</div>', html)


def test_each_paragraph_has_its_own_direction_and_keeps_its_formatting():
    text = "⏰ Reminder\n" + bold("חוג קריאה!\n18:00\n\nRoom 4") + "\n3 مقاعد"

    assert directions(text) == [
        ("ltr", "⏰ Reminder<br>"),
        ("rtl", "<strong>חוג קריאה!<br>18:00<br><br></strong>"),
        ("ltr", "<strong>Room 4</strong><br>"),
        ("rtl", "3 مقاعد"),
    ]


def test_a_block_of_code_stays_whole():
    [(direction, html)] = directions(Text("a = 1\n# שלום\nb = 2", (Entity("pre", 0, 18),)))

    assert (direction, html.count("<pre")) == ("ltr", 1)
