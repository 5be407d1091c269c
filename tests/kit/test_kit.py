"""The pytest plug-in, as an application meets it: each scenario is a run of pytest in a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "booking"
SUITES = Path(__file__).parent / "suites"
SERVICE = {"TELLWELL_COMMAND": str(Path(sys.executable).with_name("tellwell"))}


def run_pytest(folder, *arguments, passes, plugins=(), **env):
    """With no `tellwell` on PATH, and without the other plug-ins that this environment happens to have."""
    path = [each for each in os.environ["PATH"].split(os.pathsep) if not shutil.which("tellwell", path=each)]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-pno:cacheprovider",
            *(f"-p{name}" for name in ("tellwell", *plugins)),
            *arguments,
        ],
        cwd=folder,
        env={**os.environ, "PATH": os.pathsep.join(path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **env},
        capture_output=True,
        text=True,
    )
    assert f" {passes} in " in done.stdout.splitlines()[-1], done.stdout + done.stderr
    return done.stdout


def test_without_the_service_the_example_learns_what_it_published_and_is_told_what_to_install(empty_database):
    tests = ("tests/test_publishing.py", "tests/test_phones.py::test_an_offer_moves_on_after_half_an_hour")

    said = run_pytest(EXAMPLE, *tests, plugins=["django"], DATABASE_URL=empty_database, passes="1 failed, 3 passed")

    assert "needs the Tellwell service" in said
    assert 'uv tool install ".[embedded]"' in said


@pytest.mark.long
def test_with_the_service_all_of_the_example_passes_in_two_processes(empty_database):
    plugins = ["django", "xdist.plugin"]

    run_pytest(
        EXAMPLE,
        "-n2",
        "--dist=loadfile",
        plugins=plugins,
        PYTHONPATH=str(EXAMPLE),
        DATABASE_URL=empty_database,
        **SERVICE,
        passes="12 passed",
    )


@pytest.mark.long
def test_with_the_service_on_bare_connections_and_over_http(empty_database):
    # A deployment's settings are in the environment, and must count for nothing.
    deployed = {"TELLWELL_TELEGRAM_URL": "not a URL", "TELLWELL_CHECK_URL": "not a URL"}

    run_pytest(SUITES, "any.py", "served.py", DATABASE_URL=empty_database, **SERVICE, **deployed, passes="34 passed")


@pytest.mark.long
def test_without_the_service_two_processes_take_turns_on_one_database(empty_database):
    run_pytest(SUITES, "any.py", "-n2", plugins=["xdist.plugin"], DATABASE_URL=empty_database, passes="22 passed")


@pytest.mark.long
def test_a_database_that_is_not_a_tests_is_left_alone_unless_it_is_named(server):
    server.admin.execute("CREATE DATABASE latest_shop")
    url, one = server.url_of("latest_shop"), "any.py::test_each_test_begins_empty[psycopg-1]"

    said = run_pytest(SUITES, one, DATABASE_URL=url, passes="1 error")

    assert "the database latest_shop is not named as a test's" in said
    with psycopg.connect(url) as conn:
        assert conn.execute("SELECT to_regnamespace('tellwell')").fetchone() == (None,)
    run_pytest(SUITES, one, "-otellwell_test_database=latest_shop", DATABASE_URL=url, passes="1 passed")
    server.drop("latest_shop")


@pytest.mark.long
def test_an_unrelated_run_loads_nothing_of_the_client(tmp_path):
    loaded = "[name for name in sys.modules if 'tellwell' in name or name == 'httpx']"
    test = f"import sys\ndef test_it(): assert {loaded} == ['pytest_tellwell']"
    (tmp_path / "test_unrelated.py").write_text(test)

    run_pytest(tmp_path, passes="1 passed")
