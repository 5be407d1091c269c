"""Keeps what a run leaves behind, so that a violation can be traced without another run."""

import gzip
import json
import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from benchmarks.faults.stage.deployment import Deployment
from benchmarks.faults.traffic.notes import Notes

log = logging.getLogger(__name__)


def keep_evidence(at: Deployment, notes: Notes, folder: Path) -> None:
    mail = at.receivers.mail
    _write(folder / "events", ({"key": key, **asdict(each)} for key, each in notes.events.items()))
    _write(folder / "published", notes.published.items())
    _write(folder / "oks", ({"recipient": who, **asdict(ok)} for who, oks in notes.oks.items() for ok in oks))
    _write(folder / "bans", map(asdict, notes.bans))
    _write(folder / "recoveries", map(asdict, notes.recoveries + notes.waits))
    _write(folder / "webhook", ({"id": id, **each._asdict()} for id, each in at.webhook.taken.items()))
    _write(folder / "mail", ({"at": each.at, "to": each.recipients, "raw": each.raw} for each in mail.messages()))
    _write(folder / "requests", _requests(at))
    _write(folder / "arrivals", _arrivals(at))
    if not at.cluster.dump(folder / "database.dump"):
        log.warning("The database could not be dumped")


def _requests(at: Deployment) -> Iterator[object]:
    for name, bot in at.receivers.bots.items():
        for each in bot.requests:
            text = each.params.get("text") or each.params.get("caption")
            yield name, each.chat_id, each.at, each.method, each.status, each.description, text


def _arrivals(at: Deployment) -> Iterator[object]:
    for name, bot in at.receivers.bots.items():
        for chat in {each.chat_id for each in bot.requests if each.chat_id}:
            for each in at.receivers.in_chat(name, chat):
                yield name, chat, each.at, each.message_id, "edit" if each.is_edit else "new", each.text


def _write(stem: Path, rows: Iterable[object]) -> None:
    encode = json.JSONEncoder(default=str).encode
    with gzip.open(stem.with_suffix(".jsonl.gz"), "wt", compresslevel=1) as file:
        file.writelines(encode(row) + "\n" for row in rows)
