"""What becomes of a message in a private chat that is no command."""

from bot.incoming.chat_context import ChatContext
from db.replies import received
from domain.replies.message import MAX_FILE_MEGABYTES, FileState, Received


def hear(chat: ChatContext, message: Received) -> None:
    _, here = chat.words().gettext, chat.occupants()
    # Anyone on Telegram can write to a bot, and a stranger must not be able to fill the database.
    is_known = here.linked or received.was_ever_notified(chat.conn, here.ids)
    if chat.settings.replies != "keep" or not is_known:
        unread, pointer = _("Nobody reads this chat."), _("/help shows what this bot can do.")
        chat.reply_unless_just_said(f"{unread} {_where_to_turn(chat)}\n\n{pointer}")
    elif not message.text and not message.file:
        chat.reply_unless_just_said(_("That sort of message cannot be passed on. Please write it, or send a file."))
    elif not received.is_stored(chat.conn, chat.bot, chat.chat_id, message.message_id):
        _keep(chat, message)


def _keep(chat: ChatContext, message: Received) -> None:
    _, conn = chat.words().gettext, chat.conn
    used = received.usage(conn, chat.bot, chat.chat_id, chat.now)
    joined = received.join_album(conn, chat.bot, chat.chat_id, message) if message.album else None
    if joined is None and used.is_full:
        refusal = _("That was not passed on, because this chat has sent too many messages in the last 24 hours.")
        chat.reply_unless_just_said(f"{refusal} {_where_to_turn(chat)}")
        return
    stored, state = joined or _add(chat, message), None
    if message.file:
        state = used.state_of(message.file)
        received.attach(conn, stored, message.file, state, chat.now, in_album=message.album is not None)
    received.announce(conn, stored)
    if state is FileState.TOO_BIG:
        too_big = _("A file was not passed on, because it is larger than {size} MB.", size=MAX_FILE_MEGABYTES)
        chat.reply_unless_just_said(too_big)
    elif state is FileState.OVER_LIMIT:
        too_much = _("A file was not passed on, because this chat has sent too much in the last 24 hours.")
        chat.reply_unless_just_said(too_much)
    elif joined is None:
        chat.reply_unless_just_said(_("Your message has been passed on."))


def _add(chat: ChatContext, message: Received) -> int:
    here, target = chat.occupants(), message.replies_to
    notified = received.notification_at(chat.conn, chat.bot, chat.chat_id, target) if target else None
    # Which of several accounts wrote would be a guess, and a wrong one shows the text to another account's readers.
    writer = here.ids[0] if here.linked and len(here.ids) == 1 else f"chat:{chat.chat_id}"
    recipient, notification_id = (notified.recipient, notified.id) if notified else (writer, None)
    return received.add(
        chat.conn, chat.bot, chat.chat_id, message, chat.now, recipient=recipient, notification_id=notification_id
    )


def _where_to_turn(chat: ChatContext) -> str:
    _, contact = chat.words().gettext, chat.settings.support_contact
    if contact:
        return _("To reach a person: {contact}", contact=contact)
    return _("To reach a person, contact the service that sends you these notifications.")
