"""What Tellwell assumes about Telegram, each with the requests that try it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from io import BytesIO
from string import punctuation
from typing import Any

from PIL import Image

from cli.doctor.live.chat import LABEL, Answer, LiveChat, NotChecked
from domain.content.attachments import Attachment, MediaType
from domain.gateway.call import Relay
from domain.gateway.rescue import as_given
from domain.json_values import at, list_at, objects_at
from domain.messages.message import Button, LocalTime, Message
from domain.states import Reason
from domain.text.formatted import Entity, Text, join
from domain.text.splitting import MAX_CAPTION_UNITS, MAX_ENTITIES, MAX_UNITS

_PLAIN = Text(LABEL)
_CHANGED = Text(f"{LABEL} (2)")
# Telegram refuses a host without a dot before it tries to reach it.
_BAD_URL = "http://dotless/"
_BUTTONS = (
    tuple(Button(style, data=LABEL.ljust(64, "."), style=style) for style in ("primary", "success", "danger")),
    (Button("example.com", url="https://example.com/"),),
)


class NotHeld(Exception):
    """Telegram did not do as assumed. The message says what it did."""


class Samples:
    """Messages that several assumptions need, each sent once. Trouble in sending one refutes none of those."""

    def __init__(self, chat: LiveChat) -> None:
        self.chat = chat
        self._text: int | None = None
        self._deleted: int | None = None
        self._photo: tuple[int, str] | None = None

    async def new(self, message: Message) -> int:
        answer = await self._prepare(message)
        if answer.result.message_id is None:
            raise NotChecked("The message that it needs came back without an id.")
        return answer.result.message_id

    async def text(self) -> int:
        self._text = self._text or await self.new(Message(_PLAIN))
        return self._text

    async def deleted(self) -> int:
        """An id that is certain to be nobody else's message."""
        if self._deleted is None:
            message_id = await self.new(Message(_PLAIN))
            await self._prepare(Message(Text(""), deletes=(message_id,)))
            self._deleted = message_id
        return self._deleted

    async def photo(self) -> tuple[int, str]:
        """Its message's id and its file's."""
        if self._photo is None:
            posted = (await self._prepare(Message(_PLAIN, attachments=(self.picture("teal"),)))).result.posted
            if not posted or posted[0][1] is None:
                raise NotChecked("The photo that it needs came back without an id.")
            self._photo = posted[0][0], posted[0][1]
        return self._photo

    def picture(self, colour: str) -> Attachment:
        content = BytesIO()
        Image.new("RGB", (320, 120), colour).save(content, "PNG")
        return self.chat.attachment(MediaType.PHOTO, f"{colour}.png", content.getvalue())

    async def expect(self, reason: Reason, message: Message, *, markup: str = "entities") -> Answer:
        answer = await self.chat.deliver(message, markup=markup)
        _require(answer.result.reason is reason, f"{answer} It expects {reason}.")
        return answer

    def relayed(self, method: str, **params: object) -> Message:
        """A call as another tool makes it through the gateway."""
        return as_given(Relay(method, ()).changed(chat_id=self.chat.id, **params))

    async def _prepare(self, message: Message) -> Answer:
        answer = await self.chat.deliver(message)
        if answer.result.reason is not Reason.CONFIRMED:
            raise NotChecked(f"A step before it failed. {answer}")
        return answer


Check = Callable[[Samples], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Assumption:
    name: str
    claim: str
    check: Check


ASSUMPTIONS: list[Assumption] = []


def _assumes(claim: str) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        ASSUMPTIONS.append(Assumption(check.__name__, claim, check))
        return check

    return register


def _require(is_so: object, otherwise: str) -> None:
    if not is_so:
        raise NotHeld(otherwise)


def _require_shown(message: Any, text: Text, *, in_caption: bool = False) -> None:
    """Telegram adds entities of its own, for what looks like a link or a tag."""
    words, entities = ("caption", "caption_entities") if in_caption else ("text", "entities")
    _require(at(message, words) == text.text, f"The {words} came back different.")
    shown = [(each.get("type"), each.get("offset"), each.get("length")) for each in objects_at(message, entities)]
    lost = [each for each in text.entities if (each.type, each.offset, each.length) not in shown]
    _require(not lost, f"{len(lost)} of {len(text.entities)} entities came back moved or not at all.")


def _of_length(units: int) -> Text:
    return Text(f"{LABEL} ".ljust(units, "~"))


def _styled(words: str, style: str, url: str | None = None) -> Text:
    return Text(words, (Entity(style, 0, Text(words).units, url),))


def _formatted() -> Text:
    """Each emoji is two UTF-16 units, so counting in any other unit moves what follows it."""
    styles = ("bold", "italic", "underline", "strikethrough", "spoiler", "code")
    link = _styled("link", "text_link", "https://example.com/")
    return join([f"{LABEL} {punctuation} ", link, *(" 🙂 " + _styled(f"{each} 🙂", each) for each in styles)])


@_assumes("A text is sent, and the answer has its id.")
async def send(samples: Samples) -> None:
    answer = await samples.expect(Reason.CONFIRMED, Message(_PLAIN))
    _require(answer.result.message_id, "The answer has no message id.")


@_assumes("Formatting is placed in UTF-16 units.")
async def entities(samples: Samples) -> None:
    _require_shown((await samples.expect(Reason.CONFIRMED, Message(_formatted()))).message, _formatted())


@_assumes("Tellwell's MarkdownV2 gives the same text and formatting.")
async def markdown(samples: Samples) -> None:
    answer = await samples.expect(Reason.CONFIRMED, Message(_formatted()), markup="markdownv2")
    _require_shown(answer.message, _formatted())


@_assumes(f"A text of {MAX_UNITS:,} characters with {MAX_ENTITIES} entities arrives whole.")
async def longest_text(samples: Samples) -> None:
    marked = join([" ~" + _styled("x", "bold")] * MAX_ENTITIES)
    text = _of_length(MAX_UNITS - marked.units) + marked
    _require_shown((await samples.expect(Reason.CONFIRMED, Message(text))).message, text)


@_assumes("A time can be shown in the reader's own zone.")
async def date_time(samples: Samples) -> None:
    words = "1 January 2030, 00:00 UTC"
    time = LocalTime(_PLAIN.units + 1, len(words), 1893456000)
    text = Text(f"{LABEL} {words}")
    answer = await samples.chat.deliver(Message(text, times=(time,)))
    if answer.result.reason is Reason.SERVER_TOO_OLD:
        raise NotChecked("This Bot API server is too old for that, so Tellwell writes times out.")
    _require(answer.result.reason is Reason.CONFIRMED, str(answer))
    _require_shown(answer.message, Text(text.text, (Entity("date_time", time.offset, time.length),)))


@_assumes("Buttons can have a style, a link or 64 bytes of data.")
async def buttons(samples: Samples) -> None:
    answer = await samples.expect(Reason.CONFIRMED, Message(_PLAIN, _BUTTONS))
    rows = map(objects_at, list_at(answer.message, "reply_markup", "inline_keyboard"))
    shown = [[(each.get("callback_data"), each.get("url")) for each in row] for row in rows]
    _require(shown == [[(each.data, each.url) for each in row] for row in _BUTTONS], "The buttons came back different.")


@_assumes("An edit changes the text and removes the buttons.")
async def edit(samples: Samples) -> None:
    message_id = await samples.new(Message(_PLAIN, _BUTTONS))
    answer = await samples.expect(Reason.CONFIRMED, Message(_CHANGED, edits=message_id))
    _require_shown(answer.message, _CHANGED)
    _require(not list_at(answer.message, "reply_markup", "inline_keyboard"), "The buttons are still there.")


@_assumes("An edit that changes nothing counts as done.")
async def not_modified(samples: Samples) -> None:
    await samples.expect(Reason.CONFIRMED, Message(_PLAIN, edits=await samples.text()))


@_assumes("A message can be deleted.")
async def delete(samples: Samples) -> None:
    await samples.expect(Reason.CONFIRMED, Message(Text(""), deletes=(await samples.new(Message(_PLAIN)),)))


@_assumes("An edit of a deleted message is refused as such.")
async def edit_missing(samples: Samples) -> None:
    await samples.expect(Reason.MESSAGE_GONE, Message(_CHANGED, edits=await samples.deleted()))


@_assumes("Deleting a deleted message counts as done.")
async def delete_missing(samples: Samples) -> None:
    await samples.expect(Reason.CONFIRMED, samples.relayed("deleteMessage", message_id=await samples.deleted()))


@_assumes("Deleting a list of messages skips those that are gone.")
async def delete_skips(samples: Samples) -> None:
    answer = await samples.expect(Reason.CONFIRMED, Message(Text(""), deletes=(await samples.deleted(),)))
    _require(answer.reply.status == 200, "The list was refused, so other messages in it would stay.")


@_assumes("A reply to a deleted message is sent all the same.")
async def reply_missing(samples: Samples) -> None:
    await samples.expect(Reason.CONFIRMED, Message(_PLAIN, reply_to=await samples.deleted()))


@_assumes("Markup that does not parse is refused as bad formatting.")
async def bad_markup(samples: Samples) -> None:
    unclosed = samples.relayed("sendMessage", text=f"<b>{LABEL}", parse_mode="HTML")
    await samples.expect(Reason.FORMATTING_REFUSED, unclosed)


@_assumes("An entity that begins inside an emoji is refused as bad formatting.")
async def bad_entity(samples: Samples) -> None:
    await samples.expect(Reason.FORMATTING_REFUSED, Message(Text(f"🙂 {LABEL}", (Entity("bold", 1, 4),))))


@_assumes("A link with a bad address is refused as bad formatting.")
async def bad_link(samples: Samples) -> None:
    await samples.expect(Reason.FORMATTING_REFUSED, Message(_styled(LABEL, "text_link", _BAD_URL)))


@_assumes("A button with a bad address is refused as such.")
async def bad_button(samples: Samples) -> None:
    await samples.expect(Reason.BUTTON_REFUSED, Message(_PLAIN, ((Button(LABEL, url=_BAD_URL),),)))


@_assumes("A text that is too long is refused in words that make the gateway split it.")
async def long_text(samples: Samples) -> None:
    await samples.expect(Reason.FORMATTING_REFUSED, samples.relayed("sendMessage", text=_of_length(MAX_UNITS + 1).text))


@_assumes("An edit that is too long is refused in words that make the gateway shorten it.")
async def long_edit(samples: Samples) -> None:
    call = samples.relayed("editMessageText", message_id=await samples.text(), text=_of_length(MAX_UNITS + 1).text)
    await samples.expect(Reason.FORMATTING_REFUSED, call)


@_assumes(f"A photo is uploaded with a caption of {MAX_CAPTION_UNITS:,} characters, and gets a file id.")
async def photo(samples: Samples) -> None:
    caption = _of_length(MAX_CAPTION_UNITS)
    answer = await samples.expect(Reason.CONFIRMED, Message(caption, attachments=(samples.picture("navy"),)))
    _require_shown(answer.message, caption, in_caption=True)
    _require(any(file_id for _, file_id in answer.result.posted), "The answer has no file id.")


@_assumes("File ids can be sent again, and an album's answer has a message for each.")
async def file_id_album(samples: Samples) -> None:
    known = Attachment(place=0, type=MediaType.PHOTO, file_id=(await samples.photo())[1])
    answer = await samples.expect(Reason.CONFIRMED, Message(_PLAIN, attachments=(known, replace(known, place=1))))
    _require(len(answer.result.posted) == 2, "The answer does not have two messages.")


@_assumes("A wrong file id is refused in words that make Tellwell upload the file again.")
async def bad_file_id(samples: Samples) -> None:
    unknown = Attachment(place=0, type=MediaType.PHOTO, file_id="tellwell")
    await samples.expect(Reason.FILE_ID_REFUSED, Message(_PLAIN, attachments=(unknown,)))


@_assumes("A photo that is no picture is refused in words that make Tellwell send it as a document.")
async def bad_photo(samples: Samples) -> None:
    no_picture = samples.chat.attachment(MediaType.PHOTO, "tellwell.png", LABEL.encode())
    await samples.expect(Reason.PHOTO_REFUSED, Message(_PLAIN, attachments=(no_picture,)))


@_assumes("A caption that is too long is refused in words that make the gateway send it as a text.")
async def long_caption(samples: Samples) -> None:
    call = samples.relayed(
        "sendPhoto", photo=(await samples.photo())[1], caption=_of_length(MAX_CAPTION_UNITS + 1).text
    )
    await samples.expect(Reason.FORMATTING_REFUSED, call)


@_assumes("A caption can be edited.")
async def edit_caption(samples: Samples) -> None:
    change = Message(_CHANGED, edits=(await samples.photo())[0], in_caption=True)
    _require_shown((await samples.expect(Reason.CONFIRMED, change)).message, _CHANGED, in_caption=True)


@_assumes("An edit can put another photo into a message.")
async def edit_photo(samples: Samples) -> None:
    message_id, before = await samples.photo()
    change = Message(_PLAIN, edits=message_id, attachments=(samples.picture("olive"),))
    posted = (await samples.expect(Reason.CONFIRMED, change)).result.posted
    _require(posted and posted[0][1] not in (None, before), "The answer has no new file id.")


@_assumes("A document is uploaded, and downloads unchanged.")
async def document(samples: Samples) -> None:
    content = f"{LABEL} 🙂\n".encode()
    file = samples.chat.attachment(MediaType.DOCUMENT, "tellwell.txt", content)
    posted = (await samples.expect(Reason.CONFIRMED, Message(_PLAIN, attachments=(file,)))).result.posted
    if not posted or posted[0][1] is None:
        raise NotHeld("The answer has no file id.")
    downloaded = await samples.chat.download(posted[0][1], limit=len(content))
    _require(downloaded == content, "Telegram did not give the same bytes back.")


# It is last, so that the message stays pinned only for a moment.
@_assumes("A message can be pinned.")
async def pin(samples: Samples) -> None:
    await samples.expect(Reason.CONFIRMED, Message(Text(""), edits=await samples.new(Message(_PLAIN)), pins=True))
