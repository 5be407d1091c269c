"""The commands that Telegram's apps list, and /help."""

from collections.abc import Collection

from aiogram.methods import SetMyCommands
from aiogram.types import BotCommand

from domain.recipients.languages import offered
from domain.text.locales import DEFAULT_LOCALE
from domain.text.words import LANGUAGES, Words, translatable, words

DESCRIPTIONS = {
    "settings": translatable("Choose what you get, and when"),
    "inbox": translatable("See your current notifications"),
    "language": translatable("Change the language"),
    "snooze": translatable("Have quiet for a while"),
    "stop": translatable("Switch all notifications off"),
    "help": translatable("What this bot does"),
}


def described(reader: Words, among: Collection[str] | None) -> dict[str, str]:
    has_a_choice = len(offered(among)) > 1
    return {name: reader.gettext(text) for name, text in DESCRIPTIONS.items() if name != "language" or has_a_choice}


def command_lists(among: Collection[str] | None) -> list[SetMyCommands]:
    """A language that is not in use gets English, since Telegram would keep the list of an earlier run."""
    return [
        SetMyCommands(
            commands=[
                BotCommand(command=name, description=text)
                for name, text in described(words(language, among), among).items()
            ],
            language_code=None if language == DEFAULT_LOCALE else language,
        )
        for language in LANGUAGES
    ]
