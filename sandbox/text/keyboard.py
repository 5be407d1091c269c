"""Inline keyboards."""

from sandbox.errors import BadRequest
from sandbox.records import Json
from sandbox.text.urls import BadUrl, checked_url, mentioned_user

MAX_ROW = 12
MAX_BUTTONS = 300
MAX_CALLBACK_BYTES = 64
OTHER_ACTIONS = (
    "web_app",
    "login_url",
    "copy_text",
    "callback_game",
    "pay",
    "switch_inline_query",
    "switch_inline_query_current_chat",
    "switch_inline_query_chosen_chat",
)


def checked_buttons(markup: object) -> list[list[Json]]:
    """The rows that Telegram keeps. One bad button refuses the whole message; excess ones are cut."""
    if markup is None:
        return []
    if not isinstance(markup, dict):
        raise BadRequest("can't parse reply keyboard markup JSON object")
    given = markup.get("inline_keyboard", [])
    if not isinstance(given, list):
        raise BadRequest('field "inline_keyboard" must be of type Array')
    rows, room = [], MAX_BUTTONS
    for row in given:
        if not isinstance(row, list):
            raise BadRequest('field "inline_keyboard" of the InlineKeyboardMarkup must be an Array of Arrays')
        # A button with no label is skipped, not refused.
        kept = [button for button in map(_checked_button, row) if button["text"]][: min(MAX_ROW, room)]
        room -= len(kept)
        if kept:
            rows.append(kept)
    return rows


def _checked_button(button: object) -> Json:
    if not isinstance(button, dict):
        raise _unreadable("InlineKeyboardButton must be an Object")
    if "text" not in button:
        raise _unreadable('Can\'t find field "text"')
    for name in ("text", "url", "callback_data"):
        if not isinstance(button.get(name, ""), str):
            raise _unreadable(f'Field "{name}" must be of type String')
    if button.get("style", "default") not in ("default", "primary", "success", "danger"):
        raise _unreadable("invalid button style specified")
    if url := button.get("url"):
        try:
            return {**button, "url": url if mentioned_user(url) else checked_url(url)}
        except BadUrl as reason:
            raise BadRequest(f"inline keyboard button URL '{url}' is invalid: {reason}") from None
    if data := button.get("callback_data"):
        if len(data.encode()) > MAX_CALLBACK_BYTES:
            raise BadRequest("BUTTON_DATA_INVALID")
    elif not any(action in button for action in OTHER_ACTIONS):
        raise _unreadable("Text buttons are unallowed in the inline keyboard")
    return dict(button)


def _unreadable(reason: str) -> BadRequest:
    return BadRequest(f"can't parse inline keyboard button: {reason}")
