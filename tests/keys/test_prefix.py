"""A key with a prefix can neither read nor change anything outside it. All that is outside is marked with `zz`."""

import random

import pytest

from api.rights import RULES
from db.core.connection import column
from sandbox import faults
from tests.harness import ADA

OURS, THEIRS, GROUP, OLD_GROUP = 2001, 9001, -1009002, -9002
ITEM = {"kind": "comment", "id": 1, "at": "2027-07-01T00:00Z"}
CHOICES = [{"id": "yes", "label": "Yes"}]
YEARLY = {"cron": "0 0 1 1 *", "timezone": "UTC"}
# Those inside, and the others.
IDS = ["a-1", "a-2", "a-new", "a-mixed"], ["zz-1", "zz-2", "zz-mixed", "zz-later", "zz-none", "A-zz"]
PEOPLE = ["a-1", "a-2", "a-3"], ["zz-1", "zz-2", "zz-none", f"chat:{THEIRS}", f"chat:{THEIRS + 20}"]
# Each row comes with its event, whose text is marked if the event reaches outside.
OUTSIDE = """
    SELECT to_jsonb(t)::text || (SELECT e::text FROM tellwell.events AS e WHERE id = t.event_id)
      FROM tellwell.{} AS t
"""
WITH_EVENTS = ("inbox", "deliveries", "file_uses", "rechecks", "steps", "step_recipients")
PLAIN = (
    *("events", "recipients", "addresses", "recipient_changes", "actions", "answers", "links", "files", "keys"),
    *("feed_signatures", "early_withdrawals", "bots", "audiences", "members", "schedules"),
)


def outside(conn):
    queries = [*map(OUTSIDE.format, WITH_EVENTS), *(f"SELECT t::text FROM tellwell.{name} AS t" for name in PLAIN)]
    return {row for row in column(conn, " UNION ALL ".join(queries)) if row and "zz" in row}


@pytest.fixture
def world(api, key, service, telegram):
    """Two clubs, and an operator who has addressed both at once."""
    for club, chat in (("a-", OURS), ("zz-", THEIRS)):
        service.put(f"{club}1", chat_id=chat, email=f"{club}1@example.org")
        service.put(f"{club}2", chat_id=chat + 10)
        key(f"{club}key", "send", prefix=club)
        service.publish(to=f"{club}1", key=f"{club}1", series=f"{club}1", action={"id": f"{club}1", "choices": CHOICES})
        service.run_paced()
        service.press(chat, "Yes")
        telegram.will_answer(faults.Error(400, "Bad Request: something new"))
        service.publish(to=f"{club}2", key=f"{club}2", action={"id": f"{club}2"})
        service.run_paced()
    service.publish(to=["a-1", "zz-1"], key="zz-mixed", title="zz")
    service.publish(to=["a-1", "zz-1"], key="a-mixed", action={"id": "a-mixed"})
    service.put("zz-group", chat_id=GROUP)
    service.conn.execute("INSERT INTO tellwell.endpoints (address, migrated_to) VALUES (%s, %s)", [OLD_GROUP, GROUP])
    service.publish(to=f"chat:{THEIRS + 20}", key="zz-chat")
    for subject in ("a-1", "zz-1"):
        api.post("/feeds", json={"subject": subject, "recipients": ["zz-1"], "items": [ITEM | {"text": "zz"}]})
    for name, member in (("a-1", "a-1"), ("zz-1", "zz-1")):
        api.put(f"/audiences/{name}")
        api.post(f"/audiences/{name}/members", json={"add": [member]}).raise_for_status()
    for name, audience in (("a-2", "a-1"), ("a-mixed", "zz-1"), ("zz-1", "a-1")):
        event = {"kind": "message", "audiences": [audience], "data": {"text": "Yearly"}}
        api.put(f"/schedules/{name}", json=YEARLY | {"event": event}).raise_for_status()
    api.post("/recipients/zz-1/link")
    service.run_paced()
    service.publish(to="zz-1", key="zz-later", series="zz-1", send_at=service.clock.ahead(hours=1))
    return api.post("/files?name=zz.txt", content=b"theirs").json()["id"]


class Calls:
    """Makes a call of each route, with ids from inside, from outside, and of nothing at all."""

    def __init__(self, seed, notifications, their_file):
        self.random, self.notifications, self.files = random.Random(seed), notifications, [their_file]

    def pick(self, inside, others):
        return self.random.choice(inside if self.random.random() < 0.75 else others)

    def id(self):
        return self.pick(*IDS)

    def person(self):
        return self.pick(*PEOPLE)

    def some(self, **fields):
        return {name: value for name, value in fields.items() if self.random.random() < 0.4}

    def event(self):
        event = {"key": self.pick([f"a-{self.random.random()}"], [self.id()]), "kind": "message"}
        return event | {"recipients": [self.person(), "a-2"], "data": {"text": "From a"}} | self.some(
            series=self.id(),
            action={"id": self.id(), "reopen": True},
            attachments=[{"type": "document", "file": self.pick(self.files[-1:], self.files)}],
        )  # fmt: skip

    def settings(self):
        return self.some(
            chat_id=self.pick([OURS, OURS + 30], [THEIRS, str(THEIRS + 10), THEIRS + 20, GROUP, OLD_GROUP]),
            email=self.pick(["a-9@example.org"], ["zz-1@example.org", " ZZ-1@example.org "]),
            locale="de",
        )

    def all(self, turn):
        """The ids in paths take turns, so that none is missed. The rest is random."""
        ids, people, some = [*IDS[0], *IDS[1]], [*PEOPLE[0], *PEOPLE[1]], self.some
        id, person = ids[turn % len(ids)], f"/recipients/{people[turn % len(people)]}"
        notification = f"/notifications/{self.notifications[turn]}"
        feed = {"subject": id, "recipients": [self.person()], "items": [ITEM | {"text": "From a"}], "retry_held": True}
        scheduled = {"kind": "message", "recipients": [self.person()], "data": {"text": "From a"}} | some(
            audiences=[self.id()], then=[{"after": "1h", "recipients": [self.person()]}]
        )
        return {
            "put_audience": ("PUT", f"/audiences/{id}", {"label": "From a"}),
            "change_members": (
                "POST",
                f"/audiences/{id}/members",
                {self.random.choice(["add", "remove", "set"]): [self.person()]},
            ),
            "get_audience": ("GET", f"/audiences/{id}"),
            "list_members": ("GET", f"/audiences/{id}/members"),
            "list_audiences": ("GET", "/audiences"),
            "get_schedule": ("GET", f"/schedules/{id}"),
            "put_schedule": ("PUT", f"/schedules/{id}", YEARLY | {"event": scheduled}),
            "list_schedules": ("GET", "/schedules"),
            "delete_audience": ("DELETE", f"/audiences/{id}"),
            "delete_schedule": ("DELETE", f"/schedules/{id}"),
            "openapi": ("GET", "/openapi.json"),
            "publish": ("POST", "/events", self.event()),
            "preview": ("POST", "/events/preview", self.event()),
            "publish_many": (
                "POST",
                "/events/batch",
                {"events": [self.event(), self.event()][self.random.randrange(2) :]},
            ),
            "put_file": ("POST", "/files?name=a.txt", "ours"),
            "post_feed": ("POST", "/feeds", feed),
            "get_feed": ("GET", f"/feeds?subject={id}"),
            "get_event": ("GET", f"/events/{id}"),
            "withdraw": ("POST", f"/events/{id}/withdraw", some(recipients=[self.person()], missing_ok=True)),
            "pause_event": ("POST", f"/events/{id}/pause"),
            "resume_event": ("POST", f"/events/{id}/resume"),
            "get_action": ("GET", f"/actions/{id}"),
            "put_action": (
                "PUT",
                f"/actions/{id}",
                {"available": False} | some(taken_by=self.person(), missing_ok=True),
            ),
            "get_notification": ("GET", notification),
            "list_attempts": ("GET", f"{notification}/attempts"),
            "retry": ("POST", f"{notification}/retry"),
            "list_notifications": (
                "GET",
                "/notifications?"
                + self.random.choice(["", "kind=invitation", "state=sent", "recipient=a-1", f"event_key={id}"]),
            ),
            "list_failed": ("GET", "/notifications/failed"),
            "list_recipients": ("GET", "/recipients?" + self.random.choice(["", "prefix=z", "prefix=a", "cursor=b"])),
            "get_changes": ("GET", "/changes"),
            "get_recipient": ("GET", person),
            "get_settings": ("GET", f"{person}/settings"),
            "get_inbox": ("GET", f"{person}/inbox"),
            "view_inbox": ("GET", f"{person}/inbox/view"),
            "count_unread": ("GET", f"{person}/inbox/unread"),
            "list_messages": ("GET", f"{person}/messages"),
            "get_message_file": ("GET", f"/messages/files/{turn % 2 + 1}"),
            "mark_read": ("POST", f"{person}/inbox/read", some(ids=self.notifications[:-1])),
            "make_link": ("POST", f"{person}/link"),
            "put_recipient": ("PUT", person, self.settings()),
            "forward_update": ("POST", "/updates", {"update_id": 1}),
            "ready": ("GET", "/ready"),
            "metrics": ("GET", "/metrics"),
            "export_recipient": ("GET", f"{person}/export"),
            "delete_recipient": ("DELETE", person),
            "put_bot": ("PUT", "/bots/zz", {"token": "1:zz"}),
            "list_bots": ("GET", "/bots"),
            "remove_bot": ("DELETE", "/bots/default"),
            "add_key": ("POST", "/keys", {"name": id, "scopes": ["admin"]} | some(prefix=self.id())),
            "list_keys": ("GET", "/keys"),
            "revoke_key": ("DELETE", f"/keys/{self.pick(['a-key', id], ['zz-key'])}"),
        }


def test_no_call_reads_or_changes_anything_outside(key, service, world, no_wait):
    admin, conn = key("a-admin", "admin", prefix="a-"), service.conn
    mixed = "SELECT (paused_at, withdrawn_at)::text FROM tellwell.events WHERE key = 'a-mixed'"
    # The failed ones come first, while their events have not been withdrawn and they can be retried.
    ids = column(conn, "SELECT id FROM tellwell.deliveries ORDER BY state <> 'failed', id")
    calls = Calls(1, [*ids, 10**9], world)
    for recipient in ("a-writer", "zz-writer"):
        service.has_written(recipient)
    before, succeeded = outside(conn), set()
    their_chats = {chat: service.texts(chat) for chat in (THEIRS, THEIRS + 10, THEIRS + 20, ADA)}

    for turn in range(len(calls.notifications)):
        for name, (method, path, *body) in calls.all(turn).items():
            answer = admin.request(method, path, json=body[0] if body else None)
            assert answer.status_code < 500, (method, path, body)
            shown = "" if name in ("openapi", "add_key", "make_link") else answer.text
            assert [each for each in ("zz", f'"{THEIRS}"', f":{THEIRS}", f"{-GROUP}") if each in shown] == [], (
                path,
                body,
            )
            if answer.is_success:
                succeeded.add(name)
                calls.files += [answer.json()["id"]] if name == "put_file" else []
                assert method == "GET" or outside(conn) == before, (method, path, body)

    assert (outside(conn), column(conn, mixed)) == (before, ["(,)"])
    assert column(conn, "SELECT id FROM tellwell.actions WHERE id = 'a-mixed'") == []
    assert column(conn, "SELECT prefix FROM tellwell.keys WHERE prefix IS NULL OR prefix !~ '^(a|zz)-'") == []
    service.run_paced()
    assert {chat: service.texts(chat) for chat in their_chats} == their_chats
    assert set(calls.all(0)) == set(RULES)
    assert succeeded == {name for name, rule in RULES.items() if "prefix" in rule.need.keeps_to}


def test_a_refusal_does_not_tell_whether_something_exists(key, service, world):
    admin = key("a-admin", "admin", prefix="a-")
    theirs = service.inbox("zz-2")[0]["id"]

    def attach(file):
        event = service.event(to="a-1", key="a-9", attachments=[{"type": "document", "file": file}])
        return admin.post("/events", json=event)

    pairs = [(attach(world), attach("0" * 40))]
    for method, path, known, unknown in [
        ("GET", "/events/{}", "zz-1", "zz-none"),
        ("GET", "/actions/{}", "zz-1", "zz-none"),
        ("GET", "/recipients/{}", "zz-1", "zz-none"),
        ("DELETE", "/keys/{}", "zz-key", "zz-none"),
        *(("GET", "/notifications/{}", form.format(theirs), 10**9) for form in ("{}", "+{}", "{}.0", "0{}")),
        ("POST", "/notifications/{}/retry", theirs, 10**9),
    ]:
        pairs.append(tuple(admin.request(method, path.format(each)) for each in (known, unknown)))

    assert {(one.status_code, one.text == other.text) for one, other in pairs} == {(403, True)}
    assert admin.get("/events/a-none").status_code == 404
    assert attach(f"a-{world}").status_code == 422
    assert attach(admin.post("/files?name=zz.txt", content=b"theirs").json()["id"]).status_code == 201


def test_a_club_does_its_own_work(key, service, world):
    admin = key("a-admin", "admin", prefix="a-")
    [failed] = admin.get("/notifications/failed").json()["items"]
    [queued] = admin.post(
        "/feeds", json={"subject": "a-repo", "recipients": ["a-1"], "items": [ITEM | {"text": "Hi"}]}
    ).json()["queued"]

    assert admin.post(f"/notifications/{failed['id']}/retry").status_code == 202
    assert admin.get(f"/notifications/{queued['id']}").json()["event_key"].startswith("a-feed:")
    assert [each["choice"] for each in admin.get("/actions/a-1").json()["answers"]] == ["yes"]
    assert [each["event_key"] for each in admin.get("/recipients/a-1/inbox").json()["items"]][1:] == ["a-mixed", "a-1"]
    changes, cursor = [], ""
    while (page := admin.get(f"/changes?limit=2&cursor={cursor}").json())["items"]:
        changes, cursor = changes + page["items"], page["next"]
    assert changes == admin.get("/changes").json()["items"]
    assert {"action.answered", "notification.sent", "recipient.changed"} <= {each["type"] for each in changes}


def test_somebody_elses_chat_or_mailbox_takes_their_own_consent(key, service, world):
    admin = key("a-admin", "admin", prefix="a-")

    def put(**fields):
        return admin.put("/recipients/a-3", json=fields).status_code

    assert {put(chat_id=chat) for chat in (THEIRS, str(THEIRS), THEIRS + 20, GROUP, OLD_GROUP)} == {403}
    assert (put(email=" ZZ-1@example.org"), put(email="new@example.org"), put(chat_id=OURS)) == (403, 200, 200)
    service.type(THEIRS, "/start " + admin.post("/recipients/a-3/link").json()["url"].partition("=")[2])
    assert (service.recipient("a-3")["chat_id"], put(chat_id=THEIRS, locale="de")) == (THEIRS, 200)
    service.put("a-3", chat_id=GROUP, thread_id=5)
    assert (put(thread_id=5), put(thread_id=6), put(chat_id=None)) == (200, 403, 200)
