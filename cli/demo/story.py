"""The demo's sample day. Its people are made up. All that they leave behind comes from the real pipeline."""

import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from db.content import files
from db.core import broker, calls
from db.core.connection import Conn, now
from db.delivery import manual_retry
from db.intake import events as intake
from db.keys import stored_keys
from db.monitoring import workers
from db.senders import controls
from db.support import demo, health
from db.support.deliveries import reviews
from domain.alerts.heartbeats import Ping
from domain.keys.key import Key
from sandbox import BotHandle, Mailbox, Sandbox, faults, png

# The second bot's name, and the key of the event that Ben gets by e-mail.
ALERTS = "alerts"
OFFER = "seat-salsa"
ON_CALL_GROUP = -1002003
HEARTBEAT = "backup"

_PEOPLE = {
    "ada": (1001, "Europe/Lisbon"),
    "ben": (1002, "America/New_York"),
    "chloe": (1003, "Europe/Paris"),
    "dev": (1004, "Asia/Kolkata"),
    "emi": (1005, "Asia/Tokyo"),
    "femi": (1006, "Africa/Lagos"),
}
_CHAT = {name: chat_id for name, (chat_id, _) in _PEOPLE.items()}
_ON_CALL = ("ada", "chloe")
_MEMBERS = ("hana", "ivo", "jun", "kofi", "lena", "mateo", "noor", "olga", "pia", "quinn", "rui", "sam")
_CHAT |= {name: 2001 + number for number, name in enumerate(_MEMBERS)}
# How many members hear of something in each hour. The first three members have stories of their own.
_AUDIENCES = (4, 3, 2, 2, 1, 2, 3, 5, 7, 9, 8, 6, 7, 9, 6, 5, 4, 6, 8, 9, 7, 5, 4)
HISTORY = timedelta(hours=len(_AUDIENCES))
_CLASSES = ("Life drawing", "Choir practice", "Bouldering", "Sourdough basics", "Chess night")
_OPERATOR = "staff:maya"
_BLOCKED = faults.Error(403, "Forbidden: bot was blocked by the user")
_TEAM = -1002001
_RELEASE_NOTES = """\
# Booking app 2.4
**New:** waiting lists now move by themselves. See the [changelog](https://example.com/changelog).

| Check | Result |
|---|---|
| Tests | 412 passed |
| Migration | 3 s |

```sh
deploy --version 2.4
```"""
UMA, GRETA = 1007, 1008
CHANNEL = "studio_news"
BROADCAST = "autumn-programme"

_TICKET = b"""%PDF-1.1
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 300 100] /Contents 4 0 R
  /Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length 48>> stream
BT /F 18 Tf 30 45 Td (Admit one: raku day) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
%%EOF
"""
_MONITORING = "monitoring"
# As Alertmanager posts it.
_DISK_ALERT = {
    "labels": {"alertname": "DiskFilling", "severity": "critical", "instance": "db1"},
    "annotations": {"summary": "The booking database's disk is 96% full", "runbook_url": "https://example.com/runbook"},
    "generatorURL": "https://example.com/graph",
}
_GLAZES = {"celadon.png": (140, 190, 160), "tenmoku.png": (110, 70, 40)}


class Story:
    def __init__(
        self, conn: Conn, telegram: Sandbox, alerts: BotHandle, mailbox: Mailbox, stopping: threading.Event
    ) -> None:
        self._conn, self._stopping = conn, stopping
        self._telegram, self._alerts, self._mailbox = telegram, alerts, mailbox
        self._skipped = timedelta(0)
        self.monitoring_secret = ""

    def tell(self) -> None:
        self._until(lambda: workers.alive(self._conn) > 0)
        self._introduce_people()
        self._the_day_so_far()
        self._cause_trouble()
        self._settle()
        self._people_come_and_go()
        self._an_offer_falls_back()
        self._an_ordinary_day()
        self._rich_messages()

    def _introduce_people(self) -> None:
        for name, (chat_id, timezone) in _PEOPLE.items():
            self._telegram.add_chat(chat_id, title=name.capitalize())
            person = {"chat_id": chat_id, "email": f"{name}@example.org", "timezone": timezone}
            calls.put_recipient(self._conn, name, person)
        for name in _ON_CALL:
            self._alerts.add_chat(_CHAT[name], title=name.capitalize())
            calls.put_recipient(self._conn, name, {"bot": ALERTS, "chat_id": _CHAT[name]})
        for name in _MEMBERS:
            self._telegram.add_chat(_CHAT[name], title=name.capitalize())
            calls.put_recipient(self._conn, name, {"chat_id": _CHAT[name], "timezone": "Europe/Lisbon"})
        self._telegram.add_chat(_TEAM, title="Studio team", topics=[7, 9])
        calls.put_recipient(self._conn, "chloe", {"locale": "fr", "preference": "silent"})
        calls.put_recipient(self._conn, "olga", {"muted": ["reminder"]})
        # Emi's hours begin a little later, whenever the demo is run.
        opens = ((now(self._conn) + HISTORY).astimezone(ZoneInfo("Asia/Tokyo")).hour + 3) % 24
        hours = {"from": f"{opens:02}:00", "to": f"{(opens + 10) % 24:02}:00"}
        calls.put_recipient(self._conn, "emi", {"availability": [hours]})

    def _the_day_so_far(self) -> None:
        incidents = {5: self._a_chat_is_throttled, 9: self._a_brief_outage, 13: self._a_pause, 17: self._a_doubt}
        incidents |= {19: self._an_account_is_deleted, 20: self._a_mistyped_address, 21: self._down_then_up}
        incidents |= {18: self._the_last_backup, 22: self._an_alerts_life}
        for hour, size in enumerate(_AUDIENCES):
            kind = "reminder" if hour % 3 == 1 else "commitment_update"
            data = {"title": _CLASSES[hour % len(_CLASSES)], "starts_at": self._in()}
            self._publish(f"class-{301 + hour}", kind, list(_MEMBERS[3 : 3 + size]), data)
            self._settle()
            if hour in incidents:
                incidents[hour]()
            self._skip(timedelta(hours=hour + 1) - self._skipped)

    def _a_chat_is_throttled(self) -> None:
        self._telegram.will_answer(faults.Flood(20), chat_id=_CHAT["ivo"], times=6)
        self._say("locker-code", ["ivo"], "Your locker is number 14.")
        self._settle()

    def _a_brief_outage(self) -> None:
        self._telegram.will_answer(faults.ServerError(), chat_id=_CHAT["jun"])
        self._publish(
            "choir-moved", "commitment_update", ["jun"], {"title": "Choir practice", "body": "Now in Hall B."}
        )
        self._settle()
        self._skip(timedelta(seconds=31))

    def _a_pause(self) -> None:
        controls.pause_sending(self._conn, actor=_OPERATOR)
        self._publish("swim", "reminder", ["hana", "jun"], {"title": "Lane swimming", "starts_at": self._in()})
        self._skip(timedelta(minutes=4))
        controls.resume_sending(self._conn, actor=_OPERATOR)
        self._settle()

    def _a_doubt(self) -> None:
        doubtful = self._post_comment("jun", 1, "Can we move the kiln firing to Friday?")
        reviews.mark(self._conn, doubtful, "Jun says that it arrived.", actor=_OPERATOR)

    def _an_account_is_deleted(self) -> None:
        self._telegram.will_answer(faults.Error(403, "Forbidden: user is deactivated"), chat_id=_CHAT["sam"])
        self._say("renewal-sam", ["sam"], "Your membership renews next week.")
        self._settle()

    def _a_mistyped_address(self) -> None:
        """Tess has only a mailbox. The application corrects it, and an operator retries."""
        self._mailbox.will_answer(faults.Error(550, "5.1.1 No such mailbox"), at="rcpt", address="tses@example.org")
        calls.put_recipient(self._conn, "tess", {"email": "tses@example.org"})
        [welcome] = self._say("welcome", ["tess"], "Welcome to the studio.", channel="email")
        self._settle()
        self._skip(timedelta(seconds=40))
        calls.put_recipient(self._conn, "tess", {"email": "tess@example.org"})
        manual_retry.retry(self._conn, welcome, actor=_OPERATOR)
        self._settle()

    def _down_then_up(self) -> None:
        self._alerts.block(_CHAT["chloe"])
        self._alerts.will_answer(faults.HtmlError(502), chat_id=_CHAT["ada"])
        for state in ("DOWN", "UP"):
            self._say(f"site-{state.lower()}", [*_ON_CALL], f"Booking is {state}", bot=ALERTS)
            self._settle()
        self._skip(timedelta(seconds=31))
        # UP waits a moment longer for its turn, which the next skip would turn into an hour.
        self._until(lambda: len(self._alerts.messages(_CHAT["ada"])) == 2)
        self._settle()

    def _the_last_backup(self) -> None:
        """No further ping comes, so its alert is firing when a visitor arrives."""
        self._alerts.add_chat(ON_CALL_GROUP, title="On call")
        tool = {"name": _MONITORING, "scopes": ["send"], "bot": ALERTS, "recipients": [f"chat:{ON_CALL_GROUP}"]}
        self.monitoring_secret = stored_keys.add(self._conn, tool, None, actor=_OPERATOR)["secret"]
        intake.ping(self._conn, self._monitoring_key(), Ping(name=HEARTBEAT, every=timedelta(hours=4)))

    def _an_alerts_life(self) -> None:
        def report(status: str, signs: str) -> None:
            intake.report_alerts(self._conn, self._monitoring_key(), {"alerts": [alert | {"status": status}]})
            shows(signs)

        def shows(signs: str) -> None:
            """A message waits a moment for its turn, which the next skip would stretch."""
            self._until(lambda: signs == "".join(each.text[0] for each in self._alerts.messages(ON_CALL_GROUP)))
            self._settle()

        alert = _DISK_ALERT | {"startsAt": now(self._conn).isoformat()}
        report("firing", "🔴")
        self._skip(timedelta(minutes=3))
        self._alerts.press(ON_CALL_GROUP, "Acknowledge", user_id=_CHAT["ada"])
        shows("👀")
        self._skip(timedelta(minutes=14))
        report("resolved", "✅✅")

    def _monitoring_key(self) -> Key:
        key = stored_keys.named(self._conn, _MONITORING)
        assert key is not None
        return key

    def _people_come_and_go(self) -> None:
        telegram = self._telegram
        latest = telegram.messages(_CHAT["kofi"])[-1].message_id
        telegram.type(_CHAT["kofi"], "My son broke his arm. Can I come next week instead?", reply_to=latest)
        telegram.type(_CHAT["femi"], "/stop")
        telegram.type(_CHAT["hana"], "/start")
        telegram.push_update({"message": {"chat": {"id": "unreadable"}, "text": "/start"}})
        # Updates are handled in order, so this last one shows that the others have had their effect.
        self._until(lambda: health.last_set_aside_at(self._conn) is not None)
        self._post_comment("hana", 2, "Friday works for me.")

    def _post_comment(self, to: str, number: int, text: str) -> int:
        """A feed's item whose answer is lost. A feed prefers a doubt to a duplicate, so it stays uncertain."""
        self._settle()
        self._telegram.will_answer(faults.Disconnect(accept=True), chat_id=_CHAT[to])
        item = {"kind": "comment", "id": number, "text": text, "at": now(self._conn).isoformat(), "author": "Lena"}
        posted = calls.post_feed(self._conn, {"subject": "studio/kiln-rota", "recipients": [to], "items": [item]})
        self._settle()
        return int(posted["queued"][0]["id"])

    def _cause_trouble(self) -> None:
        telegram = self._telegram
        telegram.will_answer(_BLOCKED, chat_id=_CHAT["hana"])
        self._say("waiver-hana", ["hana"], "Please sign the climbing waiver.")
        telegram.will_answer(faults.Disconnect(accept=True), chat_id=_CHAT["dev"])
        telegram.close_topic(_TEAM, 9)
        self._publish(
            "pottery-moved",
            "commitment_update",
            ["ada", "ben", "chloe"],
            {
                "title": "Pottery for beginners",
                "body": "We have moved to Studio 2.",
                "starts_at": self._in(days=2),
            },
            action={"url": "https://example.com/classes/pottery"},
            organizer="clay-club",
        )
        self._publish(
            "seat-jazz-dev",
            "seat_offer",
            ["dev"],
            {"title": "Jazz on the roof", "starts_at": self._in(days=1)},
            action=self._action("seat-jazz", now(self._conn) + timedelta(seconds=25)),
        )
        self._say("stock-low", [f"chat:{_TEAM}:9"], "Clay is running low: 2 bags left.")
        self._say("receipt-88", ["ada"], "Your receipt is ready.", channel="sms")

    def _an_offer_falls_back(self) -> None:
        """Ben cannot be reached, so he gets a mail. Femi has said no, and gets none."""
        # The refusal comes before Telegram's news of the block, so that the offer's own timeline names the cause.
        self._telegram.will_answer(_BLOCKED, chat_id=_CHAT["ben"])
        self._publish(
            OFFER,
            "seat_offer",
            ["ada", "ben", "femi"],
            {"title": "Salsa & sangria <level 2>", "starts_at": self._in(days=3)},
            action=self._action("salsa-seat-4", now(self._conn) + timedelta(minutes=30)),
            fallback=["email"],
        )
        self._until(lambda: bool(self._mailbox.messages("ben@example.org")))
        self._telegram.block(_CHAT["ben"])

    def _an_ordinary_day(self) -> None:
        everyone = [*_PEOPLE, "gus"]
        self._publish(
            "book-club",
            "invitation",
            everyone,
            {
                "title": "Book club",
                "body": "Bring a book that you could not finish.",
                "starts_at": self._in(days=6),
            },
            action={"id": "book-club", "url": "https://example.com/invitations/book-club"},
            organizer="readers",
        )
        for number, title in enumerate(("Night market walk", "Bread baking for one", "Sketching by the river")):
            action = {"url": f"https://example.com/discover/{number}"}
            data = {"title": title, "starts_at": self._in(days=4 + number)}
            self._publish(f"discover-{number}", "discovery", ["emi"], data, action=action)
        notes = {"text": _RELEASE_NOTES, "format": "markdown"}
        self._publish("release-2.4", "message", [f"chat:{_TEAM}:7"], notes)
        soon = (now(self._conn) + timedelta(minutes=9)).isoformat()
        self._publish("yoga", "reminder", ["ada", "chloe"], {"title": "Yoga", "starts_at": self._in()}, send_at=soon)

    def _rich_messages(self) -> None:
        """Files, choices, an update in place, a recall, a channel and a paused broadcast."""
        for name, chat_id, locale in (("uma", UMA, "en"), ("greta", GRETA, "de-AT")):
            self._telegram.add_chat(chat_id, title=name.capitalize())
            calls.put_recipient(self._conn, name, {"chat_id": chat_id, "locale": locale, "timezone": "Europe/Vienna"})
        self._a_channel_and_a_recall()
        self._a_ticket()
        self._an_order()
        self._a_seat()
        # In one transaction, so that none of it leaves before the pause.
        with self._conn.transaction():
            self._say(BROADCAST, list(_MEMBERS[3:-1]), "The autumn programme is out.")
            calls.pause_event(self._conn, BROADCAST)
        self._settle()

    def _a_channel_and_a_recall(self) -> None:
        self._telegram.add_channel(-1002002, CHANNEL, title="Studio news")
        self._say("prices-wrong", [f"chat:@{CHANNEL}"], "Clay is 2 cents a bag.")
        self._settle()
        calls.withdraw(self._conn, "prices-wrong", {"recall": True})
        album = [self._stored("photo", name, png(320, 200, colour)) for name, colour in _GLAZES.items()]
        self._say("glazes", [f"chat:@{CHANNEL}"], "Two new glazes are in.", attachments=album)

    def _a_ticket(self) -> None:
        ticket, german = self._stored("document", "ticket.pdf", _TICKET), {"de": {"text": "Dein Ticket für Samstag."}}
        self._say("ticket", ["uma", "greta"], "Your ticket for Saturday.", attachments=[ticket], translations=german)
        self._settle()

    def _an_order(self) -> None:
        for number, step in enumerate(("is packed", "is on its way")):
            self._say(f"order-88-{number}", ["uma"], f"Order 88 {step}.", series="order-88", replace=True)
            self._settle()

    def _a_seat(self) -> None:
        action = {
            "id": "raku-seat",
            "deadline": (now(self._conn) + timedelta(hours=2)).isoformat(),
            "choices": [{"id": "accept", "label": "Accept", "closes": True}, {"id": "decline", "label": "Decline"}],
            "translations": {"de": {"choices": {"accept": "Annehmen", "decline": "Ablehnen"}}},
        }
        offer = {"key": "seat-raku", "kind": "seat_offer", "recipients": ["greta", "uma"], "action": action}
        calls.publish(
            self._conn, offer | {"data": {"title": "Raku firing"}, "translations": {"de": {"title": "Rakubrand"}}}
        )

    def _stored(self, type: str, name: str, content: bytes) -> calls.Json:
        return {"type": type, "file": files.put(self._conn, name, content)["id"]}

    def _say(self, key: str, to: list[str], text: str, **more: Any) -> list[int]:
        return self._publish(key, "message", to, {"text": text}, **more)

    def _publish(self, key: str, kind: str, to: list[str], data: dict[str, str], **more: Any) -> list[int]:
        published = calls.publish(self._conn, {"key": key, "kind": kind, "recipients": to, "data": data, **more})
        return [each["id"] for each in published["notifications"]]

    def _in(self, *, days: int = 0) -> str:
        hour = now(self._conn).replace(minute=0, second=0, microsecond=0)
        return (hour + timedelta(days=days, hours=2)).isoformat()

    @staticmethod
    def _action(action_id: str, deadline: datetime) -> dict[str, str]:
        return {
            "id": action_id,
            "url": f"https://example.com/offers/{action_id}",
            "deadline": deadline.isoformat(),
        }

    def _skip(self, length: timedelta) -> None:
        self._skipped += length
        self._telegram.skip(length.total_seconds())
        broker.nudge(self._conn)
        self._settle()

    def _settle(self) -> None:
        self._until(lambda: demo.is_quiet(self._conn))

    def _until(self, condition: Callable[[], bool]) -> None:
        self._telegram.wait_for(lambda: self._stopping.is_set() or condition(), timeout=120)
