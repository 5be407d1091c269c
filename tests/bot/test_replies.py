"""What people write to the bot."""

import asyncio

import pytest

from bot.incoming.reply_files import fetch_due
from bot.outgoing.transport import Transport
from db.core import calls
from db.core.connection import open_pool
from db.senders import credentials
from domain.replies import message as rules
from sandbox import faults, png
from tellwell_client import Conflict, NotFound, Tellwell
from tests.alerts.conftest import Tool, alert
from tests.harness import ADA, BEN
from tests.keys.conftest import key  # noqa: F401
from tests.privacy.support import prune_after

PASSED_ON, STRANGER = "Your message has been passed on.", 555
PHOTO = png(8, 8, (1, 2, 3))


@pytest.fixture
def keeping(service):
    service.settings = service.settings.model_copy(update={"replies": "keep"})
    return service


def written(service, recipient="ada"):
    return calls.list_messages(service.conn, recipient)["items"]


def announced(service):
    service.worker.place_changes()
    return service.changes("message.received")


def states(service):
    return [file["state"] for each in reversed(written(service)) for file in each["files"]]


def fetch(service):
    async def all_due(pool):
        transport = Transport(service.settings, service.settings.current_token())
        while await fetch_due(pool, {"default": transport}):
            pass
        await transport.close()

    with open_pool(service.url, size=2) as pool:
        asyncio.run(all_due(pool))


def push(service, message_id, **fields):
    sent = {"message_id": message_id, "date": 1, "chat": {"id": ADA, "type": "private"}, "from": {"id": ADA}}
    service.telegram.push_update({"message": sent | fields})
    service.receive()


def notify(service, to="ada", chat=ADA, **fields):
    service.publish(to=to, **fields)
    service.run_paced()
    return service.telegram.messages(chat)[-1].message_id


def test_without_the_setting_a_person_is_told_once_that_nobody_reads_and_where_to_turn(service, telegram):
    service.type(ADA, "zsecret")
    telegram.send_files(ADA, {"arm.png": PHOTO}, as_photos=True)
    service.receive()
    [said] = service.texts(ADA)
    assert (said.startswith("Nobody reads this chat. To reach a person, contact"), "/help" in said) == (True, True)

    service.settings = service.settings.model_copy(update={"support_contact": "help@example.org"})
    telegram.send_files(BEN, {"arm.png": PHOTO}, as_photos=True)
    service.receive()
    assert "To reach a person: help@example.org" in service.texts(BEN)[0]
    assert "zsecret" not in service.everything_stored()


def test_a_reply_is_stored_once_and_tied_only_by_telegrams_reply(keeping, telegram):
    first = notify(keeping, key="first")
    notify(keeping, key="second")
    update = telegram.type(ADA, "My son broke his arm", reply_to=first)
    keeping.receive()
    telegram.replay(update)
    telegram.replay(update, new_id=True)
    keeping.type(ADA, "See the scan", links={"scan": "https://example.org/x"})

    plain, tied = written(keeping)
    assert (tied["text"], tied["reply_to_event"]) == ("My son broke his arm", "first")
    assert (plain["text"], plain["reply_to_event"]) == ("See the scan (https://example.org/x)", None)
    assert announced(keeping) == [
        {"recipient": "ada", "id": each["id"], "sender": "default", "event_key": each["reply_to_event"]}
        for each in (tied, plain)
    ]
    assert "his arm" not in keeping.everything_stored(but=["received_messages"])
    assert keeping.texts(ADA).count(PASSED_ON) == 1
    keeping.after(minutes=11)
    keeping.type(ADA, "Anyone?")
    assert keeping.texts(ADA).count(PASSED_ON) == 2


def test_an_album_is_one_message_that_is_announced_when_its_files_can_be_read(keeping, telegram, api):
    telegram.send_files(ADA, {"a.html": b"<script>1</script>", "b.pdf": b"\0two"}, caption="Both")
    keeping.receive()
    [message] = written(keeping)
    first, second = (each["id"] for each in message["files"])
    assert (message["text"], states(keeping), announced(keeping)) == ("Both", ["fetching"] * 2, [])
    with pytest.raises(Conflict, match="fetching"):
        Tellwell(keeping.conn).get_message_file(first)

    keeping.after(seconds=2)
    fetch(keeping)
    assert (states(keeping), len(announced(keeping)), keeping.texts(ADA)) == (["stored"] * 2, 1, [PASSED_ON])
    assert Tellwell(keeping.conn).get_message_file(second) == b"\0two"
    assert api.get("/recipients/ada/messages").json() == Tellwell(keeping.conn).list_messages("ada")
    page = api.get(f"/messages/files/{first}")
    assert (page.content, page.headers["content-type"]) == (b"<script>1</script>", "application/octet-stream")
    assert page.headers["content-disposition"] == "attachment; filename*=UTF-8''a.html"
    with pytest.raises(NotFound):
        Tellwell(keeping.conn).get_message_file(second + 1)


def test_a_fetch_is_retried_and_then_given_up_without_holding_back_the_message(keeping, telegram):
    telegram.send_files(ADA, {"a.pdf": b"one"})
    keeping.receive()
    telegram.will_answer(faults.ServerError(), method="getFile")
    fetch(keeping)
    assert (states(keeping), len(announced(keeping))) == (["fetching"], 1)

    push(keeping, 900, voice={"file_id": "unknown", "file_size": 5})
    for _ in range(6):
        assert "unavailable" not in states(keeping)
        keeping.clock.advance(hours=6)
        fetch(keeping)
    assert (states(keeping), len(announced(keeping))) == (["stored", "unavailable"], 2)


def test_every_sort_is_kept_or_refused_aloud_and_a_service_message_is_neither(keeping):
    push(keeping, 1, pinned_message={"message_id": 7, "chat": {"id": ADA}, "text": "Pinned"})
    assert (written(keeping), keeping.texts(ADA)) == ([], [])

    push(keeping, 2, sticker={"emoji": "👍"})
    push(keeping, 3, location={"latitude": 1.5, "longitude": 0})
    push(keeping, 4, contact={"first_name": "Doc", "phone_number": "+1"})
    push(keeping, 5, text="nul\0 and \ud800")
    push(keeping, 6, checklist={"title": "Pack", "tasks": [{"text": "Cast"}]})
    push(keeping, 7, dice={"value": 3})
    texts = [each["text"] for each in reversed(written(keeping))]
    assert texts == ["👍", "📍 1.5, 0", "👤 Doc, +1", "nul and \ufffd", "Pack\n- [ ] Cast"]
    assert "cannot be passed on" in keeping.texts(ADA)[-1]


@pytest.mark.parametrize(
    ("given", "kept"), [("../a\\b.pdf", "b.pdf"), ("a\u202efdp.exe\n", "afdp.exe"), ("..", "file")]
)
def test_a_files_name_is_no_path_and_hides_nothing(given, kept):
    assert rules.file_name(given, "file") == kept


def test_a_chat_is_told_when_it_is_over_a_limit(keeping, monkeypatch):
    monkeypatch.setattr(rules, "MOST_MESSAGES", 4)
    for number, megabytes in enumerate((21, 20, 20, 20)):
        push(keeping, number, video={"file_id": "v", "file_size": megabytes * 2**20}, caption="Look")
    for number in (5, 6):
        push(keeping, number, text="More")
    keeping.type(BEN, "Another chat")

    assert states(keeping) == ["too_big", "fetching", "fetching", "over_limit"]
    expected = ("larger than 20 MB", PASSED_ON, "sent too much", "too many messages")
    assert all(part in said for part, said in zip(expected, keeping.texts(ADA), strict=True))
    assert len(written(keeping, "ben")) == 1
    keeping.after(hours=24)
    push(keeping, 7, text="Next day")
    assert len(written(keeping)) == 5


def test_nobody_is_guessed_in_a_shared_chat_and_strangers_and_groups_store_nothing(keeping, telegram, api):
    keeping.put("ada-at-work", chat_id=ADA)
    keeping.type(ADA, "For work", reply_to=notify(keeping, "ada-at-work"))
    keeping.type(ADA, "zunclear")
    keeping.type(STRANGER, "/settings")
    keeping.type(STRANGER, "Spam")
    telegram.add_chat(-5)
    keeping.type(-5, "On it", user_id=7, reply_to=notify(keeping, "chat:-5", -5))
    assert ("Nobody reads" in keeping.texts(STRANGER)[-1], len(keeping.texts(-5))) == (True, 1)
    notify(keeping, f"chat:{STRANGER}", STRANGER)
    keeping.type(STRANGER, "Thanks")

    assert [
        tuple(row.values()) for row in keeping.rows("SELECT recipient_id, text FROM tellwell.received_messages")
    ] == [
        ("ada-at-work", "For work"),
        (f"chat:{ADA}", "zunclear"),
        (f"chat:{STRANGER}", "Thanks"),
    ]
    assert "zunclear" in api.get("/recipients/ada/export").text
    api.delete("/recipients/ada-at-work")
    api.delete("/recipients/ada")
    assert "zunclear" not in keeping.everything_stored()


def test_the_timezone_question_takes_a_place_and_not_a_sentence(keeping):
    keeping.type(ADA, "/timezone")
    keeping.type(ADA, "Tokyo")
    keeping.type(ADA, "/timezone")
    keeping.type(ADA, "My son broke his arm")

    assert keeping.recipient("ada")["timezone"] == "Asia/Tokyo"
    assert [each["text"] for each in written(keeping)] == ["My son broke his arm"]


def test_a_limited_key_sees_only_its_own(keeping, telegram, key):  # noqa: F811
    keeping.type(ADA, "Tied", reply_to=notify(keeping))
    telegram.send_files(ADA, {"a.pdf": b"one"}, caption="Plain")
    keeping.receive()
    fetch(keeping)
    announced(keeping)
    file = written(keeping)[0]["files"][0]["id"]

    def seen(name, **limits):
        tool = key(name, "read", **limits)
        texts = [each["text"] for each in tool.get("/recipients/ada/messages").json().get("items", [])]
        changes = [each for each in tool.get("/changes").json()["items"] if each["type"] == "message.received"]
        return texts, len(changes), tool.get(f"/messages/files/{file}").status_code

    assert seen("a", bot="default", recipients=["ada"]) == (["Plain", "Tied"], 2, 200)
    assert seen("b", kind="invitation") == (["Tied"], 1, 403)
    assert seen("c", recipients=["ben"]) == seen("d", kind="reminder") == seen("e", prefix="club") == ([], 0, 403)
    # Her id has the prefix, and the event's key does not.
    assert seen("f", prefix="ad") == (["Plain"], 1, 200)


@pytest.mark.parametrize(("settings", "days"), [({}, 90), ({"content_days": 7}, 7)])
def test_it_goes_with_its_files_at_the_earlier_limit(keeping, telegram, days):
    telegram.send_files(ADA, {"zname.pdf": b"one"}, caption="zwords")
    keeping.receive()
    prune_after(keeping, days=days - 1)
    assert len(written(keeping)) == 1

    prune_after(keeping, days=2)
    assert [word for word in ("zname", "zwords") if word in keeping.everything_stored()] == []


def test_the_next_bot_under_a_name_numbers_afresh(keeping):
    push(keeping, 1, voice={"file_id": "v"})
    credentials.forget_identity(keeping.conn, "default")
    push(keeping, 1, text="Another")

    assert (states(keeping), len(announced(keeping))) == (["unavailable"], 2)


def test_the_menu_offers_only_kinds_in_use(service, telegram):
    notify(service, "ben", BEN)
    service.put("ada", muted=["discovery"])
    service.type(ADA, "/settings")
    service.press(ADA, "Kinds")

    labels = [each["text"] for row in telegram.messages(ADA)[-1].buttons for each in row]
    assert labels == ["✅ Invitations", "🚫 Suggestions", "« Back"]


@pytest.mark.parametrize(("language", "is_said"), [("fr", True), ("en-GB", False), ("de-AT", False)])
def test_a_language_without_a_catalogue_is_said_to_leave_the_bot_english(service, language, is_said):
    service.type(ADA, f"/language {language}")

    assert ("own words stay English" in service.texts(ADA)[-1]) is is_said


def test_help_lists_alerts_where_there_have_been_any(service):
    Tool(service).tell(alert())
    for chat in (ADA, BEN):
        service.type(chat, "/help")

    assert ["/alerts" in service.texts(chat)[-1] for chat in (ADA, BEN)] == [True, False]
