"""The ways to a Tellwell that runs elsewhere, with only what an application has: the API's key, or its role."""

import time
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode
from urllib.request import HTTPRedirectHandler, Request, build_opener

from cli import exits
from config import PREFIX, Settings, SettingsError
from db.content import files
from db.core import calls
from db.core.calls import Json, Refusal
from db.core.connection import Conn
from domain.json_values import parsed

_TIMEOUT_SECONDS = 30
# Seconds to wait before each try. Every call is safe to repeat, since an event has its key.
_PAUSES = (0, 1, 3)


class OverSql:
    def __init__(self, conn: Conn) -> None:
        self._conn = conn

    def put_file(self, name: str | None, content: bytes) -> Json:
        return files.put(self._conn, name, content)

    def publish(self, event: Json) -> Json:
        return calls.publish(self._conn, event)

    def get_notification(self, id: int) -> Json:
        return calls.get_notification(self._conn, id)


class _NoRedirects(HTTPRedirectHandler):
    """The key is for the address in the settings alone."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class OverHttp:
    def __init__(self, url: str, settings: Settings) -> None:
        if isinstance(source := settings.key_source("api_key"), Path) and not source.exists():
            raise SettingsError(f"{PREFIX}API_KEY is not set, and {PREFIX}API_URL needs it.")
        key = settings.api_keys()[0]
        if not (key.isascii() and key.isprintable()):
            raise SettingsError(f"{source}: a key must be printable ASCII")
        self._url, self._authorization = url, f"Bearer {key}"

    def put_file(self, name: str | None, content: bytes) -> Json:
        return self._call("/files?" + urlencode({"name": name}), content, "application/octet-stream")

    def publish(self, event: Json) -> Json:
        return self._call("/events", calls.body_json(event).encode(), may_send=True)

    def get_notification(self, id: int) -> Json:
        return self._call(f"/notifications/{id}")

    def _call(
        self, path: str, body: bytes | None = None, type: str = "application/json", may_send: bool = False
    ) -> Json:
        request = Request(self._url + path, body, {"Authorization": self._authorization, "Content-Type": type})
        may_have_arrived = False
        for pause in _PAUSES:
            time.sleep(pause)
            try:
                with build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS) as answer:
                    return _understood(answer.status, answer.read())
            except HTTPError as error:
                with error:
                    if error.code < 500:
                        return _understood(error.code, error.read())
                problem, may_have_arrived = f"it answered {error.code}", True
            except URLError as error:
                # urllib raises this only before the whole request has been sent.
                problem = str(error.reason)
            except (OSError, HTTPException) as error:
                problem, may_have_arrived = f"no answer came ({error.__class__.__name__})", True
        failure = f"The API ({PREFIX}API_URL) is not available: {problem}."
        if may_send and may_have_arrived:
            raise exits.Stop(f"{failure} The message may have been stored.", exits.UNCERTAIN)
        raise exits.Stop(failure)


Calls = OverSql | OverHttp


def _understood(status: int, body: bytes) -> Json:
    match answer := parsed(body):
        case {"id": _} | {"notifications": _} if status < 300:
            return dict(answer)
        case {"error": {"field": str(field), "message": str(message)}}:
            raise Refusal(field, message.removeprefix(f"{field}: "), status)
    # Any other body is left out, because a proxy's page can echo the request's headers.
    if status == 401:
        raise SettingsError(f"{PREFIX}API_KEY: the API did not accept the key.")
    raise SettingsError(f"{PREFIX}API_URL: the answer, with status {status}, is not one of Tellwell's.")
