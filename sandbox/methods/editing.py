"""The methods that change or delete a message."""

from dataclasses import replace

from sandbox.errors import BadRequest
from sandbox.methods.call import Call, Text, final_caption, final_text, with_file
from sandbox.records import File, Json, Message
from sandbox.state.chat import Chat
from sandbox.text.keyboard import checked_buttons

DELETABLE_SECONDS = 48 * 3600
MAX_DELETIONS = 100
NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the same "
    "as a current content and reply markup of the message"
)


def edit_message_text(call: Call) -> Json:
    text = call.text()
    chat, message = _message_to_edit(call)
    if message.file:
        raise BadRequest("there is no text in the message to edit")
    return _edit(call, chat, message, final_text(text, too_long="MESSAGE_TOO_LONG"))


def edit_message_caption(call: Call) -> Json:
    caption = call.caption()
    chat, message = _message_to_edit(call)
    if not message.file:
        raise BadRequest("there is no caption in the message to edit")
    return _edit(call, chat, message, final_caption(caption, too_long="MEDIA_CAPTION_TOO_LONG"))


def edit_message_media(call: Call) -> Json:
    media = call.input_media(call.params.get("media"))
    chat, message = _message_to_edit(call)
    if message.album and message.file and message.file.type != media.kind:
        raise BadRequest("can't change media type in the album")
    chat.check_right_to_send(media.kind)
    caption = final_caption(media.caption, too_long="MEDIA_CAPTION_TOO_LONG")
    file = call.bot.files.accept(media.kind, media.source, detects_type=media.detects_type)
    result = _edit(call, chat, message, caption, file)
    call.bot.files.keep(file)
    return result


def edit_message_reply_markup(call: Call) -> Json:
    chat, message = _message_to_edit(call)
    return _edit(call, chat, message, (message.text, message.entities))


def delete_message(call: Call) -> bool:
    if not call.string("chat_id"):
        raise BadRequest("chat identifier is not specified")
    if call.integer("message_id") <= 0:
        raise BadRequest("message identifier is not specified")
    chat = _chat_to_delete_in(call)
    message = chat.standing(call.integer("message_id"))
    if message is None:
        raise BadRequest("message to delete not found")
    return _delete(call, chat, [message])


def delete_messages(call: Call) -> bool:
    ids = call.params.get("message_ids")
    if not ids:
        raise BadRequest("message identifiers are not specified")
    if not isinstance(ids, list):
        raise BadRequest("expected an Array of message identifiers")
    if len(ids) > MAX_DELETIONS:
        raise BadRequest("too many message identifiers specified")
    if not all(isinstance(each, int) and each > 0 for each in ids):
        raise BadRequest("invalid message identifier specified")
    chat = _chat_to_delete_in(call)
    return _delete(call, chat, [message for each in ids if (message := chat.standing(each))])


def _message_to_edit(call: Call) -> tuple[Chat, Message]:
    # Unlike a send or a deletion, an edit is not told that the group was upgraded.
    chat = call.any_chat()
    chat.check_membership()
    chat.check_not_blocked()
    message = chat.standing(call.integer("message_id"))
    if message is None:
        raise BadRequest("message to edit not found")
    if not (message.from_bot and message.editable) or chat.lacks_right_to_post:
        raise BadRequest("message can't be edited")
    return chat, message


def _edit(call: Call, chat: Chat, message: Message, text: Text, file: File | None = None) -> Json:
    edited = replace(message, text=text[0], entities=text[1], buttons=checked_buttons(call.params.get("reply_markup")))
    # The same bytes, uploaded again, are another file.
    if file and not (message.file and message.file.file_id == file.file_id):
        edited = with_file(edited, file)
    elif edited == message:
        raise BadRequest(NOT_MODIFIED)
    [result] = call.commit(chat, replace(edited, edits=message.edits + 1, edited_at=call.now))
    if message.buttons and message.buttons != edited.buttons:
        removed = chat.removed_buttons.setdefault(message.message_id, {})
        removed |= {button["text"]: button for row in message.buttons for button in row}
    return result


def _chat_to_delete_in(call: Call) -> Chat:
    chat = call.any_chat()
    chat.check_not_upgraded()
    chat.check_membership()
    return chat


def _delete(call: Call, chat: Chat, messages: list[Message]) -> bool:
    for message in messages:
        has_right = (
            message.from_bot or chat.id > 0 or chat.bot_status == "administrator"
        ) and not chat.lacks_right_to_post
        if not has_right or call.now - message.at >= DELETABLE_SECONDS:
            everyone = " for everyone" if chat.type in ("private", "group") else ""
            raise BadRequest(f"message can't be deleted{everyone}")
    for message in messages:
        call.bot.store(chat, replace(message, deleted=True))
    return True
