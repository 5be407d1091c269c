"""Who is at the command line, for the history and the audit trail."""

import getpass
import os


def current_actor() -> str:
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):
        # A container often runs as a user id that has no name.
        return f"cli:{os.getuid()}"
