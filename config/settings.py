"""Every setting of the service, with its default, and reading them from the environment."""

import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import AliasChoices, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from config.bots import BotName, BotSettings, FurtherBot, Updates
from config.env_file import env_file
from config.errors import PREFIX, SettingsError
from config.fields import (
    AbsolutePath,
    AnyCase,
    BaseUrl,
    DatabaseUrl,
    Languages,
    Port,
    Positive,
    Rate,
    Token,
    WebhookSecret,
    WebUrl,
    signing_keys,
)
from config.mail import Author, EmailFrom, SmtpServer, SmtpUrl, parse_author, parse_smtp_url
from config.proxy import Proxy, ProxyUrl, proxy_for
from config.webhook import Webhook, WebhookTypes, WebhookUrl
from domain.changes.types import chosen_types
from domain.senders.pace import Rates
from domain.senders.routes import DEFAULT_BOT

SHORTEST_SECRET_KEY = 32
Key = Literal["api_key", "secret_key"]
S = TypeVar("S", bound="Places")


def _default_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "tellwell"


class Places(BaseSettings):
    """Where Tellwell keeps its state and listens: all that the demo takes from the environment."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        env_nested_delimiter="__",
        extra="ignore",
        frozen=True,
        validate_by_name=True,
    )

    state_dir: AbsolutePath = Field(default_factory=_default_state_dir)
    api_port: Port = 8080
    console_port: Port = 8501
    sandbox_port: Port = 8081
    # `up` starts the gateway only if this is given.
    gateway_port: Port = 8082


class Settings(Places):
    bot_token: Token | None = None
    bot_token_file: AbsolutePath | None = None
    updates: Updates = "poll"
    bots: dict[BotName, FurtherBot] = {}
    secret_key: SecretStr | None = Field(None, min_length=SHORTEST_SECRET_KEY)
    secret_key_file: AbsolutePath | None = None
    telegram_url: BaseUrl = "https://api.telegram.org"
    telegram_proxy: ProxyUrl | None = None
    database_url: DatabaseUrl | None = Field(
        None, validation_alias=AliasChoices(PREFIX + "DATABASE_URL", "DATABASE_URL")
    )
    pgbouncer: bool = False
    kinds_dir: AbsolutePath | None = None
    languages: Languages = None

    # For `tellwell send` on another machine.
    remote_api_url: BaseUrl | None = Field(None, validation_alias=PREFIX + "API_URL")
    api_key: SecretStr | None = None
    api_key_file: AbsolutePath | None = None
    api_host: str = "127.0.0.1"
    console_host: str = "127.0.0.1"
    gateway_host: str = "127.0.0.1"
    gateway_wait: float = Field(3, ge=0, le=300)
    inbox_url: WebUrl | None = None
    public_url: BaseUrl | None = None
    replies: Annotated[Literal["off", "keep"], AnyCase] = "off"
    support_contact: str | None = Field(None, max_length=500)

    smtp_url: SmtpUrl | None = None
    email_from: EmailFrom | None = None
    email_rate_per_second: Rate = 10
    email_connections: int = Field(2, ge=1, le=100)
    # RFC 5321 advises 10 minutes: a server may scan a mail before it answers, and giving up risks a duplicate.
    email_answer_timeout: Positive = 600

    check_url: WebUrl | None = None
    check_secret: WebhookSecret | None = None
    check_timeout: float = Field(5, gt=0, le=60)

    webhook_url: WebhookUrl | None = None
    webhook_secret: WebhookSecret | None = None
    webhook_types: WebhookTypes | None = None

    rate_per_second: Rate = 30
    paid_rate_per_second: Rate = 1000
    chat_rate_per_second: Positive = 1
    group_rate_per_minute: Positive = 20
    concurrency: int = Field(64, ge=1, le=1000)
    connect_timeout: Positive = 5
    read_timeout: Positive = 15

    markup: Annotated[Literal["entities", "markdownv2"], AnyCase] = "entities"
    max_parts: int = Field(5, ge=1, le=100)
    retention_days: int = Field(90, ge=1, le=36500)
    content_days: int | None = Field(None, ge=1, le=36500)
    alarm_urls: SecretStr | None = None
    alarm_interval: float = Field(10, ge=0.1, le=3600)
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"

    @property
    def rates(self) -> Rates:
        return Rates(
            bot_per_second=self.rate_per_second,
            paid_per_second=self.paid_rate_per_second,
            chat_per_second=self.chat_rate_per_second,
            group_per_minute=self.group_rate_per_minute,
        )

    def rates_at(self, rate_per_second: int | None) -> Rates:
        """For a bot that may have a rate of its own."""
        return replace(self.rates, bot_per_second=rate_per_second or self.rate_per_second)

    @property
    def lease_seconds(self) -> float:
        """Longer than a request can take, so that only a dead or frozen worker loses its lease."""
        return max(30, self.connect_timeout + self.read_timeout + 10)

    @property
    def wants_gateway(self) -> bool:
        return "gateway_port" in self.model_fields_set

    @property
    def api_url(self) -> str:
        return self.public_url or f"http://127.0.0.1:{self.api_port}"

    @property
    def default_bot(self) -> BotSettings:
        return BotSettings(DEFAULT_BOT, self.bot_token, self.bot_token_file, self.rates, self.updates == "poll")

    @property
    def all_bots(self) -> list[BotSettings]:
        """Those from the settings; `Roster` adds the stored ones. `default` is among them only if it has a token."""
        found = [self.default_bot] if self.bot_token or self.bot_token_file else []
        for name, bot in sorted(self.bots.items()):
            rates = self.rates_at(bot.rate_per_second)
            found.append(BotSettings(name, bot.token, bot.token_file, rates, bot.updates == "poll"))
        return found

    def current_token(self) -> str:
        return self.default_bot.current_token()

    def smtp_server(self) -> SmtpServer:
        if self.smtp_url is None:
            raise SettingsError(f"{PREFIX}SMTP_URL is not set, and e-mail needs it.")
        return parse_smtp_url(self.smtp_url.get_secret_value())

    def email_author(self) -> Author:
        if self.email_from is None:
            raise SettingsError(f"{PREFIX}EMAIL_FROM is not set, and {PREFIX}SMTP_URL needs it: whom mails are from.")
        return parse_author(self.email_from)

    def proxy(self) -> Proxy | None:
        return proxy_for(self.telegram_url, self.telegram_proxy)

    def check_keys(self) -> tuple[bytes, ...]:
        if self.check_secret is None:
            raise SettingsError(f"{PREFIX}CHECK_SECRET is not set, and {PREFIX}CHECK_URL needs it for signing.")
        return signing_keys(self.check_secret.get_secret_value())

    def webhook(self) -> Webhook | None:
        if self.webhook_url is None:
            return None
        if self.webhook_secret is None:
            raise SettingsError(f"{PREFIX}WEBHOOK_SECRET is not set, and {PREFIX}WEBHOOK_URL needs it for signing.")
        types = None if self.webhook_types is None else chosen_types(self.webhook_types)
        keys = signing_keys(self.webhook_secret.get_secret_value())
        return Webhook(self.webhook_url.get_secret_value(), keys, types)

    def api_keys(self) -> list[str]:
        """The keys that open the API. A file of them is read on every call, so rotating needs no restart."""
        if keys := self.read_key("api_key").decode("utf-8-sig", "replace").replace(",", " ").split():
            return keys
        raise SettingsError(f"{self.key_source('api_key')} holds no key")

    def key_source(self, name: Key) -> str | Path:
        """The variable that gives the key, or else the file that Tellwell makes for itself."""
        given = (PREFIX + each.upper() for each in (f"{name}_file", name) if getattr(self, each) is not None)
        return next(given, self.state_dir / name.replace("_", "-"))

    def read_key(self, name: Key) -> bytes:
        source, file = self.key_source(name), getattr(self, f"{name}_file")
        try:
            if isinstance(source, Path):
                _ensure_key_file(file := source)
            return bytes(file.read_bytes() if file else os.fsencode(getattr(self, name).get_secret_value()))
        except OSError as error:
            raise SettingsError(f"{source}: {error.strerror}") from None


def load(settings: type[S]) -> S:
    """From the environment, and from `.env` or the file that TELLWELL_ENV_FILE names."""
    try:
        return settings(_env_file=env_file())
    except ValidationError as error:
        problems = (
            f"{_variable(each['loc'])}: " + each["msg"].removeprefix("Value error, ").replace("Input should", "should")
            for each in error.errors()
        )
        raise SettingsError("\n".join(problems)) from None
    except UnicodeDecodeError:
        raise SettingsError(".env is not UTF-8 text. Save it again as UTF-8.") from None


def _variable(place: tuple[int | str, ...]) -> str:
    return PREFIX + "__".join(str(step) for step in place if step != "[key]").upper().removeprefix(PREFIX)


def _ensure_key_file(path: Path) -> None:
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    # Linked into place whole, so that processes which start together agree on one key.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        path.hardlink_to(draft.name)
