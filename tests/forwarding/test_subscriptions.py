"""An audience's link and buttons in a bot that the application runs."""

from tests.bot.test_subscriptions import members, public
from tests.forwarding.test_updates import forward  # noqa: F401
from tests.harness import ADA


def test_the_link_and_the_button_to_leave_are_tellwell_s_and_look_alikes_are_not(service, telegram, forward):  # noqa: F811
    assert forward(telegram.type(ADA, public(service)), telegram.type(ADA, "/start join-" + "f" * 20)) == [True, False]
    service.run_paced()
    assert (members(service), "/" in service.texts(ADA)[0]) == (["ada"], False)

    theirs = telegram.press_data(ADA, "audience:page:0")
    assert forward(theirs, telegram.press(ADA, "Leave")) == [False, True]
    assert members(service) == []
