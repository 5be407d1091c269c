"""Delivers a command's own notifications while no worker is running."""

from typing import TYPE_CHECKING

from actors.catalog import load_catalog
from cli.runtime import Installation

if TYPE_CHECKING:
    from actors.worker import Worker


class StandIn:
    def __init__(self, installation: Installation, ids: frozenset[int]) -> None:
        self._installation, self._ids = installation, ids
        self._worker: Worker | None = None

    def deliver(self) -> None:
        settings = self._installation.settings
        if self._worker is None:
            # Only now, since aiogram takes seconds to load and there is usually a worker.
            from actors.worker import Worker

            catalog = load_catalog(settings.kinds_dir)
            self._worker = Worker(settings, self._installation.database_url, catalog, only=self._ids)
        self._worker.tick()
        self._worker.dispatcher.drain(linger=0)

    def close(self) -> None:
        """After Ctrl-C too, a request that is in flight finishes and is recorded."""
        if self._worker is not None:
            self._worker.dispatcher.stop(within=self._installation.settings.lease_seconds)
            self._worker.dispatcher.drain(linger=0)
            self._worker.close()
