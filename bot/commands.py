"""What people can type and press."""

from collections.abc import Callable
from dataclasses import replace

from bot import menu
from bot.chat_context import ChatContext
from db import calls, people, replies
from domain.composing import headline
from domain.consent import may_choose_for_chat
from domain.message import Button, Message
from domain.states import Preference
from domain.text.formatted import Text, bold, join, usable_url

DESCRIPTIONS = {
    "settings": "Choose what you get, and when",
    "inbox": "See your current notifications",
    "stop": "Switch all notifications off",
    "help": "What this bot does",
}
_HELP = "This bot brings you notifications.\n\n" + "\n".join(
    f"/{name} – {description}" for name, description in DESCRIPTIONS.items()
)
_GROUP_HELP = (
    "This bot posts notifications here. Administrators can use:\n\n/stop – Switch them off\n/on – Switch them on again"
)
_NOT_CONNECTED = (
    "This chat is not connected yet. Open the Telegram link in the application that you want to hear from."
    "\n\nIf someone asks for this chat's id, it is {chat_id}."
)
_LISTED_IN_INBOX = 5
_MOST_TIMEZONE_CHOICES = 10


def run(chat: ChatContext, command: str | None, argument: str) -> None:
    """`command` is None for any other message."""
    if not chat.is_private:
        if action := _IN_GROUPS.get(command or ""):
            action(chat, argument)
            chat.resume()
    elif command == "start":
        _start(chat, argument)
    else:
        _IN_PRIVATE.get(command or "", _help)(chat, argument)
        # Someone who can write to the bot has not blocked it.
        chat.resume()


def press(chat: ChatContext, data: str, message_id: int) -> str | None:
    """Returns the short notice to show the person who pressed."""
    if chat.user_id != chat.chat_id:
        return "These settings are someone else's."
    pressed, here = menu.read_press(data), chat.occupants()
    if pressed is None or not here.recipients:
        return "This button no longer works. Try /settings."
    try:
        with chat.conn.transaction():
            _apply(chat, here, pressed)
    except calls.Refusal:
        return "That choice is not available. Try /settings."
    chat.reply(replace(menu.screen(chat.view(), pressed.screen, pressed.arguments), edits=message_id))
    return "Saved" if pressed.changes_something else None


def _apply(chat: ChatContext, here: people.Occupants, pressed: menu.Press) -> None:
    for recipient in here.recipients:
        change = dict(pressed.change)
        if pressed.mute is not None:
            kind, muted = pressed.mute
            change["muted"] = [each for each in recipient["muted"] if each != kind] + [kind] * muted
        if change:
            calls.change_recipient(chat.conn, recipient["id"], change, actor=chat.actor)
    if pressed.preference is not None:
        people.set_preference(chat.conn, here, pressed.preference, actor=chat.actor)


def _start(chat: ChatContext, token: str) -> None:
    if token and (account := people.connect(chat.conn, chat.bot, token, chat.chat_id, chat.now, actor=chat.actor)):
        chat.resume(greet=False)
        here = chat.occupants()
        chat.reply(Message(bold("Connected.") + f"{_which_account(here, account)} {_status(here)}"))
        return
    chat.resume()
    here = chat.occupants()
    if token:
        chat.reply("This link has expired or has already been used. Ask the application for a new one.")
    elif not here.recipients:
        chat.reply(_NOT_CONNECTED.format(chat_id=chat.chat_id))
    # Telegram's apps send /start when someone unblocks a bot, and one greeting is enough.
    elif not replies.was_just_welcomed(chat.conn, chat.bot, here.ids, chat.now):
        chat.reply(_status(here))


def _which_account(here: people.Occupants, account: str) -> str:
    """Said only where there are several, since an id means little to the person otherwise."""
    others = len(here.ids) - 1
    if not others:
        return ""
    also = "another account" if others == 1 else f"{others} other accounts"
    return f" That was the account {account}. This chat is also connected to {also}."


def _status(here: people.Occupants) -> str:
    if here.settings["preference"] == Preference.OFF:
        return "Your notifications are switched off. You can switch them on in /settings."
    return "Your notifications arrive in this chat. Choose what you get, and when, in /settings."


def _help(chat: ChatContext, _: str) -> None:
    chat.reply(_HELP if chat.is_private else _GROUP_HELP)


def _may_choose(chat: ChatContext) -> bool:
    status = None if chat.is_private else chat.member_status()
    if may_choose_for_chat(is_private_chat=chat.is_private, member_status=status):
        return True
    if status is None:
        chat.reply("Telegram did not say whether you are an administrator here, so nothing has changed. Try again.")
    else:
        chat.reply("Only an administrator can switch this chat's notifications off or on.")
    return False


def _stop(chat: ChatContext, _: str) -> None:
    if not _may_choose(chat):
        return
    here = chat.occupants()
    people.set_preference(chat.conn, here, Preference.OFF, actor=chat.actor)
    way_back = "/settings" if chat.is_private else "/on"
    elsewhere = (
        here.linked
        and chat.is_private
        and any(len(calls.get_recipient(chat.conn, each)["endpoints"]) > 1 for each in here.ids)
    )
    where = "in this chat and on your other channels" if elsewhere else "in this chat"
    chat.reply(f"Notifications are off {where}. {way_back} switches them on again.")


def _on(chat: ChatContext, _: str) -> None:
    here = chat.occupants()
    if here.chat_preference is not Preference.OFF:
        chat.reply("Notifications have not been stopped in this chat.")
    elif _may_choose(chat):
        people.set_preference(chat.conn, here, Preference.NORMAL, actor=chat.actor)
        chat.reply("This chat's /stop is undone.")


def _settings(chat: ChatContext, _: str) -> None:
    _ensure_recipient(chat)
    chat.reply(menu.screen(chat.view()))


def _timezone(chat: ChatContext, typed: str) -> None:
    _ensure_recipient(chat)
    view, wanted = chat.view(), "_".join(typed.lower().split())
    found = [name for name in view.timezones if wanted in (name.lower(), name.lower().rpartition("/")[2])]
    if len(found) == 1:
        _apply(chat, chat.occupants(), menu.Press(change={"timezone": found[0]}))
        chat.reply(menu.screen(chat.view()))
        return
    found = found or [name for name in view.timezones if wanted in name.lower()]
    few = 0 < len(found) <= _MOST_TIMEZONE_CHOICES
    chat.reply(menu.timezone_choices(found) if few else menu.screen(view, "regions"))


def _ensure_recipient(chat: ChatContext) -> None:
    """With nobody linked, the settings are those of the chat's address."""
    if not chat.occupants().recipients:
        calls.change_recipient(chat.conn, f"chat:{chat.chat_id}", {}, actor=chat.actor)


def _inbox(chat: ChatContext, _: str) -> None:
    if not chat.occupants().recipients:
        chat.reply(_NOT_CONNECTED.format(chat_id=chat.chat_id))
        return
    current = people.current_notifications(chat.conn, chat.bot, chat.chat_id, chat.now, _LISTED_IN_INBOX)
    lines = [f"• {headline(each['kind'], each['data'])}" for each in current]
    text = join([bold("Your latest notifications"), "", *lines], "\n") if lines else Text("Nothing is waiting.")
    url = chat.inbox_url()
    button = Button("Current notifications", url)
    chat.reply(Message(text, ((button,),)) if usable_url(url) else Message(text + f"\n\n{button.label}: {url}"))


def _only_in_private(chat: ChatContext, _: str) -> None:
    chat.reply("That is personal, so it works only in a private chat with this bot.")


_Command = Callable[[ChatContext, str], None]
_IN_PRIVATE: dict[str, _Command] = {
    "settings": _settings,
    "timezone": _timezone,
    "inbox": _inbox,
    "stop": _stop,
}
_IN_GROUPS: dict[str, _Command] = {
    "start": _help,
    "help": _help,
    "stop": _stop,
    "on": _on,
    "settings": _only_in_private,
    "inbox": _only_in_private,
}
