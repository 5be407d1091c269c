"""What this process serves. Streamlit runs a script, which can be handed nothing, so it looks here."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from console.settings import ConsoleSettings
from db.connection import Pool


@dataclass(frozen=True, slots=True, kw_only=True)
class Deployment:
    pool: Pool
    settings: ConsoleSettings
    rate_per_second: int
    # By sender, for those that have a setting of their own.
    own_rates: Mapping[str, int] = field(default_factory=dict)
    is_demo: bool = False

    def rate_of(self, sender: str) -> int:
        return self.own_rates.get(sender, self.rate_per_second)

    @property
    def sign_in(self) -> str:
        return "demo" if self.is_demo else self.settings.console_sign_in


_current: Deployment | None = None


def install(deployment: Deployment) -> None:
    global _current
    _current = deployment


def current() -> Deployment:
    assert _current is not None, "the console is started by `tellwell console`"
    return _current
