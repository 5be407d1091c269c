"""How templates see values: which are missing, and which may be printed."""

from collections.abc import Callable
from typing import Any, NoReturn

from jinja2 import Undefined


class UnusableValue(Exception):
    """A template cannot use a value. The message is fixed text, and so safe to store."""


class MissingValue(Exception):
    def __init__(self, name: object) -> None:
        super().__init__()
        self.name = name


class Missing(Undefined):
    """False in a test, also further down a path (`data.a.b`), and an error anywhere else."""

    __slots__ = ()

    def _fail(self, *args: object, **kwargs: object) -> NoReturn:
        raise MissingValue(self._undefined_name)

    __str__ = __iter__ = __len__ = __contains__ = __call__ = __int__ = __float__ = _fail
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _fail
    __lt__ = __le__ = __gt__ = __ge__ = _fail

    def __getattr__(self, name: str) -> "Missing":
        # Jinja and markupsafe probe objects for attributes such as these.
        if name.startswith(("__", "jinja_")) or name in ("unsafe_callable", "alters_data"):
            raise AttributeError(name)
        return self

    def __getitem__(self, key: object) -> "Missing":  # type: ignore[override]
        return self


class MissingKeyOrMethod(Missing):
    """`data.items` where the data has no such key: missing, unless it is called."""

    __slots__ = ("_method",)

    def __init__(self, name: str, method: Callable[..., object]) -> None:
        super().__init__(name=name)
        self._method = method

    def __call__(self, *args: Any, **kwargs: Any) -> object:  # type: ignore[override]
        return self._method(*args, **kwargs)


def printable(value: object, name: str | None = None) -> object:
    """Nobody should be sent "None", or the description of a Python method."""
    if value is None or (callable(value) and not isinstance(value, Undefined)):
        raise MissingValue(name)
    return value
