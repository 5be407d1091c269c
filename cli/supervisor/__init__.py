"""Runs a Procfile's processes side by side, restarts those that fail, and stops them gently."""

from cli.supervisor.child import GUARD, HEALTHY_AFTER_SECONDS, RESTART_DELAYS
from cli.supervisor.errors import StartError
from cli.supervisor.locks import only_one
from cli.supervisor.loop import POLL_SECONDS, supervise
from cli.supervisor.ports import require_free_port
from cli.supervisor.procfile import PROCFILE, read_procfile
from cli.supervisor.signals import unwind_on_signals

__all__ = [
    "GUARD",
    "HEALTHY_AFTER_SECONDS",
    "POLL_SECONDS",
    "PROCFILE",
    "RESTART_DELAYS",
    "StartError",
    "only_one",
    "read_procfile",
    "require_free_port",
    "supervise",
    "unwind_on_signals",
]
