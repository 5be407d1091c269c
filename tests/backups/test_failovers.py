"""Real servers that crash, fail over, and come back from a copy of their files."""

import signal

import pytest

from benchmarks.faults.stage.cluster import open_cluster
from cli.runtime import migrate
from config import Settings
from db.backups.witness import Witness
from db.core import calls
from db.core.connection import connect, scalar

pytestmark = pytest.mark.long


def publish(conn, key):
    event = {"key": key, "kind": "message", "recipients": ["chat:1"], "data": {"text": "Hello"}}
    return calls.publish(conn, event)["notifications"][0]["id"]


@pytest.mark.parametrize(
    ("way", "is_lost"),
    [("crash", False), ("synchronous standby", False), ("standby that lags", True), ("copy of the files", True)],
)
def test_only_lost_writes_are_taken_for_a_restore(tmp_path, way, is_lost):
    def as_a_new_worker(conn):
        (witness := Witness()).remember_in(tmp_path / "state")
        witness.check(conn)

    with open_cluster(tmp_path) as cluster:
        with connect(cluster.url) as conn:
            migrate(conn, Settings(_env_file=None, state_dir=tmp_path))
            waiting = publish(conn, "waiting")
            if way != "crash":
                cluster.add_standby()
            if is_lost:
                conn.execute("ALTER SYSTEM RESET synchronous_standby_names")
                conn.execute("SELECT pg_reload_conf()")
        with connect(cluster.url) as conn:
            as_a_new_worker(conn)
            if is_lost:
                cluster._standby.end(signal.SIGINT)
            last = max(publish(conn, f"later {number}") for number in range(100))
            # A standby's loss must show without it, since it can be less than a second's writes.
            if way != "standby that lags":
                as_a_new_worker(conn)

        cluster.crash()
        if way != "crash":
            cluster.turn_to_standby()
        if way == "copy of the files":
            (cluster._home / str(cluster._primary.port) / "standby.signal").unlink()
        cluster.bring_up()
        if "standby" in way:
            cluster.promote()

        with connect(cluster.url) as conn:
            assert scalar(conn, "SELECT tellwell.is_unchecked()")
            as_a_new_worker(conn)
            as_a_new_worker(conn)

            assert calls.get_notification(conn, waiting)["may_have_arrived"] is is_lost
            assert scalar(conn, "SELECT count(*) FROM tellwell.incidents WHERE cause = 'restored'") == is_lost
            assert scalar(conn, "SELECT count(*) FROM tellwell.events") == (1 if is_lost else 101)
            assert publish(conn, "new") > last
