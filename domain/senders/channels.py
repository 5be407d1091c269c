"""A channel is a sort of sender: Telegram, e-mail, or a plug-in's. All that differs between them is here."""

import math
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache

from domain.senders.pace import Rates
from domain.senders.routes import DEFAULT_BOT, EMAIL, TELEGRAM, is_group
from domain.states import Reason


@dataclass(frozen=True, slots=True, kw_only=True)
class Wording:
    """How staff and recipients are told of a channel. `{name}` stands for a sender's name."""

    heading: str = "Channel {name}"
    title: str = "the channel {name}"
    # The nouns for the far end, for what sends, and for where it sends.
    server: str = "the server"
    sender: str = "the sender"
    place: str = "address"
    # For replies to recipients.
    server_to_recipients: str = "the server that passes our messages on"
    means: str = "through {name}"
    where_to_look: str = ""
    # For problems. `{title}` stands for the sender's title.
    refuses: str = "The server of {title} refuses Tellwell"
    when_refused: str = "Check the plug-in's credentials."
    when_unreachable: str = "Check the workers' network."
    asks: str = "{title} asked Tellwell"
    rate_setting: str = "TELLWELL_RATE_PER_SECOND"


@dataclass(frozen=True, slots=True, kw_only=True)
class Channel:
    """The defaults are those of a plug-in's channel."""

    name: str
    # Its senders are bots, and its addresses are Telegram's chats, which can be groups and have `chat:` recipients.
    has_bots: bool = False

    # Limits and rates.
    splits_long_texts: bool = True
    has_paid_lane: bool = False
    probe_every: timedelta = timedelta(minutes=10)
    unreachable: Reason = Reason.SENDER_UNREACHABLE

    # What it can carry. The bytes are those of one message's attachments together, and None means no attachments.
    attachment_bytes: float | None = None
    # A file is uploaded once and then sent by its id, and each file of an album counts against the rate.
    uploads_files: bool = False
    shows_choices: bool = False
    # It has a link for each choice, to a page that asks for a confirmation.
    links_to_choices: bool = False
    # A sent message can be replaced by a new version, pinned or deleted.
    replaces_messages: bool = False

    words: Wording = Wording()

    def is_private_chat(self, address: str) -> bool:
        return self.has_bots and not is_group(address)

    def rates(self, given: Rates) -> Rates:
        """Without bots there are no groups, whatever an address looks like."""
        return given if self.has_bots else replace(given, group_per_minute=math.inf)

    def most_parts(self, max_parts: int) -> int | None:
        """How many messages a long text may be cut into. None where a message takes any length."""
        return max_parts if self.splits_long_texts else None

    def title(self, sender: str) -> str:
        return "the bot" if sender == DEFAULT_BOT else self.words.title.format(name=sender)

    def rate_setting(self, sender: str) -> str:
        is_further_bot = self.has_bots and sender != DEFAULT_BOT
        return f"TELLWELL_BOTS__{sender.upper()}__RATE_PER_SECOND" if is_further_bot else self.words.rate_setting


_BUILT_IN = {
    TELEGRAM: Channel(
        name=TELEGRAM,
        has_bots=True,
        has_paid_lane=True,
        # So that a revoked token shows within a minute, even while nothing is sent.
        probe_every=timedelta(seconds=30),
        unreachable=Reason.TELEGRAM_UNREACHABLE,
        attachment_bytes=math.inf,
        uploads_files=True,
        shows_choices=True,
        replaces_messages=True,
        words=Wording(
            heading="Bot {name}",
            title="the bot {name}",
            server="Telegram",
            sender="the bot",
            place="chat",
            server_to_recipients="Telegram",
            means="in Telegram",
            refuses="Telegram refuses the account of {title}",
            when_refused="Ask @BotFather or Telegram's support why. A paid broadcast needs enough Stars.",
            when_unreachable="Check the workers' network and TELLWELL_TELEGRAM_URL.",
            asks="Telegram asked {title}",
        ),
    ),
    EMAIL: Channel(
        name=EMAIL,
        splits_long_texts=False,
        # In base64 that is the 25 MB which most mail servers take.
        attachment_bytes=18_000_000,
        links_to_choices=True,
        words=Wording(
            heading="E-mail",
            title="the mail server",
            means="by e-mail",
            where_to_look=" If it is not in your inbox, look in your spam folder.",
            refuses="The mail server refuses Tellwell",
            when_refused="Check TELLWELL_SMTP_URL, TELLWELL_EMAIL_FROM and the account's quota. "
            "If it is being throttled, lower TELLWELL_EMAIL_RATE_PER_SECOND or TELLWELL_EMAIL_CONNECTIONS.",
            when_unreachable="Check the workers' network and TELLWELL_SMTP_URL.",
            rate_setting="TELLWELL_EMAIL_RATE_PER_SECOND",
        ),
    ),
}


@lru_cache(maxsize=256)
def channel_of(name: str) -> Channel:
    return _BUILT_IN.get(name) or Channel(name=name)


def capitalized(words: str) -> str:
    """For a sentence that begins with one of a channel's nouns."""
    return words[:1].upper() + words[1:]
