"""A bridge that an earlier release stopped in the middle of its work."""

import json

import pytest

from bridge.chat import wording
from config import bot_id_of
from db.bridge import chats, pieces, turns
from db.core import schema
from db.core.connection import column, connect
from domain.bridge.answer import Part, Stranded
from domain.bridge.conversation import ConversationKey
from sandbox.agent import Approve, Say
from tests.bridge.support import TOKEN, Topic
from tests.harness import ADA, BEN, eventually
from tests.released.support import restore_schema

BOT_ID = bot_id_of(TOKEN)
ANSWER = {"sealed": 0, "shown": 3, "sealed_parts": 0, "parts": [], "unfinished": None, "appending": False}
ANSWER |= {"stranded": None, "sending": None, "in_doubt": False, "done": False}
TURN = {"key": "key", "thread": "t", "topic": None, "compacts": False, "after": None, "id": "1", "cursor": 0}
TURN |= {"text": "", "items": [], "cards": [], "ended": None, "timed_out": False, "has_gap": False, "answer": ANSWER}


@pytest.fixture
def released(empty_database):
    with connect(empty_database) as conn:
        restore_schema(conn)
        yield conn


@pytest.fixture
def second(empty_database):
    """The second release kept one thread for all the topics of a chat."""
    with connect(empty_database) as conn:
        restore_schema(conn, "second/release")
        yield conn


def store_threads(conn, *threads, model=None):
    """The last is the current one."""
    for thread in threads:
        query = "INSERT INTO tellwell.bridge_threads VALUES (DEFAULT, %s, %s, 'codewhale', %s, 'Old', now())"
        conn.execute(query, [BOT_ID, ADA, thread])
    conn.execute("INSERT INTO tellwell.bridge_chats VALUES (%s, %s, %s, %s)", [BOT_ID, ADA, threads[-1], model])


def upgrade(bridge, conn, url):
    schema.migrate(conn)
    bridge.conn, bridge.url = conn, url
    bridge.start()


def store(conn, turn):
    query = "INSERT INTO tellwell.bridge_turns VALUES (%s, DEFAULT, %s, %s, 'gone', %s, now(), now())"
    conn.execute(query, [turn["key"], BOT_ID, ADA, json.dumps(turn)])


def test_its_turn_goes_on_below_its_card(bridge, agent, released, empty_database):
    agent.will_play(Say("one"), Approve("shell", "make", allowed=[Say("Ran it")]))
    bridge.bot.type(ADA, "Hi")
    card = bridge.shows("wants approval")
    bridge.stop()
    [now] = map(json.loads, column(bridge.conn, "SELECT state FROM tellwell.bridge_turns"))
    ask = {"request": agent.pending_approvals[0], "question": None, "title": "shell", "detail": "make " * 700}
    ask["choices"] = [{"effect": "allow", "label": "Allow once", "value": ""}]
    old_card = {"posted": True, "message_id": card.message_id, "chosen": None, "outcome": None, "retired": False}
    draft = {"message_id": bridge.shows("one").message_id, "digest": "0" * 16}
    same = {name: now[name] for name in ("key", "thread", "after", "id", "cursor", "text", "items")}
    store(released, TURN | same | {"cards": [{"ask": ask} | old_card], "answer": ANSWER | {"parts": [draft]}})
    upgrade(bridge, released, empty_database)
    bridge.shows("picking your turn up again")
    bridge.bot.press(ADA, "Allow once")
    bridge.settle()
    bridge.stop()

    first, settled, _, last = bridge.bot.messages(ADA)
    assert (first.text, settled.buttons, last.text) == ("one", [], "Ran it")
    assert "only part of it." in settled.text
    assert "file" not in settled.text
    assert draft["message_id"] in [int(each.params["message_id"]) for each in bridge.bot.calls("editMessageText")[-2:]]


def test_its_messages_and_waits_move_to_the_shared_tables_whatever_its_text(released):
    text = 'nul \x00, half \ud83d, \\u0041\\", {"message_id": 1, "digest": ""}'
    parts = [{"message_id": 8, "digest": "a"}, {"message_id": None, "digest": "b"}]
    answer = ANSWER | {"sealed_parts": 2, "parts": parts, "stranded": {"message_id": 5, "start": 0, "end": 3}}
    store(released, TURN | {"text": text, "topic": 7, "answer": answer})
    hold = "INSERT INTO tellwell.bridge_chats (bot_id, chat_id, held_until) VALUES (%s, %s, '2100-01-01Z')"
    released.execute(hold, [BOT_ID, BEN])

    schema.migrate(released)

    [found] = turns.take_over(released, BOT_ID, "new")
    turn = found.turn()
    assert found.conversation == ConversationKey(BOT_ID, ADA, 7)
    assert (turn.text, turn.answer.parts) == (text, (Part(True, "a"), Part(False, "b")))
    assert turn.answer.stranded == Stranded(0, 0, 3)
    sent = "SELECT (subject, part, message_id, sender, address, thread_id)::text FROM tellwell.sent_messages ORDER BY 1"
    assert column(released, sent) == [f"(key,{each},bridge:{BOT_ID},{ADA},7)" for each in ("0,5", "3,8")]
    held = "SELECT (sender, address)::text FROM tellwell.endpoints WHERE held_until = '2100-01-01Z'"
    assert column(released, held) == [f"(bridge:{BOT_ID},{BEN})"]


def test_a_turn_in_a_topic_takes_its_thread_model_and_queue_there(bridge, agent, second, empty_database):
    bridge.bot.add_chat(ADA, topics=[7, 8])
    one, two, general = (Topic(bridge, ADA, topic) for topic in (7, 8, None))
    # The card is posted outside the topics, so that its buttons name none, as the release's do not.
    agent.will_play(Approve("shell", "make", allowed=[Say("Ran it")]))
    general.type("Hi")
    card = general.shows("wants approval")
    eventually(lambda: bridge.count("sent_messages"))
    bridge.stop()
    [turn] = map(json.loads, column(bridge.conn, "SELECT state FROM tellwell.bridge_turns"))
    store(second, turn | {"topic": 7})
    store_threads(second, turn["thread"], model="big")
    second.execute("INSERT INTO tellwell.senders (name, channel) VALUES (%s, 'telegram')", [f"bridge:{BOT_ID}"])
    second.execute(
        """INSERT INTO tellwell.sent_messages (subject, part, sender, address, thread_id, message_id, has_button)
           VALUES (%s, 0, %s, %s, 7, %s, true)""",
        [turn["key"], f"bridge:{BOT_ID}", str(ADA), card.message_id],
    )
    for key, topic in (("a", 7), ("b", 8)):
        second.execute(
            """INSERT INTO tellwell.bridge_held_prompts
                      (key, bot_id, chat_id, topic, argument, extras, reason, held_at, offered, queued_at)
               VALUES (%s, %s, %s, %s, %s, '{}', 'busy', now(), true, now())""",
            [key, BOT_ID, ADA, topic, json.dumps(f"Next in {topic}")],
        )
    upgrade(bridge, second, empty_database)
    one.shows("picking your turn up again")
    two.shows(wording.LATE)
    agent.will_play(Say("Done next"))
    general.press("Allow once", inaccessible=True)
    one.shows("Done next")

    assert (agent.prompts, len(agent.calls("create"))) == (["Hi", "Next in 7"], 1)
    assert "Ran it" in one.texts()
    assert [topic.say("/model") for topic in (one, two, general)] == [["Model: big"]] * 3
    assert general.say("/threads") == two.say("/threads") == [wording.NO_THREAD]
    bridge.stop()


def test_an_old_thread_goes_to_the_first_conversation_that_uses_it(bridge, agent, second, empty_database):
    bridge.bot.add_chat(ADA, topics=[7, 8])
    one, two, general = (Topic(bridge, ADA, topic) for topic in (7, 8, None))
    for text in ("Hi", "/new"):
        general.say(text)
    bridge.stop()
    older, current = column(bridge.conn, "SELECT thread FROM tellwell.bridge_threads ORDER BY id")
    store_threads(second, older, current)
    upgrade(bridge, second, empty_database)

    assert one.say("/threads") == two.say("/threads") == [f"1. Old\n{current}\n2. Old\n{older}"]
    one.press("Resume 2")
    one.shows(f"Resumed {older}")
    general.say("Go on")
    for label in ("Resume 1", "Resume 2"):
        two.press(label)
    bridge.settle()
    assert two.texts()[1:] == [wording.NOT_YOUR_THREAD] * 2
    assert general.say("/threads") == [f"1. Old (current)\n{current}"]
    assert len(agent.calls("create")) == 2
    bridge.stop()


def test_a_current_thread_that_a_topic_claims_is_current_nowhere_else_and_a_paste_keeps_its_topic(second):
    store_threads(second, "t")
    for user, topic in enumerate((7, 1, None)):
        query = "INSERT INTO tellwell.bridge_pieces VALUES (DEFAULT, %s, %s, %s, now(), %s)"
        second.execute(query, [BOT_ID, ADA, user, json.dumps({"text": '\x00 "topic": 9', "topic": topic})])
    schema.migrate(second)
    general, topic = ConversationKey(BOT_ID, ADA), ConversationKey(BOT_ID, ADA, 7)

    assert [writer.conversation for writer in pieces.writers(second, BOT_ID).values()] == [topic, general, general]
    assert [thread.current for thread in chats.threads(second, general, "codewhale")] == [True]
    assert [chats.claim_thread(second, each, "codewhale", "t") for each in (topic, general)] == [True, False]
    assert chats.threads(second, general, "codewhale") == []
