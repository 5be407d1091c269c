"""Every sort of problem, in one table, and one thing that is wrong now."""

from dataclasses import dataclass, field
from datetime import UTC, datetime


@dataclass(frozen=True, slots=True)
class ProblemType:
    """`{server}` stands for Telegram, or for another sender's server."""

    # The title of its alarm. Without one, it rings none.
    alarm: str | None = None
    # How an incident of it is listed. Without this, no incident is recorded.
    past: str | None = None
    # It keeps messages from going out, so it can be blamed for a late one. `excuse` tells that to the recipient.
    is_outage: bool = False
    excuse: str = "our notification service was not sending"
    # It makes /ready answer 503.
    stops_delivery: bool = False
    # It passes by itself or harms nothing yet.
    is_minor: bool = False
    # It is of the whole service, and not of one sender.
    is_global: bool = False
    # Its page in the console, and its check in `tellwell doctor`.
    page: str = "senders"
    check: str = "sending"
    # While it lasts, these cannot be judged, so their alarms must not end.
    hides: tuple[str, ...] = ()


def _outage(alarm: str, past: str, excuse: str) -> ProblemType:
    """A sender's server fails or refuses it."""
    hides = ("queue_stalled", "sender_failing", "chat_backlog")
    return ProblemType(alarm, past, is_outage=True, excuse=excuse, stops_delivery=True, hides=hides)


# The names are stored, and shown by /ready, so none ever changes.
# fmt: off
TYPES = {
    "database_unreachable": ProblemType("database unreachable", stops_delivery=True, is_global=True),
    "schema_mismatch": ProblemType("schema mismatch", stops_delivery=True, is_global=True),
    # The notice that follows a restore, and the incident that stands for the lost time.
    "database_restored": ProblemType(
        "database restored", is_minor=True, is_global=True, page="uncertain", check="workers"),
    "restored": ProblemType(
        None, "The database was restored, and its record of this time was lost", is_outage=True,
        excuse="we had to restore our notification service from a backup", is_global=True),
    "no_worker": ProblemType(
        "no worker", "No worker was running, or none could reach the database", is_outage=True, stops_delivery=True,
        is_global=True, check="workers", hides=("webhook_failing", "webhook_behind", "failure_surge", "steps_overdue")),
    "no_worker_for_sender": ProblemType(
        "no worker has this sender", "No running worker had the sender", is_outage=True, stops_delivery=True),
    "sending_paused": ProblemType(
        None, "An operator had paused all sending", is_outage=True, excuse="we had paused sending",
        stops_delivery=True, is_global=True, page="credentials"),
    "token_refused": ProblemType(
        "bot token refused", "Telegram refused the bot's token", is_outage=True,
        excuse="our bot could not sign in to Telegram", stops_delivery=True, page="credentials",
        hides=("poller_dead", "poller_conflict", "updates_unhandled", "queue_stalled", "chat_backlog")),
    "token_rejected": ProblemType(
        "new token unusable", "A new token could not be used", page="credentials", check="token"),
    "wrong_secret_key": ProblemType(
        "wrong secret key", "A process could not decrypt the stored tokens", is_global=True, page="credentials",
        check="token"),
    "dead_key": ProblemType(
        "a tool uses a dead key", "A tool kept using a key that was refused", is_global=True, page="keys",
        check="keys"),
    "account_refused": _outage(
        "account refused", "{server} refused the sender's account", "{server} refused our account"),
    "telegram_unreachable": _outage(
        "Telegram unreachable", "Telegram could not be reached", "we could not reach Telegram"),
    "sender_unreachable": _outage("server unreachable", "{server} could not be reached", "we could not reach {server}"),
    "sender_failing": _outage(
        "requests failing", "{server} answered with errors, or not at all", "we got no proper answers from {server}"),
    "sender_slowed": ProblemType(
        None, "{server} had asked for a break", is_outage=True, excuse="{server} had asked us to wait", is_minor=True),
    "check_failed": ProblemType(is_minor=True),
    "queue_stalled": ProblemType(
        "queue stalled", "Deliveries were due, and none went out", is_outage=True, stops_delivery=True),
    "chat_backlog": ProblemType("a chat's queue is long", "A chat's queue was minutes long", page="waiting"),
    "failure_surge": ProblemType(
        "surge of failures", "Many attempts failed", is_global=True, page="failed?show=attempts"),
    "steps_overdue": ProblemType(
        "steps overdue", "Follow-ups, audiences or schedules were overdue", is_global=True, page="broadcasts",
        check="workers"),
    "schedule_failing": ProblemType(
        "schedule failing", "A schedule could not publish", is_global=True, page="schedules", check="schedules"),
    "poller_dead": ProblemType("poller dead", "The bot did not receive updates", check="poller"),
    "poller_conflict": ProblemType("poller conflict", "Something else took the bot's updates", check="poller"),
    "poller_interrupted": ProblemType(None, "Polling was interrupted", is_minor=True, check="poller"),
    "updates_unhandled": ProblemType("updates unhandled", "Forwarded updates waited to be handled", check="updates"),
    "webhook_failing": ProblemType(
        "webhook failing", "The webhook failed", is_global=True, page="webhook", check="changes",
        hides=("webhook_behind",)),
    "webhook_behind": ProblemType(
        "webhook behind", "The webhook was behind", is_global=True, page="webhook", check="changes"),
    "bridge_down": ProblemType(
        "bridge down", "The agent bridge did not receive messages", is_global=True, check="bridge",
        hides=("bridge_held",)),
    "bridge_interrupted": ProblemType(is_minor=True, is_global=True, check="bridge", hides=("bridge_held",)),
    "bridge_held": ProblemType("bridge held", "The agent bridge could not send", is_global=True, check="bridge"),
    "bridge_slowed": ProblemType(is_minor=True, is_global=True, check="bridge"),
}
# fmt: on


@dataclass(frozen=True, slots=True)
class Problem:
    """In words that every reader is shown alike."""

    name: str
    summary: str
    fix: str
    stops_delivery: bool = True
    sender: str | None = None
    is_minor: bool = False
    since: datetime | None = field(default=None, compare=False)
    # How many deliveries it keeps back.
    waiting: int | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, name: str, summary: str, fix: str, *, since: datetime | None = None, waiting: int | None = None
    ) -> "Problem":
        """As grave as its row of the table says."""
        return cls(name, summary, fix, TYPES[name].stops_delivery, None, TYPES[name].is_minor, since, waiting)

    @property
    def type(self) -> ProblemType:
        return TYPES[self.name]

    @property
    def extent(self) -> str:
        """Since when, and how many wait, as far as that is known."""
        began = f"It began at {self.since.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC." if self.since else ""
        counted = {None: "", 0: "No delivery is waiting.", 1: "1 delivery is waiting."}
        return f"{began} {counted.get(self.waiting, f'{self.waiting or 0:,} deliveries are waiting.')}".strip()

    @property
    def in_full(self) -> str:
        return f"{self.summary} {self.extent}".strip()


DATABASE_UNREACHABLE = Problem.of(
    "database_unreachable",
    "The database cannot be reached.",
    "Check that PostgreSQL is running and that TELLWELL_DATABASE_URL is right. Nothing stored is lost.",
)
TOKEN_REFUSED = Problem.of(
    "token_refused",
    "Telegram refuses the bot's token, so nothing is being sent.",
    "Get the bot's token from @BotFather. Put it in TELLWELL_BOT_TOKEN_FILE, or in TELLWELL_BOT_TOKEN and restart.",
)
NO_WORKER = Problem.of("no_worker", "No worker is running.", "Start `tellwell worker`, or `tellwell up`.")
SENDING_PAUSED = Problem.of(
    "sending_paused", "An operator has paused all sending.", "Resume it on the console's Credentials page."
)
