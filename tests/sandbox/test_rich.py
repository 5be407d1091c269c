"""Rich messages, drafts and ephemeral messages."""

import pytest
from aiogram.types import EphemeralMessageParameters, InputRichMessage

from tests.sandbox.test_files import URL, refused, upload

MARKDOWN = f"""# Build

It is **green** & [done](https://a.example).

1. Tests
2. Docs

| Job | Time |
|---|---|
| lint | 3 s |

> Quoted

```py
x < 1
```

---

<details><summary>More</summary>Hidden</details>

![]({URL})
"""
PARAGRAPH = {"type": "paragraph", "text": "x"}


def test_markdown_becomes_blocks_and_an_edit_goes_either_way(bot, telegram):
    blocks = bot.send_rich_message(5, InputRichMessage(markdown=MARKDOWN)).rich_message.blocks

    types = ["heading", "paragraph", "list", "table", "blockquote", "pre", "divider", "details", "photo"]
    assert [block.type for block in blocks] == types
    assert (blocks[1].text[1].type, [item.label for item in blocks[2].items]) == ("bold", ["1.", "2."])
    lines = ["Build", "It is green & done.", "Tests", "Docs", "Job | Time", "lint | 3 s", "Quoted", "x < 1", "More"]
    assert telegram.messages(5)[0].text.splitlines() == [*lines, "Hidden"]

    bot.edit_message_text("Plain", chat_id=5, message_id=1)
    edit = {"chat_id": 5, "message_id": 1, "rich_message": InputRichMessage(html="<h2>Again</h2>")}
    assert bot.edit_message_text(**edit).text is None
    with refused("message is not modified"):
        bot.edit_message_text(**edit)
    assert [(m.type, m.text) for m in telegram.history(5)[1:]] == [("text", "Plain"), ("rich_message", "Again")]


def test_a_rich_messages_files_need_their_rights_and_can_be_sent_again(bot, telegram):
    video = {"type": "video", "media": upload(b"film")}
    as_block = InputRichMessage(blocks=[{"type": "video", "video": video}])
    by_link = InputRichMessage(markdown="![](tg://video?id=v)", media=[{"id": "v", "media": video}])
    telegram.forbid(-5, others=["video"])

    for rich in (as_block, by_link):
        bot.send_video(6, bot.send_rich_message(5, rich).rich_message.blocks[0].video.file_id)
        with refused("not enough rights to send the rich message"):
            bot.send_rich_message(-5, rich)
    assert [file.content for file in telegram.files(6)] == [b"film"] * 2


@pytest.mark.parametrize(
    ("rich", "reason"),
    [
        ({"markdown": " "}, "must be non-empty"),
        ({"markdown": "a", "html": "b"}, "exactly one of"),
        ({"markdown": "x" * 32769}, "too many characters"),
        ({"blocks": [PARAGRAPH] * 501}, "too many blocks"),
        ({"html": "<blockquote>" * 16 + "x"}, "too many levels"),
        ({"html": "<b>" * 5000 + "x"}, "too many levels"),
        ({"html": "<table><tr>" + "<td>x</td>" * 21}, "too many columns"),
        ({"html": f'<img src="{URL}">' * 51}, "too many files"),
        ({"html": '<img src="tg://photo?id=gone">'}, "media not found"),
        ({"html": "<tg-thinking>x</tg-thinking>"}, '"thinking" is unsupported'),
        ({"blocks": [{"type": "heading", "text": "x"}]}, 'needs the field "size"'),
        ({"blocks": [{"type": "list", "items": [1]}]}, "expected an Object"),
    ],
)
def test_a_bad_rich_message_is_refused(http, telegram, rich, reason):
    status, answer = http(f"/bot{telegram.token}/sendRichMessage", {"chat_id": 5, "rich_message": rich})

    assert (status, telegram.messages(5)) == (400, [])
    assert reason in answer["description"]


def test_a_draft_shows_in_a_private_chat_until_a_send_or_for_30_seconds(bot, telegram):
    bot.send_message_draft(chat_id=5, draft_id=1, text="Hel")
    bot.send_rich_message_draft(6, 1, InputRichMessage(html="<tg-thinking>Hm</tg-thinking>"))
    assert (telegram.draft(5).text, telegram.draft(6).text, telegram.messages(5)) == ("Hel", "Hm", [])

    bot.send_message(5, "Hello")
    assert telegram.draft(5) is None
    telegram.skip(30)
    assert telegram.draft(6) is None
    with refused("TEXTDRAFT_PEER_INVALID"):
        bot.send_message_draft(chat_id=-5, draft_id=1, text="x")


def test_an_ephemeral_message_needs_a_recent_press_or_an_administrator_and_takes_no_id(bot, telegram):
    def whisper(text, **press):
        to = EphemeralMessageParameters(receiver_user_id=7, **press)
        return bot.send_message(-5, text, ephemeral_message_parameters=to)

    telegram.press_data(-5, "x", user_id=7)
    sent = whisper("a", callback_query_id=telegram.presses[0].id)
    telegram.skip(16)
    with refused("not enough rights"):
        whisper("late", callback_query_id=telegram.presses[0].id)
    telegram.set_bot_status(-5, "administrator")
    to = {"chat_id": -5, "receiver_user_id": 7}
    bot.delete_ephemeral_message(**to, ephemeral_message_id=whisper("b").ephemeral_message_id)
    assert bot.edit_ephemeral_message_text(**to, ephemeral_message_id=sent.ephemeral_message_id, text="c") is True

    assert (sent.message_id, sent.receiver_user.id) == (0, 7)
    assert [(message.text, message.receiver_id) for message in telegram.ephemeral_messages(-5)] == [("c", 7)]
    assert (telegram.messages(-5), bot.send_message(-5, "To all").message_id) == ([], 1)
