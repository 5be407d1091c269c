"""Runs Tellwell's roles side by side, restarts those that fail, and stops them gently."""

from cli.supervisor.child import Role
from cli.supervisor.claims import StartError, listener, only_one, require_free_port
from cli.supervisor.loop import supervise
from cli.supervisor.signals import unwind_on_signals

__all__ = ["Role", "StartError", "listener", "only_one", "require_free_port", "supervise", "unwind_on_signals"]
