"""What people can type and press."""

from collections.abc import Callable
from dataclasses import replace

from bot import menu
from bot.visit import Visit
from db import calls, chats, people
from domain.composing import headline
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
_GROUP_HELP = "This bot posts notifications here.\n\n/stop – Switch them off\n/on – Switch them on again"
_NOT_CONNECTED = (
    "This chat is not connected yet. Open the Telegram link in the application that you want to hear from."
    "\n\nIf someone asks for this chat's id, it is {chat_id}."
)
_LISTED_IN_INBOX = 5
_MOST_TIMEZONE_CHOICES = 10


def run(visit: Visit, command: str | None, argument: str) -> None:
    """`command` is None for any other message."""
    if not visit.is_private:
        if action := _IN_GROUPS.get(command or ""):
            action(visit, argument)
            visit.resume()
    elif command == "start":
        _start(visit, argument)
    else:
        _IN_PRIVATE.get(command or "", _help)(visit, argument)
        # Someone who can write to the bot has not blocked it.
        visit.resume()


def press(visit: Visit, data: str, message_id: int) -> str | None:
    """Returns the short notice to show the person who pressed."""
    if visit.user_id != visit.chat_id:
        return "These settings are someone else's."
    pressed, here = menu.read_press(data), visit.occupants()
    if pressed is None or not here.recipients:
        return "This button no longer works. Try /settings."
    try:
        with visit.conn.transaction():
            _apply(visit, here, pressed)
    except calls.Refusal:
        return "That choice is not available. Try /settings."
    visit.reply(replace(menu.screen(visit.view(), pressed.screen, pressed.arguments), edits=message_id))
    return "Saved" if pressed.changes_something else None


def _apply(visit: Visit, here: people.Occupants, pressed: menu.Press) -> None:
    for recipient in here.recipients:
        change = dict(pressed.change)
        if pressed.mute is not None:
            kind, muted = pressed.mute
            change["muted"] = [each for each in recipient["muted"] if each != kind] + [kind] * muted
        if change:
            calls.change_recipient(visit.conn, recipient["id"], change, actor=visit.actor)
    if pressed.preference is not None:
        people.set_preference(visit.conn, here, pressed.preference, actor=visit.actor)


def _start(visit: Visit, token: str) -> None:
    if token and people.connect(visit.conn, token, visit.chat_id, visit.now, actor=visit.actor):
        chats.resume(visit.conn, visit.chat_id, visit.now)
        visit.reply(Message(bold("Connected.") + f" {_status(visit.occupants())}"))
        return
    visit.resume()
    here = visit.occupants()
    if token:
        visit.reply("This link has expired or has already been used. Ask the application for a new one.")
    elif not here.recipients:
        visit.reply(_NOT_CONNECTED.format(chat_id=visit.chat_id))
    # Telegram's apps send /start when someone unblocks a bot, and one greeting is enough.
    elif not people.was_just_welcomed(visit.conn, here, visit.now):
        visit.reply(_status(here))


def _status(here: people.Occupants) -> str:
    if here.settings["preference"] == Preference.OFF:
        return "Your notifications are switched off. You can switch them on in /settings."
    return "Your notifications arrive in this chat. Choose what you get, and when, in /settings."


def _help(visit: Visit, _: str) -> None:
    visit.reply(_HELP if visit.is_private else _GROUP_HELP)


def _stop(visit: Visit, _: str) -> None:
    people.set_preference(visit.conn, visit.occupants(), Preference.OFF, actor=visit.actor)
    way_back = "/settings" if visit.is_private else "/on"
    visit.reply(f"Notifications are off in this chat. {way_back} switches them on again.")


def _on(visit: Visit, _: str) -> None:
    here = visit.occupants()
    if here.chat_preference is not Preference.OFF:
        visit.reply("Notifications have not been stopped in this chat.")
        return
    people.set_preference(visit.conn, here, Preference.NORMAL, actor=visit.actor)
    visit.reply("This chat's /stop is undone.")


def _settings(visit: Visit, _: str) -> None:
    _ensure_recipient(visit)
    visit.reply(menu.screen(visit.view()))


def _timezone(visit: Visit, typed: str) -> None:
    _ensure_recipient(visit)
    view, wanted = visit.view(), "_".join(typed.lower().split())
    found = [name for name in view.timezones if wanted in (name.lower(), name.lower().rpartition("/")[2])]
    if len(found) == 1:
        _apply(visit, visit.occupants(), menu.Press(change={"timezone": found[0]}))
        visit.reply(menu.screen(visit.view()))
        return
    found = found or [name for name in view.timezones if wanted in name.lower()]
    few = 0 < len(found) <= _MOST_TIMEZONE_CHOICES
    visit.reply(menu.timezone_choices(found) if few else menu.screen(view, "regions"))


def _ensure_recipient(visit: Visit) -> None:
    """With nobody linked, the settings are those of the chat's address."""
    if not visit.occupants().recipients:
        calls.change_recipient(visit.conn, f"chat:{visit.chat_id}", {}, actor=visit.actor)


def _inbox(visit: Visit, _: str) -> None:
    if not visit.occupants().recipients:
        visit.reply(_NOT_CONNECTED.format(chat_id=visit.chat_id))
        return
    current = people.current_notifications(visit.conn, visit.chat_id, visit.now, _LISTED_IN_INBOX)
    lines = [f"• {headline(each['kind'], each['data'])}" for each in current]
    text = join([bold("Your latest notifications"), "", *lines], "\n") if lines else Text("Nothing is waiting.")
    url = visit.inbox_url()
    button = Button("Current notifications", url)
    visit.reply(Message(text, ((button,),)) if usable_url(url) else Message(text + f"\n\n{button.label}: {url}"))


def _only_in_private(visit: Visit, _: str) -> None:
    visit.reply("That is personal, so it works only in a private chat with this bot.")


_Command = Callable[[Visit, str], None]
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
