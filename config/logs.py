"""Logging, with secrets removed."""

import json
import logging
import re
import sys
import traceback
from datetime import UTC, datetime
from pathlib import Path

from config.settings import Settings

_SECRETS = re.compile(
    r"(?<=bot)[0-9]+(?::|%3A)[\w-]+|[0-9]{3,}(?::|%3A)[\w-]{20,}|(?<=://)[^/\s@]+(?=@)|(?<=password=)\S+",
    re.IGNORECASE,
)


def redacted(text: str) -> str:
    return _SECRETS.sub("[hidden]", text)


def diagnostic(error: BaseException) -> str:
    """An error's type and place. Its message is left out, since that can quote a token or someone's text."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return type(error).__name__ + place


class LogFormatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields: dict[str, object] = dict(getattr(record, "fields", {}))
        trace = ""
        if record.exc_info and (error := record.exc_info[1]):
            fields["error"] = diagnostic(error)
            trace = "".join(traceback.format_tb(error.__traceback__))
        if self._as_json:
            entry = {"at": at, "level": record.levelname.lower(), "logger": record.name}
            entry |= {"message": record.getMessage()} | ({"trace": trace} if trace else {})
            return redacted(json.dumps(entry | fields, default=str))
        pairs = "".join(f" {name}={json.dumps(value, default=str)}" for name, value in fields.items())
        return redacted(f"{at} {record.levelname:<7} {record.getMessage()}{pairs}\n{trace}".rstrip())


def with_fields(**fields: object) -> dict[str, object]:
    """For a log call's `extra`."""
    return {"fields": fields}


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(LogFormatter(as_json=settings.log_format == "json"))
    # At their lower levels libraries log requests, queries and the text that they parse.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("tellwell").setLevel(settings.log_level.upper())
    logging.captureWarnings(True)
    sys.excepthook = lambda *info: logging.getLogger("tellwell").critical("Stopped by an error", exc_info=info)
