"""A private PostgreSQL server that runs for as long as some process is using it."""

from db.embedded.errors import EmbeddedError
from db.embedded.sharing import embedded_database, ensure_running

__all__ = ["EmbeddedError", "embedded_database", "ensure_running"]
