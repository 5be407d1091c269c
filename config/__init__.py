"""Settings, and logging with secrets removed."""

from config.bots import BotSettings
from config.errors import PREFIX, SettingsError
from config.logs import configure_logging, diagnostic, redacted, with_fields
from config.proxy import Proxy
from config.settings import Settings, load
from config.tokens import bot_id_of, fingerprint
from config.webhook import Webhook

__all__ = [
    "PREFIX",
    "BotSettings",
    "Proxy",
    "Settings",
    "SettingsError",
    "Webhook",
    "bot_id_of",
    "configure_logging",
    "diagnostic",
    "fingerprint",
    "load",
    "redacted",
    "with_fields",
]
