"""The types of single settings, each with its check."""

import base64
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from config.tokens import TOKEN, TOKEN_SHAPE
from domain.text.locales import DEFAULT_LOCALE, fallbacks, known_locale


def _languages(value: object) -> tuple[str, ...]:
    typed = value if isinstance(value, list | tuple) else str(value).replace(",", " ").split()
    names = [next(iter(fallbacks(str(each))), "") for each in typed]
    if not all(name and "_" not in name and known_locale(name) for name in names):
        raise ValueError("must be codes of languages, without regions, such as en,de")
    return tuple(dict.fromkeys((DEFAULT_LOCALE, *names)))


Languages = Annotated[Annotated[tuple[str, ...], BeforeValidator(_languages)] | None, NoDecode]


def checked_by(parse: Callable[[str], object]) -> AfterValidator:
    """For a setting that is kept as it was given, and parsed where it is used."""

    def check(value: str | SecretStr) -> str | SecretStr:
        parse(value.get_secret_value() if isinstance(value, SecretStr) else value)
        return value

    return AfterValidator(check)


def _token(value: SecretStr) -> SecretStr:
    token = value.get_secret_value().strip()
    if not TOKEN.fullmatch(token):
        raise ValueError(TOKEN_SHAPE)
    return SecretStr(token)


def web_url(value: str) -> str:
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


def signing_keys(secrets: str) -> tuple[bytes, ...]:
    """From one secret, or several with commas between them."""
    texts = [each.strip().removeprefix("whsec_").rstrip("=") for each in secrets.split(",")]
    if not all(re.fullmatch(r"[A-Za-z0-9+/]{32,}", text) and len(text) % 4 != 1 for text in texts):
        raise ValueError(
            "must be whsec_ and 24 or more random bytes in base64: whsec_$(openssl rand -base64 32). "
            "Put a comma between several"
        )
    return tuple(base64.b64decode(text + "==") for text in texts)


Token = Annotated[SecretStr, AfterValidator(_token)]
WebUrl = Annotated[str, AfterValidator(web_url)]
BaseUrl = Annotated[WebUrl, AfterValidator(lambda url: url.rstrip("/"))]
Port = Annotated[int, Field(ge=1, le=65535)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
AnyCase = BeforeValidator(lambda value: str(value).strip().lower())
Rate = Annotated[int, Field(ge=1, le=1_000_000)]
DatabaseUrl = Annotated[SecretStr, AfterValidator(_database_url)]
WebhookSecret = Annotated[SecretStr, checked_by(signing_keys)]
