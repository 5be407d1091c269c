"""Every setting of the service, with its default, and reading them from the environment.

The string under a field is its meaning in docs/settings.md, which `./run generate` writes.
"""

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
from config.env_file import env_file, require_named_file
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
    """`$XDG_STATE_HOME/tellwell`, or `~/.local/state/tellwell`"""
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
    """The **state folder**, for the embedded database and generated keys."""
    api_port: Port = 8080
    """The HTTP API's port."""
    console_port: Port = 8501
    """The console's port."""
    sandbox_port: Port = 8081
    """The port of the demo's sandbox."""
    gateway_port: Port = 8082
    """The gateway's port. `up` starts the gateway only if this is set."""


class Settings(Places):
    bot_token: Token | None = None
    """The token of the bot `default`, from @BotFather."""
    bot_token_file: AbsolutePath | None = None
    """A file that holds the token instead, read every second."""
    updates: Updates = "poll"
    """Or `forwarded`, if your application already runs the bot `default`."""
    # The fields of `FurtherBot` are the settings BOTS__NAME__TOKEN and so on.
    bots: dict[BotName, FurtherBot] = {}
    secret_key: SecretStr | None = Field(None, min_length=SHORTEST_SECRET_KEY)
    """32 or more random characters that encrypt stored bots' tokens. If unset, `secret-key` is generated in the
    state folder."""
    secret_key_file: AbsolutePath | None = None
    """A file that holds `SECRET_KEY` instead."""
    telegram_url: BaseUrl = "https://api.telegram.org"
    """The Bot API's base URL."""
    telegram_proxy: ProxyUrl | None = None
    """An `http`, `https`, `socks5` or `socks5h` URL. If unset, the usual proxy variables apply."""
    database_url: DatabaseUrl | None = Field(
        None, validation_alias=AliasChoices(PREFIX + "DATABASE_URL", "DATABASE_URL")
    )
    """A `postgresql://` URL; plain `DATABASE_URL` works too. If unset, the embedded database runs."""
    pgbouncer: bool = False
    """Whether `DATABASE_URL` leads to PgBouncer in transaction mode."""
    kinds_dir: AbsolutePath | None = None
    """The folder of your own kinds and templates."""
    languages: Languages = None
    """Limits the languages of Tellwell's own words, as in `en,de`."""

    remote_api_url: BaseUrl | None = Field(None, validation_alias=PREFIX + "API_URL")
    """The API that `tellwell send` calls from another machine."""
    api_key: SecretStr | None = None
    """Admin keys, separated by commas. If unset, `api-key` is generated in the state folder."""
    api_key_file: AbsolutePath | None = None
    """A file of admin keys instead, read on every request."""
    api_host: str = "127.0.0.1"
    """Where the HTTP API listens."""
    console_host: str = "127.0.0.1"
    """Where the console listens."""
    gateway_host: str = "127.0.0.1"
    """Where the gateway listens."""
    gateway_wait: float = Field(3, ge=0, le=300)
    """Seconds that the gateway's callers wait for Telegram's response."""
    inbox_url: WebUrl | None = None
    """Your application's notifications page, which the bot links to."""
    public_url: BaseUrl | None = None
    """Where people reach the API's inbox, answer and unsubscribe pages."""
    replies: Annotated[Literal["off", "keep"], AnyCase] = "off"
    """Or `keep`, to store what people write to the bot."""
    support_contact: str | None = Field(None, max_length=500)
    """Whom the bot names when it does not pass a reply on."""

    smtp_url: SmtpUrl | None = None
    """`smtp://user:password@host:port` for STARTTLS, or `smtps://` for TLS."""
    email_from: EmailFrom | None = None
    """Required with `SMTP_URL`, as in `Club <club@example.org>`."""
    email_rate_per_second: Rate = 10
    """The mail server's rate limit."""
    email_connections: int = Field(2, ge=1, le=100)
    """Each worker's connections to the mail server, up to 100."""
    # RFC 5321 advises 10 minutes: a server may scan a mail before it answers, and giving up risks a duplicate.
    email_answer_timeout: Positive = 600
    """Seconds to wait for the server to accept a mail."""

    check_url: WebUrl | None = None
    """Your application's live check."""
    check_secret: WebhookSecret | None = None
    """Signs live checks, and has the form of `WEBHOOK_SECRET`."""
    check_timeout: float = Field(5, gt=0, le=60)
    """Seconds to wait for a live check."""

    webhook_url: WebhookUrl | None = None
    """Where changes are posted. Any `user:password@` becomes basic authentication."""
    webhook_secret: WebhookSecret | None = None
    """`whsec_` and 24 or more random bytes in base64. Separate several with commas."""
    webhook_types: WebhookTypes | None = None
    """Limits what is posted, as in `action.answered,recipient.*`."""

    rate_per_second: Rate = 30
    """Each bot's rate limit, over all workers."""
    paid_rate_per_second: Rate = 1000
    """The rate limit of paid broadcasts."""
    chat_rate_per_second: Positive = 1
    """Each chat's rate limit, counted from its last response."""
    group_rate_per_minute: Positive = 20
    """Each group's or Telegram channel's rate limit."""
    concurrency: int = Field(64, ge=1, le=1000)
    """Requests that one worker keeps in flight for each sender."""
    connect_timeout: Positive = 5
    """Seconds to wait for a connection."""
    read_timeout: Positive = 15
    """Seconds to wait for a response. Telegram may send after 8 s, so a short timeout makes duplicates."""

    markup: Annotated[Literal["entities", "markdownv2"], AnyCase] = "entities"
    """Or `markdownv2`: how formatting is sent to Telegram."""
    max_parts: int = Field(5, ge=1, le=100)
    """A text that needs more messages goes as a document."""
    retention_days: int = Field(90, ge=1, le=36500)
    """How long finished deliveries and changes are kept."""
    content_days: int | None = Field(None, ge=1, le=36500)
    """When a finished event's content and inbox entries are deleted."""
    alarm_urls: SecretStr | None = None
    """Apprise URLs for alarms, separated by spaces."""
    alarm_interval: float = Field(10, ge=0.1, le=3600)
    """Seconds between the alarms' checks."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    """Or `debug`, `warning` or `error`."""
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"
    """Or `json`, an object on each line."""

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


def load(settings: type[S], *, file_may_be_new: bool = False) -> S:
    """From the environment, and from `.env` or the file that TELLWELL_ENV_FILE names."""
    if not file_may_be_new:
        require_named_file()
    try:
        return settings(_env_file=env_file())
    except ValidationError as error:
        problems = (
            f"{_variable(each['loc'])}: " + each["msg"].removeprefix("Value error, ").replace("Input should", "should")
            for each in error.errors()
        )
        raise SettingsError("\n".join(problems)) from None
    except UnicodeDecodeError:
        raise SettingsError(f"{env_file()} is not UTF-8 text. Save it again as UTF-8.") from None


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
