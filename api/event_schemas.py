"""The bodies about an event: what is published or scheduled, and what can be asked and done afterwards."""

from api.shapes import (
    BOT,
    COUNT,
    DURATION,
    FLAG,
    ID,
    INSTANT,
    LABEL,
    NAME,
    OBJECT,
    PEOPLE,
    TEXT,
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
    sometimes,
)
from db.core.calls import MOST_EVENTS
from domain.content.attachments import MediaType
from domain.states import Recall, State
from domain.steps.states import STEP_STATES


def _by_key(entry: Schema) -> Schema:
    return {"type": "object", "additionalProperties": entry}


def _degrees(most: int) -> Schema:
    return {"type": "number", "minimum": -most, "maximum": most}


_KIND = about(NAME, "A built-in kind, such as `message` or `reminder`, or one of the deployment's own.")
# The optional fields that a schedule's event has too.
_CONTENT: dict[str, Schema] = {
    "recipients": about(PEOPLE, f"Required without `audiences`. {PEOPLE['description']}"),
    "audiences": about(list_of(NAME, maxItems=50), "It also goes to their members, as they are when it falls due."),
    "except": about(PEOPLE, "Those to leave out."),
    "batch_key": about(NAME, "Only notifications with the same one go in one batch."),
    "then": about(list_of(ref("FollowUp"), maxItems=20), "Follow-ups. The kind's, if left out."),
    "data": about(
        OBJECT,
        "What the kind's template needs. For `message`: `text`, and `format` (`plain` or `markdown`). "
        "For a kind about an occasion: `title`, `body`, `starts_at`. At most 256 KiB, nested 16 deep.",
    ),
    "organizer": about(NAME, "Someone whom recipients can choose to ignore."),
    "channel": by_default(NAME, "telegram"),
    "bot": BOT,
    "fallback": about(list_of(NAME, maxItems=10), "Channels for whoever cannot be reached. The kind's, if left out."),
    "series": about(NAME, "The latest, by `occurred_at` or else by publishing, supersedes unsent ones."),
    "replace": about(FLAG, "Edit the recipient's last message of the `series`, if there is one."),
    "attachments": list_of(ref("Attachment"), maxItems=10),
    "translations": about(_by_key(OBJECT), "By locale, the fields of `data` that differ."),
    "allow_empty": about(FLAG, "An empty list of recipients is no error. Nothing is stored for it."),
    "links": about(list_of(ref("LinkButton"), maxItems=10), "Further buttons."),
    "location": about(request({"latitude": _degrees(90), "longitude": _degrees(180)}, {}), "A map above the text."),
    "preview": about(FLAG, "Telegram fetches the text's first link, and shows a preview."),
    "pin": about(FLAG, "Pin the message once it is sent."),
    "protect": about(FLAG, "Telegram's apps do not let it be forwarded or saved."),
    "priority": about({"type": "integer", "minimum": 0, "maximum": 8}, "In place of the kind's. 0 goes first."),
    "reply_to": about(NAME, "An earlier event's key. It comes as a reply to that one's message, if there is one."),
    "silent": about(FLAG, "Deliver without sound."),
    "action": request(
        {},
        {
            "id": about(NAME, "For closing it later. Required with `choices`."),
            "reopen": about(FLAG, "If it is closed, open it for this event and later ones."),
            "url": URL,
            "label": LABEL,
            "choices": about(list_of(ref("Choice"), maxItems=8), "Buttons that answer."),
            "answerers": about(list_of(NAME, maxItems=1000), "In a group, only these recipients may press."),
            "translations": about(
                _by_key(request({}, {"label": LABEL, "choices": _by_key(LABEL)})),
                "By locale, the labels that differ. Those of `choices` are by their ids.",
            ),
            "deadline": about(INSTANT, "Nothing is sent from then on. Required for a `seat_offer`."),
        },
    ),
}
_CRON = about(TEXT, "Five fields, such as `0 8 * * mon`.")
_ZONE = about(TEXT, "An IANA name such as Europe/Lisbon, or `recipient` for each one's own.")

SCHEMAS: dict[str, Schema] = {
    "Attachment": about(
        request(
            {"type": one_of(each for each in MediaType if each is not MediaType.LOCATION)},
            {
                "name": about(NAME, "Required with `content`, except for a photo."),
                "content": about(TEXT | {"contentEncoding": "base64"}, "The bytes, in base64."),
                "file": about(NAME, "The `id` that `POST /files` gave."),
                "url": about(URL, "Telegram fetches it, and a mail links to it."),
            },
        ),
        "It has exactly one of `content`, `file` and `url`.",
    ),
    "LinkButton": about(
        request({"label": LABEL}, {"url": URL, "web_app": about(URL, "A Mini App. In a group it opens as a link.")}),
        "It has exactly one of `url` and `web_app`.",
    ),
    "Choice": request(
        {"id": NAME, "label": LABEL},
        {
            "closes": about(FLAG, "Only the first to press it wins."),
            "style": about(one_of(("primary", "success", "danger")), "A blue, green or red button."),
        },
    ),
    "FollowUp": about(
        request(
            {"after": about(DURATION, "From the start of the step before, such as `10m`.")},
            {
                "recipients": list_of(NAME, minItems=1, maxItems=10_000),
                "channel": NAME,
                "data": OBJECT,
                "exclusive": about(FLAG, "Starting it ends the earlier offers."),
            },
        ),
        "It repeats the event, with these fields where given. "
        "A last one with no `recipients`, `channel` or `data` sends nothing, and logs `action.unanswered`.",
    ),
    "Event": request(
        {"key": about(NAME, "Publishing the same event again with this key sends nothing."), "kind": _KIND},
        _CONTENT
        | {
            "occurred_at": about(INSTANT, "`send_at`, or now, if left out."),
            "send_at": about(INSTANT, "Not before this. It must lie before the event's deadline."),
            "delay": about(DURATION, "In place of `send_at`: this long after publishing, such as `10m`."),
            "send_at_local": about(
                TEXT, "In place of `send_at`: `2027-11-08T08:00`, or the next `08:00`, on each recipient's clock."
            ),
        },
    ),
    "ScheduledEvent": about(request({"kind": _KIND}, _CONTENT), "With no `action.deadline`, and no stored `file`."),
    "NewSchedule": request(
        {"cron": _CRON, "timezone": _ZONE, "event": ref("ScheduledEvent")},
        {"until": about(INSTANT, "No occurrence comes after this.")},
    ),
    "Schedule": answer(
        name=TEXT,
        cron=_CRON,
        timezone=_ZONE,
        event=about(OBJECT, "As it was given."),
        until=or_null(INSTANT),
        next=about(
            or_null(list_of(TEXT)),
            "The five coming times, with no offset for `recipient`. Null for a moment after a change through SQL.",
        ),
        last_event_key=or_null(TEXT),
        last_error=about(or_null(TEXT), "Why its latest occurrence could not be published."),
    ),
    "SchedulePage": page("Schedule"),
    "Published": sometimes(
        answer(
            key=TEXT,
            created=FLAG,
            notifications=list_of(answer(id=ID, recipient=TEXT)),
            not_sending=about(
                or_null(TEXT), "Why nobody will be sent it, such as `withdrawn` or `action_unavailable`."
            ),
            skipped=about(_by_key(TEXT), "The recipients for whom it is `withdrawn` or `superseded`."),
        ),
        expected=about(
            COUNT,
            "With `audiences` or `send_at_local`, a worker makes the notifications later. "
            "This is its recipients and its audiences' sizes, added up.",
        ),
        shortfall=about(
            answer(recipients=COUNT, in_time=COUNT, seconds_needed=COUNT, explanation=TEXT),
            "Only if the sender's pace cannot reach them all before the deadline.",
        ),
    ),
    "Batch": request(
        {"events": about(list_of(ref("Event"), maxItems=MOST_EVENTS), "With at most 200,000 notifications in all.")}, {}
    ),
    "PublishedBatch": answer(events=about(list_of(ref("Published")), "In the order given.")),
    "Withdrawal": request(
        {},
        {
            "recipients": about(PEOPLE, "All of the event's, if left out."),
            "recall": about(FLAG, "Also take back what was sent."),
            "missing_ok": about(FLAG, "An unknown key is no error. An event that gets it later is not sent."),
        },
    ),
    "Withdrawn": answer(key=TEXT, withdrawn=about(COUNT, "How many inbox records this call withdrew.")),
    "ActionChange": request(
        {"available": FLAG},
        {
            "taken_by": about(NAME, "With closing: the recipient whose message then says that it is theirs."),
            "missing_ok": about(FLAG, "An action that no event has is no error. It counts for later events."),
        },
    ),
    "Action": answer(id=TEXT, available=FLAG),
    "Answers": answer(
        id=TEXT,
        available=FLAG,
        answers=list_of(
            answer(
                recipient=TEXT,
                choice=TEXT,
                at=INSTANT,
                by=about(TEXT, "`telegram:<user id>`, `email` or `inbox`."),
                notification=ID,
                event_key=TEXT,
            )
        ),
    ),
    "File": answer(id=TEXT, name=TEXT, size=COUNT),
    "Pause": answer(key=TEXT, paused=FLAG),
    "Step": answer(
        number=about(COUNT, "0 for an event with `audiences` or `send_at_local`. Follow-ups count from 1."),
        state=about(TEXT, f"One of {', '.join(f'`{each}`' for each in STEP_STATES)}."),
        explanation=TEXT,
        sends=FLAG,
        exclusive=FLAG,
        channel=TEXT,
        after_seconds=or_null(COUNT),
        send_at_local=or_null(TEXT),
        due_at=about(or_null(INSTANT), "Null until the step before has started, and once this one has."),
        started_at=or_null(INSTANT),
        ended_at=or_null(INSTANT),
        notified=COUNT,
    ),
    "Progress": answer(
        key=TEXT,
        kind=TEXT,
        total=about(COUNT, "Its recipients."),
        states=answer(**{state.value: COUNT for state in State}),
        pruned=about(COUNT, "Notifications whose state is no longer on record."),
        paused=FLAG,
        withdrawn=about(FLAG, "For all of its recipients."),
        deadline=INSTANT,
        done=about(FLAG, "None is pending or sending, and no step is open."),
        audiences=list_of(TEXT),
        unexpanded=about(COUNT, "Recipients whose notifications are still to be made. They count as pending."),
        steps=list_of(ref("Step")),
        estimated_done_at=about(
            or_null(INSTANT),
            "Null when it is done, paused or withdrawn, its sender is held, or a step is to come.",
        ),
        recall=about(or_null(_by_key(COUNT)), f"After a recall, how many are {', '.join(Recall)}."),
    ),
}

_READER = {"locale": by_default(NAME, "en"), "timezone": by_default(NAME, "UTC")}
_MESSAGES = about(list_of(ref("Message")), "In the order in which they would be sent.")
SCHEMAS |= {
    "EventToPreview": sometimes(SCHEMAS["Event"], **_READER),
    "Preview": answer(
        key=TEXT,
        not_sending=SCHEMAS["Published"]["properties"]["not_sending"],
        is_repeat=about(FLAG, "The same event has been published before."),
        locale=TEXT,
        timezone=TEXT,
        messages=_MESSAGES,
        then=about(list_of(answer(step=COUNT, channel=TEXT, messages=_MESSAGES)), "Follow-ups that send something."),
    ),
    "Message": answer(
        text=TEXT,
        html=about(TEXT, "The text with its formatting."),
        subject=about(or_null(TEXT), "A mail's, if the event has a title."),
        buttons=about(
            list_of(list_of(answer(label=TEXT, url=or_null(TEXT), web_app=or_null(TEXT), style=or_null(TEXT)))),
            "By row. A choice has neither `url` nor `web_app`.",
        ),
        attachments=list_of(answer(type=TEXT, name=or_null(TEXT), url=or_null(TEXT), size=or_null(COUNT))),
        location=or_null(answer(latitude=_degrees(90), longitude=_degrees(180))),
        document=about(or_null(TEXT), "The whole text, if it is so long that it goes as a file."),
        silent=FLAG,
        preview=FLAG,
        protect=FLAG,
    ),
}
