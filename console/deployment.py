"""What this process serves. Streamlit runs a script, which can be handed nothing, so it looks here."""

from dataclasses import dataclass

from console.settings import ConsoleSettings
from db.connection import Pool


@dataclass(frozen=True, slots=True, kw_only=True)
class Deployment:
    pool: Pool
    settings: ConsoleSettings
    is_demo: bool = False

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
