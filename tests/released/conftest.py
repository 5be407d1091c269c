import importlib

import pytest

from tests.released.support import HERE


@pytest.fixture
def pigeon(monkeypatch):
    """The released plug-in, installed: its entry point is found on the path, as any package's is."""
    monkeypatch.syspath_prepend(HERE / "plugin")
    plugin = importlib.import_module("tellwell_pigeon")
    plugin.carried.clear()
    plugin.mishaps.clear()
    return plugin
