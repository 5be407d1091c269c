import pytest

from tests.client.support import as_application, serve_api


@pytest.fixture
def app_url(database_url):
    return as_application(database_url)


@pytest.fixture
def api_url(database_url):
    with serve_api(database_url) as url:
        yield url


@pytest.fixture
def committed(conn):
    """The keys of the events that another connection can see."""
    return lambda: {row["key"] for row in conn.execute("SELECT key FROM tellwell.events")}
