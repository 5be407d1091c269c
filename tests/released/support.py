"""Brings back what record.py saw of each release: its database, its answers and its chats."""

import base64
import json
import re
from pathlib import Path
from zipfile import ZipFile

import httpx

HERE = Path(__file__).parent
RECORDED = HERE / "recorded"
MIGRATIONS = HERE.parents[1] / "db/migrations"
ROLE = "released_app"
RENAMED_ZONES = {
    "UTC-03:30": "America/St_Johns",
    "UTC-02:30": "America/St_Johns",
    "UTC+10:30": "Australia/Adelaide",
    "UTC+12:45": "Pacific/Chatham",
    "UTC+13:45": "Pacific/Chatham",
}
_ADDED_SENTENCES = re.compile(r" What its last attempt met: [^.]*\.| [\d,]+ messages? (is|are) ahead of it there\.")
_MAY_BE_UNREAD = "Whether the person has read it is not known."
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
    """`now` without the fields, and the sentences of an explanation, that have been added since `then`."""
    if isinstance(now, str) and now != then:
        # The releases said of an answered notification, too, that it might be unread.
        now = now.replace("confirmed it. It has been answered.", f"confirmed it. {_MAY_BE_UNREAD}")
        return _ADDED_SENTENCES.sub("", now)
    if isinstance(now, dict) and isinstance(then, dict) and then:
        return {name: as_released(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_released, now, then))
    return now


def corrected(then):
    """The first release said that Telegram had confirmed what a plug-in sent, and both stored zones with no name.

    The second release's plug-in shared the default bot's chats, and now has a copy of each.
    """
    if isinstance(then, dict) and "endpoints" in then:
        new = {"sender": "pigeon", "access": "active", "paused_at": None, "pause_reason": None}
        both = then["endpoints"] + [each | new for each in then["endpoints"] if each["sender"] == "default"]
        then = then | {"endpoints": sorted(both, key=lambda each: (each["sender"] != "default", each["sender"]))}
    if isinstance(then, dict) and then.get("timezone") in RENAMED_ZONES:
        return then | {"timezone": RENAMED_ZONES[then["timezone"]]}
    if isinstance(then, dict) and then.get("channel", "telegram") != "telegram":
        return {name: value for name, value in then.items() if name != "explanation"}
    return then


def grant(conn):
    """What the release's docs/sql.md told operators to run."""
    if not conn.execute("SELECT FROM pg_roles WHERE rolname = %s", [ROLE]).rowcount:
        conn.execute(f"CREATE ROLE {ROLE} LOGIN")
    conn.execute(GRANT, prepare=False)


def restore_schema(conn, release="release"):
    """`release` is "second/release" for the second, which also keeps functions outside its migrations."""
    conn.execute("CREATE SCHEMA tellwell")
    conn.execute(
        """CREATE TABLE tellwell.migrations (
               version integer PRIMARY KEY, name text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now())"""
    )
    for number, name in enumerate(recorded(release)["migrations"], start=1):
        conn.execute((MIGRATIONS / name).read_bytes(), prepare=False)
        conn.execute("INSERT INTO tellwell.migrations (version, name) VALUES (%s, %s)", [number, name])
    if is_second(release):
        with ZipFile(RECORDED / "second/functions.zip") as archive, conn.transaction():
            conn.execute("SET LOCAL check_function_bodies = off")
            for name in archive.namelist():
                conn.execute(archive.read(name), prepare=False)
    conn.execute("REVOKE ALL ON ALL FUNCTIONS IN SCHEMA tellwell FROM PUBLIC")


def is_second(story):
    return story.startswith("second/")


def restore_database(conn, story):
    """As the release left it, not yet migrated."""
    restore_schema(conn, "second/release" if is_second(story) else "release")
    with conn.transaction():
        # As pg_restore does, it loads rows in any order and runs no trigger.
        conn.execute("SET LOCAL session_replication_role = replica")
        conn.execute((RECORDED / f"{story}.sql").read_bytes(), prepare=False)
    grant(conn)


def restore_chats(sandbox_url, handle, chats):
    """People's messages are put back too, so that the bot's keep the ids that the database knows them by."""
    with httpx.Client(base_url=f"{sandbox_url}/bot{handle.token}/", trust_env=False) as bot:
        for chat_id, chat in ((int(key), chat) for key, chat in chats.items() if key != "updates"):
            handle.add_chat(chat_id, topics=chat["topics"])
            for message in chat["messages"]:
                if message["from_bot"]:
                    _send_again(bot, chat_id, message)
                elif message["text"]:
                    handle.type(chat_id, message["text"])
            if chat["blocked"]:
                handle.block(chat_id)
            if chat["upgraded_to"]:
                handle.upgrade(chat_id, chat["upgraded_to"])
        bot.post("deleteWebhook", json={"drop_pending_updates": True}).raise_for_status()
    for update in chats["updates"]:
        handle.push_update(update)


def _send_again(bot, chat_id, message):
    fields = {"chat_id": chat_id, "reply_markup": json.dumps({"inline_keyboard": message["buttons"]})}
    if type := next((each for each in ("photo", "document") if each in message), None):
        name, content = message[type]
        files = {type: (name, base64.b64decode(content))}
        answer = bot.post(f"send{type.title()}", data=fields | {"caption": message["text"]}, files=files)
    else:
        answer = bot.post("sendMessage", data=fields | {"text": message["text"]})
    message_id = answer.raise_for_status().json()["result"]["message_id"]
    if message.get("deleted"):
        bot.post("deleteMessage", json={"chat_id": chat_id, "message_id": message_id}).raise_for_status()


def since(service, chat_id, bot="telegram"):
    """The texts that have arrived in a chat since the upgrade."""
    earlier = service.then[bot].get(str(chat_id), {"messages": []})["messages"]
    messages = service.bots[bot].messages(chat_id, deleted=True)
    return [message.text for message in messages[sum(message["from_bot"] for message in earlier) :]]


def cases_in(texts):
    """The names of the stories' cases that these texts hold."""
    return [name for text in texts for name in re.findall("«(.*?)»", text)]


def let_pass(service, **amount):
    service.clock.advance(**amount)
    service.run_paced()
