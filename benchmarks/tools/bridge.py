"""Many chats streaming at once through the real bridge process: `python -m benchmarks.tools.bridge`."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from config import PREFIX
from db.core import schema
from db.core.connection import Conn, connect, scalar
from db.embedded import embedded_database
from domain.bridge.answer import MARK
from sandbox import Request, Sandbox
from sandbox.agent import Say, ScriptedRuntime

_WORDS_A_SECOND = 10
_WORD = re.compile(r"w\d{5}")
_WRITES = ("sendMessage", "editMessageText")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chats", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=30, help="how long each answer streams")
    options = parser.parse_args()
    chats = range(1001, 1001 + options.chats)
    answer = "".join(f"w{number:05} " for number in range(options.seconds * _WORDS_A_SECOND))
    load = os.getloadavg()[0]

    with (
        tempfile.TemporaryDirectory() as folder,
        embedded_database(Path(folder) / "postgres") as url,
        connect(url) as conn,
        Sandbox() as telegram,
        ScriptedRuntime(lambda _: [Say(answer, len("w00000 "), 1 / _WORDS_A_SECOND)]) as runtime,
    ):
        schema.migrate(conn)
        settings = {
            "ENV_FILE": os.devnull,
            "STATE_DIR": folder,
            "DATABASE_URL": url,
            "TELEGRAM_URL": telegram.url,
            "LOG_LEVEL": "warning",
            "BRIDGE_BOT_TOKEN": telegram.token,
            "BRIDGE_ALLOWLIST": ",".join(map(str, chats)),
            "BRIDGE_RUNTIME_URL": runtime.url,
            "BRIDGE_RUNTIME_TOKEN": runtime.token,
        }
        with _bridge(settings):
            telegram.wait_for(lambda: telegram.commands, 120)
            asked_at = {}
            for chat in chats:
                asked_at[chat] = telegram.now()
                telegram.type(chat, str(chat))
            telegram.wait_for(lambda: len(runtime.prompts) == len(chats), 120)
            unfinished = "SELECT count(*) FROM tellwell.bridge_turns"
            telegram.wait_for(lambda: not scalar(conn, unfinished), 120 + 4 * options.seconds)

        intact = sum(" ".join(m.text for m in telegram.messages(chat)).split() == answer.split() for chat in chats)
        floods = sum(request.status == 429 for request in telegram.requests)
        print(f"{len(chats)} chats, {options.seconds} s each, on {os.cpu_count()} cores; load before: {load:.1f}\n")
        _report_times(telegram, runtime, asked_at)
        print(f"\nEvents for each turn: {len(runtime.events) / len(chats):.0f}")
        print(f"Rows written for each turn: {_rows_written(conn, telegram) / len(chats):.1f}")
        print(f"Answers intact: {intact} of {len(chats)}\n429s: {floods}")
        return 0 if intact == len(chats) and not floods else 1


@contextmanager
def _bridge(settings: dict[str, str]) -> Iterator[None]:
    env = {name: value for name, value in os.environ.items() if not name.upper().startswith(PREFIX)}
    env |= {PREFIX + name: value for name, value in settings.items()}
    with subprocess.Popen([sys.executable, "-m", "cli", "bridge"], env=env) as process:
        try:
            yield
        finally:
            process.terminate()


def _report_times(telegram: Sandbox, runtime: ScriptedRuntime, asked_at: dict[int, float]) -> None:
    chat_of = {call.path.split("/")[3]: int(call.body["prompt"]) for call in runtime.calls("start")}
    said_at: dict[int, dict[str, float]] = defaultdict(dict)
    ended_at = {}
    for event in runtime.events:
        chat, at = chat_of[event["thread_id"]], datetime.fromisoformat(event["timestamp"]).timestamp()
        if event["event"] == "item.delta":
            said_at[chat][event["payload"]["delta"].strip()] = at
        elif event["event"] == "turn.completed":
            ended_at[chat] = at

    times: dict[str, list[float]] = defaultdict(list)
    for chat, asked in asked_at.items():
        typing = [request.at for request in telegram.calls("sendChatAction", chat)]
        writes = [r for r in telegram.requests if r.chat_id == chat and r.method in _WRITES and r.status == 200]
        finished = next(write for write in reversed(writes) if not write.params["text"].endswith(MARK))
        times["Prompt to first typing"].append(typing[0] - asked)
        times["Between typing calls"] += _gaps(typing)
        times["Prompt to first text"].append(writes[0].at - asked)
        times["Between a chat's writes"] += _gaps([write.at for write in writes])
        times["Lag of edits (a word said to shown)"] += _lags(writes, said_at[chat])
        times["Turn's end to finished answer"].append(finished.at - ended_at[chat])

    print(f"{'Seconds':<38}{'median':>8}{'95%':>8}{'worst':>8}")
    for name, values in times.items():
        values.sort()
        print(f"{name:<38}" + "".join(f"{values[round(share * (len(values) - 1))]:8.2f}" for share in (0.5, 0.95, 1)))


def _gaps(moments: Sequence[float]) -> list[float]:
    return [moments[index] - moments[index - 1] for index in range(1, len(moments))]


def _lags(writes: Sequence[Request], said_at: dict[str, float]) -> list[float]:
    shown_at = {word: write.at for write in reversed(writes) for word in _WORD.findall(write.params["text"])}
    return [at - said_at[word] for word, at in shown_at.items()]


def _rows_written(conn: Conn, telegram: Sandbox) -> int:
    """By PostgreSQL's own count, which a backend has reported by the time that it has gone."""
    others = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'tellwell' AND pid <> pg_backend_pid()"
    telegram.wait_for(lambda: not scalar(conn, others))
    written = """
        SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_user_tables
         WHERE relname LIKE 'bridge%' OR relname IN ('updates', 'pollers', 'sent_messages', 'senders', 'endpoints')
        """
    return int(scalar(conn, written))


if __name__ == "__main__":
    sys.exit(main())
