"""A call as both routes see it, and how one method that describes it comes to serve both clients. No I/O."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Call(Generic[T]):
    """`T` is what the caller gets."""

    method: str
    path: str
    # None for a call that works only over HTTP.
    function: str | None
    # Each is a SQL type and a value as text. The body, if there is one, follows them.
    arguments: tuple[tuple[str, str | None], ...] = ()
    body: str | None = field(default=None, repr=False)
    query: Mapping[str, str] = field(default_factory=dict)
    # How many seconds longer than others its answer may take.
    wait: float = 0
    # For one that waits: the call that looks on from a cursor, since SQL cannot wait without holding a snapshot.
    again: Callable[[str], "Call[T]"] | None = None
    # A file, in place of a body.
    content: bytes | None = field(default=None, repr=False)
    # For a body that is a list: the field that holds it over HTTP.
    wrapped_as: str | None = None
    # What the caller gets of the answer.
    gives: Callable[[Any], T] = lambda answer: answer

    @property
    def http_body(self) -> str | None:
        return self.body if self.wrapped_as is None else f'{{"{self.wrapped_as}":{self.body}}}'


@dataclass(frozen=True, slots=True)
class Pages(Generic[T]):
    """A list of `T`. `fetch` is the client's own method for the page at a `cursor`."""

    fetch: Callable[..., Any]
    start: str | None = None
    is_last: Callable[[Any], bool] = lambda page: page["next"] is None


class Blocking:
    """A client whose methods return their results."""


class Awaited:
    """A client whose methods are awaited."""


@dataclass
class Operation(Generic[P, T]):
    """Marks a method that describes a call. Each client gets one in its place that makes the call."""

    describe: Callable[Concatenate[Any, P], Call[T]]

    if TYPE_CHECKING:

        @overload
        def __get__(self, client: Blocking, owner: object) -> Callable[P, T]: ...
        @overload
        def __get__(self, client: Awaited, owner: object) -> Callable[P, Coroutine[Any, Any, T]]: ...
        @overload
        def __get__(self, client: object, owner: object) -> Callable[..., Any]: ...
        def __get__(self, client: object, owner: object) -> Any: ...


@dataclass
class Listing(Generic[P, T]):
    """Marks a method that describes a list. Each client gets one in its place that iterates over it."""

    describe: Callable[Concatenate[Any, P], Pages[T]]

    if TYPE_CHECKING:

        @overload
        def __get__(self, client: Blocking, owner: object) -> Callable[P, Iterator[T]]: ...
        @overload
        def __get__(self, client: Awaited, owner: object) -> Callable[P, AsyncIterator[T]]: ...
        @overload
        def __get__(self, client: object, owner: object) -> Callable[..., Any]: ...
        def __get__(self, client: object, owner: object) -> Any: ...
