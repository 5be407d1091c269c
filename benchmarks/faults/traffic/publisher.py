"""Writes the application's events, and notes what each should lead to."""

from datetime import datetime, timedelta
from typing import Any

from benchmarks.faults.stage.receivers import BOTS, MAIL, SECRET_WORD
from benchmarks.faults.traffic.notes import Event, Notes, marker
from db.core import calls
from db.core.connection import Conn, now

_LIFETIMES = {"reminder": timedelta(minutes=2), "discovery": timedelta(days=7)}
USUAL_LIFETIME = timedelta(hours=24)


def recipients_of(people: list[int]) -> list[str]:
    return [f"p{person}" for person in people]


class Publisher:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes

    def publish(self, conn: Conn, kind: str, people: list[int], sender: str, **options: Any) -> str:
        event = self.write(now(conn), kind, people, sender, **options)
        calls.publish(conn, event)
        return str(event["key"])

    def write(
        self,
        at: datetime,
        kind: str,
        people: list[int],
        sender: str,
        *,
        falls_back: bool = True,
        late_by: timedelta = timedelta(0),
        lasts: timedelta | None = None,
        is_long: bool = False,
        action: calls.Json | None = None,
        series: str | None = None,
        not_before: datetime | None = None,
        **more: object,
    ) -> calls.Json:
        """The caller must see to it that these people get the event, since the notes now say so."""
        bot = BOTS[people[0] % 2] if sender == MAIL else sender
        senders = ((MAIL, bot) if sender == MAIL else (bot, MAIL))[: 1 + falls_back]
        channel, *fallback = ("email" if each == MAIL else "telegram" for each in senders)
        occurred_at, recipients = at - late_by, recipients_of(people)
        deadline = occurred_at + (lasts or _LIFETIMES.get(kind, USUAL_LIFETIME))
        contest = (action or {}).get("id")
        key = self._notes.add(Event(kind, senders, deadline, "attachments" in more, series, contest, not_before))
        text = "\n".join([f"{marker(key)} {'word ' * 600}"] * 3) if is_long else marker(key)
        event: calls.Json = {
            "key": key,
            "kind": kind,
            "recipients": recipients,
            "data": {"title": text[:99], "text": text},
            "occurred_at": occurred_at.isoformat(),
            "bot": bot,
            "channel": channel,
            "fallback": fallback,
            "series": series,
            **more,
        }
        if action is not None:
            event["action"] = {"url": f"https://example.com/{SECRET_WORD}", "deadline": deadline.isoformat(), **action}
        self._notes.stored(key, recipients)
        return event
