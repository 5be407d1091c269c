from datetime import UTC, datetime, timedelta

import pytest

from domain.content.broadcasts import Broadcast, Control, Phase

NOW = datetime(2027, 7, 14, 12, tzinfo=UTC)
LATER = NOW + timedelta(hours=1)
STOPPING = {Control.WITHDRAW, Control.RECALL}


@pytest.mark.parametrize(
    ("facts", "phase", "allowed"),
    [
        ({}, Phase.UNDER_WAY, {Control.PAUSE, *STOPPING}),
        ({"due_at": LATER}, Phase.SCHEDULED, {Control.PAUSE, *STOPPING}),
        ({"paused_at": NOW}, Phase.PAUSED, {Control.RESUME, *STOPPING}),
        ({"waiting": 0}, Phase.FINISHED, STOPPING),
        ({"waiting": 0, "paused_at": NOW}, Phase.FINISHED, {Control.RESUME, *STOPPING}),
        ({"withdrawn_at": NOW, "paused_at": NOW}, Phase.WITHDRAWN, {Control.RECALL}),
        ({"withdrawn_at": NOW, "recalled_at": NOW}, Phase.RECALL_ASKED, set()),
    ],
)
def test_an_event_allows_only_what_would_change_it(facts, phase, allowed):
    usual = {"total": 3, "waiting": 2, "published_at": NOW, "due_at": NOW, "deadline": LATER}
    event = Broadcast(id=1, key="news", kind="message", **usual | facts)

    assert (event.phase(NOW), set(filter(event.allows, Control))) == (phase, allowed)
