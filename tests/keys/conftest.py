from functools import partial
from types import SimpleNamespace

import pytest

CLUB = "7000000002:club-token"


@pytest.fixture
def key(api):
    """Adds a key, and gives `get`, `post`, `put`, `delete` and `request` that use it."""

    def add(name, *scopes, by=api, **limits):
        added = by.post("/keys", json={"name": name, "scopes": scopes, **limits}).raise_for_status().json()
        headers = {"Authorization": f"Bearer {added['secret']}"}
        verbs = ("get", "post", "put", "delete", "request")
        return SimpleNamespace(**added, **{verb: partial(getattr(api, verb), headers=headers) for verb in verbs})

    return add


@pytest.fixture
def club(api, service, telegram, tmp_path):
    """A second bot."""
    settings = {"state_dir": tmp_path}
    api.app.state.settings = service.settings = service.settings.model_copy(update=settings)
    bot = telegram.add_bot(CLUB, "club_bot")
    api.put("/bots/club", json={"token": CLUB}).raise_for_status()
    service.restart()
    return bot


@pytest.fixture
def no_wait(monkeypatch):
    """For a test that revokes keys which it does not use."""
    monkeypatch.setattr("db.keys.stored_keys.FRESH_SECONDS", 0)
