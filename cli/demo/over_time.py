"""The part of the demo that is still going on when a visitor arrives."""

from datetime import timedelta
from pathlib import Path

from db.core import calls
from db.core.connection import Conn, now
from db.steps import audiences, schedules
from sandbox import Sandbox

KINDS_DIR = Path(__file__).with_name("kinds")

_CHAT = {"vera": 1009, "wim": 1010, "yara": 1011, "zed": 1012}
_AUDIENCE, _SCHEDULE = "studio-news", "monday-agenda"
_COMMENTS = ("Nice bowl!", "Which glaze is that?", "Was it fired twice?", "I want one.", "See you on Friday.")
_WEEK = timedelta(days=7)


def stage(conn: Conn, telegram: Sandbox) -> str:
    """Returns what to tell the visitor."""

    def say(key: str, kind: str, to: str, text: str) -> None:
        calls.publish(conn, {"key": key, "kind": kind, "recipients": [to], "data": {"text": text}})

    for name, chat_id in _CHAT.items():
        telegram.add_chat(chat_id, title=name.capitalize())
    for name in ("vera", "wim"):
        calls.put_recipient(conn, name, {"chat_id": _CHAT[name], "timezone": "Europe/Vienna"})
    for number, comment in enumerate(_COMMENTS):
        say(f"bowl-comment-{number}", "comment", "vera", f"Lena: {comment}")
    for number, goods in enumerate(("Clay", "Glaze", "Firing", "Everything"), 1):
        say(f"sale-{number}", "promotion", "wim", f"{goods} is {number}0% off today.")
    _start_waiting_list(conn)
    say("welcome-yara", "welcome", "yara", "Welcome to the studio, Yara.")
    link = calls.make_link(conn, "yara", {"expires_in": int(_WEEK.total_seconds())})["url"]
    join = _schedule_news(conn)
    phone = {name: f"{telegram.url}/?chat={chat_id}" for name, chat_id in _CHAT.items()}
    return f"""
Vera has one of five comments, and gets the others as one message within two minutes: {phone["vera"]}
She is first on a waiting list. Press Decline, and Wim is asked. He got only three of four promotions: {phone["wim"]}
A welcome waits for Yara to link her chat. Type {_command(link)} in it: {phone["yara"]}
The schedule {_SCHEDULE} writes to the audience {_AUDIENCE} on Mondays at 08:00, in each member's zone.
Zed can join it with {_command(join)}, and leave it in /settings: {phone["zed"]}
"""


def _start_waiting_list(conn: Conn) -> None:
    choices = [{"id": "accept", "label": "Accept", "closes": True}, {"id": "decline", "label": "Decline"}]
    offer = {
        "key": "seat-wheel",
        "kind": "seat_offer",
        "recipients": ["vera"],
        "data": {"title": "Wheel throwing"},
        "action": {"id": "wheel-seat", "deadline": (now(conn) + _WEEK).isoformat(), "choices": choices},
        "then": [{"after": "2h", "recipients": ["wim"], "exclusive": True}, {"after": "2h", "exclusive": True}],
    }
    calls.publish(conn, offer)


def _schedule_news(conn: Conn) -> str:
    """Returns the link that joins its audience."""
    url: str = audiences.put(conn, _AUDIENCE, {"label": "Studio news", "public": True})["url"]
    audiences.change_members(conn, _AUDIENCE, {"add": ["vera", "wim"]})
    event = {"kind": "message", "audiences": [_AUDIENCE], "data": {"text": "This week's classes are online."}}
    schedules.put(conn, _SCHEDULE, {"cron": "0 8 * * mon", "timezone": "recipient", "event": event})
    return url


def _command(link: str) -> str:
    """What Telegram sends when someone opens the link."""
    return f"/start {link.partition('?start=')[2]}"
