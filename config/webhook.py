"""The settings of the webhook, each with its check."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import AfterValidator, SecretStr

from config.fields import checked_by, web_url
from config.tokens import fingerprint
from domain.changes.types import chosen_types


@dataclass(frozen=True, slots=True)
class Webhook:
    url: str = field(repr=False)
    keys: tuple[bytes, ...] = field(repr=False)
    # None means every type of change.
    types: frozenset[str] | None

    @property
    def fingerprint(self) -> str:
        return fingerprint(repr((self.url, self.keys, sorted(self.types or ()))))

    def wants(self, type: str) -> bool:
        return self.types is None or type in self.types


# A receiver's URL often has a password or a token in it.
WebhookUrl = Annotated[SecretStr, AfterValidator(lambda url: SecretStr(web_url(url.get_secret_value())))]
WebhookTypes = Annotated[str, checked_by(chosen_types)]
