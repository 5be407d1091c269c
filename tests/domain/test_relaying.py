import json
from datetime import timedelta

import pytest

from domain.content.composition import Progress
from domain.delivery.decision import Send, Stop, decide
from domain.gateway.call import Relay
from domain.gateway.markup import unformatted
from domain.gateway.replies import Outlook, is_worth_waiting_for, reply_to
from domain.gateway.rescue import rescued
from domain.senders.pace import Budget, Pace, Rates, next_turn
from domain.states import Preference, Purpose, Reason, State
from domain.text.words import ENGLISH
from tests.domain.support import NOON, at, facts


@pytest.mark.parametrize(
    ("mode", "text", "plain"),
    [
        ("HTML", "<B>a</B> < b <i>c<br/>d List<String> &lt;&#33; &copy", "a < b c\nd List<String> <! &copy"),
        ("html", "<a href='u'>x</a></a> <a>y</a>", "x (u) y"),
        ("HTML", "a<b and load>5 <blockquote expandable>q</blockquote>", "a<b and load>5 q"),
        ("MarkdownV2", r"*v1\.4* db-2 C:\new", r"*v1.4* db-2 C:\new"),
        ("Markdown", r"snake_case \* \.", r"snake_case * \."),
        ("", "<b>a</b>", "<b>a</b>"),
    ],
)
def test_a_text_that_cannot_be_parsed_keeps_every_word(mode, text, plain):
    assert unformatted(text, mode) == plain


def test_an_albums_captions_are_rescued_one_by_one():
    media = [
        {"media": "a", "caption": "<b>a</b> <", "parse_mode": "HTML", "has_spoiler": True},
        {"media": "b", "caption": "b" * 1025},
    ]
    given = Relay(
        "sendMediaGroup", (("media", json.dumps(media)), ("message_thread_id", "7"), ("reply_to_message_id", "3"))
    )
    album, text = (each.relay for each in rescued(given, Progress(plain=True), ENGLISH, max_parts=5))

    assert album.items == [{"media": "a", "has_spoiler": True, "caption": "a <"}, {"media": "b"}]
    assert (text.method, dict(text.params)) == (
        "sendMessage",
        {"message_thread_id": "7", "disable_notification": "true", "text": "b" * 1025},
    )


def test_a_caller_is_told_of_a_failure_only_when_nothing_more_will_be_sent_and_nothing_may_have_arrived():
    def status(state, answer=None):
        reply = reply_to(Outlook(state=state, reason=Reason.ATTEMPTS_EXHAUSTED, answer=answer and (answer, b"")))
        return reply and reply[0]

    assert [status(each, 429) for each in (State.PENDING, State.SENDING, State.UNCERTAIN)] == [None] * 3
    assert [status(State.FAILED, each) for each in (403, 429, 500, None)] == [403, 400, 400, 400]
    assert (status(State.SENDING, 200), status(State.SUPPRESSED), reply_to(None)) == (200, 403, None)


def test_nobody_waits_for_what_cannot_go_in_time():
    def waits(state=State.PENDING, **given):
        return is_worth_waiting_for(Outlook(state=state, reason=Reason.QUEUED, **given), timedelta(seconds=3))

    assert [waits(), waits(due_in=timedelta(seconds=2)), waits(State.SENDING, is_held=True)] == [True] * 3
    assert [waits(is_held=True), waits(due_in=timedelta(seconds=30)), waits(State.SENT)] == [False] * 3


def test_a_no_counts_only_while_tellwell_owns_the_bots_commands():
    given = {"purpose": Purpose.GATEWAY_CALL, "paused": True}

    assert isinstance(decide(facts(**given), NOON), Send)
    assert decide(facts(**given, preference=Preference.OFF), NOON) == Stop(Reason.PREFERENCE_OFF)
    assert isinstance(decide(facts(**given, preference=Preference.OFF, heeds_settings=False), NOON), Send)


def test_calls_that_pass_get_their_turn_beside_a_busy_worker_and_both_keep_one_pace():
    pace, left, passed = Pace(), [], []
    for step in range(1000):
        now = at(milliseconds=10 * step)
        budget = Budget({False: pace}, Rates(), now, slots=64)
        while budget.allows(paid=False):
            budget.spend(paid=False)
            left.append(now)
        pace = budget.paces()[False]
        if step % 10 == 0:
            leaves_at, booked = next_turn(pace, 30, None, now)
            pace, passed = booked or pace, passed + [leaves_at] * bool(booked)

    busiest = max(sum(first <= each < first + timedelta(seconds=1) for each in left + passed) for first in left)
    assert (busiest <= 31, len(passed), len(left) > 180) == (True, 100, True)
