"""Each place that tells the version tells the one in its source."""

import json
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import tellwell_client

VERSION = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["version"]


def test_the_command_prints_it_without_loading_aiogram_the_settings_or_the_database(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "cli", "--version"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.stdout == f"tellwell {VERSION}\n"
    assert loaded & {"typer", "aiogram", "psycopg", "config"} == {"typer"}


def test_the_doctor_prints_it_even_when_the_settings_are_wrong(tellwell):
    assert tellwell.run("doctor", api_port="none").stdout.splitlines()[0] == f"Tellwell {VERSION}"
    assert json.loads(tellwell.run("doctor", "--json", api_port="none").stdout)["version"] == VERSION


def test_the_openapi_document_has_it(api):
    assert api.get("/openapi.json").json()["info"]["version"] == VERSION


def test_the_client_has_the_version_that_it_is_installed_as():
    assert tellwell_client.__version__ == version("tellwell-client")
