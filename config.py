"""Settings, and logging with secrets removed."""

import base64
import hashlib
import json
import logging
import os
import re
import secrets
import sys
import tempfile
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from domain.pace import Rates

PREFIX = "TELLWELL_"
_TOKEN = re.compile(r"[0-9]{1,18}:[A-Za-z0-9_-]+")
_TOKEN_SHAPE = "must look like 123456:ABC-def, as @BotFather gives it"
_SECRETS = re.compile(
    r"(?<=bot)[0-9]+(?::|%3A)[\w-]+|[0-9]{3,}(?::|%3A)[\w-]{20,}|(?<=://)[^/\s@]+(?=@)|(?<=password=)\S+",
    re.IGNORECASE,
)


class SettingsError(Exception):
    """A setting is missing or badly shaped. The message names it, and never repeats its value."""


def _token(value: SecretStr) -> SecretStr:
    token = value.get_secret_value().strip()
    if not _TOKEN.fullmatch(token):
        raise ValueError(_TOKEN_SHAPE)
    return SecretStr(token)


def _web_url(value: str) -> str:
    try:
        parts = urlsplit(value.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("must be a URL that starts with http:// or https://")
    return value.strip()


def _database_url(value: SecretStr) -> SecretStr:
    # SQLAlchemy applications name their driver in the URL that they share with Tellwell.
    url = re.sub(r"^postgres(ql)?\+\w+://", "postgresql://", value.get_secret_value().strip())
    if not url.startswith(("postgresql://", "postgres://")):
        raise ValueError("must be a URL that starts with postgresql://")
    return SecretStr(url)


def _webhook_key(secret: SecretStr) -> bytes:
    return base64.b64decode(secret.get_secret_value().strip().removeprefix("whsec_") + "==")


def _webhook_secret(value: SecretStr) -> SecretStr:
    text = value.get_secret_value().strip().removeprefix("whsec_").rstrip("=")
    if not re.fullmatch(r"[A-Za-z0-9+/]{32,}", text) or len(text) % 4 == 1:
        raise ValueError("must be whsec_ and 24 or more random bytes in base64: whsec_$(openssl rand -base64 32)")
    return value


def _default_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "tellwell"


Token = Annotated[SecretStr, AfterValidator(_token)]
WebUrl = Annotated[str, AfterValidator(_web_url)]
BaseUrl = Annotated[WebUrl, AfterValidator(lambda url: url.rstrip("/"))]
Port = Annotated[int, Field(ge=1, le=65535)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
AnyCase = BeforeValidator(lambda value: str(value).strip().lower())


class Places(BaseSettings):
    """Where Tellwell keeps its state and listens: all that the demo takes from the environment."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        validate_by_name=True,
    )

    state_dir: AbsolutePath = Field(default_factory=_default_state_dir)
    api_port: Port = 8080
    console_port: Port = 8501
    sandbox_port: Port = 8081


class Settings(Places):
    bot_token: Token | None = None
    bot_token_file: AbsolutePath | None = None
    telegram_url: BaseUrl = "https://api.telegram.org"
    database_url: Annotated[SecretStr, AfterValidator(_database_url)] | None = Field(
        None, validation_alias=AliasChoices(PREFIX + "DATABASE_URL", "DATABASE_URL")
    )
    pgbouncer: bool = False
    kinds_dir: AbsolutePath | None = None

    api_key: SecretStr | None = None
    api_key_file: AbsolutePath | None = None
    api_host: str = "127.0.0.1"
    console_host: str = "127.0.0.1"
    inbox_url: WebUrl | None = None
    public_url: BaseUrl | None = None

    check_url: WebUrl | None = None
    check_secret: Annotated[SecretStr, AfterValidator(_webhook_secret)] | None = None
    check_timeout: float = Field(5, gt=0, le=60)

    rate_per_second: int = Field(30, ge=1, le=1_000_000)
    paid_rate_per_second: int = Field(1000, ge=1, le=1_000_000)
    chat_rate_per_second: Positive = 1
    group_rate_per_minute: Positive = 20
    concurrency: int = Field(64, ge=1, le=1000)
    connect_timeout: Positive = 5
    read_timeout: Positive = 15

    markup: Annotated[Literal["entities", "markdownv2"], AnyCase] = "entities"
    max_parts: int = Field(5, ge=1, le=100)
    retention_days: int = Field(90, ge=1, le=36500)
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

    @property
    def lease_seconds(self) -> float:
        """Longer than a request can take, so that only a dead or frozen worker loses its lease."""
        return max(30, self.connect_timeout + self.read_timeout + 10)

    @property
    def api_url(self) -> str:
        return self.public_url or f"http://127.0.0.1:{self.api_port}"

    def current_token(self) -> str:
        """The token file is read on every call, so that replacing it needs no restart."""
        if self.bot_token_file is not None:
            try:
                token = self.bot_token_file.read_text(encoding="utf-8-sig", errors="replace").strip()
            except OSError as error:
                raise SettingsError(f"{PREFIX}BOT_TOKEN_FILE cannot be read: {error.strerror}") from None
            if not _TOKEN.fullmatch(token):
                raise SettingsError(f"{PREFIX}BOT_TOKEN_FILE: its content {_TOKEN_SHAPE}")
            return token
        if self.bot_token is None:
            raise SettingsError(
                f"{PREFIX}BOT_TOKEN is not set. Get a token from @BotFather, or try `tellwell demo` without one."
            )
        return self.bot_token.get_secret_value()

    def check_key(self) -> bytes:
        if self.check_secret is None:
            raise SettingsError(f"{PREFIX}CHECK_SECRET is not set, and {PREFIX}CHECK_URL needs it for signing.")
        return _webhook_key(self.check_secret)

    def api_keys(self) -> list[str]:
        """The keys that open the API. A file of them is read on every call, so rotating needs no restart."""
        if self.api_key is not None and self.api_key_file is None:
            listed = self.api_key.get_secret_value()
        else:
            try:
                if self.api_key_file is None:
                    _keep_secret(self.generated_key_file)
                listed = (self.api_key_file or self.generated_key_file).read_text("utf-8-sig", "replace")
            except OSError as error:
                raise SettingsError(f"{self.api_key_source}: {error.strerror}") from None
        if keys := listed.replace(",", " ").split():
            return keys
        raise SettingsError(f"{self.api_key_source} holds no key")

    @property
    def generated_key_file(self) -> Path:
        return self.state_dir / "api-key"

    @property
    def api_key_source(self) -> str:
        if self.api_key_file is not None:
            return PREFIX + "API_KEY_FILE"
        return str(self.generated_key_file) if self.api_key is None else PREFIX + "API_KEY"


S = TypeVar("S", bound=Places)


def load(settings: type[S]) -> S:
    """From the environment, and from `.env` or the file that TELLWELL_ENV_FILE names."""
    try:
        return settings(_env_file=os.environ.get(PREFIX + "ENV_FILE") or ".env")
    except ValidationError as error:
        problems = (
            f"{PREFIX}{str(each['loc'][0]).upper().removeprefix(PREFIX)}: "
            + each["msg"].removeprefix("Value error, ").replace("Input should", "should")
            for each in error.errors()
        )
        raise SettingsError("\n".join(problems)) from None
    except UnicodeDecodeError:
        raise SettingsError(".env is not UTF-8 text. Save it again as UTF-8.") from None


def _keep_secret(path: Path) -> None:
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    # Linked into place whole, so that processes which start together agree on one key.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        path.hardlink_to(draft.name)


def fingerprint(token: str) -> str:
    """Tells tokens apart without giving one away."""
    return hashlib.sha256(token.encode()).hexdigest()[:12]


def bot_id_of(token: str) -> int:
    return int(token.partition(":")[0])


def redacted(text: str) -> str:
    return _SECRETS.sub("[hidden]", text)


def diagnostic(error: BaseException) -> str:
    """An error's type and place. Its message is left out, since that can quote a token or someone's text."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + place


class LogFormatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields: dict[str, object] = dict(getattr(record, "fields", {}))
        trace = ""
        if record.exc_info and (error := record.exc_info[1]):
            fields["error"] = diagnostic(error)
            trace = "".join(traceback.format_tb(error.__traceback__))
        if self._as_json:
            entry = {"at": at, "level": record.levelname.lower(), "logger": record.name}
            entry |= {"message": record.getMessage()} | ({"trace": trace} if trace else {})
            return redacted(json.dumps(entry | fields, default=str))
        pairs = "".join(f" {name}={json.dumps(value, default=str)}" for name, value in fields.items())
        return redacted(f"{at} {record.levelname:<7} {record.getMessage()}{pairs}\n{trace}".rstrip())


def with_fields(**fields: object) -> dict[str, object]:
    """For a log call's `extra`."""
    return {"fields": fields}


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(LogFormatter(as_json=settings.log_format == "json"))
    # At their lower levels libraries log requests, queries and the text that they parse.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("tellwell").setLevel(settings.log_level.upper())
    logging.captureWarnings(True)
    sys.excepthook = lambda *info: logging.getLogger("tellwell").critical("Stopped by an error", exc_info=info)
