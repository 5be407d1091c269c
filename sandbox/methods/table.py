"""Every method that the sandbox serves, by its name."""

from collections.abc import Callable
from functools import partial

from sandbox.errors import BadRequest
from sandbox.methods import (
    copies,
    deleting,
    drafts,
    editing,
    interface,
    lookups,
    marks,
    places,
    polls,
    rich,
    sending,
    updates,
)
from sandbox.methods.call import Call
from sandbox.state.files import FILE_TYPES

Method = Callable[[Call], object]


def _on_ephemeral(method: Method, call: Call) -> bool:
    if "ephemeral_message_id" not in call.params:
        raise BadRequest('parameter "ephemeral_message_id" is required')
    method(call)
    return True


METHODS: dict[str, Method] = {
    "getMe": lookups.get_me,
    "getChat": lookups.get_chat,
    "getChatMember": lookups.get_chat_member,
    "getFile": lookups.get_file,
    "sendMessage": sending.send_message,
    **{f"send{kind.title().replace('_', '')}": partial(sending.send_file, kind) for kind in FILE_TYPES},
    "sendMediaGroup": sending.send_media_group,
    "sendContact": sending.send_contact,
    "sendDice": sending.send_dice,
    "sendRichMessage": rich.send_rich_message,
    "sendLocation": places.send_location,
    "sendVenue": places.send_venue,
    "editMessageLiveLocation": places.edit_message_live_location,
    "stopMessageLiveLocation": places.stop_message_live_location,
    "sendPoll": polls.send_poll,
    "stopPoll": polls.stop_poll,
    "forwardMessage": copies.forward_message,
    "forwardMessages": copies.forward_messages,
    "copyMessage": copies.copy_message,
    "copyMessages": copies.copy_messages,
    "sendMessageDraft": drafts.send_message_draft,
    "sendRichMessageDraft": drafts.send_rich_message_draft,
    "editMessageText": editing.edit_message_text,
    "editMessageCaption": editing.edit_message_caption,
    "editMessageMedia": editing.edit_message_media,
    "editMessageReplyMarkup": editing.edit_message_reply_markup,
    "deleteMessage": deleting.delete_message,
    "deleteMessages": deleting.delete_messages,
    "editEphemeralMessageText": partial(_on_ephemeral, editing.edit_message_text),
    "editEphemeralMessageCaption": partial(_on_ephemeral, editing.edit_message_caption),
    "editEphemeralMessageMedia": partial(_on_ephemeral, editing.edit_message_media),
    "editEphemeralMessageReplyMarkup": partial(_on_ephemeral, editing.edit_message_reply_markup),
    "deleteEphemeralMessage": partial(_on_ephemeral, deleting.delete_message),
    "pinChatMessage": marks.pin_chat_message,
    "unpinChatMessage": marks.unpin_chat_message,
    "unpinAllChatMessages": marks.unpin_all_chat_messages,
    "setMessageReaction": marks.set_message_reaction,
    "sendChatAction": interface.send_chat_action,
    "answerCallbackQuery": interface.answer_callback_query,
    "setMyCommands": interface.set_my_commands,
    "getMyCommands": interface.get_my_commands,
    "getUpdates": updates.get_updates,
    "setWebhook": updates.set_webhook,
    "deleteWebhook": updates.delete_webhook,
    "getWebhookInfo": updates.get_webhook_info,
}
_BY_LOWER_CASE = {name.lower(): name for name in METHODS}


def canonical_name(method: str) -> str:
    """The Bot API ignores the case of a method's name."""
    return _BY_LOWER_CASE.get(method.lower(), method)
