import pytest
from fastapi.testclient import TestClient

from api.app import create_app
from config import Settings
from tests.shortcuts import closed_pool


@pytest.fixture
def admitted(tmp_path):
    """Starts an API with these settings, and gives a function that says which keys open it."""

    def start(**settings):
        client = TestClient(
            create_app(closed_pool(), Settings(_env_file=None, state_dir=tmp_path, **settings).api_keys)
        )
        return lambda *keys: [
            key for key in keys if client.get("/openapi.json", headers={"Authorization": f"Bearer {key}"}).is_success
        ]

    return start


def test_the_setting_takes_several_keys(admitted):
    assert admitted(api_key="old, new")("old", "new", "old, new", "ol", "") == ["old", "new"]


def test_a_key_file_rotates_without_a_restart(admitted, tmp_path):
    file = tmp_path / "keys"
    among = admitted(api_key_file=file)

    for keys in (["old"], ["old", "new"], ["new"], []):
        file.write_text("\n".join(keys))
        assert among("old", "new", "") == keys


def test_the_generated_key_can_be_replaced_without_a_restart(admitted, tmp_path):
    among = admitted()
    assert among("new") == []
    generated = (tmp_path / "api-key").read_text().strip()
    assert among(generated, "new") == [generated]

    (tmp_path / "api-key").write_text("new\n")
    assert among(generated, "new") == ["new"]


def test_a_missing_key_file_admits_nobody(admitted, tmp_path):
    assert admitted(api_key_file=tmp_path / "missing", api_key="old")("old", "") == []
