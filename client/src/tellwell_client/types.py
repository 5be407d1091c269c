"""The shapes of arguments and answers. They are the HTTP API's own, so times in answers are ISO 8601 text in UTC."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import Any, Literal, NotRequired, Required, TypedDict
from zoneinfo import ZoneInfo

Instant = datetime | str
Duration = timedelta | str
Preference = Literal["normal", "silent", "off"]
State = Literal["pending", "sending", "sent", "failed", "expired", "suppressed", "uncertain"]
Recall = Literal["pending", "stays", "unknown", "file_stays", "blanked", "deleted", "replaced", "not_sent"]

# `from` is a keyword, which the class syntax cannot have as a key.
Hours = TypedDict("Hours", {"days": NotRequired[Sequence[str]], "from": time | str, "to": time | str})


class Choice(TypedDict):
    id: str
    label: str
    closes: NotRequired[bool]
    style: NotRequired[Literal["primary", "success", "danger"] | None]


class ActionLabels(TypedDict, total=False):
    label: str
    choices: Mapping[str, str]


class Action(TypedDict, total=False):
    id: str | None
    url: str | None
    label: str | None
    deadline: Instant | None
    choices: Sequence[Choice] | None
    translations: Mapping[str, ActionLabels] | None
    reopen: bool
    answerers: Iterable[str] | None


class Attachment(TypedDict, total=False):
    type: Required[Literal["photo", "video", "animation", "audio", "voice", "document"]]
    name: str | None
    # One of these three. As text, `content` is in base64.
    content: bytes | str | None
    file: str | None
    url: str | None


class LinkButton(TypedDict, total=False):
    label: Required[str]
    # One of these two.
    url: str | None
    web_app: str | None


class Location(TypedDict):
    latitude: float
    longitude: float


class FollowUp(TypedDict, total=False):
    after: Required[Duration]
    recipients: Iterable[str] | None
    channel: str | None
    data: Mapping[str, Any] | None
    exclusive: bool


class _Content(TypedDict, total=False):
    kind: str
    audiences: Iterable[str] | None
    # The API's `except`, which is a keyword here.
    except_: Iterable[str] | None
    then: Iterable[FollowUp] | None
    batch_key: str | None
    links: Iterable[LinkButton] | None
    priority: int | None
    reply_to: str | None
    location: Location | None
    preview: bool
    pin: bool
    protect: bool
    data: Mapping[str, Any]
    action: Action | None
    organizer: str | None
    series: str | None
    channel: str | None
    bot: str | None
    fallback: Sequence[str] | None
    silent: bool
    replace: bool
    allow_empty: bool
    attachments: Sequence[Attachment] | None
    translations: Mapping[str, Mapping[str, Any]] | None


class Event(_Content, total=False):
    key: Required[str]
    occurred_at: Instant | None
    send_at: Instant | None
    delay: Duration | None
    # Without a zone.
    send_at_local: datetime | time | str | None


class ScheduledEvent(_Content, total=False):
    recipients: Iterable[str]


class AddressedEvent(Event, total=False):
    recipients: Iterable[str]


class RecipientChanges(TypedDict, total=False):
    bot: str | None
    chat_id: int | None
    thread_id: int | None
    email: str | None
    addresses: Mapping[str, str | None]
    timezone: str | ZoneInfo | None
    locale: str | None
    preference: Preference
    permitted: bool
    eligible: bool
    muted: Sequence[str]
    ignored_organizers: Sequence[str]
    availability: Sequence[Hours]
    digest_at: time | str | None
    snoozed_until: Instant | None


class FeedItem(TypedDict, total=False):
    kind: Required[str]
    id: str | int
    text: str
    at: Instant
    edited_at: Instant | None
    author: str | None
    bot: bool
    url: str | None
    base: str
    paths: Sequence[str]


class FeedOptions(TypedDict, total=False):
    ignore_authors: Sequence[str]
    retry_held: bool
    bot: str | None


class Queued(TypedDict):
    id: int
    recipient: str


class PreviewedButton(TypedDict):
    label: str
    # A choice has neither of these two.
    url: str | None
    web_app: str | None
    style: str | None


class PreviewedFile(TypedDict):
    type: str
    name: str | None
    url: str | None
    size: int | None


class PreviewedMessage(TypedDict):
    text: str
    html: str
    subject: str | None
    buttons: list[list[PreviewedButton]]
    attachments: list[PreviewedFile]
    location: Location | None
    document: str | None
    silent: bool
    preview: bool
    protect: bool


class PreviewedStep(TypedDict):
    step: int
    channel: str
    messages: list[PreviewedMessage]


class Preview(TypedDict):
    key: str
    not_sending: str | None
    is_repeat: bool
    locale: str
    timezone: str
    messages: list[PreviewedMessage]
    then: list[PreviewedStep]


class Shortfall(TypedDict):
    recipients: int
    in_time: int
    seconds_needed: int
    explanation: str


class Published(TypedDict):
    key: str
    created: bool
    notifications: list[Queued]
    not_sending: (
        Literal["no_recipients", "withdrawn", "superseded", "action_expired", "deadline_passed", "action_unavailable"]
        | None
    )
    skipped: dict[str, Literal["withdrawn", "superseded"]]
    expected: NotRequired[int]
    shortfall: NotRequired[Shortfall]


class PublishedBatch(TypedDict):
    events: list[Published]


class Withdrawn(TypedDict):
    key: str
    withdrawn: int


class File(TypedDict):
    id: str
    name: str
    size: int


class Pause(TypedDict):
    key: str
    paused: bool


class Step(TypedDict):
    number: int
    state: str
    explanation: str
    sends: bool
    exclusive: bool
    channel: str
    after_seconds: int | None
    send_at_local: str | None
    due_at: str | None
    started_at: str | None
    ended_at: str | None
    notified: int


class Progress(Pause):
    kind: str
    total: int
    states: dict[State, int]
    pruned: int
    withdrawn: bool
    deadline: str
    done: bool
    estimated_done_at: str | None
    recall: dict[Recall, int] | None
    audiences: list[str]
    unexpanded: int
    steps: list[Step]


class Audience(TypedDict):
    name: str
    label: str
    public: bool
    bot: str
    size: int
    url: str | None


class AudiencePage(TypedDict):
    items: list[Audience]
    next: str | None


class ChangedMembers(TypedDict):
    name: str
    size: int
    added: int
    removed: int
    left: int


class Member(TypedDict):
    id: str
    joined_at: str


class MemberPage(TypedDict):
    items: list[Member]
    next: str | None


class Schedule(TypedDict):
    name: str
    cron: str
    timezone: str
    event: dict[str, Any]
    until: str | None
    next: list[str] | None
    last_event_key: str | None
    last_error: str | None


class SchedulePage(TypedDict):
    items: list[Schedule]
    next: str | None


class Endpoint(TypedDict):
    sender: str
    address: str
    thread_id: int | None
    access: Literal["active", "paused"]
    paused_at: str | None
    pause_reason: str | None
    unsubscribed: bool


class Recipient(TypedDict):
    id: str
    endpoints: list[Endpoint]
    email: str | None
    chat_id: int | None
    thread_id: int | None
    timezone: str
    locale: str
    preference: Preference
    permitted: bool
    eligible: bool
    muted: list[str]
    ignored_organizers: list[str]
    availability: list[Hours]
    digest_at: str | None
    snoozed_until: str | None
    access: Literal["active", "paused", "unlinked"]
    paused_at: str | None
    pause_reason: str | None


class RecipientPage(TypedDict):
    items: list[Recipient]
    next: str | None


class Export(TypedDict):
    exported_at: str
    recipient: Recipient
    created_at: str | None
    history: list[dict[str, Any]]
    endpoints: list[dict[str, Any]]
    pauses: list[dict[str, Any]]
    links: list[dict[str, Any]]
    notifications: list[dict[str, Any]]
    other_messages: list[dict[str, Any]]
    messages: list[dict[str, Any]]
    feed_items: list[dict[str, Any]]
    withdrawn_in_advance: list[str]
    audiences: list[dict[str, Any]]
    planned: list[dict[str, Any]]
    schedules: list[dict[str, Any]]
    may_answer: list[str]
    batch_windows: list[dict[str, Any]]
    cap_uses: list[dict[str, Any]]
    changes: list[dict[str, Any]]
    audit: list[dict[str, Any]]
    chats: list[dict[str, Any]]


class ActionState(TypedDict):
    id: str
    available: bool


class Answer(TypedDict):
    recipient: str
    choice: str
    at: str
    by: str
    notification: int
    event_key: str


class Answers(ActionState):
    answers: list[Answer]


class Link(TypedDict):
    url: str
    expires_at: str


class _Offered(TypedDict):
    id: str | None
    url: str | None
    label: str | None
    deadline: str | None
    choices: list[Choice]
    answer: str | None
    available: bool


class InboxAction(_Offered):
    status: Literal["available", "closed", "expired", "withdrawn"]


class EntryAction(_Offered):
    status: Literal["available", "answered", "taken", "closed", "expired"]
    notice: str | None


class InboxAttachment(TypedDict):
    type: Literal["photo", "video", "animation", "audio", "voice", "document", "location"]
    name: str | None
    size: int | None
    url: str | None


class InboxRecord(TypedDict):
    id: int
    event_key: str
    kind: str
    data: dict[str, Any]
    translations: dict[str, dict[str, Any]]
    attachments: list[InboxAttachment]
    organizer: str | None
    occurred_at: str
    due_at: str
    withdrawn: bool
    superseded: bool
    action: InboxAction | None


class InboxPage(TypedDict):
    items: list[InboxRecord]
    next: str | None


class InboxEntry(TypedDict):
    id: int
    event_key: str
    kind: str
    at: str
    read: bool
    text: str
    html: str
    rendered: bool
    attachments: list[InboxAttachment]
    links: list[LinkButton]
    state: State | None
    reason: str | None
    channel: str | None
    action: EntryAction | None


class Unread(TypedDict):
    unread: int


class InboxView(Unread):
    items: list[InboxEntry]
    next: str | None


class Marked(Unread):
    marked: int


class MessageFile(TypedDict):
    id: int
    type: str
    name: str
    media_type: str
    size: int | None
    state: Literal["fetching", "stored", "too_big", "over_limit", "unavailable"]


class Message(TypedDict):
    id: int
    text: str
    files: list[MessageFile]
    at: str
    reply_to_event: str | None
    bot: str


class MessagePage(TypedDict):
    items: list[Message]
    next: str | None


class Delivery(TypedDict):
    sender: str
    channel: str
    state: State
    reason: str
    attempts: int


class Notification(TypedDict):
    id: int
    recipient: str
    kind: str
    channel: str
    event_key: str | None
    step: int
    state: State
    reason: str
    explanation: str
    attempts: int
    may_have_arrived: bool
    due_at: str
    deadline: str
    next_attempt_at: str | None
    sent_at: str | None
    message_id: int | None
    digest_id: int | None
    parts_sent: int
    parts_total: int
    last_error: str | None
    missing_attachments: list[str]
    recall: Recall | None
    deliveries: list[Delivery]


class NotificationFilters(TypedDict, total=False):
    recipient: str
    event_key: str
    kind: str
    state: State


class NotificationPage(TypedDict):
    items: list[Notification]
    next: str | None


class QueuedItem(Queued):
    signature: str


class UndeliveredItem(QueuedItem):
    state: State
    reason: str
    times_queued: int
    held: bool


class Feed(TypedDict):
    version: int
    subject: str
    delivered: dict[str, dict[str, str]]
    undelivered: list[UndeliveredItem]
    attempts: int
    held_since: str | None


class PostedFeed(Feed):
    queued: list[QueuedItem]


class Check(TypedDict):
    id: int
    recipient: str
    event_key: str
    kind: str
    action_id: str | None
    organizer: str | None


class Change(TypedDict):
    id: str
    type: str
    timestamp: str
    data: dict[str, Any]


class ChangePage(TypedDict):
    items: list[Change]
    next: str


class Bot(TypedDict):
    name: str
    id: int | None
    username: str | None
    updates: Literal["poll", "forwarded"]
    rate_per_second: int | None
    source: Literal["stored", "settings"]


Scope = Literal["send", "read", "manage", "relay", "admin"]


class KeyLimits(TypedDict, total=False):
    bot: str | None
    kind: str | None
    recipients: Iterable[str] | None
    prefix: str | None


class Key(TypedDict):
    name: str
    scopes: list[Scope]
    bot: str | None
    kind: str | None
    recipients: list[str] | None
    prefix: str | None
    created_at: str
    last_used_at: str | None


class AddedKey(Key):
    secret: str
    bot_token: str | None
