"""What people can type and press."""

from collections.abc import Callable
from dataclasses import replace

from bot.incoming import alerts, command_list, inbox, menu, snooze, subscriptions
from bot.incoming.chat_context import ChatContext
from bot.incoming.replies import hear
from db.alerts import in_chat
from db.core import calls
from db.messages import replies
from db.recipients import locales, people
from db.replies import received
from domain.messages.message import Button, Message
from domain.recipients.languages import find_language
from domain.replies.message import Received
from domain.states import Preference
from domain.text.formatted import bold
from domain.text.places import find_timezone
from domain.text.splitting import MAX_UNITS, lead
from domain.text.urls import usable_url
from domain.text.words import Words

_MOST_TIMEZONE_CHOICES = 12
_MOST_WORDS_IN_A_PLACE = 4


def run(chat: ChatContext, command: str, argument: str) -> None:
    if command == "start" and argument.startswith(subscriptions.LINK):
        subscriptions.open_link(chat, argument)
        chat.resume(greet=False)
    elif not chat.has_commands:
        if chat.is_private and command == "start" and argument:
            _start(chat, argument)
        elif chat.is_private:
            chat.resume()
    elif not chat.is_private:
        if action := _IN_GROUPS.get(command):
            action(chat, argument)
            chat.resume()
    elif command == "start":
        _start(chat, argument)
    else:
        _IN_PRIVATE.get(command, _help)(chat, argument)
        # Someone who can write to the bot has not blocked it.
        chat.resume()


def take_other(chat: ChatContext, message: Received) -> None:
    """A message in a private chat that is no command."""
    if _answers_timezone_question(chat, message):
        _timezone(chat, message.text)
    else:
        hear(chat, message)


def _answers_timezone_question(chat: ChatContext, message: Received) -> bool:
    """The question stands for an hour, and must not swallow what is plainly meant for a person."""
    if message.file or not 0 < len(message.text.split()) <= _MOST_WORDS_IN_A_PLACE:
        return False
    asked, target = chat.latest_reply(), message.replies_to
    if asked is None or not menu.asks_for_timezone(asked):
        return False
    return not (target and received.notification_at(chat.conn, chat.bot, chat.chat_id, target))


def press(chat: ChatContext, data: str, message_id: int) -> str | None:
    """Returns the short notice to show the person who pressed."""
    if data.startswith(menu.SNOOZE):
        return snooze.press(chat, data, message_id)
    if chat.user_id != chat.chat_id:
        return chat.user_words().gettext("These settings are someone else's.")
    pressed, here = menu.read_press(data), chat.occupants()
    if here.recipients and (cursor := inbox.read_press(data)) is not None:
        chat.reply(replace(_inbox_page(chat, cursor or None), edits=message_id))
        return None
    if pressed is None or not here.recipients:
        return chat.words().gettext("This button no longer works. Try /settings.")
    try:
        with chat.conn.transaction():
            _apply(chat, here, pressed)
    except calls.Refusal:
        return chat.words().gettext("That choice is not available. Try /settings.")
    view = chat.view()
    chat.reply(replace(menu.screen(view, pressed.screen, pressed.arguments), edits=message_id))
    return view.words.gettext("Saved") if pressed.changes_something else None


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
    # Read first, since linking hides what was chosen in this chat while nobody was linked.
    spoken, before = chat.spoken_locale(), chat.occupants()
    if token and (account := people.connect(chat.conn, chat.bot, token, chat.chat_id, chat.now, actor=chat.actor)):
        if spoken:
            locales.give_unless_given(chat.conn, account, spoken, actor=chat.actor)
        people.carry_over(chat.conn, before, account, actor=chat.actor)
        chat.resume(greet=False)
        here, words = chat.occupants(), chat.words()
        connected = bold(words.gettext("Connected."))
        chat.reply(Message(connected + f"{_which_account(words, here, account)} {_status(chat, here)}"))
        return
    chat.resume()
    here, words = chat.occupants(), chat.words()
    if token:
        chat.reply(words.gettext("This link has expired or has already been used. Ask the application for a new one."))
    elif not here.recipients:
        _say_not_connected(chat)
    # Telegram's apps send /start when someone unblocks a bot, and one greeting is enough.
    elif not replies.was_just_welcomed(chat.conn, chat.bot, here.ids, chat.now):
        chat.reply(_status(chat, here))


def _say_not_connected(chat: ChatContext) -> None:
    words = chat.words()
    advice = words.gettext(
        "This chat is not connected yet. Open the Telegram link in the application that you want to hear from."
    )
    chat.reply(f"{advice}\n\n" + words.gettext("If someone asks for this chat's id, it is {id}.", id=chat.chat_id))


def _which_account(words: Words, here: people.Occupants, account: str) -> str:
    """Said only where there are several, since an id means little to the person otherwise."""
    others = len(here.ids) - 1
    if not others:
        return ""
    return " " + words.ngettext(
        "That was the account {account}. This chat is also connected to another account.",
        "That was the account {account}. This chat is also connected to {count} other accounts.",
        others,
        account=account,
    )


def _status(chat: ChatContext, here: people.Occupants) -> str:
    words, off = chat.words(), [each["id"] for each in here.accounts if each["preference"] == Preference.OFF]
    is_off = len(off) == len(here.accounts)
    if off and not is_off:
        some = words.gettext(
            "Notifications for {accounts} are switched off, and the others arrive in this chat.",
            accounts=menu.named(off),
        )
        return f"{some} " + words.gettext("You can change that in /settings.") if chat.has_commands else some
    if not chat.has_commands:
        if is_off:
            return words.gettext("Your notifications are switched off. You can switch them on in the application.")
        return words.gettext("Your notifications arrive in this chat.")
    if is_off:
        return words.gettext("Your notifications are switched off. You can switch them on in /settings.")
    return words.gettext("Your notifications arrive in this chat. Choose what you get, and when, in /settings.")


def _help(chat: ChatContext, _: str) -> None:
    words = chat.words()
    if chat.is_private:
        about = words.gettext("This bot brings you notifications.")
        listed = command_list.described(words, chat.settings.languages)
    else:
        about = words.gettext("This bot posts notifications here. Administrators can use:")
        listed = {
            "snooze": words.gettext(command_list.DESCRIPTIONS["snooze"]),
            "stop": words.gettext("Switch them off"),
            "on": words.gettext("Switch them on again"),
        }
    if chat.subscriptions():
        listed["subscriptions"] = words.gettext("Subscribe or leave")
    if in_chat.has_had_any(chat.conn, chat.bot, chat.chat_id):
        listed["alerts"] = words.gettext("See the open alerts")
    chat.reply(f"{about}\n\n" + "\n".join(f"{chat.command(name)} – {meaning}" for name, meaning in listed.items()))


def _stop(chat: ChatContext, _: str) -> None:
    if not chat.may_choose():
        return
    here, words = chat.occupants(), chat.words()
    people.set_preference(chat.conn, here, Preference.OFF, actor=chat.actor)
    elsewhere = (
        here.linked
        and chat.is_private
        and any(len(calls.get_recipient(chat.conn, each)["endpoints"]) > 1 for each in here.ids)
    )
    stopped = (
        words.gettext("Notifications are off in this chat and on your other channels.")
        if elsewhere
        else words.gettext("Notifications are off in this chat.")
    )
    command = chat.command("settings" if chat.is_private else "on")
    way_back = words.gettext("{command} switches them on again.", command=command)
    said = [stopped, way_back]
    if not chat.is_private:
        hint = words.gettext("For quiet that ends by itself, use {command} instead.", command=chat.command("snooze"))
        said.append(hint)
    if any(each.members for each in chat.subscriptions()):
        command = chat.command("subscriptions")
        said.append(words.gettext("To leave only one subscription, use {command}.", command=command))
    chat.reply(" ".join(said))


def _on(chat: ChatContext, _: str) -> None:
    here = chat.occupants()
    if here.chat_preference is not Preference.OFF and here.snoozed_until:
        snooze.end(chat, "")
    elif here.chat_preference is not Preference.OFF:
        chat.reply(chat.words().gettext("Notifications have not been stopped in this chat."))
    elif chat.may_choose():
        people.set_preference(chat.conn, here, Preference.NORMAL, actor=chat.actor)
        chat.reply(chat.words().gettext("This chat's {command} is undone.", command=chat.command("stop")))


def _settings(chat: ChatContext, _: str) -> None:
    chat.ensure_recipient()
    chat.reply(menu.screen(chat.view()))


def _timezone(chat: ChatContext, typed: str) -> None:
    chat.ensure_recipient()
    view = chat.view()
    found = find_timezone(typed, view.timezones)
    if found.is_certain:
        _change(chat, timezone=found.names[0])
    elif 0 < len(found.names) <= _MOST_TIMEZONE_CHOICES:
        chat.reply(menu.timezone_choices(found.names, view.words))
    elif typed:
        chat.reply(menu.timezone_not_found(view))
    else:
        chat.reply(menu.screen(view, "regions"))


def _language(chat: ChatContext, typed: str) -> None:
    chat.ensure_recipient()
    found = find_language(typed, chat.settings.languages)
    if locale := found and locales.closest_known(chat.conn, found):
        _change(chat, locale=locale)
    else:
        chat.reply(menu.screen(chat.view(), "languages"))


def _change(chat: ChatContext, **fields: object) -> None:
    _apply(chat, chat.occupants(), menu.Press(change=fields))
    chat.reply(menu.screen(chat.view()))


def _inbox(chat: ChatContext, _: str) -> None:
    if chat.occupants().recipients:
        chat.reply(_inbox_page(chat, None))
    else:
        _say_not_connected(chat)


def _inbox_page(chat: ChatContext, cursor: str | None) -> Message:
    listed, url, label = chat.inbox(cursor), chat.inbox_url(), chat.words().gettext("Current notifications")
    if url is None:
        return listed
    if usable_url(url):
        return replace(listed, buttons=(*listed.buttons, (Button(label, url),)))
    return replace(listed, text=lead(listed.text + f"\n\n{label}: {url}", MAX_UNITS))


def _only_in_private(chat: ChatContext, _: str) -> None:
    chat.reply(chat.words().gettext("That is personal, so it works only in a private chat with this bot."))


_Command = Callable[[ChatContext, str], None]
_ANYWHERE: dict[str, _Command] = {
    "alerts": alerts.show,
    "stop": _stop,
    "snooze": snooze.run,
    "unsnooze": snooze.end,
    **dict.fromkeys(("subscriptions", "subscribe", "unsubscribe", "leave"), subscriptions.show),
}
_IN_PRIVATE: dict[str, _Command] = {
    **_ANYWHERE,
    "settings": _settings,
    "timezone": _timezone,
    "language": _language,
    "inbox": _inbox,
}
_IN_GROUPS: dict[str, _Command] = {
    **_ANYWHERE,
    "start": _help,
    "help": _help,
    "on": _on,
    "settings": _only_in_private,
    "language": _only_in_private,
    "inbox": _only_in_private,
}
