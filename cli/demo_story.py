"""The demo's sample events. All that they leave behind is made by the real pipeline, against the sandbox."""

import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from db import calls, workers
from db.connection import Conn, now, scalar
from sandbox import Sandbox, faults

_PEOPLE = {
    "ada": (1001, "Europe/Lisbon"),
    "ben": (1002, "America/New_York"),
    "chloe": (1003, "Europe/Paris"),
    "dev": (1004, "Asia/Kolkata"),
    "emi": (1005, "Asia/Tokyo"),
    "femi": (1006, "Africa/Lagos"),
}
_CHAT = {name: chat_id for name, (chat_id, _) in _PEOPLE.items()}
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


class Story:
    def __init__(self, conn: Conn, telegram: Sandbox, stopping: threading.Event) -> None:
        self._conn, self._telegram, self._stopping = conn, telegram, stopping

    def tell(self) -> None:
        self._until(lambda: workers.alive(self._conn) > 0)
        self._introduce_people()
        self._cause_trouble()
        self._settle()
        self._an_ordinary_day()
        self._settle()

    def _introduce_people(self) -> None:
        for name, (chat_id, timezone) in _PEOPLE.items():
            self._telegram.add_chat(chat_id, title=name.capitalize())
            calls.put_recipient(self._conn, name, {"chat_id": chat_id, "timezone": timezone})
        self._telegram.add_chat(_TEAM, title="Studio team", topics=[7, 9])
        calls.put_recipient(self._conn, "chloe", {"locale": "fr", "preference": "silent"})
        calls.put_recipient(self._conn, "femi", {"preference": "off"})
        # Emi's hours begin a little later, whenever the demo is run.
        opens = (now(self._conn).astimezone(ZoneInfo("Asia/Tokyo")).hour + 3) % 24
        hours = {"from": f"{opens:02}:00", "to": f"{(opens + 10) % 24:02}:00"}
        calls.put_recipient(self._conn, "emi", {"availability": [hours]})

    def _cause_trouble(self) -> None:
        telegram = self._telegram
        telegram.will_answer(faults.Error(403, "Forbidden: bot was blocked by the user"), chat_id=_CHAT["ben"])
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
        self._publish("stock-low", "message", [f"chat:{_TEAM}:9"], {"text": "Clay is running low: 2 bags left."})
        self._publish("receipt-88", "message", ["ada"], {"text": "Your receipt is ready."}, channel="email")

    def _an_ordinary_day(self) -> None:
        self._telegram.block(_CHAT["ben"])
        everyone = [*_PEOPLE, "gus"]
        self._publish(
            "seat-salsa",
            "seat_offer",
            ["ada", "ben", "femi"],
            {"title": "Salsa & sangria <level 2>", "starts_at": self._in(days=3)},
            action=self._action("seat-salsa", now(self._conn) + timedelta(minutes=30)),
        )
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

    def _publish(self, key: str, kind: str, to: list[str], data: dict[str, str], **more: Any) -> None:
        calls.publish(self._conn, {"key": key, "kind": kind, "recipients": to, "data": data, **more})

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

    def _settle(self) -> None:
        busy = "SELECT true FROM tellwell.deliveries WHERE reason IN ('queued', 'in_flight', 'chat_busy')"
        self._until(lambda: not scalar(self._conn, busy))

    def _until(self, condition: Callable[[], bool]) -> None:
        self._telegram.wait_for(lambda: self._stopping.is_set() or condition(), timeout=120)
