"""Calls that pass through the gateway hold their bot by the same rule as deliveries do."""

from sandbox import faults


def test_floods_in_three_chats_hold_the_whole_bot(gateway, service, telegram):
    telegram.will_answer(faults.Flood(90), method="sendChatAction", times=3)
    for chat_id in (701, 702, 703):
        service.clock.advance(seconds=1)
        assert gateway.http.post("sendChatAction", json={"chat_id": chat_id, "action": "typing"}).status_code == 429

    notification = service.publish()
    service.run_due()

    assert service.fate(notification) == ("pending", "bot_held")
