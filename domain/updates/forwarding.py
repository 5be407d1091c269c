"""A bot that the application runs, and whose updates it forwards."""

from collections.abc import Collection
from typing import NamedTuple

from domain.senders.routes import DEFAULT_BOT

# Messages bring links and returning people, callback queries bring choices, and my_chat_member brings blocks. Channel
# posts only reveal a channel's name, which sending to it does too.
NEEDED_UPDATES = ("message", "callback_query", "my_chat_member")


class Place(NamedTuple):
    """Orders updates as they happened. The date comes first, since after a quiet week the ids can start lower."""

    date: int
    update_id: int


def left_out(allowed_updates: Collection[str]) -> list[str]:
    """What Tellwell would miss with this `allowed_updates`. An empty one is Telegram's default, which has them all."""
    asked = {str(each).lower() for each in allowed_updates}
    return [each for each in NEEDED_UPDATES if asked and each not in asked]


def forwarded_setting(bot: str) -> str:
    return f"TELLWELL_{'' if bot == DEFAULT_BOT else f'BOTS__{bot.upper()}__'}UPDATES=forwarded"


def conflict_fix(bot: str) -> str:
    return (
        f"If the application runs this bot, set {forwarded_setting(bot)} and forward its updates to Tellwell. "
        "If not, stop the other poller or delete the webhook; Tellwell never deletes it."
    )
