"""A request in another tool's format, its limits, and the answer to it."""

import base64
import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from domain.keys.key import is_secret

MIB = 1024 * 1024
DEEPEST = 32
_MOST_FIELDS = 1000
# Parsed JSON can take 50 times the memory of its text, so a large body is first judged by its commas and brackets.
_MOST_VALUES = 500_000
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_OPENS_AN_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")


class Rejected(Exception):
    """The problem quotes nothing of the request."""

    def __init__(self, status: int, problem: str) -> None:
        super().__init__(problem)
        self.status, self.problem = status, problem


class Answer(NamedTuple):
    status: int
    content_type: str
    body: str


def json_answer(status: int, value: object) -> Answer:
    return Answer(status, "application/json", json.dumps(value))


class Upload(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    method: str = "POST"
    # The named parts of its route, such as `key` or `topic`.
    path: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, str] = field(default_factory=dict)
    # By their names in lower case.
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    # In place of the body, if that is a multipart form.
    form: Mapping[str, str] | None = None
    uploads: Sequence[Upload] = ()

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def is_json(self) -> bool:
        """Many scripts label their JSON as a form, which is curl's default."""
        return self.content_type.endswith("json") or _OPENS_AN_OBJECT.match(self.body) is not None

    def fields(self) -> dict[str, Any]:
        """Of a JSON object or a form, whichever the body is."""
        if self.form is not None:
            return dict(self.form)
        return json_object(self.body) if self.is_json else form_fields(self.body.decode(errors="replace"))

    def payload(self) -> Any:
        """The body's JSON, or that in the form's field `payload`."""
        is_wrapped = self.form is not None or not self.is_json
        return read_json(self.fields().get("payload", self.body) if is_wrapped else self.body)


def storable(text: str) -> str:
    """PostgreSQL can hold neither a NUL nor half of a surrogate pair."""
    return _UNSTORABLE.sub("\ufffd", text)


def form_fields(encoded: str) -> dict[str, str]:
    """The first of a name wins."""
    try:
        pairs = parse_qsl(encoded, keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise Rejected(413, f"a form or a query may have at most {_MOST_FIELDS:,} fields") from None
    return {storable(name): storable(value) for name, value in reversed(pairs)}


def read_json(written: bytes | str) -> Any:
    """Also with the raw line breaks that shell scripts leave in strings. All of the result can be stored."""
    text = written if isinstance(written, str) else written.decode("utf-8-sig", errors="replace")
    if sum(map(text.count, ",[{")) > _MOST_VALUES:
        raise Rejected(413, f"JSON may have at most {_MOST_VALUES:,} commas and opening brackets")
    try:
        return _mended(json.loads(text, strict=False), 1)
    except json.JSONDecodeError as error:
        raise Rejected(400, f"not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})") from None
    except ValueError:
        raise Rejected(400, "the JSON holds a number with too many digits") from None
    except RecursionError:
        raise _too_deep() from None


def json_object(written: bytes | str) -> dict[str, Any]:
    if not isinstance(value := read_json(written), dict):
        raise Rejected(400, "the body must be a JSON object")
    return value


def text_of(value: object) -> str:
    """A field that should be a string. A script that puts a number or a list there still means it to be shown."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def credential(authorization: str) -> str:
    """The key in such a header: Bearer's token, or Basic's password. Some tools send a lone token as the user."""
    scheme, _, value = authorization.strip().partition(" ")
    if scheme.lower() != "basic":
        return value.strip() or scheme
    user, _, password = from_base64(value).partition(":")
    return user if is_secret(user) and not is_secret(password) else password


def from_base64(written: str) -> str:
    """In either alphabet, with or without padding. Empty if it is not base64."""
    with suppress(ValueError):
        return base64.urlsafe_b64decode(written.strip() + "==").decode(errors="replace")
    return ""


def _mended(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return storable(value)
    if not isinstance(value, dict | list):
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value
    if depth > DEEPEST:
        raise _too_deep()
    if isinstance(value, list):
        return [_mended(each, depth + 1) for each in value]
    return {storable(name): _mended(each, depth + 1) for name, each in value.items()}


def _too_deep() -> Rejected:
    return Rejected(400, f"JSON may be nested at most {DEEPEST} deep")
