"""One update's view of its chat: who is there, and how to answer them."""

from dataclasses import dataclass, replace
from datetime import datetime

from bot.incoming import inbox, menu
from bot.incoming.members import Members
from bot.incoming.update import User
from config import Settings
from db.core import calls, catalog
from db.core.connection import Conn
from db.messages import replies
from db.recipients import locales, people, subscriptions, tickets
from db.recipients.subscriptions import Subscription
from db.senders import credentials, endpoints
from db.updates import forwarding
from domain.content.welcome import Welcome, welcome_to_json
from domain.messages.message import Message
from domain.recipients.consent import may_choose_for_chat
from domain.recipients.languages import is_in_use, offered
from domain.senders.routes import DEFAULT_BOT, command_in, is_group
from domain.states import Preference, Reason
from domain.text.formatted import Text
from domain.text.locales import DEFAULT_LOCALE
from domain.text.words import Words, words
from domain.updates.forwarding import Place


@dataclass(frozen=True, slots=True, kw_only=True)
class ChatContext:
    conn: Conn
    settings: Settings
    members: Members
    now: datetime
    bot: str
    chat_id: int
    # The chat's own id for a channel's post, and for an administrator who stays anonymous.
    user_id: int
    user: User | None = None
    thread_id: int | None = None
    # Only of an update that the application forwarded. Those come in any order.
    place: Place | None = None

    @property
    def has_commands(self) -> bool:
        """False in a bot that the application runs, where /settings and the rest are not Tellwell's."""
        return self.place is None

    @property
    def is_private(self) -> bool:
        return not is_group(self.chat_id)

    @property
    def actor(self) -> str:
        return f"telegram:{self.user_id}"

    @property
    def user_name(self) -> str | None:
        """Their first name, or else their @username."""
        return self.user.name if self.user else None

    def locale(self) -> str:
        """That of the recipient whose chat this is, or in an unconnected chat the one that is spoken there."""
        here = self.occupants()
        return str(here.settings["locale"]) if here.linked else self.spoken_locale() or DEFAULT_LOCALE

    def spoken_locale(self) -> str | None:
        """The one given to an unconnected chat's address, or else that of the user's Telegram."""
        here = self.occupants()
        given = locales.given(self.conn, here.ids[0]) if here.ids and not here.linked else None
        return given or self._language_code()

    def _language_code(self) -> str | None:
        code = self.user.language_code if self.user else None
        return code if code and is_in_use(code, self.settings.languages) else None

    def words(self) -> Words:
        return words(self.locale(), self.settings.languages)

    def user_words(self) -> Words:
        """For what only the user sees, such as the answer to a press. In a group, members' languages differ."""
        own = None if self.user_id == self.chat_id else self._language_code()
        return words(own or self.locale(), self.settings.languages)

    def command(self, name: str) -> str:
        credential = None if self.is_private else credentials.current(self.conn, self.bot)
        return command_in(name, credential["username"] if credential else None, is_private=self.is_private)

    def member_status(self) -> str | None:
        if self.user_id == self.chat_id:
            return "administrator"
        # Anyone may write in the name of a channel of their own.
        return "member" if is_group(self.user_id) else self.members.status(self.chat_id, self.user_id)

    def refusal(self, reader: Words) -> str | None:
        """Why the user may not change what this chat gets, if they may not."""
        if self.is_private and self.user_id != self.chat_id:
            return reader.gettext("These settings are someone else's.")
        status = None if self.is_private else self.member_status()
        if may_choose_for_chat(is_private_chat=self.is_private, member_status=status):
            return None
        if status is None:
            return reader.gettext(
                "Telegram did not say whether you are an administrator here, so nothing has changed. Try again."
            )
        return reader.gettext("Only an administrator can switch this chat's notifications off or on.")

    def may_choose(self) -> bool:
        """Someone who may not is told why."""
        refusal = None if self.is_private else self.refusal(self.words())
        if refusal:
            self.reply(refusal)
        return refusal is None

    def ensure_recipient(self) -> None:
        """With nobody linked, the settings are those of the chat's address."""
        here = self.occupants()
        if not here.linked:
            address = next(iter(here.ids), f"chat:{self.chat_id}")
            calls.change_recipient(self.conn, address, {}, actor=self.actor)
            # The menu names a language, so that must be the one in which notifications come.
            if spoken := self.spoken_locale():
                locales.give_unless_given(self.conn, address, spoken, actor=self.actor)

    def subscriptions(self) -> list[Subscription]:
        return subscriptions.of_chat(self.conn, self.occupants())

    def occupants(self) -> people.Occupants:
        return people.occupants(self.conn, self.bot, self.chat_id)

    def view(self) -> menu.View:
        here = self.occupants()
        muted = [kind for each in here.accounts for kind in each["muted"]]
        return menu.View(
            here.accounts,
            catalog.kinds_in_use(self.conn, here.ids, also=muted),
            people.timezones(self.conn),
            self.now,
            self.words(),
            offered(self.settings.languages),
            here.snoozed_until,
            self.subscriptions(),
        )

    def inbox_url(self) -> str | None:
        """None if no page is known that a phone could open."""
        if self.settings.inbox_url or not self.settings.public_url:
            return self.settings.inbox_url
        url = f"{self.settings.public_url}/inbox/{tickets.for_inbox(self.conn, self.bot, self.chat_id, self.now)}"
        return url if self.bot == DEFAULT_BOT else f"{url}?bot={self.bot}"

    def inbox(self, cursor: str | None = None) -> Message:
        here = self.occupants()
        page = people.inbox(self.conn, here, cursor=cursor, limit=inbox.ENTRIES)
        listed = inbox.listing(page, self.words(), here.settings["timezone"], is_first=cursor is None)
        # The application's bot would take a press for one of its own.
        return listed if self.has_commands else replace(listed, buttons=())

    def latest_reply(self) -> Message | None:
        recipient = next(iter(self.occupants().ids), None)
        return replies.latest(self.conn, self.bot, self.now, chat_id=self.chat_id, recipient=recipient)

    def reply(self, message: Message | str) -> None:
        """Queued with the update's other effects, so that all of them happen once, and within the chat's pace."""
        replies.queue_reply(
            self.conn,
            self.bot,
            Message(Text(message)) if isinstance(message, str) else message,
            self.now,
            chat_id=self.chat_id,
            thread_id=self.thread_id,
            recipient=next(iter(self.occupants().ids), None),
        )

    def reply_unless_just_said(self, text: str) -> None:
        recipient = next(iter(self.occupants().ids), None)
        last = replies.just_said(self.conn, self.bot, self.now, chat_id=self.chat_id, recipient=recipient)
        if last is None or last.text.text != text:
            self.reply(text)

    def pause(self, reason: Reason) -> None:
        if self._is_latest():
            endpoints.pause(self.conn, self.bot, str(self.chat_id), reason, self.now)

    def resume(self, *, greet: bool = True) -> None:
        """The bot can write here. A person who had been paused gets one message, in place of any backlog."""
        was_paused = self._is_latest() and endpoints.resume(self.conn, self.bot, str(self.chat_id), self.now)
        if not (was_paused and greet and self.is_private):
            return
        here = self.occupants()
        # Someone who never linked to the application's bot knows nothing of an inbox.
        if here.recipients and (here.linked or self.has_commands):
            listening = next((r for r in here.recipients if r["preference"] != Preference.OFF), here.recipients[0])
            welcome = Welcome(url) if (url := self.inbox_url()) else Welcome(listing=self.inbox())
            payload = welcome_to_json(welcome, str(self.chat_id))
            replies.queue_welcome(self.conn, self.bot, listening["id"], payload, self.now)

    def _is_latest(self) -> bool:
        return self.place is None or forwarding.take_as_latest(self.conn, self.bot, str(self.chat_id), self.place)
