"""Carries a call over HTTP."""

import re
from typing import Any, Generic, TypeVar

import httpx

from tellwell_client._calls import Call
from tellwell_client.errors import TellwellError, Unauthorized, Unavailable, UnexpectedAnswer, refusal

C = TypeVar("C", httpx.Client, httpx.AsyncClient)


class _Route(Generic[C]):
    _client: C

    def __repr__(self) -> str:
        return str(self._client.base_url).rstrip("/")

    def _request(self, call: Call[Any]) -> httpx.Request:
        headers = None if call.body is None else {"Content-Type": "application/json"}
        timeout = httpx.Timeout(self._client.timeout)
        if timeout.read is not None:
            timeout.read += call.wait
        content = call.content if call.body is None else call.http_body
        return self._client.build_request(
            call.method, call.path, params=call.query or None, content=content, headers=headers, timeout=timeout
        )

    def _no_answer(self, error: httpx.RequestError) -> Unavailable:
        return Unavailable(f"No answer from {self!r} ({type(error).__name__}). The call is safe to repeat.")


class Http(_Route[httpx.Client]):
    def __init__(self, url: str, api_key: str | None, timeout: float) -> None:
        self._client = httpx.Client(**_options(url, api_key, timeout))

    def run(self, call: Call[Any]) -> Any:
        try:
            return _answer(self._client.send(self._request(call)))
        except httpx.RequestError as error:
            failure = self._no_answer(error)
        # Raised out here so that it does not chain to httpx's error, which holds the request and so the key.
        raise failure

    def close(self) -> None:
        self._client.close()


class AsyncHttp(_Route[httpx.AsyncClient]):
    def __init__(self, url: str, api_key: str | None, timeout: float) -> None:
        self._client = httpx.AsyncClient(**_options(url, api_key, timeout))

    async def run(self, call: Call[Any]) -> Any:
        try:
            return _answer(await self._client.send(self._request(call)))
        except httpx.RequestError as error:
            failure = self._no_answer(error)
        raise failure

    async def close(self) -> None:
        await self._client.aclose()


def _options(url: str, api_key: str | None, timeout: float) -> dict[str, Any]:
    # No message repeats a value: a misplaced key or a database's URL is a secret.
    if not _is_api_url(url.strip()):
        raise ValueError(
            "Give the API's URL, such as http://127.0.0.1:8080, with no password or query. "
            "To work over SQL, give an open connection instead."
        )
    if not isinstance(api_key, str) or not re.fullmatch("[!-~]+", api_key.strip()):
        raise ValueError("api_key is required over HTTP, and must be one word of printable ASCII.")
    return {"base_url": url.strip(), "headers": {"Authorization": f"Bearer {api_key.strip()}"}, "timeout": timeout}


def _is_api_url(url: str) -> bool:
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    return parts.scheme in ("http", "https") and bool(parts.host) and not (parts.userinfo or parts.query)


def _answer(response: httpx.Response) -> Any:
    if response.status_code == 204 and response.request.method == "DELETE":
        return {}
    if response.is_success and "/messages/files/" in response.request.url.path and _is_download(response):
        return response.content
    try:
        body = response.json()
    except ValueError:
        body = None
    if response.is_success and isinstance(body, dict):
        return body
    raise _failure(response.status_code, body)


def _is_download(response: httpx.Response) -> bool:
    return bool(response.headers.get("content-type") == "application/octet-stream")


def _failure(status: int, body: object) -> TellwellError:
    match body:
        case {"error": {"field": str(field), "message": str(message)}}:
            return refusal(status, field, message)
    # Any other body is left out, because a proxy's page can echo the request's headers.
    if status == 401:
        return Unauthorized("The API did not accept the key.")
    if status >= 500 or status in (408, 429):
        return Unavailable(f"The API answered {status}. The call is safe to repeat.")
    return UnexpectedAnswer(f"The answer, with status {status}, is not one of Tellwell's. Check the URL.")
