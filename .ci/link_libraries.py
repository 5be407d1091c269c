"""link_libraries.py FOLDER PROJECT...: links into the folder the installed libraries that the projects require.

That takes a moment, where installing them again takes a minute. Nothing else is linked, so an import that
only the development tools satisfy still fails.
"""

import shutil
import sys
from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def required_by(projects: Iterable[Requirement]) -> set[str]:
    waiting, seen = list(projects), set[tuple[str, str]]()
    while waiting:
        wanted = waiting.pop()
        for name, extra in {(canonicalize_name(wanted.name), extra) for extra in ("", *wanted.extras)} - seen:
            seen.add((name, extra))
            needs = map(Requirement, distribution(name).requires or [])
            waiting += [need for need in needs if need.marker is None or need.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def main(folder: str, *names: str) -> None:
    projects = [Requirement(name) for name in names]
    libraries = map(distribution, required_by(projects) - {canonicalize_name(each.name) for each in projects})
    entries = {file.parts[0]: library for library in libraries for file in library.files or []}
    for entry in entries.keys() - {"..", "__pycache__"}:
        source = str(entries[entry].locate_file(entry))
        # uv does not count a linked record as an installation.
        if entry.endswith(".dist-info"):
            shutil.copytree(source, Path(folder, entry))
        else:
            Path(folder, entry).symlink_to(source)


if __name__ == "__main__":
    main(*sys.argv[1:])
