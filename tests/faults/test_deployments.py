import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict

from benchmarks.faults.relay import Relay
from db import calls
from db.connection import connect, scalar
from sandbox import faults
from tests.harness import eventually

PGBOUNCER = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")


def broadcast(conn, count):
    recipients = [f"chat:{chat}" for chat in range(1, count + 1)]
    calls.publish(conn, {"key": "k", "kind": "message", "recipients": recipients, "data": {"text": "Hello"}})


def outcomes(conn):
    rows = conn.execute("SELECT outcome, count(*) FROM tellwell.attempts GROUP BY 1").fetchall()
    return {row["outcome"]: row["count"] for row in rows}


def test_sigterm_under_load_leaves_no_uncertain_attempt(conn, telegram, tellwell):
    workers = [tellwell.start("worker", rate_per_second=2000) for _ in range(2)]
    eventually(lambda: all("The worker is running" in worker.output() for worker in workers), timeout=120)
    slow = faults.Held()
    telegram.will_answer(slow, *[faults.Succeed()] * 19, times=20)
    broadcast(conn, 20_000)
    telegram.wait_for(lambda: telegram.message_count > 500, timeout=120)

    for worker in workers:
        worker.terminate()
    eventually(lambda: all("Stopping" in worker.output() for worker in workers))
    slow.release()

    assert [worker.wait(60) for worker in workers] == [0, 0]
    assert outcomes(conn) == {"sent": telegram.message_count}
    assert telegram.message_count < 20_000


@pytest.fixture
def pgbouncer(database_url):
    """Its URL. It refuses to run as root, so it gets a folder of its own and a relay to the database."""
    if PGBOUNCER is None and not os.environ.get("CI"):
        pytest.skip("pgbouncer is not installed")
    database = conninfo_to_dict(database_url)
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as name, Relay(folder := Path(name), database_url):
        (folder / "users").write_text(f'"{database["user"]}" ""\n')
        (folder / "ini").write_text(
            f"[databases]\napp = host={folder} port=5432 dbname={database['dbname']}\n"
            f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 6432\npool_mode = transaction\n"
            f"default_pool_size = 2\nauth_type = trust\nauth_file = {folder}/users\nserver_round_robin = 1\n"
        )
        for path in (folder, *folder.iterdir()) if user else ():
            os.chown(path, user, -1)
        with subprocess.Popen([PGBOUNCER, "--quiet", folder / "ini"], user=user) as process:
            try:
                eventually((folder / ".s.PGSQL.6432").exists)
                yield f"postgresql://{database['user']}@/app?host={folder}&port=6432"
            finally:
                process.kill()


def test_it_works_through_pgbouncer_in_transaction_mode(conn, telegram, pgbouncer, tellwell):
    conn.execute("DROP SCHEMA tellwell CASCADE")
    conn.execute(f"ALTER DATABASE {conn.info.dbname} SET timezone = 'America/New_York'")
    tellwell.settings |= {"database_url": pgbouncer, "pgbouncer": "true", "rate_per_second": 1000}
    assert tellwell.run("migrate").returncode == 0
    processes = [tellwell.start(name) for name in ("worker", "worker", "bot")]
    broadcast(conn, 300)
    telegram.type(777, "/stop")

    eventually(lambda: outcomes(conn) == {"sent": 301}, timeout=120)
    assert scalar(conn, "SELECT preference FROM tellwell.chats WHERE id = 777") == "off"
    assert [process.output() for process in processes if "failed" in process.output()] == []


def test_a_dump_restores_whole_into_a_new_database(service, server, template, telegram):
    programs = Path(scalar(service.conn, "SELECT setting FROM pg_config WHERE name = 'BINDIR'"))
    dump, restore = (shutil.which(name, path=f"{programs}:{os.environ['PATH']}") for name in ("pg_dump", "pg_restore"))
    telegram.will_answer(faults.Disconnect())
    notification = service.publish()
    service.run_due()
    name = server.create(template)

    archive = subprocess.run([dump, "--format=custom", service.url], capture_output=True, check=True).stdout
    subprocess.run([restore, "-d", server.url_of(name), "--clean", "--if-exists", "-1"], input=archive, check=True)

    with connect(server.url_of(name)) as restored:
        assert calls.get_notification(restored, notification) == service.status(notification)
        assert not scalar(restored, "SELECT has_function_privilege('public', 'tellwell.publish(jsonb)', 'EXECUTE')")
    server.drop(name)
