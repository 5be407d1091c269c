"""Starts `tellwell`. The other packages have common names, so this one makes sure that they are Tellwell's own."""

import sys

from tellwell_command import collisions, imports

# As cli.exits.DO_NOT_RESTART, which cannot be imported from a damaged installation.
_DO_NOT_RESTART = 78


def main() -> None:
    environment = imports.put_the_project_last()
    if collision := collisions.find(imports.HOME, environment):
        print(collision, file=sys.stderr, flush=True)
        if collision.has_damaged_tellwell:
            sys.exit(_DO_NOT_RESTART)
    sys.meta_path.insert(0, imports.OwnPackages())
    from cli import main as commands

    commands.main()
