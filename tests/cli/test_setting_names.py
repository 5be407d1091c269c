import json
import re
from pathlib import Path

import pytest

from bridge.settings import BridgeSettings
from cli.runtime import read_settings
from cli.setting_names import strays
from config import SettingsError
from config.bots import FurtherBot
from console.settings import ConsoleSettings

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def likely():
    return {each.name: each.likely for each in strays()}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("TELLWELL_RETENTON_DAYS", "RETENTION_DAYS"),
        ("tellwell_retention", "RETENTION_DAYS"),
        ("TELWELL_RETENTION_DAYS", "RETENTION_DAYS"),
        ("TELLWELL_BOT_TOKEN_FLIE", "BOT_TOKEN_FILE"),
        ("TELLWELL_GATEWY_PORT", "GATEWAY_PORT"),
        ("TELLWELL_CONSOLE_SIGNIN", "CONSOLE_SIGN_IN"),
        ("TELLWELL_BRIDGE_ALLOW_LIST", "BRIDGE_ALLOWLIST"),
        ("TELLWELL_BOTS__SHOP__TOKN", "BOTS__SHOP__TOKEN"),
        ("TELLWELL_BOTS__MY_SHOP__RATE_PER_SEC", "BOTS__MY_SHOP__RATE_PER_SECOND"),
        ("TELLWELL_BOTS_SHOP_TOKEN", "BOTS__SHOP__TOKEN"),
        ("TELLWELL_BOT__SHOP__UPDATES", "BOTS__SHOP__UPDATES"),
    ],
)
def test_a_misspelt_name_is_found_in_the_environment_and_in_the_file(monkeypatch, tmp_path, typed, meant):
    (tmp_path / ".env").write_text(f"\ufeffOTHER=1\r\nexport {typed} = '30'\r\n")
    in_the_file = likely()
    (tmp_path / ".env").unlink()
    monkeypatch.setenv(typed, "30")

    assert likely() == in_the_file == {typed.upper(): f"TELLWELL_{meant}"}


def documented():
    return set(re.findall(r"(?m)^\| `([A-Z_]+)` \|", (ROOT / "docs/settings.md").read_text()))


def test_no_documented_setting_is_taken_for_a_misspelling(monkeypatch):
    names = documented() | {"COMMAND", "ENV_FILE", "BOTS__MY_SHOP__TOKEN_FILE"}
    for name in names:
        monkeypatch.setenv(f"TELLWELL_{name}", "x")

    assert (len(names) > 80, strays()) == (True, [])


def test_every_setting_is_documented():
    fields = {name.upper() for name in BridgeSettings.model_fields | ConsoleSettings.model_fields}

    # Two go by other names, and only the demo sets its pass.
    assert fields - documented() == {"BOTS", "REMOTE_API_URL", "DEMO_PASS"}
    assert {"API_URL", *(f"BOTS__NAME__{name.upper()}" for name in FurtherBot.model_fields)} <= documented()


def test_other_programs_variables_are_no_misspellings(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/released/plugin")
    for name in ("PIGEON_RATE_PER_SECOND", "CONSOLE_SERVICE_HOST", "API_PORT_8080_TCP_ADDR", "URL", "TWILIO_TOKEN"):
        monkeypatch.setenv(f"TELLWELL_{name}", "x")
    monkeypatch.setenv("TELLWELL_RETENTON_DAYS", "")
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "x")

    assert likely() == {"TELLWELL_URL": None, "TELLWELL_TWILIO_TOKEN": None}


def test_a_line_that_runs_into_its_value_gives_nothing_away(tmp_path):
    (tmp_path / ".env").write_text("TELLWELL_API_KEYs3cret\nTELLWELL_API_KY:s3cret==\n")

    assert likely() == {"TELLWELL_API_KY": "TELLWELL_API_KEY"}


def test_a_misspelling_that_spoils_the_settings_is_named_with_the_error(monkeypatch):
    monkeypatch.setenv("TELLWELL_BOTS__SHOP_TOKEN", "123:s3cret")

    with pytest.raises(SettingsError, match=r"Did you mean TELLWELL_BOTS__SHOP__TOKEN\?"):
        read_settings()


def test_the_start_and_doctor_name_it_and_never_its_value(tellwell):
    typed = {"retenton_days": "s3cret", "colour": "s3cret"}
    words = "TELLWELL_RETENTON_DAYS is not a setting, and is ignored. Did you mean TELLWELL_RETENTION_DAYS?"

    started, examined = tellwell.run("migrate", **typed), tellwell.run("doctor", "--json", **typed)

    assert (started.returncode, words in started.stderr, "COLOUR" in started.stderr) == (0, True, False)
    checks = [each for each in json.loads(examined.stdout)["checks"] if each["check"] == "settings"]
    assert [each["message"] for each in checks if each["status"] == "warning"] == [
        "TELLWELL_COLOUR is not a setting, and is ignored.",
        words,
    ]
    assert "s3cret" not in started.stderr + examined.stdout + examined.stderr


@pytest.mark.parametrize("command", ["recipients", "doctor", "migrate"])
@pytest.mark.parametrize("name", ["prod.evn", "."])
def test_a_named_file_that_is_not_there_stops_the_command(tellwell, command, name):
    ran = tellwell.run(command, env_file=name)

    assert ran.returncode != 0
    assert f"TELLWELL_ENV_FILE: {name} is not a file that can be read" in ran.stdout + ran.stderr
