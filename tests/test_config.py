import json
import logging

import pytest

from config import Settings, SettingsError, load, with_fields
from config.logs import LogFormatter

TOKEN = "123456789:AAE-abcdefghijklmnopqrstuvwxyz_01234"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TELLWELL_STATE_DIR", str(tmp_path / "state"))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TELLWELL_BOT_TOKEN", "s3cret"),
        ("TELLWELL_TELEGRAM_URL", "s3cret.example.com"),
        ("TELLWELL_API_PORT", "s3cret"),
        ("TELLWELL_RATE_PER_SECOND", "-7"),
        ("TELLWELL_LOG_LEVEL", "s3cret"),
        ("TELLWELL_DATABASE_URL", "mysql://root:s3cret@db/app"),
        ("DATABASE_URL", "mysql://root:s3cret@db/app"),
    ],
)
def test_a_badly_shaped_setting_is_named_and_its_value_is_not(monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    with pytest.raises(SettingsError, match=name) as error:
        load(Settings)

    assert value not in str(error.value)


def test_a_dot_env_file_as_people_save_it_means_the_same(tmp_path):
    lines = ["\ufeff# Bot", "", f'export tellwell_bot_token = "{TOKEN}" ', "TELLWELL_LOG_LEVEL=Debug # for now"]
    lines += ["TELLWELL_API_KEY=", "OTHER=1", "DATABASE_URL=postgresql+psycopg://db/app"]
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode())

    settings = load(Settings)

    assert (settings.current_token(), settings.log_level, settings.api_key) == (TOKEN, "debug", None)
    assert settings.database_url.get_secret_value() == "postgresql://db/app"


def test_with_no_api_key_set_one_is_made_and_kept_private():
    [key] = load(Settings).api_keys()

    assert (len(key) > 40, load(Settings).api_keys()) == (True, [key])
    assert load(Settings).key_source("api_key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("as_json", [False, True])
def test_a_log_line_has_no_token_password_or_exception_message(as_json):
    text = "Moonlight"
    try:
        raise ValueError(text)
    except ValueError as error:
        message = f"POST /bot{TOKEN}/sendMessage postgresql://me:hunter2@db/app"
        record = logging.makeLogRecord({"msg": message, "exc_info": (ValueError, error, None), **with_fields(n=7)})

    line = LogFormatter(as_json=as_json).format(record)

    assert [secret for secret in ("AAE-abc", "hunter2", text) if secret in line] == []
    assert "ValueError at test_config.py" in line
    assert json.loads(line)["n"] == 7 if as_json else " n=7" in line
