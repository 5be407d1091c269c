"""Each operation, described once for both clients and both routes. No I/O."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, Literal, Unpack
from urllib.parse import quote
from zoneinfo import ZoneInfo

from tellwell_client import _values, types
from tellwell_client._calls import Call, Listing, Operation, Pages
from tellwell_client._values import body_json, name, page_cursor, whole_number
from tellwell_client.errors import Invalid

# How long one request of a follower waits. Proxies tend to end a silent one after 30 or 60 s.
_FOLLOW_SECONDS = 25
# In the order of the SQL function's arguments.
_FILTERS = ("recipient", "event_key", "kind", "state")


class Operations:
    @Operation
    def publish(
        self, *, recipients: Iterable[str] | None = None, **event: Unpack[types.Event]
    ) -> Call[types.Published]:
        """Queue one notification for each recipient. A repeat of the key and content queues nothing.

        `recipients` may be left out with `audiences`. An API key that is limited to some, or to a `kind`, fills it in.
        """
        body = _converted({**event, "recipients": recipients}, _EVENT)
        return Call("POST", "/events", "publish", body=body_json(body))

    @Operation
    def publish_many(self, events: Iterable[types.AddressedEvent]) -> Call[types.PublishedBatch]:
        """Publish up to 10,000 events, all or none. Each has the arguments of `publish`."""
        listed = _each(events, _event_body)
        return Call("POST", "/events/batch", "publish_many", body=_values.batch_json(listed), wrapped_as="events")

    @Operation
    def preview(
        self,
        *,
        recipients: Iterable[str] | None = None,
        locale: str | None = None,
        timezone: str | ZoneInfo | None = None,
        **event: Unpack[types.Event],
    ) -> Call[types.Preview]:
        """The messages that `publish` would make for such a reader. Nothing is stored. Over HTTP only."""
        reader = _given(locale=locale, timezone=timezone)
        body = _converted({**event, "recipients": recipients, **reader}, _EVENT)
        return Call("POST", "/events/preview", None, body=body_json(body))

    @Operation
    def put_file(self, content: bytes, *, name: str) -> Call[types.File]:
        """Store a file of up to 50 MB. Its `id` is an attachment's `file`, in any number of events."""
        name, content = _values.name(name, "name"), _values.file_content(content)
        return Call("POST", "/files", "put_file", (("text", name),), query={"name": name}, content=content)

    @Operation
    def get_event(self, key: str) -> Call[types.Progress]:
        """How many of an event's notifications are in each state, and when it should be done."""
        return about("GET", "/events/{key}", "get_event", key=key)

    @Operation
    def pause_event(self, key: str) -> Call[types.Pause]:
        """Send no more of an event until it is resumed. Its deadline keeps running."""
        return about("POST", "/events/{key}/pause", "pause_event", key=key)

    @Operation
    def resume_event(self, key: str) -> Call[types.Pause]:
        """Go on sending a paused event."""
        return about("POST", "/events/{key}/resume", "resume_event", key=key)

    @Operation
    def withdraw(
        self, key: str, *, recipients: Iterable[str] | None = None, recall: bool = False, missing_ok: bool = False
    ) -> Call[types.Withdrawn]:
        """Stop what is still unsent of an event, for everyone or for these recipients. `recall` deletes the rest.

        With `missing_ok` an unknown key is no error, and an event that gets it later is not sent.
        """
        body = {"recipients": _listed(recipients)} | _given(recall=recall, missing_ok=missing_ok)
        return about("POST", "/events/{key}/withdraw", "withdraw", body, key=key)

    @Operation
    def put_audience(
        self, name: str, *, label: str | None = None, public: bool | None = None, bot: str | None = None
    ) -> Call[types.Audience]:
        """Create or change an audience. Fields left out stay as they are. Anyone may join a `public` one."""
        return about(
            "PUT", "/audiences/{name}", "put_audience", {"label": label, "public": public, "bot": bot}, name=name
        )

    @Operation
    def get_audience(self, name: str) -> Call[types.Audience]:
        """An audience's size, and for a public one the link that joins it."""
        return about("GET", "/audiences/{name}", "get_audience", name=name)

    @Operation
    def delete_audience(self, name: str) -> Call[None]:
        """Delete an audience and its list of members."""
        return replace(about("DELETE", "/audiences/{name}", "delete_audience", name=name), gives=lambda _: None)

    @Operation
    def list_audiences(self, *, cursor: str | None = None, limit: int = 100) -> Call[types.AudiencePage]:
        """One page of the audiences, in the order of their names."""
        return _paged_by_name(Call("GET", "/audiences", "list_audiences"), cursor, limit)

    @Listing
    def iter_audiences(self, *, page_size: int = 100) -> Pages[types.Audience]:
        """All audiences, fetched a page at a time."""
        return Pages(partial(self.list_audiences, limit=page_size))

    @Operation
    def change_members(
        self,
        name: str,
        *,
        add: Iterable[str] | None = None,
        remove: Iterable[str] | None = None,
        set: Iterable[str] | None = None,
    ) -> Call[types.ChangedMembers]:
        """Add and remove members, or else `set` them all. Someone who has left by themselves stays out."""
        body = {"add": _listed(add), "remove": _listed(remove), "set": _listed(set)}
        return about("POST", "/audiences/{name}/members", "change_members", body, name=name)

    @Operation
    def list_members(self, name: str, *, cursor: str | None = None, limit: int = 100) -> Call[types.MemberPage]:
        """One page of an audience's members, in the order of their ids."""
        return _paged_by_name(about("GET", "/audiences/{name}/members", "list_members", name=name), cursor, limit)

    @Listing
    def iter_members(self, name: str, *, page_size: int = 100) -> Pages[types.Member]:
        """All members of an audience, fetched a page at a time."""
        return Pages(partial(self.list_members, name, limit=page_size))

    @Operation
    def put_schedule(
        self,
        name: str,
        *,
        cron: str,
        timezone: str | ZoneInfo,
        event: types.ScheduledEvent,
        until: types.Instant | None = None,
    ) -> Call[types.Schedule]:
        """Create or replace a schedule. `timezone` is a zone, or "recipient" for each one's own."""
        body = {"cron": cron, "timezone": timezone, "event": _event_body(event), "until": until}
        return about("PUT", "/schedules/{name}", "put_schedule", body, name=name)

    @Operation
    def get_schedule(self, name: str) -> Call[types.Schedule]:
        """A schedule, with its five coming times."""
        return about("GET", "/schedules/{name}", "get_schedule", name=name)

    @Operation
    def delete_schedule(self, name: str) -> Call[None]:
        """Publish no more of a schedule."""
        return replace(about("DELETE", "/schedules/{name}", "delete_schedule", name=name), gives=lambda _: None)

    @Operation
    def list_schedules(self, *, cursor: str | None = None, limit: int = 100) -> Call[types.SchedulePage]:
        """One page of the schedules, in the order of their names."""
        return _paged_by_name(Call("GET", "/schedules", "list_schedules"), cursor, limit)

    @Listing
    def iter_schedules(self, *, page_size: int = 100) -> Pages[types.Schedule]:
        """All schedules, fetched a page at a time."""
        return Pages(partial(self.list_schedules, limit=page_size))

    @Operation
    def update_recipient(self, id: str, **changes: Unpack[types.RecipientChanges]) -> Call[types.Recipient]:
        """Create or change a recipient. Fields left out stay as they are."""
        return about("PUT", "/recipients/{id}", "put_recipient", changes, id=id)

    @Operation
    def get_recipient(self, id: str) -> Call[types.Recipient]:
        """A recipient's settings, and whether their chat can be reached."""
        return about("GET", "/recipients/{id}", "get_recipient", id=id)

    @Operation
    def export_recipient(self, id: str) -> Call[types.Export]:
        """Everything that is stored about a person and their private chat, ready for `json.dumps`."""
        return about("GET", "/recipients/{id}/export", "export_recipient", id=id)

    @Operation
    def erase_recipient(self, id: str) -> Call[None]:
        """Delete everything that is stored about a person and their private chat. On a connection, at the commit."""
        return replace(about("DELETE", "/recipients/{id}", "erase_recipient", id=id), gives=lambda _: None)

    @Operation
    def get_settings(self, id: str) -> Call[types.Recipient]:
        """As `get_recipient`, but someone who has never been seen has the defaults."""
        return about("GET", "/recipients/{id}/settings", "get_settings", id=id)

    @Operation
    def list_recipients(
        self, *, prefix: str = "", cursor: str | None = None, limit: int = 100
    ) -> Call[types.RecipientPage]:
        """One page of those who have settings or have been published to, in the order of their ids."""
        prefix, size = "" if prefix == "" else name(prefix, "prefix"), whole_number(limit, "limit", 1, 1000)
        after = "" if cursor is None else name(cursor, "cursor")
        query, arguments = {"prefix": prefix, "cursor": after, "limit": size}, (("text", prefix), ("text", after))
        return Call("GET", "/recipients", "list_recipients", (*arguments, ("integer", size)), query=query)

    @Listing
    def iter_recipients(self, *, prefix: str = "", page_size: int = 100) -> Pages[types.Recipient]:
        """All recipients whose id begins with `prefix`, fetched a page at a time."""
        return Pages(partial(self.list_recipients, prefix=prefix, limit=page_size))

    @Operation
    def get_action(self, id: str) -> Call[types.Answers]:
        """Whether an action is available, and who has chosen what."""
        return about("GET", "/actions/{id}", "get_action", id=id)

    @Operation
    def close_action(
        self, id: str, *, taken_by: str | None = None, missing_ok: bool = False
    ) -> Call[types.ActionState]:
        """Stop the unsent notifications that offer this action. The recipient `taken_by` reads that it is theirs.

        With `missing_ok` an action that no event has is no error, and is closed for those that come later.
        """
        body = {"available": False} | _given(missing_ok=missing_ok, taken_by=taken_by)
        return about("PUT", "/actions/{id}", "put_action", body, id=id)

    @Operation
    def reopen_action(self, id: str, *, missing_ok: bool = False) -> Call[types.ActionState]:
        """Make the action available again. What was suppressed in the meantime stays so."""
        return about("PUT", "/actions/{id}", "put_action", {"available": True} | _given(missing_ok=missing_ok), id=id)

    @Operation
    def make_link(self, id: str, *, expires_in: int | None = None, bot: str | None = None) -> Call[types.Link]:
        """A one-time link that connects whoever opens it to this recipient. It lasts an hour, or `expires_in` s."""
        body = {"expires_in": expires_in} | _given(bot=bot or None)
        return about("POST", "/recipients/{id}/link", "make_link", body, id=id)

    @Operation
    def view_inbox(
        self, id: str, *, cursor: str | None = None, limit: int = 100, unread_only: bool = False
    ) -> Call[types.InboxView]:
        """One page of what a person should see now, newest first and ready to show, with the count of unread."""
        page = _paged(about("GET", "/recipients/{id}/inbox/view", "view_inbox", id=id), cursor, limit)
        flag = "true" if unread_only else "false"
        return replace(page, arguments=(*page.arguments, ("boolean", flag)), query={**page.query, "unread_only": flag})

    @Operation
    def count_unread(self, id: str) -> Call[int]:
        """How many of the entries that `view_inbox` shows are unread."""
        return replace(about("GET", "/recipients/{id}/inbox/unread", "count_unread", id=id), gives=itemgetter("unread"))

    @Operation
    def mark_read(self, id: str, ids: Iterable[int | str] | None = None, *, read: bool = True) -> Call[types.Marked]:
        """Mark these entries of a person's inbox as read, or all that it shows. Anyone else's ids are passed over."""
        return about("POST", "/recipients/{id}/inbox/read", "mark_read", {"ids": _listed(ids), "read": read}, id=id)

    @Operation
    def get_inbox(self, id: str, *, cursor: str | None = None, limit: int = 100) -> Call[types.InboxPage]:
        """One page of a recipient's records, newest first. `cursor` is the `next` of the page before."""
        return _paged(about("GET", "/recipients/{id}/inbox", "get_inbox", id=id), cursor, limit)

    @Listing
    def iter_inbox(self, id: str, *, page_size: int = 100) -> Pages[types.InboxRecord]:
        """All of a recipient's records, newest first, fetched a page at a time."""
        return Pages(partial(self.get_inbox, id, limit=page_size))

    @Operation
    def list_messages(self, id: str, *, cursor: str | None = None, limit: int = 100) -> Call[types.MessagePage]:
        """One page of what a person wrote to the bot, newest first."""
        return _paged(about("GET", "/recipients/{id}/messages", "list_messages", id=id), cursor, limit)

    @Listing
    def iter_messages(self, id: str, *, page_size: int = 100) -> Pages[types.Message]:
        """All that a person wrote to the bot, newest first, fetched a page at a time."""
        return Pages(partial(self.list_messages, id, limit=page_size))

    @Operation
    def get_message_file(self, id: int) -> Call[bytes]:
        """The bytes of one of a message's `files`, whose `state` is `stored`."""
        number = whole_number(id, "id", 0, 2**63 - 1)
        return Call("GET", f"/messages/files/{number}", "get_message_file", (("bigint", number),), gives=_file_bytes)

    @Operation
    def get_notification(self, id: int) -> Call[types.Notification]:
        """What has become of a notification, and why."""
        number = whole_number(id, "id", 0, 2**63 - 1)
        return Call("GET", f"/notifications/{number}", "get_notification", (("bigint", number),))

    @Operation
    def list_notifications(
        self, *, cursor: str | None = None, limit: int = 100, **filters: Unpack[types.NotificationFilters]
    ) -> Call[types.NotificationPage]:
        """One page of the notifications that pass all of the filters, newest first."""
        if unknown := filters.keys() - set(_FILTERS):
            raise Invalid(min(unknown), f"is not a filter. The filters are {', '.join(_FILTERS)}")
        # A None is refused like any other bad value, or an id that is missing would list everybody's.
        query = {each: name(value, each) for each, value in filters.items()}
        arguments = tuple(("text", query.get(each)) for each in _FILTERS)
        return _paged(Call("GET", "/notifications", "list_notifications", arguments, query=query), cursor, limit)

    @Listing
    def iter_notifications(
        self, *, page_size: int = 100, **filters: Unpack[types.NotificationFilters]
    ) -> Pages[types.Notification]:
        """All notifications that pass the filters, newest first, fetched a page at a time."""
        return Pages(lambda cursor: self.list_notifications(cursor=cursor, limit=page_size, **filters))

    @Operation
    def post_feed(
        self,
        subject: str,
        *,
        recipients: Iterable[str],
        items: Iterable[types.FeedItem],
        **options: Unpack[types.FeedOptions],
    ) -> Call[types.PostedFeed]:
        """Report all the items that a subject now has. Only those new to a recipient are queued."""
        body = {"subject": subject, "recipients": _listed(recipients), "items": _listed(items), **options}
        return Call("POST", "/feeds", "post_feed", body=body_json(body))

    @Operation
    def get_feed(self, subject: str) -> Call[types.Feed]:
        """Which of a subject's items were delivered, and which are waiting."""
        subject = name(subject, "subject")
        return Call("GET", "/feeds", "get_feed", (("text", subject),), query={"subject": subject})

    @Operation
    def get_changes(self, cursor: str | None = None, *, wait: float = 0, limit: int = 100) -> Call[types.ChangePage]:
        """The changes after `cursor`, oldest first. If there is none yet, it waits up to `wait` seconds for one.

        `cursor` is a page's `next`, a change's `id`, or "now". Without it, the oldest that is kept comes first.
        """
        cursor, size = _values.change_cursor(cursor), whole_number(limit, "limit", 1, 1000)
        query = {"cursor": cursor or "", "limit": size, "wait": f"{_values.seconds(wait, 'wait', 60):f}"}

        def look(after: str | None) -> Call[types.ChangePage]:
            return Call("GET", "/changes", "get_changes", (("text", after), ("integer", size)))

        return replace(look(cursor), query=query, wait=wait, again=look)

    @Listing
    def iter_changes(
        self, cursor: str | None = None, *, follow: bool = False, page_size: int = 100
    ) -> Pages[types.Change]:
        """All changes after `cursor`. With `follow` it never ends, and gives new ones as they come."""
        fetch = partial(self.get_changes, wait=_FOLLOW_SECONDS if follow else 0, limit=page_size)
        return Pages(fetch, cursor, is_last=lambda page: not follow and len(page["items"]) < page_size)

    @Operation
    def forward_update(self, update: object, *, bot: str | None = None) -> Call[bool]:
        """Pass on a Telegram update of a bot that you run. True if it is Tellwell's own, and you should ignore it."""
        bot, body = "default" if bot is None else name(bot, "bot"), _values.update_json(update)
        return Call(
            "POST", "/updates", "forward_update", (("text", bot),), body, {"bot": bot}, gives=itemgetter("handled")
        )

    @Operation
    def put_bot(
        self,
        name: str,
        token: str,
        *,
        updates: Literal["poll", "forwarded"] | None = None,
        rate_per_second: int | None = None,
    ) -> Call[types.Bot]:
        """Add a bot, or replace its token and the options that are given, with no restart. Over HTTP only."""
        body = _given(token=token, updates=updates, rate_per_second=rate_per_second)
        return about("PUT", "/bots/{name}", None, body, name=name)

    @Operation
    def list_bots(self) -> Call[list[types.Bot]]:
        """All bots, without their tokens. Over HTTP only."""
        return Call("GET", "/bots", None, gives=itemgetter("items"))

    @Operation
    def remove_bot(self, name: str) -> Call[None]:
        """Remove a bot that `put_bot` added. What waits to be sent through it fails. Over HTTP only."""
        return replace(about("DELETE", "/bots/{name}", None, name=name), gives=lambda _: None)

    @Operation
    def add_key(
        self, name: str, scopes: Iterable[types.Scope], **limits: Unpack[types.KeyLimits]
    ) -> Call[types.AddedKey]:
        """Add a key. Its `secret` and `bot_token` are shown only in this answer. Over HTTP only."""
        body = {"name": name, "scopes": _listed(scopes), **limits, "recipients": _listed(limits.get("recipients"))}
        return Call("POST", "/keys", None, body=body_json(body))

    @Operation
    def list_keys(self) -> Call[list[types.Key]]:
        """The keys that have not been revoked, and when each was last used. Over HTTP only."""
        return Call("GET", "/keys", None, gives=itemgetter("items"))

    @Operation
    def revoke_key(self, name: str) -> Call[None]:
        """Revoke a key. Every process refuses it by the time this returns. Over HTTP only."""
        return replace(about("DELETE", "/keys/{name}", None, name=name), gives=lambda _: None)


def about(
    method: str, path: str, function: str | None, body: Mapping[str, object] | None = None, **named: object
) -> Call[Any]:
    """A call about one thing, whose id is in the path and is the SQL function's first argument."""
    [(field, given)] = named.items()
    id = name(given, field)
    # Unescaped, the ids "." and ".." would be resolved as steps in the path.
    path = path.format_map({field: quote(id, safe="").replace(".", "%2E")})
    return Call(method, path, function, (("text", id),), None if body is None else body_json(body))


def _file_bytes(answer: Any) -> bytes:
    """HTTP gives them as they are, and SQL in base64."""
    return answer if isinstance(answer, bytes) else b64decode(answer["content"])


def _paged(call: Call[Any], cursor: str | None, limit: int) -> Call[Any]:
    return _page_after(call, page_cursor(cursor), limit)


def _paged_by_name(call: Call[Any], cursor: str | None, limit: int) -> Call[Any]:
    return _page_after(call, None if cursor is None else name(cursor, "cursor"), limit)


def _page_after(call: Call[Any], cursor: str | None, limit: int) -> Call[Any]:
    size = whole_number(limit, "limit", 1, 1000)
    query = {**call.query, "limit": size} | ({} if cursor is None else {"cursor": cursor})
    return replace(call, arguments=(*call.arguments, ("text", cursor), ("integer", size)), query=query)


def _event_body(event: object) -> object:
    return _nested(event, _EVENT)


def _nested(value: object, converters: Mapping[str, Callable[[Any], object]]) -> object:
    return _converted(value, converters) if isinstance(value, Mapping) else value


def _converted(fields: Mapping[str, object], converters: Mapping[str, Callable[[Any], object]]) -> dict[str, object]:
    """The fields that take more Python values than JSON has, as the API takes them."""
    body = {field: converters[field](value) if field in converters else value for field, value in fields.items()}
    # With both spellings, SQL refuses the unknown one, so that neither list is dropped.
    if "except_" in body and "except" not in body:
        body["except"] = body.pop("except_")
    return body


def _each(values: object, convert: Callable[[object], object]) -> object:
    return list(map(convert, listed)) if isinstance(listed := _listed(values), list) else listed


def _given(**options: object) -> dict[str, object]:
    """Only those that say something, so that a call without them suits an older service too."""
    return {option: value for option, value in options.items() if value is not None and value is not False}


def _listed(values: object) -> object:
    """A lone string is one entry, not its letters. What is no collection is left for SQL to refuse."""
    if isinstance(values := _values.unlazy(values), str):
        return [values]
    return list(values) if isinstance(values, Iterable) and not isinstance(values, Mapping) else values


def _in_base64(attachment: object) -> object:
    if isinstance(attachment, Mapping) and isinstance(attachment.get("content"), bytes | bytearray | memoryview):
        return {**attachment, "content": b64encode(attachment["content"]).decode()}
    return attachment


_FOLLOW_UP = {"after": _values.duration, "recipients": _listed}
_EVENT: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("recipients", "audiences", "except", "except_"), _listed),
    "delay": _values.duration,
    "send_at_local": _values.local_time,
    "action": lambda action: _nested(action, {"answerers": _listed}),
    "then": lambda steps: _each(steps, lambda step: _nested(step, _FOLLOW_UP)),
    "attachments": lambda given: list(map(_in_base64, given)) if isinstance(given, list | tuple) else given,
}
