"""Joining and leaving audiences, which people know as subscriptions: by a link, or by a button."""

import re
from dataclasses import replace

from bot.incoming import menu
from bot.incoming.chat_context import ChatContext
from db.recipients import subscriptions
from db.recipients.subscriptions import Subscription
from domain.messages.message import Button, Message
from domain.states import Preference
from domain.text.formatted import Text

# db/functions/forwarding.sql recognises both.
LINK = "join-"
_PRESS = re.compile(r"audience:(?:(join|leave):([0-9a-f]{20}):(one|list)|page:([0-9]{1,4}))")


def is_press(data: str) -> bool:
    return data.startswith("audience:")


def show(chat: ChatContext, _: str) -> None:
    if chat.may_choose():
        chat.reply(_list(chat))


def open_link(chat: ChatContext, payload: str) -> None:
    if not chat.may_choose():
        return
    token = payload.removeprefix(LINK)
    found = _choose(chat, token, follows=True, is_invited=True) if re.fullmatch("[0-9a-f]{20}", token) else None
    chat.reply(_card(chat, found) if found else chat.words().gettext("This subscription is no longer available."))


def press(chat: ChatContext, data: str, message_id: int) -> str | None:
    words = chat.user_words()
    if refusal := chat.refusal(words):
        return refusal
    match = _PRESS.fullmatch(data)
    if match and match[4]:
        chat.reply(replace(_list(chat, int(match[4])), edits=message_id))
        return None
    found = _choose(chat, match[2], follows=match[1] == "join") if match else None
    if match and match[3] == "list":
        chat.reply(replace(_list(chat, showing=match[2]), edits=message_id))
    elif found:
        chat.reply(replace(_card(chat, found), edits=message_id))
    return words.gettext("Saved") if found else words.gettext("This subscription is no longer available.")


def _choose(chat: ChatContext, token: str, *, follows: bool, is_invited: bool = False) -> Subscription | None:
    """As it stands afterwards. None if the chat has no such choice."""

    def find() -> Subscription | None:
        offered = subscriptions.of_chat(chat.conn, chat.occupants(), invited_to=token if is_invited else None)
        return next((each for each in offered if each.token == token), None)

    if found := find():
        subscriptions.choose(chat.conn, found, follows=follows, actor=chat.actor)
        if chat.is_private:
            chat.ensure_recipient()
    return found and find()


def _list(chat: ChatContext, page: int = 0, *, showing: str | None = None) -> Message:
    here = chat.occupants()
    offered = subscriptions.of_chat(chat.conn, here)
    has_menu = chat.is_private and bool(here.recipients)
    return menu.subscription_list(chat.words(), offered, page, showing=showing, has_menu=has_menu)


def _card(chat: ChatContext, subscription: Subscription) -> Message:
    _, label, token = chat.words().gettext, subscription.label, subscription.token
    if not subscription.members:
        again = Button(_("Subscribe again"), data=f"audience:join:{token}:one")
        return Message(Text(_("This chat is no longer subscribed to “{label}”.", label=label)), ((again,),))
    said = [
        _("This chat is subscribed to “{label}”.", label=label),
        _("To leave, press the button or send {command}.", command=chat.command("subscriptions"))
        if chat.has_commands
        else _("To leave, press the button. Opening the link again brings the button back."),
    ]
    here = chat.occupants()
    chosen = [each["preference"] for each in here.recipients] if here.linked and chat.is_private else []
    if set(chosen or [here.chat_preference]) == {Preference.OFF}:
        said.append(_("Notifications are off in this chat."))
    return Message(Text(" ".join(said)), ((Button(_("Leave"), data=f"audience:leave:{token}:one"),),))
