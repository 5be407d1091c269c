import inspect
import subprocess
import sys

from tellwell_client import AsyncTellwell, Tellwell


def test_the_client_loads_no_database_library_of_its_own_accord():
    script = "import sys, tellwell_client as c; c.Tellwell('http://127.0.0.1', api_key='k'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()

    assert {"asyncpg", "django", "psycopg", "psycopg2", "pydantic", "sqlalchemy"}.isdisjoint(loaded)


def test_the_sync_and_async_clients_have_the_same_methods():
    def methods(client):
        public = {name: each for name, each in vars(client).items() if not name.startswith("_")}
        return {name: (inspect.signature(each).parameters, each.__doc__) for name, each in public.items()}

    assert methods(Tellwell) == methods(AsyncTellwell)
