"""Why nothing was started."""


class StartError(Exception):
    """The processes cannot be started. The message says why, and what to do."""
