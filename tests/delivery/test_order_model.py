"""Random histories of ordered messages, checked against the section Order of docs/rules.md."""

import base64
import json
import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import combinations

import pytest

from db.core import calls
from db.core.connection import column, scalar
from sandbox import faults, png
from tests.delivery.test_live_check import SECRET, YES
from tests.harness import ADA, BEN, answering

# Each of these fails if a newcomer can pass a line whose first is not sent.
QUICK_SEEDS = (266, 269, 292)
SEEDS = [*QUICK_SEEDS, *(pytest.param(each, marks=pytest.mark.long) for each in range(60))]
CHATS = {"ada": ADA, "ben": BEN, "chat:-1001": -1001, "chat:-1002": -1002}
# Enough others to make an event a broadcast, which the queue treats in another way.
CROWD = [f"chat:{n}" for n in range(1, 11)]
LONGEST_WAIT = timedelta(minutes=3)
RETRY_SECONDS = {"message": (30, 120, 600, 3600, 21600), "gateway": (2, 30, 120, 900, 7200)}
FAULTS = (
    faults.ServerError(),
    faults.ServerError(),
    faults.Disconnect(accept=True),
    faults.Flood(3),
    faults.Flood(45),
    faults.Flood(400),
    faults.Error(400, "Bad Request: odd"),
)


@dataclass
class Said:
    """An event. Its key is in every part of its text, and in the names of its files."""

    key: str
    kind: str
    at: datetime
    ids: dict[str, int]
    fields: dict
    is_paused: bool = False
    was_paused: bool = False
    is_withdrawn: bool = False


def attachment(type, name, content):
    return {"type": type, "name": name, "content": base64.b64encode(content).decode()}


class History:
    def __init__(self, service, workers, seed):
        self.service, self.telegram, self.clock, self.workers = service, service.telegram, service.clock, workers
        self.random = random.Random(seed)
        self.people = self.random.sample(sorted(CHATS), self.random.randint(1, 3))
        self.kinds = self.random.choice([["message"], ["gateway"], ["message", "gateway"]])
        self.chats = {person: [CHATS[person]] for person in self.people}
        self.said = []

    def play(self, steps):
        odds = {self.say: 10, self.work: 7, self.wait: 5, self.fail: 3, self.withdraw: 2, self.pause: 1}
        odds |= {self.interrupt: 1, self.touch: 1, self.outage: 0.4, self.burst: 0.2, self.upgrade: 0.3}
        # Each history leans on a few sorts of trouble, since all of them at once would mostly keep the chats idle.
        weights = [odds[each] * self.random.choice([1, 1, 2] if odds[each] >= 5 else [0, 1, 3]) for each in odds]
        for step in self.random.choices(list(odds), weights, k=steps):
            step()

    def log(self, *words):
        """pytest shows it when a seed fails."""
        print(self.clock.now.time(), *words)

    def say(self):
        chance, key = self.random.random, f"m{len(self.said)}m"
        to = self.random.sample(self.people, self.random.randint(1, len(self.people)))
        fields = {}
        if chance() < 0.25:
            fields |= self.random.choice([{"series": "news"}, {"series": "status", "replace": True}])
        if chance() < 0.1:
            fields["action"] = {"deadline": self.clock.ahead(seconds=self.random.choice([2, 20, 100]))}
        if chance() < 0.15 and "replace" not in fields:
            files = [attachment("photo", f"{key}.png", png(8 + len(self.said), 8))]
            files += [attachment("document", f"{key}.txt", key.encode())]
            fields["attachments"] = files[: self.random.randint(1, 2)]
        words = 1100 if chance() < 0.15 and "replace" not in fields else 1
        self.publish(self.random.choice(self.kinds), to + CROWD if chance() < 0.06 else to, words, fields)

    def burst(self):
        """More than a minute's worth for a group, so that the gateway's texts are joined."""
        for _ in range(24 if "gateway" in self.kinds else 6):
            self.publish(self.kinds[-1], [max(self.people)], 1, {})

    def interrupt(self):
        """Kinds that keep no order share the chat's line: one more urgent than the ordered ones, and one less."""
        kind = self.random.choice(["commitment_update", "invitation"])
        self.service.publish(kind, self.people)
        self.log("interrupt", kind)

    def publish(self, kind, to, words, fields):
        key = f"m{len(self.said)}m"
        ids = self.service.publish(kind, to, key=key, text=f"{key} " * words, **fields)
        by_person = {self.service.status(each)["recipient"]: each for each in ids}
        self.said.append(Said(key, kind, self.clock.now, by_person, fields))
        self.log("say", key, kind, to, words, {name: str(value)[:45] for name, value in fields.items()})

    def work(self):
        """A nudge can come before any sweep."""
        how = self.random.choice(["nudge", "nudge", "nudge", "sweep", "both", "two at once"])
        worker = self.random.choice(self.workers)
        self.log("work", how)
        if how in ("sweep", "both"):
            worker.sweep()
        if how == "two at once":
            with ThreadPoolExecutor() as threads:
                list(threads.map(lambda each: each.deliver("default"), self.workers))
        elif how != "sweep":
            worker.deliver("default")

    def wait(self):
        self.clock.advance(seconds=self.random.choice([0.3, 1, 1, 1, 1, 2, 3, 10, 29, 31]))
        self.work()

    def fail(self):
        fault, person = self.random.choice(FAULTS), self.random.choice(self.people)
        method = self.random.choice(["sendMessage"] * 4 + ["sendPhoto", "sendDocument", "editMessageText"])
        times = self.random.choice([1, 1, 1, 2, 3])
        self.telegram.will_answer(fault, method=method, chat_id=self.chats[person][-1], times=times)
        self.log("fail", person, method, fault, times)

    def outage(self):
        self.log("outage")
        self.telegram.refuse_connections()
        self.work()
        self.say()
        self.clock.advance(seconds=self.random.choice([1, 20, 600]))
        self.work()
        self.telegram.accept_connections()

    def upgrade(self):
        """A group becomes a supergroup, with a new id."""
        person = max(self.people)
        if CHATS[person] < 0 and len(self.chats[person]) == 1:
            self.chats[person].append(CHATS[person] - 1000)
            self.telegram.upgrade(*self.chats[person])
            self.log("upgrade", person)

    def one_that_waits(self):
        """As often as not, the first."""
        person = self.random.choice(self.people)
        theirs = [each for each in self.said if person in each.ids and not each.is_withdrawn]
        waiting = [each for each in theirs if self.service.fate(each.ids[person])[0] in ("pending", "sending")]
        return waiting[:1] if self.random.random() < 0.5 else self.random.sample(waiting, min(1, len(waiting)))

    def withdraw(self):
        for each in self.one_that_waits():
            calls.withdraw(self.service.conn, each.key, {})
            each.is_withdrawn = True
            self.log("withdraw", each.key)

    def pause(self):
        for each in self.one_that_waits():
            (calls.resume_event if each.is_paused else calls.pause_event)(self.service.conn, each.key)
            each.is_paused, each.was_paused = not each.is_paused, True
            self.log("pause" if each.is_paused else "resume", each.key)

    def touch(self):
        """A change to a person takes all that waits for them out of its line."""
        self.service.put(self.random.choice(["ada", "ben"]), timezone=self.random.choice(["UTC", "Europe/Lisbon"]))
        self.log("touch")

    def finish(self):
        """Moves the clock from each thing that is due to the next, so that what nothing wakes is left waiting."""
        next_due = """
            SELECT min(greatest(coalesce(d.check_at, e.ready_at), e.ready_at, tellwell.now() + '1 s'))
              FROM tellwell.deliveries AS d
              LEFT JOIN tellwell.endpoints AS e ON e.address = d.waits_on AND e.sender = d.sender
             WHERE finished_at IS NULL AND digest_id IS NULL AND (reason <> 'event_paused' OR %s)
        """
        for is_resumed in (False, True):
            for _ in range(300):
                self.service.run_due(self.random.choice(self.workers))
                if (moment := scalar(self.service.conn, next_due, [is_resumed])) is None:
                    break
                self.clock.move_to(moment)
            else:
                left = "SELECT id, reason, attempts, check_at FROM tellwell.deliveries WHERE finished_at IS NULL"
                pytest.fail(f"left waiting at {self.clock.now}: {self.service.rows(left)}")
            for each in self.said:
                if each.is_paused and not each.is_withdrawn and not is_resumed:
                    calls.resume_event(self.service.conn, each.key)

    def check(self, person):
        messages = [each for chat in self.chats[person] for each in self.telegram.messages(chat)]
        theirs = [each for each in self.said if person in each.ids]
        # An edit stands where the message that it changed arrived.
        arrivals = []
        for keys in (keys_in(message) for message in messages if not message.edits):
            # An uncertain attempt can bring joined texts twice.
            arrivals += [key for key in keys if len(keys) == 1 or key not in arrivals]
        self.log(person, arrivals)
        query = """
            SELECT e.key, a.completed_at::time::text AS at, a.outcome, a.error FROM tellwell.attempts AS a
              JOIN tellwell.deliveries AS d ON d.id = a.delivery_id LEFT JOIN tellwell.events AS e ON e.id = d.event_id
             WHERE d.recipient_id = %s ORDER BY a.completed_at
        """
        for attempt in self.service.rows(query, person):
            print("attempt", *attempt.values())
        for earlier, later in combinations([each for each in theirs if each.key in arrivals], 2):
            if earlier.key in arrivals[arrivals.index(later.key) :]:
                assert self.may_pass(later, earlier, person), f"{later.key} passed {earlier.key} for {person}"

        shown = {key for message in messages for key in keys_in(message)}
        for place, each in enumerate(theirs):
            state, reason = self.service.fate(each.ids[person])
            series = each.fields.get("series")
            has_newer = series and any(other.fields.get("series") == series for other in theirs[place + 1 :])
            if state == "sent":
                assert each.key in shown or (has_newer and "replace" in each.fields), f"{each.key} is lost"
            else:
                has_cause = {"withdrawn": each.is_withdrawn, "superseded": has_newer, "malformed_request": True}
                has_cause |= dict.fromkeys(["action_expired", "deadline_before_retry"], "action" in each.fields)
                has_cause["attempts_exhausted"] = len(self.failures(each, person)) == 6
                assert has_cause.get(reason), f"{each.key} is {state} as {reason} for {person}"

    def may_pass(self, later, earlier, person):
        is_checked = self.service.settings.check_url is not None
        if earlier.was_paused:
            return True
        if "action" in later.fields:
            # Rather than expire it passes a wait for a retry, an upload or a check, and all that wait behind that one.
            before = [each for each in self.said[: self.said.index(later)] if person in each.ids]
            return is_checked or any(self.failures(each, person) or "attachments" in each.fields for each in before)
        failures = self.failures(earlier, person)
        if is_checked and failures:
            # The three minutes count from its first failure, and an unanswered check can use up the rest of them.
            return self.finished(earlier, person) > failures[0] + LONGEST_WAIT
        delays = (timedelta(seconds=each) for each in RETRY_SECONDS[earlier.kind])
        retries = [at + delay for at, delay in zip(failures, delays, strict=False)]
        return any(each > max(later.at, failures[0]) + LONGEST_WAIT for each in retries)

    def finished(self, said, person):
        query = "SELECT finished_at FROM tellwell.deliveries WHERE id = %s"
        return scalar(self.service.conn, query, [said.ids[person]])

    def failures(self, said, person):
        """When its attempts failed, or those of the message that it was joined into."""
        query = """
            SELECT completed_at FROM tellwell.attempts
             WHERE %s = ANY (delivery_id || digest_items) AND outcome <> 'sent' ORDER BY 1
        """
        return column(self.service.conn, query, [said.ids[person]])


def keys_in(message):
    return dict.fromkeys(re.findall(r"m\d+m", f"{message.text} {message.file and message.file.name}"))


@pytest.fixture
def settings(seed):
    """With few slots a line spans several claims. One history in four has a live check, which sometimes fails."""
    settings, rng, failed = {"concurrency": (1, 2, 16)[seed % 3]}, random.Random(seed), Counter()

    def check(_, body):
        asked = json.loads(body)["data"]["id"]
        # Twice is two minutes at most, which later messages must wait out.
        if rng.random() < 0.15 and failed[asked] < 2:
            failed[asked] += 1
            return 500, ""
        return YES

    with answering(check) as address:
        yield settings | ({"check_url": f"http://{address}", "check_secret": SECRET} if seed % 4 == 3 else {})


@pytest.mark.parametrize("seed", SEEDS)
def test_messages_arrive_in_order_and_none_is_lost(service, seed):
    with closing(service.another_worker()) as other:
        history = History(service, [service.worker, other], seed)
        history.play(steps=40)
        history.finish()

    for person in history.people:
        history.check(person)
