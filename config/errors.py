"""How a mistake in the settings is reported."""

PREFIX = "TELLWELL_"


class SettingsError(Exception):
    """A setting is missing or badly shaped. The message names it, and never repeats its value."""
