"""The setting that limits the languages in use."""

from typing import Annotated

from pydantic import BeforeValidator
from pydantic_settings import NoDecode

from domain.text.locales import DEFAULT_LOCALE, fallbacks, known_locale


def _languages(value: object) -> tuple[str, ...]:
    typed = value if isinstance(value, list | tuple) else str(value).replace(",", " ").split()
    names = [next(iter(fallbacks(str(each))), "") for each in typed]
    if not all(name and "_" not in name and known_locale(name) for name in names):
        raise ValueError("must be codes of languages, without regions, such as en,de")
    return tuple(dict.fromkeys((DEFAULT_LOCALE, *names)))


Languages = Annotated[Annotated[tuple[str, ...], BeforeValidator(_languages)] | None, NoDecode]
