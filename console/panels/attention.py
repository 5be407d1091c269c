"""What needs a person's attention: the health model's problems in its own words, and deliveries to look at."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from markupsafe import Markup

from console import ui
from console.ui import Tone
from console.wording import words
from domain.health import Problem, Snapshot, problems
from domain.health.facts import Polling
from domain.health.problem import SENDING_PAUSED
from domain.health.sending import STALLED_AFTER
from domain.senders.routes import DEFAULT_BOT, TELEGRAM
from domain.states import State

RECENT = timedelta(hours=24)
_MOST_OF_A_SORT = 3
POLLING_TONES: dict[Polling, Tone] = {each: "good" if each is Polling.LISTENING else "bad" for each in Polling}


@dataclass(frozen=True, slots=True)
class Concern:
    tone: Tone
    headline: str
    steps: object
    page: str | None = None


def notices(concerns: Iterable[Concern], *, on: str) -> Markup:
    """`on` is the page that shows them, to which none needs a link."""
    return ui.joined(
        ui.notice_html(
            each.tone,
            each.headline,
            each.steps,
            link=ui.link("Look →", each.page) if each.page not in (None, on) else "",
        )
        for each in concerns
    )


def of_the_service(seen: Snapshot) -> list[Concern]:
    """An outage is a problem of every bot, so of each sort only the first few are told in full."""
    found, told, concerns = problems(seen), Counter[str](), list[Concern]()
    totals = Counter(each.name for each in found)
    # Sorts stay in the order of their gravest, and each is told together.
    order = list(totals)
    for problem in sorted(found, key=lambda each: order.index(each.name)):
        told[problem.name] += 1
        if told[problem.name] <= _MOST_OF_A_SORT or totals[problem.name] == _MOST_OF_A_SORT + 1:
            concerns.append(of_problem(problem, seen))
        elif told[problem.name] == _MOST_OF_A_SORT + 1:
            headline = f"{totals[problem.name] - _MOST_OF_A_SORT:,} more senders have the same problem."
            concerns.append(Concern(of_problem(problem, seen).tone, headline, "", "senders"))
    return concerns


def of_problem(problem: Problem, seen: Snapshot) -> Concern:
    headline = problem.summary
    # The health model names every sender but this one.
    is_unnamed = problem.sender == DEFAULT_BOT and f"bot {DEFAULT_BOT}" not in headline
    if is_unnamed and sum(each.sort.has_bots for each in seen.senders) > 1:
        headline = f"{words.sender(DEFAULT_BOT, TELEGRAM)}: {headline}"
    if problem.name == SENDING_PAUSED.name:
        headline = f"{headline.removesuffix('.')}: {seen.paused_by}."
    steps = ui.with_note(problem.extent, with_code(problem.fix))
    tone: Tone = "bad" if problem.stops_delivery or (problem.waiting and not problem.is_minor) else "warn"
    return Concern(tone, headline, steps, problem.type.page)


def with_code(text: str) -> Markup:
    pieces = enumerate(text.split("`"))
    return ui.joined(Markup("<code>{}</code>").format(piece) if place % 2 else piece for place, piece in pieces)


def of_deliveries(seen: Snapshot, *, retrying: int, failed: int, expired: int, unreviewed: int) -> Iterator[Concern]:
    if failed:
        headline = f"{words.counted(failed, 'delivery', 'deliveries')} failed in the last 24 hours."
        yield Concern("bad", headline, "Each cause comes with what to do about it.", "failed")
    if seen.due_for > STALLED_AFTER and not any(
        each.stops_delivery or each.name == "chat_backlog" for each in problems(seen)
    ):
        yield Concern("warn", f"A delivery has been due for {words.span(seen.due_for)}.", "Others are ahead of it.")
    if retrying:
        headline = f"{words.counted(retrying, 'delivery waits', 'deliveries wait')} for another attempt."
        yield Concern("warn", headline, "The last one was not confirmed.")
    if unreviewed:
        counted = words.counted(unreviewed, "uncertain delivery has", "uncertain deliveries have")
        yield Concern("warn", f"{counted} not been reviewed.", "These may have arrived.", "uncertain")
    if expired:
        headline = f"{words.counted(expired, 'delivery', 'deliveries')} expired in the last 24 hours."
        yield Concern("late", headline, "It became too late to send them.", "failed?state=expired")


def of_alerts(firing: int) -> Iterator[Concern]:
    if firing:
        headline, which = f"{words.counted(firing, 'alert is', 'alerts are')} firing.", "them" if firing > 1 else "it"
        yield Concern("bad", headline, f"Nobody has acknowledged or silenced {which}.", "alerts")


def of_paused(count: int) -> Iterator[Concern]:
    if count:
        counted = words.counted(count, "chat or mailbox was", "chats or mailboxes were")
        steps = "Nothing reaches them until they come back."
        yield Concern("plain", f"{counted} paused in the last 24 hours.", steps, "recipients")


def of_replies(unanswered: int) -> Iterator[Concern]:
    if unanswered:
        headline = f"{words.counted(unanswered, 'reply is', 'replies are')} unanswered."
        yield Concern("warn", headline, "Someone wrote to the bot.", "replies")


def of_the_bridge(failures: Mapping[State, int]) -> Iterator[Concern]:
    for state, count in failures.items():
        fate = "failed" if state is State.FAILED else "went unconfirmed"
        headline = f"{words.counted(count, 'message')} of the agent bridge {fate} in the last 24 hours."
        yield Concern("warn", headline, "The person can ask the agent again.", state.value)


def of_updates(last_set_aside_at: datetime | None, now: datetime) -> Iterator[Concern]:
    if last_set_aside_at and now - last_set_aside_at < RECENT:
        headline = f"An update from Telegram was set aside {words.relative(last_set_aside_at, now)}."
        yield Concern(
            "plain", headline, "Ask the person to try again, and pass the error to a developer.", "credentials"
        )
