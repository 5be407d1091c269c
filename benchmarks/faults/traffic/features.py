"""The ways to notify a crowd other than by listing it. Each makes one notification for each person that it is given."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.faults.traffic.publisher import USUAL_LIFETIME, Publisher, recipients_of
from db.core import calls
from db.core.connection import Conn, now
from db.steps import audiences, schedules

# Takes people and a bot.
Way = Callable[[Conn, list[int], str], None]

# One more than the cap allows.
_BURST = 4
_DELAY = timedelta(seconds=20)
# The time comes this much later in the westernmost of the people's zones.
_FURTHEST_WEST = timedelta(hours=3)


class Features:
    def __init__(self, publisher: Publisher) -> None:
        self._write = partial(publisher.write, falls_back=False)
        self.ways: list[Way] = [
            self._to_an_audience,
            partial(self._in_a_burst, "comment"),
            self._at_a_local_time,
            self._by_follow_ups,
            partial(self._in_a_burst, "promotion"),
            self._by_a_schedule,
            self._after_a_delay,
        ]

    def _to_an_audience(self, conn: Conn, people: list[int], bot: str) -> None:
        calls.publish(conn, _with_an_audience(conn, self._write(now(conn), "invitation", people, bot)))

    def _in_a_burst(self, kind: str, conn: Conn, people: list[int], bot: str) -> None:
        """A few of them get several each, of a kind that has a batch or a cap."""
        few = people[::_BURST]
        for done in range(0, len(people), len(few)):
            calls.publish(conn, self._write(now(conn), kind, few[: len(people) - done], bot))

    def _at_a_local_time(self, conn: Conn, people: list[int], bot: str) -> None:
        reading = (soon := _a_minute_soon(at := now(conn))).replace(tzinfo=None)
        lasts = soon - at + _FURTHEST_WEST + USUAL_LIFETIME
        event = self._write(at, "invitation", people, bot, lasts=lasts, not_before=reading)
        calls.publish(conn, event | {"send_at_local": f"{reading:%Y-%m-%dT%H:%M}"})

    def _by_follow_ups(self, conn: Conn, people: list[int], bot: str) -> None:
        event, (first, *others) = self._write(now(conn), "invitation", people, bot), recipients_of(people)
        then = [{"after": "15s", "recipients": each} for each in (others[::2], others[1::2]) if each]
        calls.publish(conn, event | {"recipients": [first], "then": then})

    def _by_a_schedule(self, conn: Conn, people: list[int], bot: str) -> None:
        """It has one occurrence, so that its text tells which event a message is."""
        soon = _a_minute_soon(at := now(conn))
        event = self._write(at, "invitation", people, bot, lasts=soon - at + USUAL_LIFETIME, not_before=soon)
        event = _with_an_audience(conn, event)
        del event["occurred_at"], event["series"]
        cron = f"{soon.minute} {soon.hour} {soon.day} {soon.month} *"
        schedules.put(conn, f"once-{event.pop('key')}", {"cron": cron, "timezone": "UTC", "event": event})

    def _after_a_delay(self, conn: Conn, people: list[int], bot: str) -> None:
        at = now(conn)
        event = self._write(at, "invitation", people, bot, lasts=_DELAY + USUAL_LIFETIME, not_before=at + _DELAY)
        links = [{"label": "Map", "url": "https://example.com/map"}]
        calls.publish(conn, event | {"delay": f"{_DELAY.seconds}s", "links": links})


def _with_an_audience(conn: Conn, event: calls.Json) -> calls.Json:
    name = f"crowd-{event['key']}"
    audiences.put(conn, name, {})
    audiences.change_members(conn, name, {"set": event.pop("recipients")})
    return event | {"audiences": [name]}


def _a_minute_soon(at: datetime) -> datetime:
    return (at + timedelta(seconds=90)).astimezone(UTC).replace(second=0, microsecond=0)
