from db.bridge import failures
from domain.bridge.conversation import ConversationKey
from domain.delivery import Result
from domain.states import Reason


def test_the_bridges_failed_and_uncertain_answers_are_listed_apart_and_read_only(console, conn):
    console.sign_in("opal", "operator")
    failures.record(conn, ConversationKey(7, 4001), failures.Failure("answer", Result(Reason.TIMEOUT), part=2))
    failures.record(conn, ConversationKey(7, 4002), failures.Failure("answer", Result(Reason.BLOCKED)))

    uncertain, failed = console.open("uncertain"), console.open("failed")

    assert ("Answer, part 2 4001" in uncertain.text, "4002" in uncertain.text) == (True, False)
    assert ("Answer, part 1 4002" in failed.text, "4001" in failed.text) == (True, False)
    assert uncertain.buttons + failed.buttons == []
