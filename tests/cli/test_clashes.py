"""Tellwell's packages have common names, and so do those of the projects that it is used in."""

import base64
import hashlib
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from tellwell_command import collisions
from tellwell_command.imports import HOME, PACKAGES
from tests.harness import eventually

PLUG_IN = Path(__file__).parents[1] / "released" / "plugin"


def install(folder, distribution, files):
    """As pip does: over whatever is there."""
    record = folder / f"{distribution}-1.0.dist-info" / "RECORD"
    record.parent.mkdir()
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
        digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
        with record.open("a") as file:
            print(f"{name},sha256={digest},{len(text)}", file=file)


def test_every_package_of_the_wheel_is_guarded():
    project = tomllib.loads((HOME / "pyproject.toml").read_text())

    assert set(project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]) - {*PACKAGES} == {
        "tellwell_command"
    }


def test_a_collision_is_named_and_stops_tellwell_only_if_its_files_were_hit(tmp_path):
    home, app = tmp_path / "site-packages", tmp_path / "app"
    home.mkdir()
    (app / "db").mkdir(parents=True)
    install(home, "tellwell", {"api/__init__.py": "ours", "config/__init__.py": "ours"})
    install(home, "configparser", {"configparser/__init__.py": "", "apis.py": ""})

    def found():
        return collisions.find(home, [str(home), str(app)])

    assert found() is None

    (app / "db" / "__init__.py").touch()
    install(home, "blog", {"api/views.py": ""})
    assert (found().rivals, found().has_damaged_tellwell) == ([("api", "blog"), ("db", str(app / "db"))], False)

    install(home, "shop", {"config/__init__.py": "theirs"})
    for words in ("`config` collides with the one of shop", "cannot run", "uv tool install"):
        assert words in str(found())

    shutil.rmtree(home / "shop-1.0.dist-info")
    (home / "config" / "__init__.py").unlink()
    assert found().has_damaged_tellwell


@pytest.mark.long
@pytest.mark.parametrize("is_on_pythonpath", [True, False])
def test_a_project_s_packages_are_passed_over_and_its_plug_in_loads(tellwell, conn, monkeypatch, is_on_pythonpath):
    project = tellwell.folder
    shutil.copytree(PLUG_IN, project, dirs_exist_ok=True)
    for name in (*PACKAGES, "email", "typer"):
        (project / name).mkdir()
        (project / name / "__init__.py").write_text("raise SystemExit('this is the project')")
    if is_on_pythonpath:
        monkeypatch.setenv("PYTHONPATH", str(project))
    monkeypatch.setattr(
        "tests.commands._argv", lambda arguments: [Path(sys.executable).with_name("tellwell"), *arguments]
    )

    worker = tellwell.start("worker", fresh=True)

    eventually(lambda: worker.poll() or conn.execute("SELECT FROM tellwell.senders WHERE name = 'pigeon'").rowcount)
    assert (worker.poll(), "collides" in worker.output()) == (None, False), worker.output()
