"""Writes settings into a `.env` file, which may be an application's too."""

import io
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from config.errors import PREFIX, SettingsError

_BYTE_ORDER_MARK = "\ufeff"


def env_file() -> Path:
    return Path(os.environ.get(PREFIX + "ENV_FILE") or ".env")


def require_named_file() -> None:
    """Without it the defaults would apply, and a command would quietly work on another database."""
    if os.environ.get(PREFIX + "ENV_FILE") and (not os.access(env_file(), os.R_OK) or env_file().is_dir()):
        raise SettingsError(f"{PREFIX}ENV_FILE: {env_file()} is not a file that can be read")


def names_in_file() -> list[str]:
    """The names of the entries that have a value. In a malformed line, a name can run together with a secret."""
    try:
        text = env_file().read_text("utf-8-sig", "replace") if env_file().is_file() else ""
    except OSError:
        return []
    return [re.split(r"[^\w-]", each.key or "")[0].upper() for each in parse_stream(io.StringIO(text)) if each.value]


def with_values(text: str, values: Mapping[str, str]) -> str:
    """Changes the entries that have these names, adds the others at the end, and keeps every other character."""
    mark = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    entries, missing = [], dict(values)
    for entry in parse_stream(io.StringIO(text.removeprefix(mark))):
        name, written = (entry.key or "").upper(), entry.original.string
        if name in values and entry.value != values[name]:
            before = re.match(r"\s*(export\s+)?", written)
            written = f"{before[0] if before else ''}{_entry(name, values[name])}{newline}"
        missing.pop(name, None)
        entries.append(written)
    kept = "".join(entries)
    gap = newline if missing and kept and not kept.endswith("\n") else ""
    return mark + kept + gap + "".join(_entry(name, value) + newline for name, value in missing.items())


def _entry(name: str, value: str) -> str:
    if re.fullmatch(r"[\w:/.@%+-]+", value):
        return f"{name}={value}"
    return "{}='{}'".format(name, re.sub(r"(['\\])", r"\\\1", value))


def require_writable(path: Path) -> None:
    path = path.resolve()
    is_in_the_way = path.exists() and not (path.is_file() and os.access(path, os.W_OK))
    if is_in_the_way or not os.access(path.parent, os.W_OK):
        raise SettingsError(f"Cannot write the settings to {path}. Go to another folder, or set {PREFIX}ENV_FILE.")


def write_values(path: Path, values: Mapping[str, str]) -> None:
    """The file is replaced whole or not at all, and afterwards only its owner can read it."""
    path = path.resolve()
    try:
        text = path.read_bytes().decode() if path.exists() else ""
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".tellwell-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                file.write(with_values(text, values).encode())
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                # Under sudo, the file would otherwise become root's.
                os.chown(draft, path.stat().st_uid, -1)
            draft.replace(path)
    except OSError as error:
        raise SettingsError(f"Cannot write the settings to {path}: {error.strerror}.") from None
