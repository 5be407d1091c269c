"""The one error of the embedded database."""

USE_ANOTHER = "or set TELLWELL_DATABASE_URL to a PostgreSQL server of your own."


class EmbeddedError(Exception):
    """The embedded database cannot be used. The message says why, and what to do."""
