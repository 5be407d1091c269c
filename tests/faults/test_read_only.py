"""A database that is read-only for a while, as in a failover, counts as away, and all resumes by itself."""

import json
import re
from contextlib import ExitStack, contextmanager

import psycopg
import pytest

from alarms.watch import Watch
from bot.incoming.update_queue import handle_stored
from db.core import calls
from db.core.connection import connect, open_pool, scalar
from db.updates import stored_updates
from sandbox import faults
from sandbox.agent import Say, ScriptedRuntime
from tests.harness import ADA, BEN, eventually

EVENT = {"key": "k", "kind": "message", "recipients": [f"chat:{ADA}"], "data": {"text": "Hello"}}


@pytest.fixture
def end_sessions(server, conn):
    """All but the test's own."""

    def end_sessions():
        query = """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
                    WHERE datname = %s AND pid <> %s AND backend_type = 'client backend'"""
        server.admin.execute(query, [conn.info.dbname, conn.info.backend_pid])

    return end_sessions


@pytest.fixture
def new_sessions_read_only(server, conn, end_sessions):
    """The sessions that begin meanwhile stay read-only for as long as they last."""

    @contextmanager
    def read_only():
        server.admin.execute(f"ALTER DATABASE {conn.info.dbname} SET default_transaction_read_only = on")
        end_sessions()
        try:
            yield
        finally:
            server.admin.execute(f"ALTER DATABASE {conn.info.dbname} RESET default_transaction_read_only")

    return read_only


@pytest.fixture
def all_sessions_read_only(server, conn):
    """No session ends, and each follows the server there and back."""

    def switch(value):
        server.admin.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        server.admin.execute("SELECT pg_reload_conf()")
        eventually(lambda: scalar(server.admin, "SHOW default_transaction_read_only") == value)

    @contextmanager
    def read_only():
        conn.execute("SET default_transaction_read_only = off")
        switch("on")
        try:
            yield
        finally:
            switch("off")

    return read_only


@pytest.fixture(params=["new_sessions_read_only", "all_sessions_read_only"])
def read_only(request):
    return request.getfixturevalue(request.param)


def fill(pool, size):
    with ExitStack() as stack:
        for _ in range(size):
            stack.enter_context(pool.connection())


@pytest.mark.parametrize("check", [True, False])
def test_a_pool_gives_out_no_session_that_has_stayed_read_only(database_url, read_only, check):
    with open_pool(database_url, size=3, check=check) as pool:
        with read_only():
            fill(pool, 3)

        with pool.connection() as conn:
            calls.publish(conn, EVENT)


def test_a_pool_whose_sessions_have_all_ended_serves_the_next_caller(database_url, end_sessions):
    with open_pool(database_url, size=10) as pool:
        fill(pool, 10)
        end_sessions()

        with pool.connection() as conn:
            calls.publish(conn, EVENT)


def test_a_transaction_that_the_server_ended_for_idling_counts_as_an_outage(database_url, conn):
    with connect(database_url) as frozen:
        frozen.execute("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 1")
        pid = frozen.info.backend_pid
        eventually(lambda: not scalar(conn, "SELECT true FROM pg_stat_activity WHERE pid = %s", [pid]))

        with pytest.raises(psycopg.OperationalError):
            frozen.execute("SELECT 1")


def test_the_api_says_503_and_is_not_ready_but_still_reads(api, read_only):
    api.put("/recipients/ada", json={"chat_id": ADA})

    with read_only():
        assert api.post("/events", json=EVENT).status_code == 503
        assert api.get("/recipients/ada").status_code == 200
        ready = api.get("/ready?for=publishing")
        assert (ready.status_code, "read-only" in ready.text) == (503, True)

    assert api.post("/events", json=EVENT).is_success


def test_the_alarm_names_the_database_and_not_the_workers(database_url, new_sessions_read_only):
    with new_sessions_read_only():
        [problem] = Watch(lambda: connect(database_url)).look().values()

    assert (problem.name, "read-only" in problem.summary) == ("database_unreachable", True)


def test_commands_name_the_cause(tellwell, new_sessions_read_only):
    with new_sessions_read_only():
        send, worker = tellwell.run("send", "--to", f"chat:{ADA}", "Hello"), tellwell.run("worker")
        checks = json.loads(tellwell.run("doctor", "--json").stdout)["checks"]

    assert (send.returncode, worker.returncode) == (1, 75)
    assert all("read-only" in ran.stderr and ".py" not in ran.stderr for ran in (send, worker))
    assert [each["status"] for each in checks if "read-only" in each["message"]] == ["failed"]


def test_an_update_is_not_set_aside(database_url, conn):
    stored_updates.store(conn, 1, [{"update_id": 1}])

    def meet_a_read_only_server(conn, update):
        conn.execute("SET TRANSACTION READ ONLY")
        conn.execute("DELETE FROM tellwell.pollers")

    with connect(database_url) as handling, pytest.raises(psycopg.OperationalError):
        handle_stored(handling, 1, meet_a_read_only_server)

    assert len(stored_updates.unhandled(conn, 1)) == 1


def test_an_outcome_that_came_meanwhile_is_recorded_afterwards(service, telegram, new_sessions_read_only, caplog):
    telegram.will_answer(held := faults.Held())
    notification = service.publish()

    with service.in_flight(held), new_sessions_read_only():
        held.release()
        eventually(lambda: any("ReadOnly" in str(vars(record)) for record in caplog.records))

    assert (service.outcomes(notification), len(service.sends())) == (["sent"], 1)


@pytest.mark.long
def test_the_worker_the_bot_and_the_bridge_live_through_it(conn, telegram, tellwell, read_only):
    agent_bot = telegram.add_bot("7000000002:token-of-the-bridge-in-the-tests", "agent_bot")
    with ScriptedRuntime(lambda prompt: [Say(f"Re: {prompt}")]) as agent:
        runtime = {"bridge_runtime_url": agent.url, "bridge_runtime_token": agent.token}
        bridge = tellwell.start("bridge", bridge_bot_token=agent_bot.token, bridge_allowlist=ADA, **runtime)
        processes = [tellwell.start("worker"), tellwell.start("bot"), bridge]
        eventually(lambda: all(re.search("is running|Polling for", each.output()) for each in processes))

        with read_only():
            calls.publish(conn, EVENT)
            telegram.type(BEN, "/stop")
            agent_bot.type(ADA, "Hi")
            eventually(lambda: all("ReadOnly" in each.output() for each in processes))
            eventually(lambda: "Consumer encountered" in processes[0].output())

        eventually(lambda: telegram.messages(ADA) and telegram.messages(BEN), 30)
        eventually(lambda: [message.text for message in agent_bot.messages(ADA)] == ["Re: Hi"], 30)
        eventually(lambda: not scalar(conn, "SELECT count(*) FROM tellwell.dramatiq_queue"), 30)

    assert [each.poll() for each in processes] == [None] * 3
    assert len(telegram.messages(ADA)) == 1
