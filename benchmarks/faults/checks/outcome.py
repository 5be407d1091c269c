"""What a run leaves behind that concerns no single recipient: diagnostics, winners and the log of changes."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass

from benchmarks.faults.stage.deployment import Deployment
from benchmarks.faults.stage.receivers import SECRET_WORD, recipient_at
from benchmarks.faults.stage.webhook import Posted
from benchmarks.faults.traffic.notes import CLOSING_CHOICE, CLOSING_LABEL, MARKER, Notes
from db.core.connection import Row, column

# Where message text belongs: these tables, and a call of the gateway with Telegram's answer to it.
_CONTENT_TABLES = ("events", "schedules", "inbox_texts", "splits", "gateway_calls", "received_messages")
_CONTENT_COLUMN = "payload"

# By action: recipients.
Winners = dict[str, set[str]]


@dataclass(frozen=True, slots=True)
class Outcome:
    notes: Notes
    # By the name of the log or table: its lines that hold a secret or message text.
    diagnostics: dict[str, str]
    # By what their own chat showed, by what the webhook heard, and by the database.
    told_they_won: Winners
    posted_winners: Winners
    recorded_winners: Winners
    presses: int
    # The incidents that tell of a restored database.
    restores: list[Row]
    # By id and in order: the types of the changes that the webhook asked for, and what it took.
    logged: dict[str, str]
    posted: dict[str, Posted]
    posted_again: int


def gather(at: Deployment, notes: Notes) -> Outcome:
    recorded, posted = defaultdict(set), defaultdict(set)
    query = """
        SELECT action_id, recipient_id FROM tellwell.answers JOIN tellwell.inbox ON id = notification_id
         WHERE choice = %s
    """
    for row in at.conn.execute(query, [CLOSING_CHOICE]):
        recorded[row["action_id"]].add(row["recipient_id"])
    for change in at.webhook.taken.values():
        if change.choice == CLOSING_CHOICE and change.key:
            posted[notes.events[change.key].contest or ""].add(change.recipient)
    query = """
        SELECT tellwell.change_id(name, place) AS id, type FROM tellwell.changes, tellwell.change_log
         WHERE type = ANY (%s) AND place <= (SELECT posted_through FROM tellwell.webhook) ORDER BY place
    """
    logged = {row["id"]: row["type"] for row in at.conn.execute(query, [list(at.webhook_types)])}
    presses = sum(len(bot.presses) for bot in at.receivers.bots.values())
    winners = (_told_they_won(at, notes), dict(posted), dict(recorded))
    restores = at.conn.execute(
        "SELECT started_at, ended_at FROM tellwell.incidents WHERE cause = 'restored'"
    ).fetchall()
    return Outcome(
        notes, _diagnostics(at, notes), *winners, presses, restores, logged, at.webhook.taken, at.webhook.repeats
    )


def _told_they_won(at: Deployment, notes: Notes) -> Winners:
    told = defaultdict(set)
    for bot in at.receivers.bots.values():
        for press in bot.presses:
            texts = [each.text for each in bot.history(press.chat_id) if each.message_id == press.message_id]
            if press.answer == f"Your answer: {CLOSING_LABEL}" or any(f"✓ {CLOSING_LABEL}" in each for each in texts):
                told[notes.events[MARKER.findall(texts[0])[0]].contest or ""].add(recipient_at(press.chat_id))
    return dict(told)


def public_part_removed(secret: str) -> str:
    """What comes before a token's colon is the bot's id, which is public."""
    return secret.rpartition(":")[2]


def _diagnostics(at: Deployment, notes: Notes) -> dict[str, str]:
    pattern = "|".join(map(re.escape, {SECRET_WORD, *(public_part_removed(secret) for _, secret in notes.secrets)}))
    found, search = {}, re.compile(pattern).search
    for path in at.folder.glob("*.log"):
        with path.open(errors="replace") as lines:
            found[path.name] = "".join(filter(search, lines))
    tables = set(column(at.conn, "SELECT tablename FROM pg_tables WHERE schemaname = 'tellwell'")) - {*_CONTENT_TABLES}
    for name in tables:
        query = f"SELECT (to_jsonb(t) - %s::text)::text FROM tellwell.{name} AS t WHERE t::text ~ %s"
        found[name] = "\n".join(column(at.conn, query, [_CONTENT_COLUMN if name == "deliveries" else "", pattern]))
    return found


def figures(outcome: Outcome) -> dict[str, int]:
    notes = outcome.notes
    oks = [ok for each in notes.oks.values() for ok in each]
    slowest = max(each.seconds for each in notes.recoveries if math.isfinite(each.seconds))
    return {
        "notifications": notes.notifications,
        "presses of a closing choice": outcome.presses,
        "closing choices won": len(outcome.recorded_winners),
        "changes posted": len(outcome.posted),
        "changes posted again": outcome.posted_again,
        "oks from the gateway": len(oks),
        "oks for a message that would go later": sum(ok.message_id > 10**9 for ok in oks),
        "milliseconds until sending resumed, at most": round(1000 * slowest),
    }
