"""An example of each body, by the name of its schema. Together they tell one story."""

from typing import Any

_AT = "2027-07-14T12:00:00Z"
_DATA = {"title": "Book club", "body": "Bring a book that you could not finish.", "starts_at": "2027-07-20T18:00:00Z"}
_ACTION = {"id": "rsvp-42", "url": "https://example.com/invitations/42", "label": "Answer"}
_OFFERED: dict[str, Any] = _ACTION | {
    "deadline": None,
    "choices": [],
    "answer": None,
    "status": "available",
    "available": True,
}
_SETTINGS = {
    "chat_id": 1001,
    "timezone": "Europe/Lisbon",
    "locale": "en",
    "preference": "normal",
    "muted": ["discovery"],
    "availability": [{"days": ["mon", "tue", "wed", "thu", "fri"], "from": "09:00", "to": "21:00"}],
    "digest_at": "09:00",
}
_RECIPIENT = {
    "id": "ada",
    **_SETTINGS,
    "thread_id": None,
    "permitted": True,
    "eligible": True,
    "ignored_organizers": [],
    "email": None,
    "snoozed_until": None,
    "endpoints": [
        {
            "sender": "default",
            "address": "1001",
            "thread_id": None,
            "access": "active",
            "paused_at": None,
            "pause_reason": None,
            "unsubscribed": False,
        }
    ],
    "access": "active",
    "paused_at": None,
    "pause_reason": None,
}
_QUEUED = {
    "id": 1,
    "recipient": "ada",
    "kind": "invitation",
    "channel": "telegram",
    "event_key": "book-club-42",
    "step": 0,
    "state": "pending",
    "reason": "queued",
    "attempts": 0,
    "may_have_arrived": False,
    "due_at": _AT,
    "deadline": "2027-07-15T12:00:00Z",
    "next_attempt_at": _AT,
    "sent_at": None,
    "message_id": None,
    "digest_id": None,
    "parts_sent": 0,
    "parts_total": 1,
    "last_error": None,
    "missing_attachments": [],
    "recall": None,
    "explanation": "Not sent yet. It is waiting for its turn.",
    "deliveries": [{"sender": "default", "channel": "telegram", "state": "pending", "reason": "queued", "attempts": 0}],
}
_FAILED = _QUEUED | {
    "state": "failed",
    "reason": "topic_closed",
    "attempts": 1,
    "next_attempt_at": None,
    "last_error": "topic_closed: Bad Request: TOPIC_CLOSED",
    "explanation": "Not delivered. The topic is closed. Nothing was posted elsewhere in the group.",
    "deliveries": [
        {"sender": "default", "channel": "telegram", "state": "failed", "reason": "topic_closed", "attempts": 1}
    ],
}
_BOT = {
    "name": "club",
    "id": 7000000002,
    "username": "club_bot",
    "updates": "poll",
    "rate_per_second": None,
    "source": "stored",
}
_NEW_KEY = {"name": "nas", "scopes": ["send"], "kind": "message", "recipients": ["ada"]}
_KEY = _NEW_KEY | {"bot": None, "prefix": None, "created_at": _AT, "last_used_at": None}
_SECRET = "twExampleExampleExampleExample00000"
_SIGNATURE = f"comment:7:{_AT}"
_FEED_RECORD = {
    "version": 1,
    "subject": "shop-pull-12",
    "delivered": {_SIGNATURE: {"ada": "2027-07-14T12:00:01Z"}},
    "undelivered": [],
    "attempts": 1,
    "held_since": None,
}
_AUDIENCE = {
    "name": "readers",
    "label": "Book club",
    "public": True,
    "bot": "default",
    "size": 1,
    "url": "https://t.me/example_bot?start=join-0123456789abcdef0123",
}
_NEW_SCHEDULE = {
    "cron": "0 8 * * mon",
    "timezone": "recipient",
    "event": {"kind": "message", "recipients": ["ada"], "data": {"text": "This week's agenda is out."}},
}
_SCHEDULE = {
    "name": "weekly-agenda",
    **_NEW_SCHEDULE,
    "until": None,
    "next": [f"2027-{day}T08:00:00" for day in ("07-19", "07-26", "08-02", "08-09", "08-16")],
    "last_event_key": None,
    "last_error": None,
}
_CHANGE = {
    "id": "5c1e9a70-001815566400000001",
    "type": "recipient.paused",
    "timestamp": _AT,
    "data": {"recipient": "ada", "sender": "default", "reason": "blocked"},
}

EXAMPLES: dict[str, Any] = {
    "Health": {"status": "ok"},
    "RecipientChange": _SETTINGS,
    "Recipient": _RECIPIENT,
    "RecipientPage": {"items": [_RECIPIENT], "next": None},
    "Export": {
        "exported_at": _AT,
        "recipient": _RECIPIENT,
        "created_at": _AT,
        "history": [{"at": _AT, "actor": "application", "changes": {"locale": {"from": "en", "to": "pt"}}}],
        "endpoints": [],
        "pauses": [],
        "links": [],
        "notifications": [{"id": 1, "event": {"key": "book-club-42", "data": _DATA}, "deliveries": []}],
        "other_messages": [],
        "messages": [],
        "feed_items": [],
        "withdrawn_in_advance": [],
        "audiences": [],
        "planned": [],
        "schedules": [],
        "may_answer": [],
        "batch_windows": [],
        "cap_uses": [],
        "changes": [],
        "audit": [],
        "chats": [],
    },
    "LinkRequest": {"expires_in": 3600},
    "Link": {"url": "https://t.me/example_bot?start=0123456789abcdef", "expires_at": "2027-07-14T13:00:00Z"},
    "InboxPage": {
        "items": [
            {
                "id": 1,
                "event_key": "book-club-42",
                "kind": "invitation",
                "data": _DATA,
                "translations": {},
                "attachments": [],
                "organizer": "readers",
                "occurred_at": _AT,
                "due_at": _AT,
                "withdrawn": False,
                "superseded": False,
                "action": _OFFERED,
            }
        ],
        "next": None,
    },
    "InboxView": {
        "items": [
            {
                "id": 1,
                "event_key": "book-club-42",
                "kind": "invitation",
                "at": _AT,
                "read": False,
                "text": "Book club",
                "html": "<strong>Book club</strong>",
                "rendered": True,
                "links": [],
                "attachments": [],
                "state": "pending",
                "reason": "queued",
                "channel": "telegram",
                "action": _OFFERED | {"notice": None},
            }
        ],
        "next": None,
        "unread": 1,
    },
    "MessagePage": {
        "items": [
            {
                "id": 1,
                "text": "My son broke his arm.",
                "files": [
                    {
                        "id": 1,
                        "type": "photo",
                        "name": "photo.jpg",
                        "media_type": "image/jpeg",
                        "size": 84210,
                        "state": "stored",
                    }
                ],
                "at": "2027-07-14T12:05:00Z",
                "reply_to_event": "invitation-42",
                "bot": "default",
            }
        ],
        "next": None,
    },
    "Unread": {"unread": 1},
    "Marking": {"ids": [1]},
    "Marked": {"marked": 1, "unread": 0},
    "Event": {
        "key": "book-club-42",
        "kind": "invitation",
        "recipients": ["ada"],
        "data": _DATA,
        "organizer": "readers",
        "action": _ACTION,
    },
    "Published": {
        "key": "book-club-42",
        "created": True,
        "notifications": [{"id": 1, "recipient": "ada"}],
        "not_sending": None,
        "skipped": {},
    },
    "AudienceChange": {"label": "Book club", "public": True},
    "Audience": _AUDIENCE,
    "AudiencePage": {"items": [_AUDIENCE], "next": None},
    "Members": {"add": ["ada"]},
    "ChangedMembers": {"name": "readers", "size": 1, "added": 1, "removed": 0, "left": 0},
    "MemberPage": {"items": [{"id": "ada", "joined_at": _AT}], "next": None},
    "NewSchedule": _NEW_SCHEDULE,
    "Schedule": _SCHEDULE,
    "SchedulePage": {"items": [_SCHEDULE], "next": None},
    "Withdrawal": {"recipients": ["ada"]},
    "Withdrawn": {"key": "book-club-42", "withdrawn": 1},
    "ActionChange": {"available": False},
    "Action": {"id": "rsvp-42", "available": False},
    "Answers": {
        "id": "rsvp-42",
        "available": True,
        "answers": [
            {
                "recipient": "ada",
                "choice": "yes",
                "at": _AT,
                "by": "telegram:1001",
                "notification": 1,
                "event_key": "book-club-42",
            }
        ],
    },
    "File": {"id": "9d4f0c7a52e1b86f3a0d5c9e7b2146f8a3c5d0e1", "name": "ticket.pdf", "size": 8},
    "Pause": {"key": "book-club-42", "paused": True},
    "Progress": {
        "key": "book-club-42",
        "kind": "invitation",
        "total": 1,
        "states": {"pending": 1, "sending": 0, "sent": 0, "failed": 0, "expired": 0, "suppressed": 0, "uncertain": 0},
        "pruned": 0,
        "paused": False,
        "withdrawn": False,
        "deadline": "2027-07-15T12:00:00Z",
        "done": False,
        "audiences": [],
        "unexpanded": 0,
        "steps": [],
        "estimated_done_at": "2027-07-14T12:00:01Z",
        "recall": None,
    },
    "Notification": _QUEUED,
    "NotificationPage": {"items": [_FAILED], "next": None},
    "AttemptPage": {
        "items": [
            {
                "number": 1,
                "channel": "telegram",
                "provider": "telegram-bot-api",
                "outcome": "sent",
                "error": None,
                "started_at": _AT,
                "completed_at": "2027-07-14T12:00:00.084Z",
                "elapsed_ms": 84,
                "parts_confirmed": 1,
            }
        ],
        "next": None,
    },
    "Change": _CHANGE,
    "ChangePage": {"items": [_CHANGE], "next": _CHANGE["id"]},
    "RetryRequest": {"by": "sam"},
    "Feed": {
        "subject": "shop-pull-12",
        "recipients": ["ada"],
        "items": [{"kind": "comment", "id": 7, "text": "Looks good.", "at": _AT, "author": "ben"}],
        "ignore_authors": ["ada"],
    },
    "Update": {
        "update_id": 1000,
        "message": {"message_id": 7, "date": 1815566400, "chat": {"id": 1001, "type": "private"}, "text": "/help"},
    },
    "Forwarded": {"handled": False},
    "NewBot": {"token": "7000000002:example-token"},
    "NewKey": _NEW_KEY,
    "AddedKey": _KEY | {"secret": _SECRET, "bot_token": f"7000000001:{_SECRET}"},
    "Keys": {"items": [_KEY]},
    "Bot": _BOT,
    "Bots": {"items": [_BOT]},
    "FeedRecord": _FEED_RECORD,
    "PostedFeed": _FEED_RECORD | {"queued": []},
}
EXAMPLES["Batch"] = {"events": [EXAMPLES["Event"]]}
EXAMPLES["PublishedBatch"] = {"events": [EXAMPLES["Published"]]}
EXAMPLES["EventToPreview"] = EXAMPLES["Event"] | {"locale": "en", "timezone": "Europe/Lisbon"}
EXAMPLES["Preview"] = {
    "key": "book-club-42",
    "not_sending": None,
    "is_repeat": False,
    "locale": "en",
    "timezone": "Europe/Lisbon",
    "messages": [
        {
            "text": "Book club",
            "html": "<b>Book club</b>",
            "buttons": [[{"label": "Answer", "url": _ACTION["url"], "web_app": None, "style": None}]],
            "attachments": [],
            **dict.fromkeys(("subject", "location", "document")),
            **dict.fromkeys(("silent", "preview", "protect"), False),
        }
    ],
    "then": [],
}
