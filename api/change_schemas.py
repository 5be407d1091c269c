"""The bodies about changes: one schema for each type, in a union that `type` tells apart."""

from api.shapes import (
    COUNT,
    FLAG,
    ID,
    INSTANT,
    REASON,
    TEXT,
    TIME_OF_DAY,
    Schema,
    about,
    answer,
    list_of,
    one_of,
    or_null,
    ref,
    sometimes,
)
from domain.states import Preference, State

_NOTIFICATION_ID = about(ID, "The notification's id.")
_ENDING = sometimes(
    answer(id=_NOTIFICATION_ID, recipient=TEXT, event_key=TEXT, kind=TEXT, channel=TEXT, sender=TEXT, reason=REASON),
    may_have_arrived=about(FLAG, "The last channel did not send it, and an earlier one may have."),
)
_ALERT = {
    "alert": about(ID, "The id of this occurrence."),
    "fingerprint": TEXT,
    "event_key": TEXT,
    "kind": TEXT,
    "by": about(or_null(TEXT), "Who did it. Null if it happened by itself."),
}
_MEMBER = answer(recipient=TEXT, audience=TEXT)
_AT_SENDER = {"recipient": TEXT, "sender": TEXT}
_VALUES = sometimes(
    answer(),
    preference=one_of(Preference),
    permitted=FLAG,
    eligible=FLAG,
    muted=list_of(TEXT),
    timezone=TEXT,
    locale=TEXT,
    digest_at=or_null(TIME_OF_DAY),
    snoozed_until=or_null(INSTANT),
    unsubscribed=FLAG,
    chat_preference=one_of(Preference),
    chat_snoozed_until=or_null(INSTANT),
)

# The `data` of each type.
_DATA: dict[str, Schema] = {
    **{f"notification.{state}": _ENDING for state in State if not state.is_open},
    "action.answered": answer(
        id=_NOTIFICATION_ID,
        recipient=TEXT,
        action_id=TEXT,
        choice=about(TEXT, "The choice's id."),
        event_key=TEXT,
        by=about(TEXT, "`telegram:<user id>`, `email` or `inbox`. Just `telegram` once that user has been erased."),
    ),
    "action.unanswered": answer(action_id=or_null(TEXT), event_key=TEXT, kind=TEXT, asked=COUNT, answered=COUNT),
    "alert.acknowledged": answer(**_ALERT),
    "alert.unacknowledged": answer(**_ALERT),
    "alert.silenced": answer(**_ALERT, until=INSTANT),
    "alert.unsilenced": answer(**_ALERT),
    "alert.resolved": answer(**_ALERT),
    "audience.joined": _MEMBER,
    "audience.left": _MEMBER,
    "message.received": answer(
        id=about(ID, "The message's id."),
        **_AT_SENDER,
        event_key=about(or_null(TEXT), "Null unless it replies to an event's message."),
    ),
    "recipient.linked": answer(**_AT_SENDER),
    "recipient.paused": answer(**_AT_SENDER, reason=REASON),
    "recipient.returned": answer(**_AT_SENDER),
    "recipient.changed": answer(
        recipient=TEXT,
        fields=about(list_of(TEXT), "The names of what changed."),
        values=about(_VALUES, "The new values of these fields, if they changed. For others, read the recipient."),
        by=one_of(("application", "person", "operator", "telegram")),
        sender=about(or_null(TEXT), "Null unless it is about one sender."),
    ),
}
_NAMES = {type: type.title().replace(".", "") for type in _DATA}

SCHEMAS: dict[str, Schema] = {
    **{
        _NAMES[type]: answer(
            id=about(TEXT, "Unique, and also the cursor just after this change."),
            type=one_of([type]),
            timestamp=INSTANT,
            data=data,
        )
        for type, data in _DATA.items()
    },
    "Change": about(
        {
            "oneOf": [ref(name) for name in _NAMES.values()],
            "discriminator": {
                "propertyName": "type",
                "mapping": {type: ref(name)["$ref"] for type, name in _NAMES.items()},
            },
        },
        "Its `type` says what `data` holds. Ignore types and fields that you do not know, since more may be added.",
    ),
    "ChangePage": answer(items=list_of(ref("Change")), next=about(TEXT, "The next request's `cursor`. Never null.")),
}
