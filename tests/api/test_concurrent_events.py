"""Events that are posted at the same time are stored together, and each caller still gets its own answer."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import psycopg
import pytest

from db.core import calls
from db.core.batches import Batches, in_one_statement
from db.core.connection import connect, scalar
from tests.api.test_waiting import WAITING
from tests.harness import eventually


def test_each_caller_gets_its_own_answer_whatever_the_others_post(api, service):
    own = [service.event(to=f"p{number}", key=f"k{number}") for number in range(12)]
    repeated = service.event(to="ada", key="repeated")
    rivals = [service.event(to=name, key="contested") for name in ("ada", "ben")]
    events = [*own, repeated, repeated, *rivals, {"key": "bad"}]

    with ThreadPoolExecutor(len(events)) as threads:
        answers = list(threads.map(lambda event: api.post("/events", json=event), events))

    statuses = [each.status_code for each in answers]
    assert [each.json()["notifications"][0]["recipient"] for each in answers[:12]] == [f"p{n}" for n in range(12)]
    assert statuses[:12] == [201] * 12
    assert (sorted(statuses[12:14]), sorted(statuses[14:16]), statuses[16]) == ([200, 201], [201, 409], 422)
    assert scalar(service.conn, "SELECT count(*) FROM tellwell.deliveries") == 14


def test_an_event_that_waits_for_an_open_transaction_holds_up_no_other(api, service):
    event = service.event(to="ada", key="held")
    with connect(service.url) as application, ThreadPoolExecutor(1) as thread:
        with application.transaction():
            calls.publish(application, event)
            waiting = thread.submit(api.post, "/events", json=event)
            eventually(lambda: scalar(service.conn, WAITING))

            assert api.post("/events", json=service.event(to="ben", key="free")).status_code == 201
        assert waiting.result().status_code == 200


def add_all(conn, expression, items):
    batches = Batches(lambda: nullcontext(conn), in_one_statement(expression))

    async def add():
        return await asyncio.gather(*(batches.add(json.dumps(item)) for item in items))

    return asyncio.run(add())


def test_what_comes_during_a_batch_shares_the_next_transaction(service):
    stamped = "ARRAY(SELECT ARRAY[n::bigint, txid_current()] FROM jsonb_array_elements(%s) AS n, pg_sleep(0.1))"

    numbers, transactions = zip(*add_all(service.conn, stamped, range(20)), strict=True)

    assert numbers == tuple(range(20))
    assert len(set(transactions)) < 5


def test_a_batch_whose_connection_is_lost_is_an_error_and_is_not_stored_again(service):
    with connect(service.url) as conn, pytest.raises(psycopg.OperationalError):
        add_all(conn, "pg_terminate_backend(pg_backend_pid()), pg_sleep(5), %s", [1])
