"""Other people's programs, installed once into a cache for the tests that run them."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tellwell-tests")


def _installed(packages, commands):
    """The folder that `commands(folder)` has filled, now or in an earlier run."""
    folder = _CACHE / hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    _CACHE.mkdir(parents=True, exist_ok=True)
    with (_CACHE / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            for command in commands(folder):
                subprocess.run(command, check=True, timeout=900)
            (folder / "complete").touch()
    return folder


def from_pypi(*packages):
    def commands(folder):
        python = folder / "bin/python"
        if shutil.which("uv"):
            install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", python, *packages]
            return [["uv", "venv", "-q", "--python", sys.executable, folder], install]
        return [[sys.executable, "-m", "venv", folder], [python, "-m", "pip", "install", "-q", *packages]]

    return _installed(packages, commands) / "bin"


def from_npm(*packages):
    if not shutil.which("npm") and not os.environ.get("CI"):
        pytest.skip("npm is not installed")
    install = ["npm", "install", "--no-audit", "--no-fund", "--no-package-lock", *packages, "--prefix"]
    return _installed(packages, lambda folder: [[*install, folder]]) / "node_modules"
