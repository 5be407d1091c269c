import pytest

from db.core import calls
from db.steps import audiences
from tests.harness import ADA, BEN
from tests.privacy.support import prune_after
from tests.steps.conftest import audience, later, publish, settle


def erase(service, recipient):
    calls.call(service.conn, "SELECT tellwell.erase(%s, 'tester')", recipient)


@pytest.mark.settings(content_days=1)
def test_content_is_kept_while_a_step_waits_and_goes_from_every_step_afterwards(service):
    publish(
        service, to="ada", text="zfirst", then=[{"after": "9d", "recipients": ["ben"], "data": {"text": "zsecond"}}]
    )
    settle(service)
    prune_after(service, days=5)
    prune_after(service, days=4)
    assert (service.texts(ADA), service.texts(BEN)) == (["zfirst"], ["zsecond"])

    prune_after(service, days=2)

    assert [word for word in ("zfirst", "zsecond") if word in service.everything_stored()] == []
    assert service.rows("SELECT FROM tellwell.step_recipients") == []


def test_erasing_its_first_reader_leaves_an_event_to_those_who_are_still_to_get_it(service):
    service.put("ben", timezone="America/New_York")
    audience(service, "club", ["ada", "ben"])
    publish(service, audiences=["club"], send_at_local="2027-07-14T13:00")
    later(service, hours=1)

    erase(service, "ada")
    later(service, hours=4)

    assert service.texts(BEN) == ["Hello"]


def test_someone_who_is_only_a_member_can_be_erased(service):
    audience(service, "club", ["zoe"])

    erase(service, "zoe")

    assert audiences.get(service.conn, "club")["size"] == 0
