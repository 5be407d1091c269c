"""`tellwell send`: publishes a message and reports what became of it."""

import json
import re
import time
import uuid
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import psycopg

from actors.senders import routes
from cli import exits, output
from cli.runtime import Installation, first_line, plain_errors, reach_database, read_settings, session
from cli.send.content import Attached, as_code_block, read_attachment
from cli.send.preview import previews_of
from cli.send.remote import Calls, OverHttp, OverSql
from cli.send.stand_in import StandIn
from config import SettingsError
from db.core import calls
from db.core.calls import Json
from db.core.connection import Conn
from db.monitoring import workers
from db.recipients import people
from db.senders import credentials, registry
from db.senders.roster import Roster
from domain.content.attachments import MediaType
from domain.senders.routes import DEFAULT_BOT, TELEGRAM, sender_for
from domain.states import Reason, State
from domain.text.characters import is_visible
from domain.text.formatted import Text
from domain.text.splitting import lead

_MAX_DATA_BYTES = 256 * 1024
_LEAD_UNITS = 600
_CHAT_ID = re.compile(r"-?[1-9][0-9]{0,15}(:[1-9][0-9]{0,8})?")
# Enough for one attempt that times out. After that, what is still waiting is reported as it stands.
_PATIENCE_SECONDS = 25
_ASK_AFAR_SECONDS = 0.25
_LIFTED_BY_A_PROBE = (Reason.TOKEN_REFUSED, Reason.TELEGRAM_UNREACHABLE, Reason.SENDER_UNREACHABLE)
_ABOUT_TO_GO = (
    Reason.QUEUED,
    Reason.MANUAL_RETRY,
    Reason.CHAT_BUSY,
    Reason.IN_FLIGHT,
    Reason.BETWEEN_PARTS,
    Reason.AWAITING_CHECK,
    Reason.AWAITING_UPLOAD,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    to: Sequence[str]
    audiences: Sequence[str] | None
    except_: Sequence[str] | None
    delay: str | None
    at_local: str | None
    text: str
    key: str | None
    markdown: bool
    silent: bool
    dry_run: bool
    wait: bool
    as_json: bool
    bot: str | None
    channel: str | None
    fallback: Sequence[str] | None
    monospace: bool
    skip_empty: bool
    attach: Sequence[str]
    as_document: bool
    replace: str | None

    @property
    def is_deferred(self) -> bool:
        """A worker makes its notifications later, so there is no outcome to wait for."""
        return bool(self.audiences) or self.at_local is not None


def send(options: Options) -> int:
    if options.markdown and options.monospace:
        raise exits.Stop("--monospace shows the text as it is, so it cannot go with --markdown.", exits.WRONG_USAGE)
    # Most likely a variable that is not set. With a random key in its place, every run would send again.
    if options.key == "":
        raise exits.Stop("--key is empty. Give a key, or leave the option out.", exits.WRONG_USAGE)
    if options.is_deferred and (options.dry_run or options.wait):
        problem = "--dry-run and --wait need notifications, and with --audience or --at-local those are made later."
        raise exits.Stop(problem, exits.WRONG_USAGE)
    if options.skip_empty and not is_visible(options.text) and not options.attach:
        if options.as_json:
            output.say_json({"previews" if options.dry_run else "notifications": []})
        return 0
    data, attached = _content(options)
    event: Json = {
        "key": options.key or f"send-{uuid.uuid4()}",
        "kind": "message",
        "recipients": list(options.to),
        "data": data,
        "series": options.replace,
        "replace": options.replace is not None,
        "silent": options.silent,
        "bot": options.bot,
        "channel": options.channel,
        "fallback": options.fallback,
        "audiences": options.audiences,
        "except": options.except_,
        "delay": options.delay,
        "send_at_local": options.at_local,
    }
    with plain_errors():
        settings = read_settings()
        if settings.remote_api_url is not None:
            return _send_from_afar(OverHttp(settings.remote_api_url, settings), event, attached, options)
        if settings.database_url is not None:
            with reach_database(settings) as installation, installation.connect() as conn:
                if calls.may_only_call(conn):
                    return _send_from_afar(OverSql(conn), event, attached, options)
    with session(settings) as (installation, conn):
        _check_for_chat_ids(conn, options.to)
        if options.dry_run:
            return _dry_run(installation, conn, event, attached, as_json=options.as_json)
        if options.is_deferred:
            with conn.transaction():
                published = _publish(OverSql(conn), event, attached)
            if not workers.alive(conn):
                output.warn_of_no_worker()
            return _report_deferred(published, as_json=options.as_json)
        require_a_way_to_deliver(
            installation, conn, sender_for(options.channel or TELEGRAM, options.bot or DEFAULT_BOT)
        )
        with conn.transaction():
            ids = _ids(_publish(OverSql(conn), event, attached))
        return report(follow(installation, conn, ids, to_the_end=options.wait), as_json=options.as_json)


def _send_from_afar(tellwell: Calls, event: Json, attached: Sequence[Attached], options: Options) -> int:
    """The service's workers deliver it. This process can neither see them nor stand in for them."""
    if options.dry_run:
        problem = "--dry-run needs the service's templates and database user. Run it where the service runs."
        raise exits.Stop(problem, exits.WRONG_USAGE)
    published = _publish(tellwell, event, attached)
    if options.is_deferred:
        return _report_deferred(published, as_json=options.as_json)
    ids, statuses = _ids(published), []
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    try:
        for each in ids:
            while _worth_waiting(status := tellwell.get_notification(each), options.wait, give_up_at):
                time.sleep(_ASK_AFAR_SECONDS)
            statuses.append(status)
    except (exits.Stop, SettingsError, calls.Refusal, psycopg.Error) as error:
        # Any other exit would say that nothing was stored, or that it was not sent.
        stored = f"It is stored under the key {event['key']}, but its outcome could not be read: {first_line(error)}"
        raise exits.Stop(stored, exits.UNCERTAIN) from None
    for status in statuses:
        if status["reason"] == Reason.UNLINKED and _CHAT_ID.fullmatch(status["recipient"]):
            output.warn(_chat_id_hint(status["recipient"]))
    if any(status["reason"] == Reason.QUEUED for status in statuses):
        output.warn(
            f"No worker has taken it within {_PATIENCE_SECONDS} s. `tellwell doctor`, beside the service, says why."
        )
    return report(statuses, as_json=options.as_json)


def _content(options: Options) -> tuple[Json, list[Attached]]:
    """The event's data, and its attachments."""
    text, attached = options.text, [read_attachment(each, as_document=options.as_document) for each in options.attach]
    if attached and not is_visible(text):
        return {"text": ", ".join(each.name or each.url or "" for each in attached)}, attached
    data = _data(text, options)
    if len(text) > _MAX_DATA_BYTES or len(json.dumps(data, ensure_ascii=False).encode()) > _MAX_DATA_BYTES:
        whole = Attached(MediaType.DOCUMENT, "message.txt", content=text.encode())
        opening = lead(Text(text.lstrip()[: 4 * _LEAD_UNITS]), _LEAD_UNITS).text
        return _data(opening, replace(options, markdown=False)), [whole, *attached]
    return data, attached


def _data(text: str, options: Options) -> Json:
    if options.monospace and is_visible(text):
        return {"text": as_code_block(text), "format": "markdown"}
    return {"text": text, "format": "markdown" if options.markdown else "plain"}


def _publish(tellwell: Calls, event: Json, attached: Sequence[Attached]) -> Json:
    return tellwell.publish(event | {"attachments": [each.stored(tellwell) for each in attached]})


def _ids(published: Json) -> list[int]:
    return [each["id"] for each in published["notifications"]]


def _report_deferred(published: Json, *, as_json: bool) -> int:
    output.report(published, output.outlook_lines(published), as_json=as_json)
    return exits.NOT_SENT if published["not_sending"] else 0


def _check_for_chat_ids(conn: Conn, recipients: Sequence[str]) -> None:
    """An application's ids may be numbers too, but hardly negative ones."""
    for each in recipients:
        if _CHAT_ID.fullmatch(each) and not people.has_address(conn, each):
            hint = _chat_id_hint(each)
            if each.startswith("-"):
                raise exits.Stop(hint, exits.WRONG_USAGE)
            output.warn(hint)


def _chat_id_hint(recipient: str) -> str:
    return f"No recipient {recipient} has an address. If that is a Telegram chat's id, write --to chat:{recipient}"


def require_a_way_to_deliver(installation: Installation, conn: Conn, sender: str) -> None:
    """With no worker this process will have to deliver, so a missing token is named before anything is stored."""
    if workers.alive(conn):
        return
    settings = installation.settings
    if sender == DEFAULT_BOT or sender in registry.bots(conn):
        Roster(settings).token_of(conn, sender)
    routes.check_senders(settings)
    for bot in settings.all_bots:
        credentials.require_same_bot(conn, bot.current_token(), bot.name)
    registry.register(conn, routes.built_in(settings))


def follow(installation: Installation, conn: Conn, ids: Sequence[int], *, to_the_end: bool) -> list[Json]:
    """Waits for an outcome of each. Whenever no worker is running, this process delivers them itself."""
    digests = {calls.get_notification(conn, each)["digest_id"] for each in ids} - {None}
    with closing(StandIn(installation, frozenset({*ids, *digests}))) as stand_in:
        give_up_at = time.monotonic() + _PATIENCE_SECONDS
        has_probed = False
        for each in ids:
            while True:
                status, is_alone = calls.get_notification(conn, each), not workers.alive(conn)
                # Nobody else is there to find out that the hold is over.
                must_probe = is_alone and not has_probed and status["reason"] in _LIFTED_BY_A_PROBE
                if not must_probe and not _worth_waiting(status, to_the_end, give_up_at):
                    break
                if is_alone:
                    stand_in.deliver(conn, probe_at_once=must_probe)
                    has_probed |= must_probe
                time.sleep(0.05)
    statuses = [calls.get_notification(conn, each) for each in ids]
    if not workers.alive(conn) and any(State(status["state"]).is_open for status in statuses):
        output.warn_of_no_worker()
    return statuses


def report(statuses: Sequence[Json], *, as_json: bool) -> int:
    text = "\n\n".join("\n".join(output.status_lines(status)) for status in statuses)
    output.report({"notifications": statuses}, [text], as_json=as_json)
    return max(map(output.exit_code, statuses), default=0)


def _worth_waiting(status: Json, to_the_end: bool, give_up_at: float) -> bool:
    if not State(status["state"]).is_open:
        return False
    # Some failures, such as refused formatting, are tried again at once.
    again_at_once = status["reason"] == Reason.RETRY_SCHEDULED and status["next_attempt_at"] == status["due_at"]
    return to_the_end or ((status["reason"] in _ABOUT_TO_GO or again_at_once) and time.monotonic() < give_up_at)


def _dry_run(
    installation: Installation, conn: Conn, event: Json, attached: Sequence[Attached], *, as_json: bool
) -> int:
    with conn.transaction(force_rollback=True):
        published = _publish(OverSql(conn), event, attached)
        previews = previews_of(installation.settings, conn, _ids(published)) if published["created"] else []
    if not published["created"]:
        output.warn(f"The event {event['key']} was published before, so nothing more would be sent.")
    if as_json:
        output.say_json({"previews": previews})
    else:
        for preview in previews:
            output.say(f"To {preview['recipient']}: {preview['explanation']}")
            if "error" in preview:
                output.say(preview["error"])
            for part in preview["parts"]:
                output.say(f"\n{part['text']}\n")
            for each in preview["attachments"]:
                output.say(f"With the {each['type']} {each['name'] or each['url']}")
    return exits.NOT_SENT if any(preview["decision"] == "stop" for preview in previews) else 0
