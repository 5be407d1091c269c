"""What each route needs of a key, and the one place where that is enforced. A route that is not here admits nobody."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from api.inputs import json_body
from db.core.calls import Refusal, storable
from db.core.connection import Conn
from db.keys import reach
from db.keys.keyed_pool import KeyedPool
from db.monitoring import call_counts
from domain.keys.key import Key, Scope
from domain.keys.rights import LIMITS, Named, Need, Sort, limits_of, only_own, refusal


@dataclass(frozen=True, slots=True)
class Rule:
    need: Need
    # What the id in the path is, and which query parameters name something.
    path: Sort | None = None
    query: Mapping[str, Sort] = field(default_factory=dict)
    # The body's fields that name something. `[]` stands for each entry of a list.
    body: Mapping[str, Sort] = field(default_factory=dict)
    # Those of them for which a key's limit is the default.
    defaults: tuple[str, ...] = ()
    # The kind of the events that the route makes.
    kind: str | None = None
    shows_feed: bool = False
    # Looks up what the id in the path leads to. Only a key that could be refused for that pays for the query.
    reaches: Callable[[Conn, Key, str, Any], list[Named]] | None = None
    when_reaching_beyond: str = "names nothing that this key may use"


_SEND, _READ, _MANAGE = (Need(scope, keeps_to=LIMITS) for scope in (Scope.SEND, Scope.READ, Scope.MANAGE))
_FOLLOW, _END = (Need(scope, or_own=True, keeps_to=LIMITS) for scope in (Scope.READ, Scope.MANAGE))
_KEYS = Need(Scope.ADMIN, keeps_to=LIMITS)
_ADDRESSED = {"recipients": Sort.RECIPIENT, "bot": Sort.BOT}
_EVENT = {
    **_ADDRESSED,
    "kind": Sort.KIND,
    "audiences": Sort.AUDIENCE,
    **dict.fromkeys(("except", "then[].recipients", "action.answerers"), Sort.RECIPIENT),
    **dict.fromkeys(("key", "series", "batch_key", "reply_to", "action.id", "attachments[].file"), Sort.ID),
}
_EVENT_DEFAULTS = ("bot", "kind", "recipients")
# An audience can come to hold anyone, so none lies within a list of recipients.
_READ_AUDIENCE, _MANAGE_AUDIENCE = (
    Need(scope, keeps_to=("bot", "kind", "prefix")) for scope in (Scope.READ, Scope.MANAGE)
)

# The pages have a signature in their link in place of a key.
PUBLIC = {"health", "inbox_page", "ask_to_confirm", "confirm", "ask", "unsubscribe"}
RULES: dict[str, Rule] = {
    "openapi": Rule(Need(None, keeps_to=LIMITS)),
    **dict.fromkeys(("publish", "preview"), Rule(_SEND, body=_EVENT, defaults=_EVENT_DEFAULTS)),
    "publish_many": Rule(
        _SEND,
        body={f"events[].{name}": sort for name, sort in _EVENT.items()},
        defaults=tuple(f"events[].{name}" for name in _EVENT_DEFAULTS),
    ),
    "put_file": Rule(_SEND),
    "put_schedule": Rule(
        _MANAGE,
        Sort.ID,
        body={f"event.{name}": sort for name, sort in _EVENT.items()},
        defaults=tuple(f"event.{name}" for name in _EVENT_DEFAULTS),
        reaches=partial(reach.of_schedule, may_be_new=True),
        when_reaching_beyond="is a schedule beyond this key's limits",
    ),
    "get_schedule": Rule(_READ, Sort.ID, reaches=reach.of_schedule),
    "delete_schedule": Rule(_MANAGE, Sort.ID, reaches=reach.of_schedule),
    "put_audience": Rule(
        _MANAGE_AUDIENCE,
        Sort.ID,
        body={"bot": Sort.BOT},
        defaults=("bot",),
        reaches=partial(reach.of_audience, may_be_new=True),
        when_reaching_beyond="is an audience beyond this key's limits",
    ),
    "change_members": Rule(
        _MANAGE_AUDIENCE,
        Sort.ID,
        body=dict.fromkeys(("add", "remove", "set"), Sort.RECIPIENT),
        reaches=reach.of_audience,
    ),
    "delete_audience": Rule(_MANAGE_AUDIENCE, Sort.ID, reaches=reach.of_audience),
    **dict.fromkeys(("get_audience", "list_members"), Rule(_READ_AUDIENCE, Sort.ID, reaches=reach.of_audience)),
    "list_audiences": Rule(_READ_AUDIENCE),
    "post_feed": Rule(
        _SEND, body=_ADDRESSED | {"subject": Sort.ID}, defaults=("bot", "recipients"), kind="feed", shows_feed=True
    ),
    "get_feed": Rule(_FOLLOW, query={"subject": Sort.ID}, shows_feed=True),
    "get_event": Rule(_FOLLOW, Sort.ID, reaches=reach.of_event),
    "withdraw": Rule(_END, Sort.ID, body={"recipients": Sort.RECIPIENT}, reaches=reach.of_event),
    **dict.fromkeys(("pause_event", "resume_event"), Rule(_MANAGE, Sort.ID, reaches=reach.of_event)),
    "get_action": Rule(_FOLLOW, Sort.ID, reaches=reach.of_action),
    "put_action": Rule(_END, Sort.ID, body={"taken_by": Sort.RECIPIENT}, reaches=reach.of_action),
    **dict.fromkeys(("get_notification", "list_attempts"), Rule(_FOLLOW, reaches=reach.of_notification)),
    "retry": Rule(_MANAGE, reaches=reach.of_retry),
    "list_notifications": Rule(_READ, query={"recipient": Sort.RECIPIENT, "event_key": Sort.ID, "kind": Sort.KIND}),
    **dict.fromkeys(("list_failed", "list_recipients", "list_schedules", "get_changes"), Rule(_READ)),
    **dict.fromkeys(
        ("get_recipient", "get_settings", "get_inbox", "view_inbox", "count_unread"), Rule(_READ, Sort.RECIPIENT)
    ),
    "list_messages": Rule(_READ, Sort.RECIPIENT),
    "get_message_file": Rule(_READ, reaches=reach.of_message_file),
    "mark_read": Rule(_MANAGE, Sort.RECIPIENT),
    "make_link": Rule(_MANAGE, Sort.RECIPIENT, body={"bot": Sort.BOT}, defaults=("bot",)),
    "put_recipient": Rule(
        _MANAGE,
        Sort.RECIPIENT,
        body={"bot": Sort.BOT},
        defaults=("bot",),
        reaches=reach.of_addresses,
        when_reaching_beyond="this key may not give them that address. For a private chat, send them a link",
    ),
    # An update can speak for anyone in any of the bot's chats.
    "forward_update": Rule(Need(Scope.MANAGE, keeps_to=("bot",)), query={"bot": Sort.BOT}),
    # These tell of the whole deployment.
    **dict.fromkeys(("ready", "metrics"), Rule(Need(Scope.READ))),
    # These cover a person's private chat, which is theirs with every bot and under every prefix.
    **dict.fromkeys(("export_recipient", "delete_recipient"), Rule(Need(Scope.ADMIN))),
    **dict.fromkeys(("put_bot", "list_bots", "remove_bot"), Rule(Need(Scope.ADMIN))),
    "add_key": Rule(_KEYS, body=_ADDRESSED | {"kind": Sort.KIND, "name": Sort.ID, "prefix": Sort.ID}, defaults=LIMITS),
    "list_keys": Rule(_KEYS),
    "revoke_key": Rule(_KEYS, Sort.ID, reaches=reach.of_key),
}


async def authorize(request: Request) -> None:
    """Runs before every route, and gives it the database as its key may see it."""
    route, key, forbidden = request.scope["route"], request.state.key, None
    if route.name in PUBLIC:
        request.state.pool = KeyedPool(request.app.state.pool)
        return
    if key is None or (rule := RULES.get(route.name)) is None:
        raise Refusal("Authorization", "this route admits no key", 403)
    try:
        # The scope comes first, so that no body is read for a call that cannot be allowed.
        _require(refusal(key, rule.need))
        if limits_of(key) or only_own(key, rule.need):
            await _confine(request, key, rule)
    except Refusal as refused:
        forbidden = call_counts.Refusal.FORBIDDEN if refused.status == 403 else None
        raise
    finally:
        request.app.state.calls.count(key.name, f"{request.method} {route.path_format}", forbidden)
    # Posting a feed answers with its record, where other keys' items are for `read` only.
    own = {"publisher": key.name} if rule.shows_feed and not key.has(Scope.READ) else {}
    request.state.pool = KeyedPool(request.app.state.pool, key.name, limits_of(key) | own)


async def _confine(request: Request, key: Key, rule: Rule) -> None:
    body = await json_body(request) if rule.body else None
    for path in rule.defaults:
        for _, holder, name in _places(body, path):
            if holder.get(name) is None and (limit := getattr(key, name)) is not None:
                holder[name] = list(limit) if name == "recipients" else limit
    _require(refusal(key, rule.need, _named(request, rule, body)))
    if reaches := rule.reaches:
        [(parameter, id)] = request.path_params.items()

        def look_up() -> list[Named]:
            with request.app.state.pool.connection() as conn:
                return reaches(conn, key, storable(id, parameter), body)

        # The same words whatever the reason, or they would describe what the key may not see.
        if refusal(key, rule.need, await run_in_threadpool(look_up)):
            raise Refusal(parameter, rule.when_reaching_beyond, 403)


def _named(request: Request, rule: Rule, body: Any) -> Iterator[Named]:
    if rule.path:
        yield from (Named(name, rule.path, [id]) for name, id in request.path_params.items())
    if rule.kind:
        yield Named("kind", Sort.KIND, [rule.kind])
    for name, sort in rule.query.items():
        yield Named(name, sort, request.query_params.getlist(name))
    for path, sort in rule.body.items():
        for start, holder, name in _places(body, path):
            if (value := holder.get(name)) is not None:
                yield Named(start + name, sort, value if isinstance(value, list) else [value])


def _places(value: Any, path: str, start: str = "") -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each object in which a path ends, after the way to it and before the last name. SQL refuses any other shape."""
    if not isinstance(value, dict):
        return
    step, _, rest = path.partition(".")
    name = step.removesuffix("[]")
    if not rest:
        yield start, value, name
    elif name == step:
        yield from _places(value.get(name), rest, f"{start}{name}.")
    elif isinstance(entries := value.get(name), list):
        for position, entry in enumerate(entries):
            yield from _places(entry, rest, f"{start}{name}[{position}].")


def _require(refused: tuple[str, str] | None) -> None:
    if refused:
        raise Refusal(*refused, 403)
