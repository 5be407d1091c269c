"""Fails unless each dependency is installed at its lower bound. Another library can force a newer, untested one."""

import sys
from importlib.metadata import requires, version

from packaging.requirements import Requirement
from packaging.version import Version


def is_at_its_bound(need: Requirement) -> bool:
    """Where a release was withdrawn or never made, a later patch of it counts."""
    bounds = [Version(each.version).release for each in need.specifier if each.operator in (">=", "==")]
    installed = (*Version(version(need.name)).release, 0, 0)
    return any(installed[: max(len(bound), 2)] == (*bound, 0)[: max(len(bound), 2)] for bound in bounds)


def main() -> None:
    needs = [Requirement(each) for project in ("tellwell", "tellwell-client") for each in requires(project) or []]
    print(*sorted({f"{need.name}=={version(need.name)}" for need in needs}))
    if untested := [f"{need} is at {version(need.name)}" for need in needs if not is_at_its_bound(need)]:
        sys.exit("These have no lower bound, or one that cannot be installed:\n" + "\n".join(untested))


if __name__ == "__main__":
    main()
