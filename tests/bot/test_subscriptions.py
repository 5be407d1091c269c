"""Joining and leaving audiences from the phone."""

import pytest

from db.core import calls
from db.keys import stored_keys
from db.recipients import imports
from db.steps import audiences
from tests.harness import ADA, BEN
from tests.steps.conftest import audience, later, publish, settle

STRANGER, GROUP, ADMIN = 555, -5, 7


def public(service, name="news", label="Club news", members=()):
    """What opening its link sends."""
    audience(service, name, members, label=label, public=True)
    return "/start " + audiences.get(service.conn, name)["url"].partition("start=")[2]


def members(service, name="news"):
    listed = [each["id"] for each in audiences.members(service.conn, name)["items"]]
    assert audiences.get(service.conn, name)["size"] == len(listed)
    return listed


def link(service, chat, recipient):
    service.type(chat, "/start " + calls.make_link(service.conn, recipient, {})["url"].partition("=")[2])


def by_the_api(service, chat, recipient):
    service.put(recipient, chat_id=chat)


def by_an_import(service, chat, recipient):
    with service.conn.transaction():
        imports.store(service.conn, [imports.Row(2, recipient, {"chat_id": chat})], actor="cli:sam", override=True)


def copies(service, chat):
    publish(service, audiences=["news"], text="Big news")
    settle(service)
    return service.texts(chat).count("Big news")


def offered(service, chat):
    service.type(chat, "/subscriptions")
    return [
        button["text"]
        for row in service.telegram.messages(chat)[-1].buttons
        for button in row
        if button["text"][0] in "✅⬜"
    ]


@pytest.mark.parametrize(("chat", "member"), [(ADA, "ada"), (STRANGER, f"chat:{STRANGER}")])
def test_the_link_joins_and_its_answer_has_the_way_out(service, chat, member):
    service.type(chat, public(service, label="<b>News</b> {count} *x*"))

    assert "“<b>News</b> {count} *x*”. To leave, press the button or send /subscriptions." in service.texts(chat)[0]
    assert (members(service), copies(service, chat)) == ([member], 1)
    service.press(chat, "Leave")
    assert (members(service), service.changes("audience.left")) == ([], [{"audience": "news", "recipient": member}])
    service.press(chat, "Subscribe again")
    assert members(service) == [member]


def test_settings_list_their_own_and_the_public_ones_and_let_them_return_to_a_private_one(service):
    public(service)
    audience(service, "board", ["ada"], label="Board")
    audience(service, "secret", ["ben"])
    assert offered(service, ADA) == ["✅ Board", "⬜ Club news"]

    service.type(ADA, "/settings")
    assert "Subscriptions: Board" in service.texts(ADA)[-1]
    service.press(ADA, "Subscriptions", "✅ Board", "⬜ Club news")
    assert (members(service, "board"), members(service)) == ([], ["ada"])
    service.press(ADA, "⬜ Board", "« Back")
    assert "Subscriptions: Board, Club news" in service.texts(ADA)[-1]


def test_help_and_stop_name_the_way_out_only_where_there_is_something_to_leave(service):
    audience(service, "board", ["ada"])
    for chat in (ADA, BEN):
        service.type(chat, "/help")
        service.type(chat, "/stop")

    assert ["/subscriptions" in text for text in service.texts(ADA) + service.texts(BEN)] == [True, True, False, False]


def test_one_of_a_chat_s_accounts_joins_and_all_of_them_leave(service):
    service.put("ada", preference="off")
    service.put("work", chat_id=ADA)
    start = public(service)
    service.type(ADA, start)
    service.type(ADA, start)
    assert (members(service), copies(service, ADA)) == (["work"], 1)

    audiences.change_members(service.conn, "news", {"add": ["ada", f"chat:{ADA}"]})
    service.press(ADA, "Leave")
    assert members(service) == []


@pytest.mark.parametrize("connect", [link, by_the_api, by_an_import])
class TestLinkingLater:
    def test_the_membership_moves_to_the_account_even_if_the_audience_is_private_by_then(self, service, connect):
        service.type(STRANGER, public(service))
        audiences.put(service.conn, "news", {"public": False})
        connect(service, STRANGER, "dot")
        assert members(service) == ["dot"]
        audiences.change_members(service.conn, "news", {"add": ["dot"]})

        assert copies(service, STRANGER) == 1

    @pytest.mark.parametrize("was_listed", [True, False])
    def test_their_leaving_binds_the_account_until_they_undo_it(self, service, connect, was_listed):
        start = public(service, members=["dot"] * was_listed)
        service.type(STRANGER, start)
        service.press(STRANGER, "Leave")
        connect(service, STRANGER, "dot")
        audiences.change_members(service.conn, "news", {"add": ["dot"]})
        assert members(service) == []

        service.type(STRANGER, start)
        service.put("dot", chat_id=None)
        connect(service, STRANGER, "dot")
        assert members(service) == ["dot"]

    def test_what_was_waiting_for_the_chat_still_arrives(self, service, connect):
        service.type(STRANGER, public(service))
        service.type(STRANGER, "/snooze 1h")
        publish(service, "invitation", audiences=["news"])
        settle(service)
        connect(service, STRANGER, "dot")
        later(service, hours=1)

        assert sum("Book club" in text for text in service.texts(STRANGER)) == 1

    def test_a_membership_that_the_application_gave_the_chat_stays_with_it(self, service, connect):
        audience(service, "news", [f"chat:{STRANGER}"])
        connect(service, STRANGER, "dot")

        assert members(service) == [f"chat:{STRANGER}"]


@pytest.mark.parametrize(
    "close", [lambda conn: audiences.delete(conn, "news"), lambda conn: audiences.put(conn, "news", {"public": False})]
)
def test_an_old_link_or_button_joins_nothing_that_is_gone_or_private(service, telegram, close):
    start = public(service)
    service.type(ADA, "/subscriptions")
    close(service.conn)

    service.press(ADA, "⬜ Club news")
    service.type(ADA, start)

    assert ["There are none" in service.texts(ADA)[0], "no longer available" in service.texts(ADA)[1]] == [True, True]
    assert service.changes("audience.joined") == []


def test_forged_links_and_buttons_change_nothing(service, telegram):
    token = public(service).partition("-")[2]
    for payload in ("", "x", "f" * 20, "' OR 1"):
        service.type(ADA, f"/start join-{payload}")
    for data in ("audience:", "audience:page:9999", "audience:page:-1", f"audience:join:{'f' * 20}:one"):
        telegram.press_data(ADA, data)
    telegram.press_data(ADA, f"audience:join:{token}:one", user_id=BEN)
    service.receive()

    assert members(service) == []
    assert service.rows("SELECT FROM tellwell.updates WHERE state <> 'handled'") == []


def test_hundreds_are_paged_with_their_own_first(service):
    for number in range(300):
        audiences.put(service.conn, f"topic-{number}", {"label": f"Topic {number:03}", "public": True})
    audiences.change_members(service.conn, "topic-250", {"add": ["ada"]})

    assert offered(service, ADA)[:2] == ["✅ Topic 250", "⬜ Topic 000"]
    service.press(ADA, "38 ›", "⬜ Topic 299", "✅ Topic 250")
    assert (members(service, "topic-299"), members(service, "topic-250")) == (["ada"], [])


def test_in_a_group_only_an_administrator_joins_and_leaves(service, telegram):
    telegram.make_admin(GROUP, ADMIN)
    start, seen = public(service).replace("/start", "/start@sandbox_bot"), []
    for user in (8, ADMIN):
        service.type(GROUP, start, user_id=user)
        seen.append(members(service))
    service.type(GROUP, "/subscriptions", user_id=ADMIN)
    for user in (8, ADMIN):
        service.press(GROUP, "✅ Club news", user_id=user)
        seen.append(members(service))

    assert seen == [[], ["chat:-5"], ["chat:-5"], []]


def test_a_group_that_has_become_a_supergroup_is_still_in_and_can_leave(service, telegram):
    start = public(service)
    telegram.type_anonymously(GROUP, start)
    telegram.upgrade(GROUP, -1005)
    telegram.make_admin(-1005, ADMIN)
    service.type(-1005, start, user_id=ADMIN)
    assert members(service) == ["chat:-5"]

    service.press(-1005, "Leave", user_id=ADMIN)
    assert members(service) == []


class TestClubsThatShareADeployment:
    @pytest.fixture
    def chess(self, service):
        for club in ("chess", "go"):
            stored_keys.add(service.conn, {"name": club, "scopes": ["admin"], "prefix": f"{club}-"}, None, actor="test")
        public(service, "go-news", "Go")
        public(service, "town", "Town")
        service.put("go-dot", chat_id=STRANGER)
        return public(service, "chess-news", "Chess")

    def test_nobody_is_offered_another_club_s_audiences(self, service, chess):
        assert (offered(service, STRANGER), offered(service, 777)) == (["⬜ Go", "⬜ Town"], ["⬜ Town"])

    def test_another_club_s_link_joins_the_chat_until_it_has_an_account_there(self, service, chess):
        service.type(STRANGER, chess)
        service.put("go-other", chat_id=STRANGER)
        assert members(service, "chess-news") == [f"chat:{STRANGER}"]
        assert "✅ Chess" in offered(service, STRANGER)

        link(service, STRANGER, "chess-dot")
        assert members(service, "chess-news") == ["chess-dot"]
