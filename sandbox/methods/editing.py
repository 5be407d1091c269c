"""The methods that change a message's text, file or buttons."""

from dataclasses import replace

from sandbox.errors import BadRequest
from sandbox.methods.call import INPUT_MEDIA_TYPES, Call, Text, final_caption, final_text, with_file
from sandbox.methods.rich import RichMessage
from sandbox.methods.sending import UNMIXED
from sandbox.records import Json, Message
from sandbox.state.chat import Chat
from sandbox.text.keyboard import checked_buttons

EDITABLE_TYPES = ("text", "rich_message", "voice", *INPUT_MEDIA_TYPES)
CANNOT_EDIT = "message can't be edited"
NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the same "
    "as a current content and reply markup of the message"
)


def edit_message_text(call: Call) -> Json:
    new = RichMessage(call) if "rich_message" in call.params else call.text()
    chat, message = _content_to_edit(call)
    if message.file:
        raise BadRequest("there is no text in the message to edit")
    if isinstance(new, RichMessage):
        return commit_edit(call, chat, message, new.put_in(chat, message))
    return commit_edit(call, chat, message, _saying(message, final_text(new, too_long="MESSAGE_TOO_LONG")))


def edit_message_caption(call: Call) -> Json:
    caption = call.caption()
    chat, message = _content_to_edit(call)
    if not message.file:
        raise BadRequest("there is no caption in the message to edit")
    return commit_edit(call, chat, message, _saying(message, final_caption(caption, too_long="MEDIA_CAPTION_TOO_LONG")))


def edit_message_media(call: Call) -> Json:
    media = call.input_media(call.params.get("media"))
    chat, message = _content_to_edit(call)
    if message.type == "voice":
        raise BadRequest("message media can't be edited")
    if message.album and message.type != media.kind and {message.type, media.kind} & {"animation", *UNMIXED}:
        raise BadRequest("can't change media type in the album")
    chat.check_right_to_send(media.kind)
    edited = _saying(message, final_caption(media.caption, too_long="MEDIA_CAPTION_TOO_LONG"))
    file = call.file(media)
    result = commit_edit(call, chat, message, with_file(edited, file))
    call.bot.files.keep(file)
    return result


def edit_message_reply_markup(call: Call) -> Json:
    chat, message = message_to_edit(call)
    return commit_edit(call, chat, message, message)


def message_to_edit(call: Call, role: str = "to edit", refusal: str = CANNOT_EDIT) -> tuple[Chat, Message]:
    # Unlike a send or a deletion, an edit is not told that the group was upgraded.
    chat = call.any_chat()
    chat.check_membership()
    chat.check_not_blocked()
    message = call.target(chat, role)
    if not (message.from_bot and message.editable) or chat.lacks_right_to_post:
        raise BadRequest(refusal)
    return chat, message


def commit_edit(call: Call, chat: Chat, message: Message, edited: Message) -> Json:
    edited = replace(edited, buttons=checked_buttons(call.params.get("reply_markup")))
    # The same bytes, uploaded again, are another file.
    if edited == message and _file_id(edited) == _file_id(message):
        raise BadRequest(NOT_MODIFIED)
    [result] = call.commit(chat, replace(edited, edits=message.edits + 1, edited_at=call.now))
    if message.buttons and message.buttons != edited.buttons:
        removed = chat.removed_buttons.setdefault(message.message_id, {})
        removed |= {button["text"]: button for row in message.buttons for button in row}
    return result


def _content_to_edit(call: Call) -> tuple[Chat, Message]:
    chat, message = message_to_edit(call)
    if message.type not in EDITABLE_TYPES:
        raise BadRequest(CANNOT_EDIT)
    return chat, message


def _saying(message: Message, text: Text) -> Message:
    return replace(message, text=text[0], entities=text[1], content={})


def _file_id(message: Message) -> str | None:
    return message.file.file_id if message.file else None
