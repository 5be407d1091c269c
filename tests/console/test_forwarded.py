import pytest

from console.wording import replies
from db.support.deliveries import details
from db.updates import forwarding
from tests.harness import ADA


@pytest.mark.long
@pytest.mark.settings(updates="forwarded")
def test_a_forwarded_bot_has_no_poller_to_blame_and_no_commands_to_recommend(console, service, telegram):
    assert "Nothing is holding up sending." in console.open("credentials").text

    telegram.block(ADA)
    forwarding.accept(service.conn, "default", telegram.pending_updates)
    service.put("ada", preference="off")
    notification = service.publish()
    service.after(minutes=1)
    overview = console.open("overview").text

    assert "has forwarded updates that wait to be handled" in overview
    assert "Poller" not in overview
    reply = replies.reply(details.read(service.conn, notification))
    assert reply.endswith("because your notifications were switched off.")
