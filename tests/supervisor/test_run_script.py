"""When `./run` installs. A stand-in for uv records each installation, so nothing is downloaded."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

FAKE_UV = """#!/bin/sh
echo chatter
if [ "$1" = venv ]; then
    mkdir -p "$5/bin"
    ln -s "$4" "$5/bin/python"
    for program in tellwell ruff mypy lint-imports; do
        printf '#!/bin/sh\\npwd\\nprintf "%%s\\\\n" "$@"\\n' >"$5/bin/$program"
        chmod +x "$5/bin/$program"
    done
else
    echo "$*" >>"$INSTALLS"
    [ -z "$OFFLINE" ]
fi
"""


class Checkout:
    def __init__(self, folder):
        self.outside, self.root, self.log = folder, folder / "my checkout", folder / "installs"
        self.root.mkdir()
        shutil.copy(Path(__file__).parents[2] / "run", self.root)
        for path in (self.root / "pyproject.toml", self.root / "constraints.txt", self.log):
            path.touch()
        (folder / "python3").symlink_to(sys.executable)
        (folder / "uv").write_text(FAKE_UV)
        (folder / "uv").chmod(0o755)

    def start(self, *arguments, offline=""):
        env = {"PATH": f"{self.outside}:{os.defpath}", "INSTALLS": str(self.log), "OFFLINE": offline}
        argv = [self.root / "run", *arguments]
        return subprocess.Popen(argv, cwd=self.outside, env=env, stdout=subprocess.PIPE, text=True)

    def run(self, *arguments, **options):
        return self.start(*arguments, **options).communicate()[0].splitlines()

    @property
    def installs(self):
        return self.log.read_text().splitlines()


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_the_command_gets_the_callers_folder_and_arguments_and_all_of_stdout(checkout):
    assert checkout.run("send", "two words") == [str(checkout.outside), "send", "two words"]


def test_starts_at_the_same_moment_install_once(checkout):
    starts = [checkout.start("demo") for _ in range(3)]

    assert [start.communicate()[0].splitlines()[-1] for start in starts] == ["demo"] * 3
    assert len(checkout.installs) == 1


@pytest.mark.parametrize("name", ["pyproject.toml", "constraints.txt", "client/pyproject.toml"])
def test_only_a_changed_input_installs_again(checkout, name):
    (checkout.root / "client").mkdir()
    checkout.run("demo")
    checkout.run("demo")
    assert len(checkout.installs) == 1

    (checkout.root / name).write_text("changed")
    checkout.run("demo")
    assert len(checkout.installs) == 2


def test_a_moved_checkout_gets_a_new_environment(checkout):
    checkout.run("demo")
    (checkout.root / ".venv" / "old").touch()
    checkout.root = checkout.root.rename(checkout.outside / "moved")

    checkout.run("demo")

    assert len(checkout.installs) == 2
    assert not (checkout.root / ".venv" / "old").exists()


def test_development_tools_and_the_client_are_installed_only_when_needed(checkout):
    (checkout.root / "client").mkdir()
    (checkout.root / "client" / "pyproject.toml").touch()

    for command in ("demo", "check", "demo", "check"):
        checkout.run(command)

    for_use, for_development = checkout.installs
    assert for_use.endswith("--editable .[embedded]")
    assert for_development.endswith("--editable .[embedded,dev] --editable ./client")


def test_a_failed_installation_runs_nothing_and_is_tried_again(checkout):
    assert checkout.run("demo", offline="yes") == []
    assert checkout.run("demo")[-1] == "demo"
    assert len(checkout.installs) == 2
