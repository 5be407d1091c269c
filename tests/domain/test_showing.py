import json

import pytest

from domain.content.attachments import Attachment, MediaType
from domain.content.composition import Progress
from domain.gateway.call import Relay
from domain.messages.message import Button, Message
from domain.messages.preview import Standing, relayed, shown
from domain.messages.sent import Notice, Presence, SentMessage
from domain.text.formatted import Text, bold
from domain.text.words import ENGLISH

PHOTO = Attachment(place=0, type=MediaType.PHOTO, name="map.png")
OFFER = Message(Text("A seat"), ((Button("Take it"),),), attachments=(PHOTO,))


def after(**record):
    sent = {0: SentMessage(delivery_id=1, address="1", message_id=1, **record)}
    return shown([OFFER], sent, confirmed=1, words=lambda notice: Text(notice.value))[0]


def call(method="sendMessage", *, plain=False, files=(), **params):
    given = tuple((name, value if isinstance(value, str) else json.dumps(value)) for name, value in params.items())
    return relayed(Relay(method, given, files), Progress(plain=plain), ENGLISH, max_parts=5)


def test_an_edit_adds_its_line_and_takes_the_buttons_but_leaves_the_file():
    edited = after(notice=Notice.CLOSED)

    assert (edited.message.text.text, edited.message.buttons) == ("A seat\n\nclosed", ())
    assert (edited.message.attachments, edited.before) == ((PHOTO,), OFFER)


@pytest.mark.parametrize(
    ("record", "standing"),
    [
        ({}, Standing.AS_SENT),
        ({"state": Presence.DELETED, "notice": Notice.UNKNOWN}, Standing.DELETED),
        ({"state": Presence.REPLACED}, Standing.REPLACED),
        ({"state": Presence.REPLACED, "notice": Notice.UNKNOWN}, Standing.IN_DOUBT),
    ],
)
def test_the_record_says_how_a_message_stands(record, standing):
    assert after(**record).standing is standing


def test_a_part_without_an_id_stands_only_if_it_was_confirmed():
    parts = shown([OFFER, OFFER], {}, confirmed=1, words=Text)

    assert [each.standing for each in parts] == [Standing.AS_SENT, Standing.UNCONFIRMED]


def test_a_relayed_call_has_its_formatting_and_its_buttons():
    keys = {"inline_keyboard": [[{"text": "Open", "url": "https://example.org"}]]}
    expected = [Message(bold("Disk") + " < 10%", ((Button("Open", "https://example.org"),),))]

    assert call(text="<b>Disk</b> &lt; 10%", parse_mode="HTML", reply_markup=keys) == expected
    assert call(text="Disk < 10%", entities=[{"type": "bold", "offset": 0, "length": 4}], reply_markup=keys) == expected


def test_a_rescued_call_is_shown_as_the_plain_parts_that_went():
    parts = call(text="<b>word</b> " * 1000, parse_mode="HTML", plain=True)

    assert [(each.text.entities, "<b>" in each.text.text) for each in parts] == [((), False)] * 2


def test_a_relayed_file_is_named_whether_it_was_uploaded_or_linked():
    items = [{"type": "photo", "media": "attach://a", "caption": "Maps"}, {"type": "photo", "media": "https://x.org/b"}]

    [album], [single] = (
        call("sendMediaGroup", media=items, files=(("a", PHOTO),)),
        call("sendPhoto", files=(("photo", PHOTO),)),
    )

    assert [each.name or each.url for each in album.attachments] == ["map.png", "https://x.org/b"]
    assert (album.text.text, single.attachments) == ("Maps", (PHOTO,))


@pytest.mark.parametrize(
    "nonsense",
    ["{", [1], {"inline_keyboard": 1}, [{"type": "bold", "offset": "0"}], [{"type": "x", "offset": -9, "length": 99}]],
)
def test_nonsense_in_a_relayed_call_leaves_its_text(nonsense):
    assert call(text="Hello", entities=nonsense, reply_markup=nonsense) == [Message(Text("Hello"))]
