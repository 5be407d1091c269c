"""The bridge's settings. `tellwell up` reads them, so nothing heavy is imported here."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from config import PREFIX, Settings, SettingsError, bot_id_of
from config.fields import AbsolutePath, BaseUrl, Positive, Token, checked_by
from domain.bridge.access import Allowlist

SHARED_TOKEN = (
    f"{PREFIX}BRIDGE_BOT_TOKEN belongs to the notification bot. Telegram lets only one process read a bot's "
    "updates, so the bridge needs a bot of its own: create another with @BotFather."
)
_SECRET_NAMES = (PREFIX, "DATABASE_URL", "PGPASS")


def _command(line: str) -> str:
    with suppress(ValueError):
        if shlex.split(line):
            return line
    raise ValueError("must be a command line, with its quotes closed")


def _names(listed: str) -> list[str]:
    return listed.replace(",", " ").split()


def _harmless_names(listed: str) -> str:
    if any(name.upper().startswith(_SECRET_NAMES) for name in _names(listed)):
        raise ValueError("must not pass Tellwell's own settings on to the agent")
    return listed


def _header_value(secret: SecretStr) -> SecretStr:
    value = secret.get_secret_value().strip()
    if not (value.isascii() and value.isprintable()):
        raise ValueError("must be one line of ASCII")
    return SecretStr(value)


class BridgeSettings(Settings):
    bridge_bot_token: Token | None = None
    """The token of the bridge's own bot."""
    bridge_allowlist: Annotated[str, checked_by(Allowlist.parse)] = ""
    """The admitted chat ids, user ids or `@usernames`, separated by commas."""
    bridge_allow_groups: bool = False
    """Whether the bridge works in groups."""
    bridge_group_prefix: str = Field("/cw", pattern=r"^/[a-z0-9_]{1,32}$")
    """What begins a prompt in a group."""

    bridge_workspace: AbsolutePath | None = None
    """The agent's folder, which an ACP agent requires."""
    bridge_model: str | None = None
    """The model of conversations that have chosen none."""
    bridge_turn_timeout: Positive = 3600
    """Seconds after which a turn is interrupted."""
    bridge_stale_after: Positive = 3600
    """Seconds after which an unseen turn is given up."""

    bridge_runtime_url: BaseUrl = "http://127.0.0.1:7878"
    """The CodeWhale server's address."""
    bridge_runtime_token: Annotated[SecretStr, AfterValidator(_header_value)] | None = None
    """Its token. Set either this or `BRIDGE_AGENT_COMMAND`."""
    bridge_mode: str = "agent"
    """CodeWhale's mode for new threads."""
    bridge_allow_shell: bool = True
    """Whether new CodeWhale threads get a shell."""
    bridge_trust_mode: bool = False
    """Whether they are in trust mode."""
    bridge_auto_approve: bool = False
    """Whether they skip approvals."""

    bridge_agent_command: Annotated[str, AfterValidator(_command)] | None = None
    """The ACP agent's command line, which no shell reads."""
    bridge_agent_env: Annotated[str, AfterValidator(_harmless_names)] = ""
    """Variables to pass to it from the environment, not from `.env`."""
    bridge_agent_one_at_a_time: bool = False
    """Whether it gets one prompt at a time."""
    bridge_approval_timeout: Positive = 300
    """Seconds until its request for approval is denied."""

    @property
    def allowlist(self) -> Allowlist:
        return Allowlist.parse(self.bridge_allowlist)

    @property
    def agent_env_names(self) -> list[str]:
        return _names(self.bridge_agent_env)

    @property
    def agent_errors_file(self) -> Path:
        return self.state_dir / "bridge-agent-errors.txt"

    def bridge_token(self) -> str:
        if self.bridge_bot_token is None:
            raise SettingsError(f"{PREFIX}BRIDGE_BOT_TOKEN is not set. Create a bot for the bridge with @BotFather.")
        return self.bridge_bot_token.get_secret_value()

    def check(self) -> None:
        """The rules that concern more than one setting."""
        bot_id = bot_id_of(self.bridge_token())
        if any(bot_id_of(bot.current_token()) == bot_id for bot in self.all_bots):
            raise SettingsError(SHARED_TOKEN)
        if (self.bridge_runtime_token is None) == (self.bridge_agent_command is None):
            raise SettingsError(
                f"Set exactly one of {PREFIX}BRIDGE_RUNTIME_TOKEN (for a CodeWhale server) "
                f"and {PREFIX}BRIDGE_AGENT_COMMAND (for an ACP agent)."
            )
        # There is no default, because the current folder is where .env keeps Tellwell's secrets.
        if self.bridge_agent_command and not (self.bridge_workspace and self.bridge_workspace.is_dir()):
            raise SettingsError(f"{PREFIX}BRIDGE_WORKSPACE must name the folder in which the ACP agent works.")
