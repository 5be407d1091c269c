"""The shared fixtures. Each imports what is slow to load, so that neither a pure test nor xdist's controller waits."""

import os
import re
import shutil
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from db.core import catalog, schema
from db.core import clock as movable_clock
from db.core.connection import connect, open_pool, scalar
from db.embedded import embedded_database
from tests.commands import Commands
from tests.databases import Server
from tests.shortcuts import api_app, folder_in_memory

pytest_plugins = ["tests.shortcuts"]

_SERVER_STATE = r"pg_stat_|pg_terminate_backend|backend_pid|ALTER (DATABASE|ROLE|SYSTEM)"

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")

# A developer's own settings must never reach a test.
for _name in [name for name in os.environ if name.upper().startswith("TELLWELL_") or name == "DATABASE_URL"]:
    del os.environ[_name]


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked long")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--all") or config.option.keyword or config.option.markexpr:
        return
    named = {(config.invocation_params.dir / argument.partition("::")[0]).resolve() for argument in config.args}
    left_out = [item for item in items if item.get_closest_marker("long") and item.path.resolve() not in named]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def server():
    with folder_in_memory() as folder, embedded_database(Path(folder, "postgres"), durable=False) as url:
        server = Server(url)
        yield server
        server.close()


@pytest.fixture(scope="session")
def template(server):
    from actors.render.catalog import load_catalog

    name = server.create()
    with connect(server.url_of(name)) as conn:
        schema.migrate(conn)
        catalog.sync(conn, load_catalog(None).kinds.values(), drop_others=True)
    return name


@pytest.fixture(scope="session")
def template_with_clock(server, template):
    from tests.harness import NOON

    name = server.create(template)
    with connect(server.url_of(name)) as conn:
        movable_clock.install(conn, frozen_at=NOON)
    return name


@pytest.fixture
def empty_database(server):
    with server.new() as url:
        yield url


@pytest.fixture
def database_url(request, server):
    """A migrated database that no other test is using. Its clock is the real one, unless the test asks for `clock`."""
    template = request.getfixturevalue("template_with_clock" if "clock" in request.fixturenames else "template")
    with (server.new if _looks_at_the_server(request.path) else server.as_new)(template) as url:
        yield url


@cache
def _looks_at_the_server(test_file):
    """Such a test could tell a used database or session from a new one, or would prove nothing with one."""
    return re.search(_SERVER_STATE, test_file.read_text(encoding="utf-8")) is not None


@pytest.fixture
def conn(database_url):
    with connect(database_url) as conn:
        yield conn


@pytest.fixture
def clock(conn):
    from tests.harness import NOON, Clock

    if not scalar(conn, "SELECT to_regclass('tellwell.movable_clock')"):
        movable_clock.install(conn, frozen_at=NOON)
    return Clock(conn)


@pytest.fixture
def instant_rounds(monkeypatch):
    """For margins of under a second. A worker counts a round's real duration against the pace and the deadline."""
    at = time.monotonic()
    for module in ("db.senders.registry", "actors.dispatch.claim", "actors.dispatch.wire"):
        monkeypatch.setattr(f"{module}.time", SimpleNamespace(monotonic=lambda: at))


@pytest.fixture
def telegram():
    from sandbox import Sandbox

    with Sandbox(limits=None) as sandbox:
        yield sandbox


@pytest.fixture
def settings(request):
    """Changed with `@pytest.mark.settings(name=value)`, or by overriding this fixture."""
    marker = request.node.get_closest_marker("settings")
    return dict(marker.kwargs) if marker else {}


@pytest.fixture
def service(conn, database_url, telegram, clock, settings, same_plug_ins_found_once):
    """With three people linked: ada, ben and cy."""
    from tests.harness import ADA, BEN, CY, Service

    service = Service(conn, database_url, telegram, clock, **settings)
    for name, chat_id in (("ada", ADA), ("ben", BEN), ("cy", CY)):
        service.put(name, chat_id=chat_id)
    yield service
    service.worker.close()


@pytest.fixture
def api(database_url):
    from fastapi.testclient import TestClient

    with open_pool(database_url, size=4) as pool:
        app = api_app(pool, key="test-key")
        with TestClient(app, headers={"Authorization": "Bearer test-key"}) as client:
            yield client


@pytest.fixture
def tellwell(tmp_path, database_url, telegram):
    """The command, set up for the test's database and sandbox."""
    commands = Commands(tmp_path, database_url=database_url, bot_token=telegram.token, telegram_url=telegram.url)
    yield commands
    commands.close()


@pytest.fixture(scope="module")
def browser():
    """Playwright's event loop owns the thread until the module ends, so its tests can run no other."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # The headless shell is the same engine, without the rest of the browser to start and to draw.
        found = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        found = found or playwright.chromium.executable_path
        if not Path(found).exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium, on PATH or installed by Playwright")
        yield playwright.chromium.launch(executable_path=found, args=["--disable-gpu"])
