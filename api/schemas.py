"""The bodies, as JSON Schema. They describe and do not validate: SQL does that, in the same words for every caller."""

from api import audience_schemas, change_schemas, event_schemas
from api.shapes import (
    BOT,
    COUNT,
    FLAG,
    ID,
    INSTANT,
    NAME,
    OBJECT,
    REASON,
    RECIPIENTS,
    TEXT,
    TIME_OF_DAY,
    URL,
    Schema,
    about,
    answer,
    by_default,
    list_of,
    one_of,
    or_null,
    page,
    ref,
    request,
)
from domain.keys.key import Scope
from domain.recipients.hours import DAYS
from domain.replies.message import FileState
from domain.states import Outcome, Preference, Recall, State
from domain.updates.forwarding import NEEDED_UPDATES

_SETTINGS = {
    "chat_id": about(or_null(ID), "Telegram's id of the chat. Null unlinks."),
    "thread_id": about(or_null({"type": "integer", "minimum": 1}), "A topic of that chat."),
    "email": about(or_null({"type": "string", "maxLength": 254}), "One address, with no name. Null removes it."),
    "timezone": about(TEXT, "An IANA name such as Europe/Lisbon, or an offset such as UTC-03:30."),
    "locale": about(TEXT, "Such as en or pt-BR."),
    "preference": one_of(Preference),
    "permitted": about(FLAG, "Whether the person has given permission. True at first."),
    "eligible": about(FLAG, "Whether the application wants them notified at all. True at first."),
    "muted": about(list_of(NAME, maxItems=1000), "Kinds that they do not want."),
    "ignored_organizers": list_of(NAME, maxItems=1000),
    "availability": about(list_of(ref("Hours"), maxItems=50), "In their own timezone. Empty means always."),
    "digest_at": or_null(TIME_OF_DAY),
    "snoozed_until": about(or_null(INSTANT), "Their hours are closed until then, at most 30 days ahead. Null ends it."),
}
_FEED_RECORD = {
    "version": about(COUNT, "The version of this record's format."),
    "subject": TEXT,
    "delivered": about(
        {"type": "object", "additionalProperties": {"type": "object", "additionalProperties": INSTANT}},
        "For each signature, who got it and when.",
    ),
    "undelivered": list_of(
        answer(
            signature=TEXT,
            recipient=TEXT,
            id=ID,
            state=one_of(State),
            reason=REASON,
            times_queued=COUNT,
            held=FLAG,
        )
    ),
    "attempts": COUNT,
    "held_since": about(or_null(INSTANT), "Since when something has been waiting undelivered."),
}

_ROWS = list_of(OBJECT)
_UPDATES = about(one_of(("poll", "forwarded")), "`forwarded` for a bot whose updates the application receives.")
_RATE = about(
    or_null({"type": "integer", "minimum": 1, "maximum": 1_000_000}),
    "Messages a second. Null leaves it to the workers' settings.",
)
_ATTACHMENTS = list_of(answer(type=TEXT, name=or_null(TEXT), size=or_null(COUNT), url=or_null(TEXT)))
_UNREAD = about(COUNT, "In the whole inbox.")
_ACTION = {
    "id": or_null(TEXT),
    "url": or_null(TEXT),
    "label": or_null(TEXT),
    "deadline": or_null(INSTANT),
    "choices": list_of(ref("Choice")),
    "answer": about(or_null(TEXT), "The id of the choice that this recipient made."),
    "status": one_of(["available", "closed", "expired", "withdrawn"]),
    "available": FLAG,
}
_SHOWN_ACTION = _ACTION | {
    "url": about(or_null(TEXT), "Null unless it is safe to link to."),
    "status": one_of(["available", "answered", "taken", "closed", "expired"]),
    "notice": about(or_null(TEXT), "The line to show in place of the button."),
}
_KEY_NAME = about(TEXT | {"minLength": 1, "maxLength": 100}, "Letters, digits and any of `_ . : / -`.")
_SCOPES = list_of(one_of(Scope), minItems=1)
_LIMITS = {
    "bot": about(or_null(NAME), "The only bot that it may use, and its default."),
    "kind": about(or_null(NAME), "The only kind that it may use, and its default."),
    "recipients": about(or_null(list_of(NAME, minItems=1, maxItems=1000)), "The only ones, and its default."),
    "prefix": about(or_null(NAME | {"maxLength": 100}), "Every id that it names or sees begins with this."),
}
_KEY = {"name": TEXT, "scopes": _SCOPES, **_LIMITS, "created_at": INSTANT, "last_used_at": or_null(INSTANT)}

SCHEMAS: dict[str, Schema] = {
    **event_schemas.SCHEMAS,
    **audience_schemas.SCHEMAS,
    **change_schemas.SCHEMAS,
    "Error": answer(
        error={
            "type": "object",
            "required": ["code", "field", "message"],
            "properties": {
                "code": about(TEXT, "The status in words, such as `invalid`, `not_found` or `conflict`."),
                "field": about(or_null(TEXT), "The input at fault, such as `recipients[1]`."),
                "message": TEXT,
                "reason": about(TEXT, "Only for a refused retry: a code for why."),
            },
        }
    ),
    "Health": answer(status=one_of(["ok"])),
    "Hours": request(
        {"from": TIME_OF_DAY, "to": TIME_OF_DAY},
        {"days": about(list_of(one_of(DAYS), minItems=1), "Every day, if left out.")},
    ),
    "RecipientChange": request(
        {},
        _SETTINGS
        | {
            "bot": about(BOT, "The bot whose `chat_id` and `thread_id` these are."),
            "addresses": about(
                {"type": "object", "additionalProperties": or_null(NAME)}, "By plug-in. Null removes one."
            ),
        },
    ),
    "Endpoint": answer(
        sender=about(TEXT, "A bot's name, `email`, or a plug-in's."),
        address=about(TEXT, "A chat's id, a mailbox, or what the plug-in takes."),
        thread_id=or_null(COUNT),
        access=one_of(["active", "paused"]),
        paused_at=or_null(INSTANT),
        pause_reason=or_null(TEXT),
        unsubscribed=about(FLAG, "The link in a mail was used, so no more go to this mailbox."),
    ),
    "Recipient": answer(
        id=TEXT,
        **_SETTINGS,
        endpoints=list_of(ref("Endpoint")),
        access=about(one_of(["active", "paused", "unlinked"]), "Like `chat_id`, it is about the bot `default`."),
        paused_at=or_null(INSTANT),
        pause_reason=or_null(TEXT),
    ),
    "RecipientPage": page("Recipient"),
    "LinkRequest": request(
        {}, {"expires_in": by_default({"type": "integer", "minimum": 60, "maximum": 604_800}, 3600), "bot": BOT}
    ),
    "Export": answer(
        exported_at=INSTANT,
        recipient=ref("Recipient"),
        created_at=about(or_null(INSTANT), "Null if they have only been published to."),
        history=about(_ROWS, "Each change of their settings and addresses."),
        endpoints=_ROWS,
        pauses=_ROWS,
        links=_ROWS,
        notifications=about(_ROWS, "Each with its event, its text, its answer and its deliveries."),
        other_messages=about(_ROWS, "Digests, greetings and the bot's replies."),
        messages=_ROWS,
        feed_items=_ROWS,
        withdrawn_in_advance=list_of(TEXT),
        audiences=about(_ROWS, "Those that they are in, or have left."),
        planned=about(_ROWS, "The steps that name them and have yet to notify them."),
        schedules=about(_ROWS, "Those that name them."),
        may_answer=about(list_of(TEXT), "The keys of the events whose `answerers` name them."),
        batch_windows=_ROWS,
        cap_uses=about(_ROWS, "What counts towards a kind's cap."),
        changes=_ROWS,
        audit=_ROWS,
        chats=about(_ROWS, "What is stored under the id of their private chat, such as the gateway's calls."),
    ),
    "Link": answer(url=about(TEXT, "A one-time t.me link."), expires_at=INSTANT),
    "InboxRecord": answer(
        id=about(ID, "The notification's id."),
        event_key=TEXT,
        kind=TEXT,
        data=OBJECT,
        translations=OBJECT,
        attachments=_ATTACHMENTS,
        organizer=or_null(TEXT),
        occurred_at=INSTANT,
        due_at=INSTANT,
        withdrawn=FLAG,
        superseded=FLAG,
        action=or_null(answer(**_ACTION)),
    ),
    "InboxPage": page("InboxRecord"),
    "InboxEntry": answer(
        id=about(ID, "The notification's id."),
        event_key=TEXT,
        kind=TEXT,
        at=about(INSTANT, "When it appeared."),
        read=FLAG,
        text=about(TEXT, "Plain text, in the person's language."),
        html=about(TEXT, "The same with its formatting, safe to put into a page."),
        rendered=about(FLAG, "False while the event's own title and text stand in for the template's."),
        attachments=_ATTACHMENTS,
        links=list_of(answer(label=TEXT, url=TEXT)),
        state=about(or_null(one_of(State)), "Of its delivery. Null once that has been pruned."),
        reason=or_null(REASON),
        channel=or_null(TEXT),
        action=or_null(answer(**_SHOWN_ACTION)),
    ),
    "InboxView": answer(**page("InboxEntry")["properties"], unread=_UNREAD),
    "ReceivedMessage": answer(
        id=ID,
        text=about(TEXT, "Or the caption. Empty for a file without one."),
        files=list_of(
            answer(id=ID, type=TEXT, name=TEXT, media_type=TEXT, size=or_null(COUNT), state=one_of(FileState))
        ),
        at=INSTANT,
        reply_to_event=about(or_null(TEXT), "The key of the event on whose message the person used Reply."),
        bot=TEXT,
    ),
    "MessagePage": page("ReceivedMessage"),
    "Unread": answer(unread=_UNREAD),
    "Marking": request(
        {},
        {
            "ids": about(list_of(ID, maxItems=1000), "All that the inbox shows, if left out."),
            "read": by_default(about(FLAG, "False marks them as unread."), True),
        },
    ),
    "Marked": answer(marked=COUNT, unread=_UNREAD),
    "Notification": answer(
        id=ID,
        recipient=or_null(TEXT),
        kind=TEXT,
        channel=TEXT,
        event_key=about(or_null(TEXT), "Null for what Tellwell made itself, such as a digest."),
        step=about(COUNT, "The follow-up that made it, or 0."),
        state=one_of(State),
        reason=REASON,
        attempts=COUNT,
        may_have_arrived=about(FLAG, "It is unconfirmed, and yet an attempt may have reached the person."),
        due_at=INSTANT,
        deadline=INSTANT,
        next_attempt_at=or_null(INSTANT),
        sent_at=or_null(INSTANT),
        message_id=about(or_null(ID), "Telegram's id of the message."),
        digest_id=about(or_null(ID), "The digest or batch that carries it."),
        parts_sent=COUNT,
        parts_total=COUNT,
        last_error=or_null(TEXT),
        missing_attachments=about(list_of(TEXT), "The names of those that could not be sent."),
        recall=about(or_null(one_of(Recall)), "After a recall, how far it has been taken back."),
        explanation=about(TEXT, "The state and the reason in plain words."),
        deliveries=about(
            list_of(answer(sender=TEXT, channel=TEXT, state=one_of(State), reason=REASON, attempts=COUNT)),
            "One for each channel that was tried. The other fields describe the one that was sent, or else the last.",
        ),
    ),
    "NotificationPage": page("Notification"),
    "Attempt": answer(
        number=COUNT,
        channel=TEXT,
        provider=TEXT,
        outcome=one_of(Outcome),
        error=or_null(TEXT),
        started_at=INSTANT,
        completed_at=or_null(INSTANT),
        elapsed_ms=or_null(COUNT),
        parts_confirmed=COUNT,
    ),
    "AttemptPage": page("Attempt"),
    "RetryRequest": request({}, {"by": about(NAME, "Who asked, for the audit trail.")}),
    "FeedItem": about(
        request(
            {"kind": NAME},
            {
                "id": {"anyOf": [NAME, ID]},
                "text": TEXT,
                "at": INSTANT,
                "edited_at": INSTANT,
                "author": NAME,
                "bot": about(FLAG, "An item from a bot is never sent."),
                "url": URL,
                "base": NAME,
                "paths": list_of({"type": "string", "minLength": 1, "maxLength": 4096}, maxItems=10_000),
            },
        ),
        "The kind `conflict` needs `base` and `paths`. Any other needs `id`, `text` and `at`.",
    ),
    "Feed": request(
        {"subject": NAME, "recipients": RECIPIENTS, "items": list_of(ref("FeedItem"), maxItems=10_000)},
        {
            "ignore_authors": list_of(NAME, maxItems=1000),
            "bot": BOT,
            "retry_held": about(FLAG, "Queue held items again, though some may have arrived."),
        },
    ),
    "FeedRecord": answer(**_FEED_RECORD),
    "PostedFeed": answer(**_FEED_RECORD, queued=list_of(answer(id=ID, recipient=TEXT, signature=TEXT))),
    "NewBot": request(
        {"token": about(TEXT | {"maxLength": 200}, "As @BotFather gives it.")},
        {
            "updates": about(_UPDATES, f"{_UPDATES['description']} A new bot has `poll` by default."),
            "rate_per_second": _RATE,
        },
    ),
    "Bot": answer(
        name=TEXT,
        id=about(or_null(ID), "Its id at Telegram."),
        username=or_null(TEXT),
        updates=_UPDATES,
        rate_per_second=_RATE,
        source=about(one_of(("stored", "settings")), "Only a `stored` bot can be changed or removed here."),
    ),
    "NewKey": request({"name": _KEY_NAME, "scopes": _SCOPES}, _LIMITS),
    "AddedKey": answer(
        **_KEY,
        secret=about(TEXT, "For `Authorization: Bearer`. Only its hash is stored."),
        bot_token=about(or_null(TEXT), "The same key for the gateway. Null while its bot's id is not known."),
    ),
    "Keys": answer(items=list_of(answer(**_KEY))),
    "Bots": answer(items=list_of(ref("Bot"))),
    "Update": about(
        {
            "type": "object",
            "properties": {"update_id": ID} | dict.fromkeys(NEEDED_UPDATES, OBJECT),
            "required": ["update_id"],
            "additionalProperties": True,
        },
        "One update of the Bot API, as Telegram gave it.",
    ),
    "Forwarded": answer(handled=about(FLAG, "It is Tellwell's own link or button, so the application ignores it.")),
}
