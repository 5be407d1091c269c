"""The fixtures of the test kit.

pytest loads this in every run. It stands outside `tellwell_client`, so that an unrelated run loads nothing more.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tellwell_client.testing import Kit
    from tellwell_client.testing._session import Session

_DJANGO_DATABASES = {"db", "transactional_db", "live_server"}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("tellwell_command", "Tellwell: the service's command, if it is not `tellwell` on PATH")
    parser.addini("tellwell_kinds_dir", "Tellwell: the folder of your own kinds and templates")
    parser.addini("tellwell_bots", "Tellwell: the names of bots other than `default`", type="args")
    parser.addini("tellwell_test_database", "Tellwell: a database that may be emptied, though not named as a test's")


@pytest.fixture(autouse=True)
def _tellwell_kit_comes_first(request: pytest.FixtureRequest) -> None:
    """Or it would empty the schema after the test's other fixtures had published."""
    if "tellwell_kit" in request.fixturenames:
        request.getfixturevalue("tellwell_kit")


@pytest.fixture(scope="session")
def _tellwell_session(pytestconfig: pytest.Config) -> Iterator["Session"]:
    from tellwell_client.testing._session import open_session

    with open_session(pytestconfig) as session:
        yield session


@pytest.fixture
def tellwell_connection(request: pytest.FixtureRequest) -> object:
    """The connection that the application publishes on: Django's, in a test that may use it. Override it with yours."""
    may_use = request.node.get_closest_marker("django_db") or _DJANGO_DATABASES.intersection(request.fixturenames)
    if not (may_use and request.config.pluginmanager.has_plugin("django")):
        return None
    from django.db import connection  # type: ignore[import-untyped]

    request.getfixturevalue("db")
    return connection if connection.vendor == "postgresql" else None


@pytest.fixture
def tellwell_kit(_tellwell_session: "Session", tellwell_connection: object) -> Iterator["Kit"]:
    """An empty Tellwell: what was published to whom, people's phones, and the clock."""
    with _tellwell_session.test(tellwell_connection) as kit:
        yield kit
