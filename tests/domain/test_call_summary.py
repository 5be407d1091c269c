"""What support staff read of a call of the gateway that is no plain send."""

import pytest

from domain.content.composition import Progress
from domain.gateway.call import Relay
from domain.gateway.methods import STORED
from domain.messages.preview import relayed
from domain.text.words import ENGLISH


def preview(method, **params):
    [message] = relayed(Relay(method, ()).changed(chat_id=5, **params), Progress(), ENGLISH, max_parts=8)
    return message.text.text


BLOCKS = [
    {"type": "paragraph", "text": ["It is ", {"type": "bold", "text": "green"}]},
    {"type": "list", "items": [{"blocks": [{"type": "paragraph", "text": "Tests"}]}]},
]


@pytest.mark.parametrize(
    ("method", "params", "expected"),
    [
        ("sendVideo", {"video": "id", "caption": "Door"}, "A video\nDoor"),
        ("sendVenue", {"title": "Hall", "latitude": 52.5, "longitude": 13.4}, "A place\nHall\n52.5, 13.4"),
        ("sendPoll", {"question": "When?", "options": ["Now", {"text": "Later"}]}, "A poll\nWhen?\nNow\nLater"),
        ("sendRichMessage", {"rich_message": {"blocks": BLOCKS}}, "A rich message\nIt is green\nTests"),
        ("sendRichMessage", {"rich_message": "[" * 500 + "]" * 500}, "A rich message"),
        ("editMessageText", {"message_id": 7, "text": "50%"}, "Changes the text of message 7\n50%"),
        ("deleteMessages", {"message_ids": [7, 8]}, "Deletes messages 7, 8"),
        ("unpinChatMessage", {}, "Unpins the latest pinned message"),
        ("copyMessage", {"from_chat_id": "{x}", "message_id": 7}, "Copies message 7 from chat {x}"),
    ],
)
def test_a_call_says_what_it_does(method, params, expected):
    assert preview(method, **params) == expected


def test_only_what_speaks_for_itself_has_no_heading():
    unnamed = {method.name for method in STORED.values() if not preview(method.name)}

    assert unnamed == {"sendMessage", "sendPhoto", "sendDocument", "sendMediaGroup"}
