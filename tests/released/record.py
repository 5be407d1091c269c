"""Writes recorded/ from release 0.1.0 (commit e9826f6). Only a new case needs it. In a checkout of that commit:

./run check && .venv/bin/python -B path/to/this/record.py
"""

import ast
import hashlib
import json
import sys
import tempfile
import zipfile
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

from psycopg import sql

import config
from actors.catalog import load_catalog
from db import calls, catalog, clock, notifications, schema
from db.connection import column, connect
from db.embedded import embedded_database
from db.support import trail
from sandbox import Sandbox
from tests.harness import NOON, Clock, Service

HERE = Path(__file__).parent
RECORDED = HERE / "recorded"
RELEASE = Path(config.__file__).parent
LEFT_OUT = ["migrations", "known_names", "explanations", "movable_clock"]
# What others refer to comes first.
FIRST = ["recipients", "events", "inbox", "deliveries"]


def main():
    assert len(schema.migrations()) == 12, "this is not the released code"
    sys.path.append(str(HERE / "plugin"))
    import stories

    for story in (stories.busy, stories.held):
        with (
            tempfile.TemporaryDirectory() as folder,
            embedded_database(Path(folder) / "postgres", durable=False) as url,
            connect(url) as conn,
            Sandbox(limits=None) as telegram,
        ):
            stage = stories.Stage(start(conn, url, telegram))
            with story(stage):
                (RECORDED / f"{story.__name__}.sql").write_text("".join(dump(conn)))
                write_json(f"{story.__name__}.json", answers(stage) | {"telegram": chats_of(telegram)})
            stage.service.worker.close()
    hashes = {name: hashlib.sha256(script.encode()).hexdigest() for _, name, script in schema.migrations()}
    write_json("release.json", {"migrations": hashes, "names": dict(public_names())})
    pack_client()


def start(conn, url, telegram):
    schema.migrate(conn)
    catalog.sync(conn, load_catalog(None).kinds.values(), drop_others=True)
    clock.install(conn, frozen_at=NOON)
    hands = Clock(conn)
    hands.move_to(NOON - timedelta(days=40))
    return Service(conn, url, telegram, hands, concurrency=2)


def dump(conn):
    yield "-- Written by record.py. It goes on top of migrations 0001 to 0012.\n"
    yield "DELETE FROM tellwell.dispatch;\nDELETE FROM tellwell.secrets;\n"
    conn.execute("UPDATE tellwell.workers SET name = 'old-worker'")
    conn.execute("UPDATE tellwell.attempts SET worker = 'old-worker'")
    tables = column(conn, "SELECT tablename FROM pg_tables WHERE schemaname = 'tellwell' ORDER BY 1")
    for table in FIRST + [each for each in tables if each not in FIRST + LEFT_OUT]:
        query = """SELECT quote_ident(column_name) FROM information_schema.columns
                    WHERE (table_schema, table_name, is_generated) = ('tellwell', %s, 'NEVER')
                    ORDER BY ordinal_position"""
        names = column(conn, query, [table])
        values = ", ".join(f"quote_nullable({name}::text)" for name in names)
        if rows := column(conn, f"SELECT concat_ws(',', {values}) FROM tellwell.{table} ORDER BY {names[0]}"):
            yield f"INSERT INTO tellwell.{table} ({', '.join(names)}) OVERRIDING SYSTEM VALUE VALUES\n"
            yield ",\n".join(f"({row})" for row in rows) + ";\n"
    for row in conn.execute("SELECT * FROM pg_sequences WHERE schemaname = 'tellwell' AND last_value IS NOT NULL"):
        yield f"SELECT setval({sql.quote('tellwell.' + row['sequencename'])}, {row['last_value']});\n"


def answers(stage):
    conn = stage.conn
    deliveries = column(conn, "SELECT id FROM tellwell.deliveries ORDER BY id")
    people = column(conn, "SELECT id FROM tellwell.recipients ORDER BY id")
    return {
        "ids": stage.ids,
        "chats": stage.chats,
        "links": stage.links,
        "events": {body["key"]: body for body in stage.events},
        "posts": stage.feeds,
        "notifications": {each: calls.get_notification(conn, each) for each in deliveries},
        "attempts": {each: notifications.attempts(conn, each) for each in deliveries},
        "recipients": {each: calls.get_recipient(conn, each) for each in people},
        "inboxes": {each: calls.get_inbox(conn, each) for each in people},
        "feeds": {each: calls.get_feed(conn, each) for each in stage.feeds},
        "audit": {row["id"]: [row["actor"], row["action"], row["delivery_id"]] for row in trail.page(conn).rows},
    }


def chats_of(telegram):
    def kept(message):
        return {name: value for name, value in asdict(message).items() if name in ("text", "buttons", "from_bot")}

    return {"updates": telegram.pending_updates} | {
        chat.id: {
            "messages": [kept(message) for message in chat.messages.values()],
            "topics": list(chat.topic_is_open),
            "blocked": chat.shut_out,
            "upgraded_to": chat.upgraded_to,
        }
        for chat in sorted(telegram._bot.chats.values(), key=lambda chat: chat.id)
    }


def public_names():
    """What each module defines, for the modules that others were invited to import from."""
    client = RELEASE / "client/src"
    files = [(RELEASE, RELEASE / "config.py"), (RELEASE, RELEASE / "cli/supervisor.py")]
    files += [(RELEASE, path) for path in sorted((RELEASE / "sandbox").rglob("*.py"))]
    files += [(client, path) for path in sorted(client.rglob("*.py")) if path.stem == "__init__" or path.stem[0] != "_"]
    for root, path in files:
        names = [name for node in ast.parse(path.read_text()).body for name in defined_by(node) if name[0] != "_"]
        if names:
            yield ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"), names


def defined_by(node):
    match node:
        case ast.Assign(targets=[ast.Name(id="__all__")]):
            return ast.literal_eval(node.value)
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            return [name]
        case ast.Assign(value=ast.Call(func=ast.Name(id="TypeVar") | ast.Attribute(attr="getLogger"))):
            return []
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return [each.id for each in ast.walk(target) if isinstance(each, ast.Name)]
    return []


def pack_client():
    source = RELEASE / "client/src"
    with zipfile.ZipFile(RECORDED / "client.zip", "w") as archive:
        for path in sorted(source.rglob("*.py")):
            archive.writestr(zipfile.ZipInfo(str(path.relative_to(source))), path.read_bytes(), zipfile.ZIP_DEFLATED)


def write_json(name, sections):
    """One line for each entry, so that a diff can be read."""

    def lines(entries):
        return ",\n".join(f' "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in entries.items())

    body = ",\n".join(f'"{title}": {{\n{lines(entries)}\n}}' for title, entries in sections.items())
    (RECORDED / name).write_text(f"{{\n{body}\n}}\n")


if __name__ == "__main__":
    main()
