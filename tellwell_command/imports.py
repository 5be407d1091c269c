"""Decides what an import finds: Tellwell and its libraries first, and then the project that it was started in."""

import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

HOME = Path(__file__).resolve().parents[1]
PACKAGES = (
    *("actors", "alarms", "api", "bot", "bridge", "cli", "config"),
    *("console", "db", "domain", "gateway", "mail", "sandbox"),
)


class OwnPackages:
    """Unlike a place in sys.path, this holds whatever a plug-in or Streamlit later puts in front."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(HOME)]) if name in PACKAGES else None


def put_the_project_last() -> list[str]:
    """Returns the folders that stay in front, which are those of Python's environment.

    PYTHONPATH itself is left as it is, for the processes that Tellwell starts.
    """
    listed = os.environ.get("PYTHONPATH")
    given = {Path(each).resolve() for each in listed.split(os.pathsep)} if listed else set()
    # `python -m` begins the path with the current folder.
    if not sys.flags.safe_path:
        given.add(Path(sys.path[0]).resolve())
    project = [each for each in sys.path if Path(each).resolve() in given - {HOME}]
    environment = [each for each in sys.path if each not in project]
    sys.path[:] = [*environment, *project, *([str(Path.cwd())] if _has_a_plug_in(Path()) else [])]
    return environment


def _has_a_plug_in(folder: Path) -> bool:
    """One that somebody else left, as they could in /tmp, must not run with this user's rights."""
    for declaration in folder.glob("*-info/entry_points.txt"):
        with suppress(OSError):
            owners = {each.lstat().st_uid for each in (folder, declaration.parent, declaration)}
            if owners <= {0, os.geteuid()} and b"[tellwell.senders]" in declaration.read_bytes():
                return True
    return False
