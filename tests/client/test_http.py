"""What goes wrong between the client and the API. The key shows in none of it."""

import asyncio
import socket
import traceback

import pytest
from starlette.responses import PlainTextResponse

from tellwell_client import AsyncTellwell, Tellwell, Unauthorized, Unavailable, UnexpectedAnswer
from tests.client.support import KEY, serve


def failure_at(url, expected, key=KEY, **options):
    async def ask():
        async with AsyncTellwell(url, api_key=key, **options) as client:
            await client.get_recipient("ada")

    with Tellwell(url, api_key=key, **options) as client, pytest.raises(expected) as first:
        client.get_recipient("ada")
    with pytest.raises(expected) as second:
        asyncio.run(ask())
    assert str(first.value) == str(second.value)
    assert first.value.__context__ is second.value.__context__ is None
    return repr(client) + repr(vars(client)) + "".join(traceback.format_exception(first.value))


def test_a_wrong_key_is_unauthorized(api_url):
    assert KEY not in failure_at(api_url, Unauthorized, key=f"{KEY}-old")


def test_a_key_read_from_a_file_may_end_in_a_newline(api_url):
    with Tellwell(f"{api_url}/", api_key=f"{KEY}\n") as client:
        assert client.update_recipient("ada")["access"] == "unlinked"


def test_a_wrong_path_is_not_taken_for_a_missing_recipient(api_url):
    assert "Check the URL" in failure_at(f"{api_url}/v2", UnexpectedAnswer)


def test_a_refused_connection_or_silence_is_unavailable():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        assert "ConnectError" in failure_at(url, Unavailable)
        server.listen()
        assert "Timeout" in failure_at(url, Unavailable, timeout=0.1)


@pytest.mark.parametrize(("status", "error"), [(200, UnexpectedAnswer), (302, UnexpectedAnswer), (502, Unavailable)])
def test_a_page_that_echoes_the_request_is_not_repeated(status, error):
    async def proxy(scope, receive, send):
        await PlainTextResponse(str(scope["headers"]), status)(scope, receive, send)

    with serve(proxy) as url:
        assert KEY not in failure_at(url, error)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        (KEY, "http://127.0.0.1"),
        (f"postgresql://app:{KEY}@127.0.0.1/app", None),
        (f"http://app:{KEY}@127.0.0.1", KEY),
        ("http://127.0.0.1", None),
        ("http://127.0.0.1", f"{KEY}\nmore"),
        ("http://127.0.0.1", f"{KEY}é"),
    ],
)
def test_a_bad_url_or_key_is_refused_at_once_without_being_shown(url, key):
    with pytest.raises(ValueError, match=r"URL|api_key") as refused:
        Tellwell(url, api_key=key)

    assert KEY not in str(refused.value)
