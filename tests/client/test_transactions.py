"""The client on each library's real connection, as a role with only the documented grant."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psycopg
import pytest
import sqlalchemy
from django.db import transaction
from sqlalchemy.orm import Session

from tellwell_client import AsyncTellwell, Conflict, Invalid, Tellwell
from tests.client.support import LIBRARIES, django_on, message
from tests.harness import BEN


@pytest.fixture(params=LIBRARIES)
def open_library(request, app_url):
    with ExitStack() as stack:
        yield lambda autocommit=False: LIBRARIES[request.param](app_url, autocommit, stack)


def test_an_event_exists_only_if_the_caller_commits(open_library, committed):
    library = open_library()

    library.client.publish(**message("dropped"))
    library.transaction.rollback()
    library.client.publish(**message("kept"))
    library.client.close()
    assert committed() == set()
    library.transaction.commit()

    assert committed() == {"kept"}


def test_a_refusal_leaves_the_transaction_usable_and_undoes_only_its_own_call(open_library, committed):
    library = open_library()

    with pytest.raises(Invalid, match=r"^data\.text: is required$"):
        library.client.publish(**message(data={}))
    library.client.publish(**message("before", data={"text": "100% :p1 $1 'é' 🎟"}))
    with pytest.raises(Conflict) as refused:
        library.client.publish(**message("before"))
    library.client.publish(**message("after"))
    assert committed() == set()
    library.transaction.commit()

    assert (refused.value.field, committed()) == ("key", {"before", "after"})
    assert [each["data"]["text"] for each in library.client.iter_inbox("ada", page_size=1)] == [
        "Hello",
        "100% :p1 $1 'é' 🎟",
    ]


def test_with_autocommit_each_call_stands_alone(open_library, committed):
    library = open_library(autocommit=True)

    with pytest.raises(Invalid):
        library.client.publish(**message(kind="gossip"))
    library.client.publish(**message())

    assert committed() == {"hello"}


@pytest.mark.parametrize("library", ["psycopg", "django", "Session"])
def test_a_librarys_own_blocks_decide_what_is_kept(library, app_url, committed):
    with ExitStack() as stack:
        if library == "psycopg":
            conn = stack.enter_context(psycopg.connect(app_url, autocommit=True))
            outer = inner = conn.transaction
        elif library == "django":
            conn = stack.enter_context(django_on(app_url))
            outer = inner = transaction.atomic
        else:
            engine = sqlalchemy.create_engine(app_url.replace("://", "+psycopg://"), poolclass=sqlalchemy.NullPool)
            conn = stack.enter_context(Session(engine))
            outer, inner = conn.begin, conn.begin_nested
        client = Tellwell(conn)

        with suppress(KeyError), outer():
            client.publish(**message("rolled back"))
            raise KeyError
        with outer():
            with suppress(KeyError), inner():
                client.publish(**message("rolled back inside"))
                raise KeyError
            with pytest.raises(Invalid):
                client.publish(**message(kind="gossip"))
            client.publish(**message("kept"))
            assert committed() == set()

    assert committed() == {"kept"}


MIXED = [message(f"event-{n}", kind="gossip" if n % 2 else "message") for n in range(20)]
GOOD = {event["key"] for event in MIXED if event["kind"] == "message"}


def test_tasks_that_share_a_connection_do_not_undo_each_other(app_url, committed):
    async def publish_all():
        async with await psycopg.AsyncConnection.connect(app_url) as conn:
            return await asyncio.gather(*(AsyncTellwell(conn).publish(**e) for e in MIXED), return_exceptions=True)

    assert [type(result) for result in asyncio.run(publish_all())] == [dict, Invalid] * 10
    assert committed() == GOOD


def test_threads_that_share_a_connection_do_not_undo_each_other(app_url, committed):
    with psycopg.connect(app_url) as conn, ThreadPoolExecutor(4) as threads:
        calls = [threads.submit(Tellwell(conn).publish, **event) for event in MIXED]

    assert [type(call.exception() or call.result()) for call in calls] == [dict, Invalid] * 10
    assert committed() == GOOD


def test_an_error_that_is_no_refusal_stays_the_drivers_own(empty_database):
    with psycopg.connect(empty_database) as conn, pytest.raises(psycopg.errors.InvalidSchemaName):
        Tellwell(conn).publish(**message())


def test_what_is_not_a_fitting_connection_is_named(conn):
    with pytest.raises(TypeError, match="not Engine"):
        Tellwell(sqlalchemy.create_engine("postgresql+psycopg://"))
    with pytest.raises(TypeError, match="A sync one needs Tellwell"):
        AsyncTellwell(conn)


def test_an_open_transaction_stalls_neither_other_publishers_nor_deliveries(service, app_url):
    impatient = "-c lock_timeout=5s"
    with psycopg.connect(app_url) as slow, psycopg.connect(app_url, autocommit=True, options=impatient) as other:
        Tellwell(slow).update_recipient("ada", timezone="Asia/Tokyo")
        Tellwell(slow).publish(**message("slow", recipients=["ada", "ben"]))
        service.after(minutes=1)

        Tellwell(other).publish(**message("quick", recipients=["ada", "ben"], data={"text": "Quick"}))
        service.run_due()
        assert service.texts(BEN) == ["Quick"]

    service.after(seconds=1)
    assert service.texts(BEN) == ["Quick", "Hello"]
