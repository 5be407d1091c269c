import pytest

from db.support import search
from db.support.paging import SIZE
from tests.gateway.conftest import store_call
from tests.harness import ADA


@pytest.fixture
def relay(service):
    return lambda recipient: store_call(service, "sendMessage", recipient, text="Hi")


def test_a_chats_id_finds_both_its_gateway_traffic_and_its_person(console, service, relay):
    relayed, other, own = relay(f"chat:{ADA}"), relay(f"chat:{ADA}0"), service.publish()

    to_chat, _, to_ada = console.open("search", q=ADA).text.partition("Latest for ada")

    assert (f"Gateway #{relayed} " in to_chat, f"#{other} " in to_chat + to_ada) == (True, False)
    assert f"Invitation #{own} " in to_ada


def test_a_group_is_found_in_all_its_topics_and_by_any_of_its_names(service, relay):
    ids = [relay(each) for each in ("chat:-5", "chat:-1005", "chat:-1005:7", "chat:@alerts")]
    service.conn.execute(
        "INSERT INTO tellwell.endpoints (address, migrated_to) VALUES ('-5', -1005), ('@alerts', -1005)"
    )

    for term in ("-5", "-1005", "@Alerts"):
        assert [row["id"] for row in search.to_chat(service.conn, term).rows] == ids[::-1]


def test_the_pages_of_a_chat_miss_nothing(service, relay):
    ids = [relay(f"chat:-5:{1 + number % 2}") for number in range(SIZE + 2)]

    first = search.to_chat(service.conn, "-5")
    second = search.to_chat(service.conn, "-5", first.next)

    assert ([row["id"] for row in first.rows + second.rows], second.next) == (ids[::-1], None)
