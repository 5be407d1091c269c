"""Both clients get their methods from one description, and tools must still see ordinary ones."""

import inspect
from unittest import mock

import pytest
from mypy import api as mypy

from tellwell_client import AsyncTellwell, Tellwell

PROGRAM = """
from collections.abc import AsyncIterator, Iterator
from typing import assert_type
from tellwell_client import AsyncTellwell, Tellwell, types

async def use(plain: Tellwell, awaited: AsyncTellwell) -> None:
    assert_type(plain.publish(key="k", kind="message", recipients=["ada"]), types.Published)
    assert_type(await awaited.count_unread("ada"), int)
    assert_type(plain.iter_inbox("ada"), Iterator[types.InboxRecord])
    assert_type(awaited.iter_changes(follow=True), AsyncIterator[types.Change])
    plain.get_event(3)  # type: ignore[arg-type]
    await awaited.withdraw("k", recal=True)  # type: ignore[call-arg]
"""


@pytest.mark.parametrize("client", [Tellwell, AsyncTellwell])
def test_a_method_shows_its_own_arguments_and_help(client):
    assert list(inspect.signature(client.put_file).parameters) == ["self", "content", "name"]
    assert client.put_file.__doc__.startswith("Store a file")
    assert inspect.iscoroutinefunction(client.put_file) == (client is AsyncTellwell)


def test_a_mock_of_the_client_checks_arguments():
    fake = mock.create_autospec(Tellwell, instance=True)

    fake.get_event("k")

    fake.get_event.assert_called_once_with(key="k")
    with pytest.raises(TypeError):
        fake.get_event()


@pytest.mark.long
def test_a_type_checker_knows_each_clients_arguments_and_results(tmp_path):
    report, _, status = mypy.run(["--strict", "--config-file=", f"--cache-dir={tmp_path}", "-c", PROGRAM])

    assert status == 0, report
