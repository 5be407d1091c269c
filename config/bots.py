"""The settings of one bot."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, SecretStr

from config.errors import PREFIX, SettingsError
from config.fields import AbsolutePath, AnyCase, Rate, Token
from config.tokens import TOKEN, TOKEN_SHAPE
from domain.senders.pace import Rates
from domain.senders.routes import DEFAULT_BOT, EMAIL, TELEGRAM, token_variable


def _further_name(name: str) -> str:
    if name == DEFAULT_BOT:
        raise ValueError(f"that bot's token is {PREFIX}BOT_TOKEN")
    return checked_name(name)


def checked_name(name: str) -> str:
    if name in (EMAIL, TELEGRAM):
        raise ValueError("that is the name of a channel. Give the bot another")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise ValueError("a bot's name has up to 40 of a-z, 0-9 and _, and starts with a letter")
    return name


BotName = Annotated[str, AfterValidator(_further_name)]
Updates = Annotated[Literal["poll", "forwarded"], AnyCase]


class FurtherBot(BaseModel, frozen=True):
    token: Token | None = None
    """The token of the further bot `NAME`."""
    token_file: AbsolutePath | None = None
    """A file that holds that token instead."""
    rate_per_second: Rate | None = None
    """The rate limit of the bot `NAME`, in place of `RATE_PER_SECOND`."""
    updates: Updates = "poll"
    """As `UPDATES`, for that bot."""


class NewBot(BaseModel, frozen=True, extra="forbid", strict=True):
    """What is given to add a bot at run time."""

    token: Annotated[Token, Field(strict=False, max_length=200)]
    updates: Updates = "poll"
    rate_per_second: Rate | None = None


@dataclass(frozen=True, slots=True)
class BotSettings:
    name: str
    token: SecretStr | None
    token_file: Path | None
    rates: Rates
    # False for a bot that the application runs, and whose updates it forwards.
    is_polled: bool = True
    # Added at run time. Storing it has already registered it and recorded its token's fingerprint.
    is_stored: bool = False

    def current_token(self) -> str:
        """The token file is read on every call, so that replacing it needs no restart."""
        variable = token_variable(self.name)
        if self.token_file is not None:
            try:
                token = self.token_file.read_text(encoding="utf-8-sig", errors="replace").strip()
            except OSError as error:
                raise SettingsError(f"{variable}_FILE cannot be read: {error.strerror}") from None
            if not TOKEN.fullmatch(token):
                raise SettingsError(f"{variable}_FILE: its content {TOKEN_SHAPE}")
            return token
        if self.token is None:
            raise SettingsError(
                f"{variable} is not set. Get a token from @BotFather, or try `tellwell demo` without one."
            )
        return self.token.get_secret_value()
