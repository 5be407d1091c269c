"""Reads settings from the environment."""

from typing import TypeVar

from pydantic import ValidationError

from config.env_file import env_file
from config.errors import PREFIX, SettingsError
from config.settings import Places

S = TypeVar("S", bound=Places)


def load(settings: type[S]) -> S:
    """From the environment, and from `.env` or the file that TELLWELL_ENV_FILE names."""
    try:
        return settings(_env_file=env_file())
    except ValidationError as error:
        problems = (
            f"{_variable(each['loc'])}: " + each["msg"].removeprefix("Value error, ").replace("Input should", "should")
            for each in error.errors()
        )
        raise SettingsError("\n".join(problems)) from None
    except UnicodeDecodeError:
        raise SettingsError(".env is not UTF-8 text. Save it again as UTF-8.") from None


def _variable(place: tuple[int | str, ...]) -> str:
    return PREFIX + "__".join(str(step) for step in place if step != "[key]").upper().removeprefix(PREFIX)
