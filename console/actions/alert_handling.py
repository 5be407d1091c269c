"""What an operator does about alerts and heartbeats. Each is audited, and tells what it changed."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial

from console.actions.clicks import Action
from console.auth.access import Visit
from console.wording import words
from db.alerts import handling, heartbeats
from db.core.connection import Conn
from db.delivery.history import audit


def acknowledge(ids: Sequence[int]) -> Action:
    return partial(_handle, handling.acknowledge, ids, "acknowledge_alerts", "Acknowledged {}.")


def unacknowledge(ids: Sequence[int]) -> Action:
    return partial(_handle, handling.unacknowledge, ids, "unacknowledge_alerts", "Undid the acknowledgement of {}.")


def silence(ids: Sequence[int], length: timedelta) -> Action:
    def change(conn: Conn, ids: Sequence[int], author: handling.Author) -> int:
        return handling.silence(conn, ids, length, author)

    return partial(_handle, change, ids, "silence_alerts", f"Silenced {{}} for {length // timedelta(hours=1)} h.")


def unsilence(ids: Sequence[int]) -> Action:
    return partial(_handle, handling.unsilence, ids, "unsilence_alerts", "Ended the silence of {}.")


def resolve(ids: Sequence[int]) -> Action:
    return partial(_handle, handling.resolve, ids, "resolve_alerts", "Marked {} as resolved.")


def remove_heartbeat(key_name: str, name: str, visit: Visit) -> str:
    actor = visit.operator()
    with visit.conn.transaction():
        if not heartbeats.remove(visit.conn, key_name, name, actor=actor):
            return "Nothing was done: that heartbeat is already gone."
        audit(visit.conn, actor, "remove_heartbeat", key=key_name, name=name)
    return "Removed the heartbeat. Its next ping would bring it back."


def _handle(
    change: Callable[[Conn, Sequence[int], handling.Author], int],
    ids: Sequence[int],
    audited: str,
    done: str,
    visit: Visit,
) -> str:
    author = handling.Author(visit.operator(), visit.member.name)
    with visit.conn.transaction():
        if not (changed := change(visit.conn, ids, author)):
            return "Nothing was done: someone else was quicker, or it has resolved."
        audit(visit.conn, author.actor, audited, changed=changed, alerts=list(ids[:20]))
    return done.format(words.counted(changed, "alert"))
