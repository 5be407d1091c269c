"""The bodies, as JSON Schema. They describe and do not validate: SQL does that, in the same words for every caller."""

from collections.abc import Iterable
from typing import Any

from domain.changes import TYPES
from domain.hours import DAYS
from domain.states import Outcome, Preference, State

Schema = dict[str, Any]


def ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _about(schema: Schema, description: str) -> Schema:
    return schema | {"description": description}


def _or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def _one_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": [str(value) for value in values]}


def _list(entry: Schema, **limits: int) -> Schema:
    return {"type": "array", "items": entry, **limits}


def _request(required: dict[str, Schema], optional: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": required | optional,
        "required": list(required),
        "additionalProperties": False,
    }


def _answer(**fields: Schema) -> Schema:
    """Left open, so that a generated client survives a field that is added later."""
    return {"type": "object", "properties": fields, "required": list(fields)}


def _page(entry: str) -> Schema:
    return _answer(items=_list(ref(entry)), next=_about(_or_null(_TEXT), "The next page's `cursor`; null on the last."))


_TEXT: Schema = {"type": "string"}
_FLAG: Schema = {"type": "boolean"}
_COUNT: Schema = {"type": "integer", "minimum": 0}
_ID: Schema = {"type": "integer", "format": "int64"}
_NAME: Schema = {"type": "string", "minLength": 1, "maxLength": 200}
_URL: Schema = {"type": "string", "minLength": 1, "maxLength": 2000}
_INSTANT: Schema = {"type": "string", "format": "date-time"}
_TIME_OF_DAY: Schema = {"type": "string", "pattern": "^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)(:00)?$"}
_REASON = _about(_TEXT, "A code for why it is in this state. New codes may be added.")
_RECIPIENTS = _about(
    _list(_NAME, minItems=1, maxItems=100_000),
    "Recipients' ids. `chat:<id>` and `chat:<id>:<topic>` need no set-up. An unknown id counts as unlinked.",
)

_BOT = _about(_NAME | {"default": "default"}, "The name of a bot in the settings.")

_SETTINGS = {
    "chat_id": _about(_or_null(_ID), "Telegram's id of the chat. Null unlinks."),
    "thread_id": _about(_or_null({"type": "integer", "minimum": 1}), "A topic of that chat."),
    "email": _about(_or_null({"type": "string", "maxLength": 254}), "One address, with no name. Null removes it."),
    "timezone": _about(_TEXT, "An IANA name such as Europe/Lisbon, or an offset such as UTC-03:30."),
    "locale": _about(_TEXT, "Such as en or pt-BR."),
    "preference": _one_of(Preference),
    "permitted": _about(_FLAG, "Whether the person has given permission. True at first."),
    "eligible": _about(_FLAG, "Whether the application wants them notified at all. True at first."),
    "muted": _about(_list(_NAME, maxItems=1000), "Kinds that they do not want."),
    "ignored_organizers": _list(_NAME, maxItems=1000),
    "availability": _about(_list(ref("Hours"), maxItems=50), "In their own timezone. Empty means always."),
    "digest_at": _or_null(_TIME_OF_DAY),
}
_FEED_RECORD = {
    "version": _about(_COUNT, "The version of this record's format."),
    "subject": _TEXT,
    "delivered": _about(
        {"type": "object", "additionalProperties": {"type": "object", "additionalProperties": _INSTANT}},
        "For each signature, who got it and when.",
    ),
    "undelivered": _list(
        _answer(
            signature=_TEXT,
            recipient=_TEXT,
            id=_ID,
            state=_one_of(State),
            reason=_REASON,
            times_queued=_COUNT,
            held=_FLAG,
        )
    ),
    "attempts": _COUNT,
    "held_since": _about(_or_null(_INSTANT), "Since when something has been waiting undelivered."),
}

SCHEMAS: dict[str, Schema] = {
    "Error": _answer(
        error={
            "type": "object",
            "required": ["code", "field", "message"],
            "properties": {
                "code": _about(_TEXT, "The status in words, such as `invalid`, `not_found` or `conflict`."),
                "field": _about(_or_null(_TEXT), "The input at fault, such as `recipients[1]`."),
                "message": _TEXT,
                "reason": _about(_TEXT, "Only for a refused retry: a code for why."),
            },
        }
    ),
    "Health": _answer(status=_one_of(["ok"])),
    "Hours": _request(
        {"from": _TIME_OF_DAY, "to": _TIME_OF_DAY},
        {"days": _about(_list(_one_of(DAYS), minItems=1), "Every day, if left out.")},
    ),
    "RecipientChange": _request(
        {},
        _SETTINGS
        | {
            "bot": _about(_BOT, "The bot whose `chat_id` and `thread_id` these are."),
            "addresses": _about(
                {"type": "object", "additionalProperties": _or_null(_NAME)}, "By plug-in. Null removes one."
            ),
        },
    ),
    "Endpoint": _answer(
        sender=_about(_TEXT, "A bot's name, `email`, or a plug-in's."),
        address=_about(_TEXT, "A chat's id, a mailbox, or what the plug-in takes."),
        thread_id=_or_null(_COUNT),
        access=_one_of(["active", "paused"]),
        paused_at=_or_null(_INSTANT),
        pause_reason=_or_null(_TEXT),
        unsubscribed=_about(_FLAG, "The link in a mail was used, so no more go to this mailbox."),
    ),
    "Recipient": _answer(
        id=_TEXT,
        **_SETTINGS,
        endpoints=_list(ref("Endpoint")),
        access=_about(_one_of(["active", "paused", "unlinked"]), "Like `chat_id`, it is about the bot `default`."),
        paused_at=_or_null(_INSTANT),
        pause_reason=_or_null(_TEXT),
    ),
    "LinkRequest": _request(
        {}, {"expires_in": {"type": "integer", "minimum": 60, "maximum": 604_800, "default": 3600}, "bot": _BOT}
    ),
    "Link": _answer(url=_about(_TEXT, "A one-time t.me link."), expires_at=_INSTANT),
    "InboxRecord": _answer(
        id=_about(_ID, "The notification's id."),
        event_key=_TEXT,
        kind=_TEXT,
        data={"type": "object"},
        organizer=_or_null(_TEXT),
        occurred_at=_INSTANT,
        due_at=_INSTANT,
        withdrawn=_FLAG,
        superseded=_FLAG,
        action=_or_null(
            _answer(
                id=_or_null(_TEXT),
                url=_or_null(_TEXT),
                label=_or_null(_TEXT),
                deadline=_or_null(_INSTANT),
                status=_one_of(["available", "closed", "expired", "withdrawn"]),
                available=_FLAG,
            )
        ),
    ),
    "InboxPage": _page("InboxRecord"),
    "Event": _request(
        {
            "key": _about(_NAME, "Publishing the same event again with this key sends nothing."),
            "kind": _about(_NAME, "A built-in kind, such as `message` or `reminder`, or one of the deployment's own."),
            "recipients": _RECIPIENTS,
        },
        {
            "data": _about(
                {"type": "object"},
                "What the kind's template needs. For `message`: `text`, and `format` (`plain` or `markdown`). "
                "For a kind about an occasion: `title`, `body`, `starts_at`. At most 256 KiB, nested 16 deep.",
            ),
            "occurred_at": _about(_INSTANT, "`send_at`, or now, if left out."),
            "send_at": _about(_INSTANT, "Not before this. It must lie before the event's deadline."),
            "organizer": _about(_NAME, "Someone whom recipients can choose to ignore."),
            "channel": _NAME | {"default": "telegram"},
            "bot": _BOT,
            "fallback": _about(
                _list(_NAME, maxItems=10), "Channels for whoever cannot be reached. The kind's, if left out."
            ),
            "series": _about(_NAME, "The latest, by `occurred_at` or else by publishing, supersedes unsent ones."),
            "silent": _about(_FLAG, "Deliver without sound."),
            "action": _request(
                {},
                {
                    "id": _about(_NAME, "For closing it later."),
                    "url": _URL,
                    "label": {"type": "string", "minLength": 1, "maxLength": 64},
                    "deadline": _about(_INSTANT, "Nothing is sent from then on. Required for a `seat_offer`."),
                },
            ),
        },
    ),
    "Published": _answer(key=_TEXT, created=_FLAG, notifications=_list(_answer(id=_ID, recipient=_TEXT))),
    "Withdrawal": _request({}, {"recipients": _about(_RECIPIENTS, "All of the event's, if left out.")}),
    "Withdrawn": _answer(key=_TEXT, withdrawn=_about(_COUNT, "How many inbox records this call withdrew.")),
    "ActionChange": _request({"available": _FLAG}, {}),
    "Action": _answer(id=_TEXT, available=_FLAG),
    "Notification": _answer(
        id=_ID,
        recipient=_or_null(_TEXT),
        kind=_TEXT,
        channel=_TEXT,
        event_key=_about(_or_null(_TEXT), "Null for what Tellwell made itself, such as a digest."),
        state=_one_of(State),
        reason=_REASON,
        attempts=_COUNT,
        may_have_arrived=_about(_FLAG, "It is unconfirmed, and yet an attempt may have reached the person."),
        due_at=_INSTANT,
        deadline=_INSTANT,
        next_attempt_at=_or_null(_INSTANT),
        sent_at=_or_null(_INSTANT),
        message_id=_about(_or_null(_ID), "Telegram's id of the message."),
        digest_id=_about(_or_null(_ID), "The digest that carries it."),
        parts_sent=_COUNT,
        parts_total=_COUNT,
        last_error=_or_null(_TEXT),
        explanation=_about(_TEXT, "The state and the reason in plain words."),
        deliveries=_about(
            _list(_answer(sender=_TEXT, channel=_TEXT, state=_one_of(State), reason=_REASON, attempts=_COUNT)),
            "One for each channel that was tried. The other fields describe the one that was sent, or else the last.",
        ),
    ),
    "NotificationPage": _page("Notification"),
    "Attempt": _answer(
        number=_COUNT,
        channel=_TEXT,
        provider=_TEXT,
        outcome=_one_of(Outcome),
        error=_or_null(_TEXT),
        started_at=_INSTANT,
        completed_at=_or_null(_INSTANT),
        elapsed_ms=_or_null(_COUNT),
        parts_confirmed=_COUNT,
    ),
    "AttemptPage": _page("Attempt"),
    "Change": _answer(
        id=_about(_TEXT, "Unique, and also the cursor just after this change."),
        type=_about(_TEXT, f"One of {', '.join(f'`{each}`' for each in TYPES)}. New types may be added."),
        timestamp=_INSTANT,
        data=_about({"type": "object"}, "Ids and reasons, by type. Every change has `recipient`."),
    ),
    "ChangePage": _answer(items=_list(ref("Change")), next=_about(_TEXT, "The next request's `cursor`. Never null.")),
    "RetryRequest": _request({}, {"by": _about(_NAME, "Who asked, for the audit trail.")}),
    "FeedItem": _about(
        _request(
            {"kind": _NAME},
            {
                "id": {"anyOf": [_NAME, _ID]},
                "text": _TEXT,
                "at": _INSTANT,
                "edited_at": _INSTANT,
                "author": _NAME,
                "bot": _about(_FLAG, "An item from a bot is never sent."),
                "url": _URL,
                "base": _NAME,
                "paths": _list({"type": "string", "minLength": 1, "maxLength": 4096}, maxItems=10_000),
            },
        ),
        "The kind `conflict` needs `base` and `paths`. Any other needs `id`, `text` and `at`.",
    ),
    "Feed": _request(
        {"subject": _NAME, "recipients": _RECIPIENTS, "items": _list(ref("FeedItem"), maxItems=10_000)},
        {
            "ignore_authors": _list(_NAME, maxItems=1000),
            "bot": _BOT,
            "retry_held": _about(_FLAG, "Queue held items again, though some may have arrived."),
        },
    ),
    "FeedRecord": _answer(**_FEED_RECORD),
    "PostedFeed": _answer(**_FEED_RECORD, queued=_list(_answer(id=_ID, recipient=_TEXT, signature=_TEXT))),
}
