"""Exit codes, and the error that ends a command with a plain message."""

NOT_SENT = 1
FAILED = 1
WRONG_USAGE = 2
UNCERTAIN = 3
# From sysexits.h, so that a service manager can tell which endings another start would cure.
RESTART_ME = 75
DO_NOT_RESTART = 78


class Stop(Exception):
    def __init__(self, message: str, code: int = FAILED) -> None:
        super().__init__(message)
        self.code = code
