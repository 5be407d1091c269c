"""One thing that is wrong, in words that every reader is shown alike."""

from dataclasses import dataclass, field
from datetime import UTC, datetime


@dataclass(frozen=True, slots=True)
class Problem:
    name: str
    summary: str
    fix: str
    stops_delivery: bool = True
    sender: str | None = None
    # It passes by itself or harms nothing yet, so it is shown and wakes nobody.
    is_minor: bool = False
    since: datetime | None = field(default=None, compare=False)
    # How many deliveries it keeps back.
    waiting: int | None = field(default=None, compare=False)

    @property
    def extent(self) -> str:
        """Since when, and how many wait, as far as that is known."""
        began = f"It began at {self.since.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC." if self.since else ""
        counted = {None: "", 0: "No delivery is waiting.", 1: "1 delivery is waiting."}
        return f"{began} {counted.get(self.waiting, f'{self.waiting or 0:,} deliveries are waiting.')}".strip()

    @property
    def in_full(self) -> str:
        return f"{self.summary} {self.extent}".strip()


DATABASE_UNREACHABLE = Problem(
    "database_unreachable",
    "The database cannot be reached.",
    "Check that PostgreSQL is running and that TELLWELL_DATABASE_URL is right. Nothing stored is lost.",
)
TOKEN_REFUSED = Problem(
    "token_refused",
    "Telegram refuses the bot's token, so nothing is being sent.",
    "Get the bot's token from @BotFather. Put it in TELLWELL_BOT_TOKEN_FILE, or in TELLWELL_BOT_TOKEN and restart.",
)
NO_WORKER = Problem("no_worker", "No worker is running.", "Start `tellwell worker`, or `tellwell up`.")
SENDING_PAUSED = Problem(
    "sending_paused", "An operator has paused all sending.", "Resume it on the console's Credentials page."
)
TELEGRAM_UNREACHABLE = Problem(
    "telegram_unreachable",
    "Telegram cannot be reached, so sending is on hold.",
    "Check the workers' network and TELLWELL_TELEGRAM_URL. Sending resumes by itself.",
)
