"""Times, counts and codes as staff read them."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from domain.delivery.explanations import explain_reason
from domain.health import Snapshot
from domain.health.facts import SenderHealth
from domain.recipients.timezones import shown
from domain.senders.channels import channel_of
from domain.senders.routes import DEFAULT_BOT, EMAIL, TELEGRAM
from domain.states import Reason
from domain.text.locales import fallbacks, known_locale

_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))
# Every channel ends deliveries for these, and Telegram's words for them would be untrue of a mail.
_ON_ANY_CHANNEL = (Reason.UNLINKED, Reason.NOT_PERMITTED, Reason.PREFERENCE_OFF)


def utc(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def local(at: datetime, timezone: str) -> str:
    return f"{at.astimezone(ZoneInfo(timezone)):%a %-d %b %H:%M:%S} in {shown(timezone)}"


def span(length: timedelta) -> str:
    seconds = max(int(length.total_seconds()), 0)
    size, unit = next((each for each in _UNITS if seconds >= 2 * each[0]), _UNITS[-1])
    return f"{seconds // size} {unit}"


def relative(at: datetime, now: datetime) -> str:
    if abs(now - at) < timedelta(seconds=2):
        return "just now"
    return f"{span(now - at)} ago" if at < now else f"in {span(at - now)}"


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def label(code: str) -> str:
    return code.replace("_", " ").capitalize()


def language(locale: str) -> str:
    known = next(map(known_locale, fallbacks(locale)), None)
    return (known and known.english_name) or locale


def refusal(field: str, problem: str) -> str:
    """A problem either goes on from its field's name, as "must be…" does, or is a sentence of its own."""
    if problem.startswith(("must ", "is ", "cannot ", "has ", "may ")):
        return f"The {field.partition('[')[0].replace('_', ' ')} {problem.removesuffix('.')}."
    return f"{problem[:1].upper()}{problem[1:].removesuffix('.')}."


def step(number: int) -> str:
    return f"Follow-up {number}" if number else "First message"


def sender(name: str, channel: str) -> str:
    return channel_of(channel).words.heading.format(name=name)


def sending(sender: SenderHealth, seen: Snapshot) -> str:
    if not sender.is_served:
        return "Stopped"
    if seen.paused_at or sender.held_for not in (None, Reason.SENDER_FAILING):
        return "Held"
    return "Failing" if sender.holds.is_failing else "Running"


def why(reason: str, channel: str = TELEGRAM, *, past: bool = False) -> str:
    try:
        return explain_reason(Reason(reason), channel, past=past)
    except ValueError:
        return label(reason) + "."


def cause(reason: str) -> str:
    """For a group of ended deliveries, which may be of several channels."""
    return why(reason, EMAIL if reason in _ON_ANY_CHANNEL else TELEGRAM, past=True)


def place(sender: str, address: str, thread_id: int | None, *, bots: Collection[str]) -> str:
    if sender not in bots:
        return address if sender == EMAIL else f"{address} on {sender}"
    topic = f", topic {thread_id}" if thread_id else ""
    return f"Chat {address}{topic}" + (f" with bot {sender}" if len(bots) > 1 or sender != DEFAULT_BOT else "")


def value(stored: object) -> str:
    """One of a recipient's fields, as it is stored."""
    match stored:
        case bool():
            return "yes" if stored else "no"
        case None | [] | "":
            return "none"
        case list():
            return ", ".join(map(value, stored))
        case {"days": days, "from": start, "to": end}:
            return f"{'every day' if len(set(days)) == 7 else ' '.join(days)} {start}–{end}"
        case _:
            return shown(str(stored))
