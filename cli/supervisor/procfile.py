"""Finds and reads the Procfile."""

import re
import shlex
import sys
from pathlib import Path

from cli.supervisor.errors import StartError

# The wheel puts it beside the packages, as the checkout does.
PROCFILE = Path(__file__).parents[2] / "Procfile"
# -P keeps the current folder off the path, as it is for the installed command.
_TELLWELL = (sys.executable, "-P", "-m", "tellwell_command")


def read_procfile(text: str) -> dict[str, list[str]]:
    """Each process's command, split as a shell would split it. No shell runs it."""
    processes: dict[str, list[str]] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if not line or line.startswith("#"):
            continue
        name, _, command = line.partition(":")
        try:
            argv = shlex.split(command)
        except ValueError:
            argv = []
        if not argv or not re.fullmatch(r"[\w-]+", name):
            raise StartError(f"Line {number} of the Procfile should look like 'worker: tellwell worker'.")
        if name in processes:
            raise StartError(f"Line {number} of the Procfile uses the name '{name}' again. Choose another.")
        processes[name] = [*_TELLWELL, *argv[1:]] if argv[0] == "tellwell" else argv
    return processes
