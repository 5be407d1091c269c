"""What this process serves. Streamlit runs a script, which can be handed nothing, so it looks here."""

from dataclasses import dataclass

from config import Settings
from console.settings import ConsoleSettings
from db.core.connection import Pool
from domain.content.previewer import Previewer
from domain.text.templates import Templates


@dataclass(frozen=True, slots=True, kw_only=True)
class Deployment:
    pool: Pool
    settings: ConsoleSettings
    # For adding bots and keys.
    service: Settings
    is_demo: bool = False
    # For showing a message as it was sent. None if they could not be loaded.
    templates: Templates | None = None
    max_parts: int = Settings.model_fields["max_parts"].default

    @property
    def previewer(self) -> Previewer | None:
        return Previewer(self.templates, self.max_parts) if self.templates else None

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
