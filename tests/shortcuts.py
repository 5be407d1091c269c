"""Spares pytest's own process the work that every test would repeat. Commands that tests run take no shortcut.

PYTEST_DONT_REWRITE: conftest.py imports this before it names it as a plug-in.
"""

import gc
import os
import shutil
import sys
import tempfile
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

import certifi
import pytest

_MEMORY = "/dev/shm"
_END_OF_CERTIFICATE = "-----END CERTIFICATE-----\n"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the libraries build as they load stays to the end, and looking through it takes half a second a time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session", autouse=True)
def _one_public_authority(tmp_path_factory):
    """Each aiogram session and httpx client parses all of certifi's list, and no test talks to a public server."""
    first, _, _ = Path(certifi.where()).read_text(encoding="utf-8").partition(_END_OF_CERTIFICATE)
    file = tmp_path_factory.mktemp("certifi") / "cacert.pem"
    file.write_text(first + _END_OF_CERTIFICATE, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(certifi, "where", lambda: str(file))
        yield


@pytest.fixture(scope="session", autouse=True)
def _same_templates_compiled_once():
    from domain.text import templates

    compile_all = templates._compiled
    remembered = cache(lambda sources: compile_all(dict(sources)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(templates, "_compiled", lambda sources: remembered(tuple(sources.items())))
        yield


@cache
def _entry_points_on(path, **selection):
    return entry_points(**selection)


@pytest.fixture
def same_plug_ins_found_once(monkeypatch):
    """Each worker reads the metadata of every installed package. A test that installs one changes the path."""
    monkeypatch.setattr(
        "actors.senders.routes.entry_points", lambda group: _entry_points_on(tuple(sys.path), group=group)
    )


def folder_in_memory():
    """Where there is room for one. Each test's database is hundreds of files, copied and then deleted."""
    has_room = os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > 2 * 2**30
    return tempfile.TemporaryDirectory(prefix="tellwell-tests-", dir=_MEMORY if has_room else None)


def closed_pool():
    """For an API that must do without its database."""
    from psycopg_pool import ConnectionPool

    return ConnectionPool(open=False)


def api_app(pool, *, key):
    """FastAPI analyses every route on an app's first request, so one app serves each test's pool in turn."""
    app = _app_for(key)
    app.state.pool, app.state.settings = pool, None
    return app


@cache
def _app_for(key):
    from actors.render.catalog import load_catalog
    from api.app import create_app
    from domain.content.previewer import Previewer

    return create_app(None, lambda: [key], previewer=Previewer(load_catalog(None).templates, 5))
