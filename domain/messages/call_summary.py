"""What a call of the gateway does, in words for support staff, where its own text and files do not say it."""

from collections.abc import Iterator

from domain.gateway.call import Relay
from domain.json_values import at, list_at, parsed

# A text, a photo, a document and an album need none.
_HEADINGS = {
    "sendVideo": "A video",
    "sendAnimation": "An animation",
    "sendAudio": "An audio file",
    "sendVoice": "A voice message",
    "sendLivePhoto": "A live photo",
    "sendSticker": "A sticker",
    "sendVideoNote": "A video message",
    "sendPaidMedia": "Paid photos or videos",
    "sendLocation": "A location",
    "sendVenue": "A place",
    "sendContact": "A contact",
    "sendRichMessage": "A rich message",
    "sendChecklist": "A checklist",
    "sendInvoice": "An invoice",
    "sendGame": "A game",
    "sendPoll": "A poll",
    "sendDice": "A throw of the dice",
    **dict.fromkeys(("forwardMessage", "forwardMessages"), "Forwards {messages} from chat {source}"),
    **dict.fromkeys(("copyMessage", "copyMessages"), "Copies {messages} from chat {source}"),
    "editMessageText": "Changes the text of {messages}",
    "editMessageCaption": "Changes the caption of {messages}",
    "editMessageReplyMarkup": "Changes the buttons of {messages}",
    "editMessageMedia": "Changes the file of {messages}",
    "editMessageChecklist": "Changes the checklist in {messages}",
    "editMessageLiveLocation": "Moves the live location in {messages}",
    "stopMessageLiveLocation": "Stops the live location in {messages}",
    "stopPoll": "Closes the poll in {messages}",
    "pinChatMessage": "Pins {messages}",
    "unpinChatMessage": "Unpins {messages}",
    "unpinAllChatMessages": "Unpins every message",
    **dict.fromkeys(("unpinAllForumTopicMessages", "unpinAllGeneralForumTopicMessages"), "Unpins a topic's messages"),
    "setMessageReaction": "Sets the bot's reaction to {messages}",
    "deleteMessageReaction": "Removes a reaction to {messages}",
    **dict.fromkeys(("deleteMessage", "deleteMessages"), "Deletes {messages}"),
}
_PLAIN_PARAMETERS = "title performer address description first_name last_name phone_number question emoji"
_PLAIN_PARAMETERS += " game_short_name"
# The parameters that hold JSON with words in it, and the fields that lead to those.
_STRUCTURES = ("options", "reaction", "checklist", "rich_message")
_WORDS = ("title", "summary", "text", "emoji", "markdown", "html", "expression", "caption")
_LISTS = ("blocks", "items", "cells", "tasks", "buttons")
_DEEPEST = 64


def heading(relay: Relay) -> str:
    ids = ", ".join(map(str, relay.targets))
    messages = f"message{'s' if len(relay.targets) > 1 else ''} {ids}"
    unnamed = "the latest pinned message" if relay.method == "unpinChatMessage" else "a message"
    return _HEADINGS.get(relay.method, "").format(messages=messages if ids else unnamed, source=relay.get(relay.source))


def details(relay: Relay) -> list[str]:
    """A line for each thing that it shows beside a text or a caption, such as a poll's question and options."""
    if relay.method not in _HEADINGS:
        return []
    lines = [*map(relay.get, _PLAIN_PARAMETERS.split())]
    if relay.get("latitude"):
        lines.append(f"{relay.get('latitude')}, {relay.get('longitude')}")
    for name in _STRUCTURES:
        lines += _lines(parsed(relay.get(name)), _DEEPEST)
    return [line for line in lines if line]


def _lines(value: object, depth: int) -> Iterator[str]:
    if not depth:
        return
    if isinstance(value, list):
        parts = value
    else:
        yield _words(value, depth)
        parts = [each for name in _LISTS for each in list_at(value, name)]
    for each in parts:
        yield from _lines(each, depth - 1)


def _words(value: object, depth: int) -> str:
    if isinstance(value, str):
        return value
    if not depth or not isinstance(value, list | dict):
        return ""
    parts = value if isinstance(value, list) else [at(value, name) for name in _WORDS]
    return "".join(_words(each, depth - 1) for each in parts)
