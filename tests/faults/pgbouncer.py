"""A real PgBouncer in front of a test's database."""

import os
import pwd
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict

from benchmarks.faults.stage.relay import Relay
from tests.harness import eventually

PGBOUNCER = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")


def can_keep_prepared_statements():
    version = subprocess.run([PGBOUNCER, "--version"], capture_output=True, text=True, check=True).stdout
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", version).groups())) >= (1, 21)


@contextmanager
def pgbouncer_before(database_url, **options):
    """Its URL. It refuses to run as root, so it gets a folder of its own and a relay to the database."""
    if PGBOUNCER is None and not os.environ.get("CI"):
        pytest.skip("pgbouncer is not installed")
    if can_keep_prepared_statements():
        options.setdefault("max_prepared_statements", 0)
    elif "max_prepared_statements" in options:
        pytest.skip("this pgbouncer is older than 1.21")
    options = {"pool_mode": "transaction", "default_pool_size": 2, "server_round_robin": 1} | options
    database = conninfo_to_dict(database_url)
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as name, Relay(folder := Path(name), database_url):
        (folder / "users").write_text(f'"{database["user"]}" ""\n')
        (folder / "ini").write_text(
            f"[databases]\napp = host={folder} port=5432 dbname={database['dbname']}\n"
            f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 6432\n"
            f"auth_type = trust\nauth_file = {folder}/users\n"
            + "".join(f"{option} = {value}\n" for option, value in options.items())
        )
        for path in (folder, *folder.iterdir()) if user else ():
            os.chown(path, user, -1)
        with subprocess.Popen([PGBOUNCER, "--quiet", folder / "ini"], user=user) as process:
            try:
                eventually((folder / ".s.PGSQL.6432").exists)
                yield f"postgresql://{database['user']}@/app?host={folder}&port=6432"
            finally:
                process.kill()
