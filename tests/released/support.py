"""Brings back what record.py saw of release 0.1.0: its database, its answers and its chats."""

import json
from pathlib import Path

import httpx

HERE = Path(__file__).parent
RECORDED = HERE / "recorded"
MIGRATIONS = HERE.parents[1] / "db/migrations"
ROLE = "released_app"
GRANT = f"""
    GRANT USAGE ON SCHEMA tellwell TO {ROLE};
    GRANT EXECUTE ON FUNCTION
        tellwell.publish, tellwell.withdraw, tellwell.put_action,
        tellwell.put_recipient, tellwell.get_recipient, tellwell.make_link,
        tellwell.get_inbox, tellwell.get_notification,
        tellwell.post_feed, tellwell.get_feed
    TO {ROLE}
"""


def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_text())


def as_released(now, then):
    """`now` without the fields that have been added since `then`, at any depth."""
    if isinstance(now, dict) and isinstance(then, dict) and then:
        return {name: as_released(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_released, now, then))
    return now


def corrected(then):
    """The release said that Telegram had confirmed what a plug-in sent."""
    if isinstance(then, dict) and then.get("channel", "telegram") != "telegram":
        return {name: value for name, value in then.items() if name != "explanation"}
    return then


def grant(conn):
    """What the release's docs/sql.md told operators to run."""
    if not conn.execute("SELECT FROM pg_roles WHERE rolname = %s", [ROLE]).rowcount:
        conn.execute(f"CREATE ROLE {ROLE} LOGIN")
    conn.execute(GRANT, prepare=False)


def restore_schema(conn):
    conn.execute("CREATE SCHEMA tellwell")
    conn.execute(
        """CREATE TABLE tellwell.migrations (
               version integer PRIMARY KEY, name text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now())"""
    )
    for number, name in enumerate(recorded("release")["migrations"], start=1):
        conn.execute((MIGRATIONS / name).read_bytes(), prepare=False)
        conn.execute("INSERT INTO tellwell.migrations (version, name) VALUES (%s, %s)", [number, name])
    conn.execute("REVOKE ALL ON ALL FUNCTIONS IN SCHEMA tellwell FROM PUBLIC")


def restore_database(conn, story):
    restore_schema(conn)
    conn.execute((RECORDED / f"{story}.sql").read_bytes(), prepare=False)
    grant(conn)


def restore_chats(telegram, story):
    """People's messages are put back too, so that the bot's keep the ids that the database knows them by."""
    chats = recorded(story)["telegram"]
    unconfirmed = chats.pop("updates")
    with httpx.Client(base_url=f"{telegram.url}/bot{telegram.token}/", trust_env=False) as bot:
        for chat_id, chat in ((int(key), chat) for key, chat in chats.items()):
            telegram.add_chat(chat_id, topics=chat["topics"])
            for message in chat["messages"]:
                if message["from_bot"]:
                    keyboard = {"inline_keyboard": message["buttons"]}
                    body = {"chat_id": chat_id, "text": message["text"], "reply_markup": keyboard}
                    bot.post("sendMessage", json=body).raise_for_status()
                elif message["text"]:
                    telegram.type(chat_id, message["text"])
            if chat["blocked"]:
                telegram.block(chat_id)
            if chat["upgraded_to"]:
                telegram.upgrade(chat_id, chat["upgraded_to"])
        bot.post("deleteWebhook", json={"drop_pending_updates": True}).raise_for_status()
    for update in unconfirmed:
        telegram.push_update(update)
