"""Each topic of a forum or of a private chat is a conversation of its own."""

import pytest

from bridge.chat import wording
from config import bot_id_of
from db.bridge import chats
from domain.bridge.conversation import ConversationKey
from sandbox import faults
from sandbox.agent import Approve, Gate, Say
from tests.bridge.support import TOKEN, Topic
from tests.harness import ADA, eventually

pytestmark = pytest.mark.settings(bridge_allow_groups=True)

FORUM = -1001234567890
SHELL = Approve("shell", "make", allowed=[Say("Ran it")])
PICKED_UP = "The bridge restarted and is picking your turn up again."
everywhere = pytest.mark.parametrize("chat", [FORUM, ADA], ids=["forum", "private"])


@pytest.fixture
def chat():
    return ADA


@pytest.fixture
def topics(bridge, chat):
    bridge.bot.add_chat(chat, topics=[7, 8])
    return Topic(bridge, chat, 7), Topic(bridge, chat, 8), Topic(bridge, chat, None)


def begin(topic, agent, word, *steps):
    agent.will_play(Say(word), *steps)
    topic.type("Go")
    topic.shows(word)


@everywhere
def test_each_has_its_own_threads_and_model(topics, agent):
    one, two, general = topics
    one.say("/model big")
    for topic, prompt in ((one, "Apples"), (two, "Pears"), (general, "Plums"), (one, "More")):
        assert topic.say(prompt) == [f"Re: {prompt}"]

    listed = [topic.say("/threads")[0].split("\n") for topic in topics]
    assert [lines[:-1] for lines in listed] == [[f"1. {title} (current)"] for title in ("Apples", "Pears", "Plums")]
    assert len(agent.calls("create")) == len({lines[-1] for lines in listed}) == 3
    assert [topic.say("/model") for topic in (one, two)] == [["Model: big"], ["Model: the default"]]
    assert "has no such thread" in two.say(f"/resume {listed[0][-1]}")[0]


@everywhere
def test_two_turns_run_at_once_and_survive_a_restart(bridge, topics, agent, gate):
    one, two, general = topics
    begin(one, agent, "one", gate, Say(" done"))
    begin(two, agent, "two", SHELL)
    two.shows("wants approval")
    one.type("Next")
    one.shows("still working")
    one.press("Queue as the next prompt", inaccessible=True)
    one.shows(wording.QUEUED)
    bridge.restart()
    two.shows(PICKED_UP)
    two.press("Allow once")
    two.shows("Ran it")
    assert agent.prompts == ["Go", "Go"]
    agent.will_play(Say("Re: Next"))
    gate.open()
    one.shows("Re: Next")
    bridge.settle()

    assert (one.texts()[0], one.texts()[2:]) == ("one done", [PICKED_UP, "Re: Next"])
    assert (two.texts()[0], two.texts()[-1], general.texts(), bridge.failures()) == ("two", "Ran it", [], [])


def test_interrupting_and_approving_reach_no_other_topic(bridge, topics, agent):
    one, two, general = topics
    begin(one, agent, "one", SHELL)
    begin(two, agent, "two", Gate())
    button = one.shows("wants approval").buttons[0][0]["callback_data"]
    two.type("/allow")
    two.shows(wording.NOTHING_TO_DECIDE)
    bridge.bot.press_data(ADA, button, message_id=two.shows("two").message_id)
    two.shows(wording.DEAD_BUTTON)
    general.type("/interrupt")
    general.shows(wording.IDLE)
    two.type("/interrupt")
    eventually(lambda: agent.turns[1]["status"] == "interrupted")
    assert len(agent.pending_approvals) == 1
    one.say("/allow")

    assert (one.texts()[-1], agent.turns[0]["status"]) == ("Ran it", "completed")


@everywhere
def test_a_press_on_an_inaccessible_message_reaches_its_own_topic(bridge, topics, agent):
    one, two, general = topics
    one.say("/menu")
    one.press("New thread", inaccessible=True)
    one.shows("Started a new thread")
    bridge.settle()
    # This card is not confirmed, so no record says where it is.
    agent.will_play(SHELL)
    bridge.bot.will_answer(faults.Disconnect(accept=True))
    two.type("Go")
    two.shows("its card may not have arrived")
    two.press("Allow once", inaccessible=True)
    bridge.settle()

    assert (two.texts()[-1], two.shows("You chose: Allow once").buttons, general.texts()) == ("Ran it", [], [])


def test_pastes_that_cross_are_each_joined_in_their_own_topic(idle_bridge, agent):
    bridge = idle_bridge
    bridge.bot.add_chat(ADA, topics=[7, 8])
    for topic, text in ((7, "a" * 2000), (8, "b" * 2000), (7, "end of a"), (8, "end of b")):
        bridge.bot.type(ADA, text, thread_id=topic)
    bridge.start()
    bridge.settle()

    assert sorted(agent.prompts) == [f"{letter * 2000}\nend of {letter}" for letter in "ab"]


@pytest.mark.parametrize(
    "place", [{"message_thread_id": 1, "is_topic_message": True}, {"message_thread_id": 55}], ids=["general", "replies"]
)
def test_the_general_topic_and_a_chain_of_replies_are_no_topic(bridge, agent, place):
    group = Topic(bridge, FORUM, None)
    group.say("First")
    message = {"message_id": 90, "date": int(bridge.clock.time()), "text": "/cw@agent_bot Second"}
    message |= {"chat": {"id": FORUM, "type": "supergroup"}, "from": {"id": ADA, "is_bot": False, "first_name": "Ada"}}
    bridge.bot.push_update({"message": message | place})
    group.shows("Re: Second")

    assert len(agent.calls("create")) == 1


@pytest.mark.settings(bridge_allow_groups=True, group_rate_per_minute=4)
@pytest.mark.parametrize("chat", [FORUM])
def test_topics_share_their_chats_pace(bridge, topics):
    began = bridge.clock.time()
    for topic in topics:
        topic.type("/menu")
    bridge.settle()

    times = [message.at for message in bridge.bot.messages(FORUM)]
    assert len(times) == 3
    assert times[-1] - began >= 30


def test_an_id_that_the_agent_gives_out_again_leaves_the_topic_that_had_it(conn):
    one, two = (ConversationKey(bot_id_of(TOKEN), ADA, topic) for topic in (7, 8))
    for conversation in (one, two):
        chats.use_thread(conn, conversation, "acp", "session-1")

    assert chats.threads(conn, one, "acp") == []
    assert [chats.claim_thread(conn, each, "acp", "session-1") for each in (one, two)] == [False, True]
