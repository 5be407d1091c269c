"""The other end of each sender: two bots' Telegram and a mail server, their misbehaviour and their own logs."""

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice

from sandbox import Limits, Mailbox, Sandbox, faults
from sandbox.mail.records import Mail

FIRST_BOT, SECOND_BOT, MAIL = SENDERS = ("default", "club", "email")
BOTS = (FIRST_BOT, SECOND_BOT)
MAIL_PASSWORD = "password-of-the-mailbox"
# In every message, and in the errors that quote one.
SECRET_WORD = "Moonlight"
# Every sender is refused for this person in a way that is retried, so that all six attempts get used.
HOPELESS = 1

_OF_TELEGRAM = (
    faults.NoAnswer(accept=True),
    faults.NoAnswer(accept=False),
    faults.Disconnect(accept=True),
    faults.Disconnect(accept=False),
    faults.NotHttp(accept=True),
    faults.ServerError(accept=True),
    faults.ServerError(accept=False),
    faults.HtmlError(502, accept=True),
    faults.HtmlError(403),
    faults.Raw(200, b"\xff", accept=True),
    faults.Flood(2),
    faults.Error(400, f'Bad Request: can\'t parse entities: Unsupported start tag "{SECRET_WORD}"'),
    faults.Error(400, "Bad Request: something new"),
)
_OF_MAIL = (
    ("greeting", faults.Error(421, "4.3.2 Shutting down")),
    ("rcpt", faults.Error(450, "4.2.0 Greylisted")),
    ("rcpt", faults.Error(550, "5.1.1 No such mailbox")),
    ("data", faults.Disconnect(accept=False)),
    ("body", faults.Error(451, "4.3.0 Try again later")),
    ("body", faults.Error(554, f"5.7.1 {SECRET_WORD} looks like spam")),
    ("body", faults.NoAnswer(accept=True)),
    ("body", faults.Disconnect(accept=True)),
    ("body", faults.Disconnect(accept=False)),
    ("body", faults.Raw(0, "not SMTP", accept=True)),
    ("quit", faults.Disconnect()),
)


def mailbox_of(person: int) -> str:
    return f"p{person}@example.org"


@dataclass(frozen=True, slots=True)
class Seen:
    """A message as its receiver logged it."""

    sender: str
    recipient: str
    text: str
    at: float


class Receivers:
    def __init__(self, telegram: Sandbox, mail: Mailbox, rng: random.Random) -> None:
        self.telegram, self.mail = telegram, mail
        self.bots = {FIRST_BOT: telegram, SECOND_BOT: telegram.add_bot("7000000002:second-sandbox-token", "club_bot")}
        # In turns, so that even a short run meets every fault at every sender.
        self._bots_faults = {name: cycle(rng.sample(_OF_TELEGRAM, len(_OF_TELEGRAM))) for name in BOTS}
        self._mail_faults = cycle(rng.sample(_OF_MAIL, len(_OF_MAIL)))
        for bot in self.bots.values():
            bot.will_answer(faults.Error(408, "Request Timeout"), chat_id=HOPELESS, times=None)
        mail.will_answer(faults.Error(452, "4.2.2 Mailbox full"), address=mailbox_of(HOPELESS), times=None)

    def misbehave(self) -> None:
        for name, bot in self.bots.items():
            bot.will_answer(*islice(self._bots_faults[name], 2))
        for phase, fault in islice(self._mail_faults, 2):
            self.mail.will_answer(fault, at=phase)

    def hold_answers(self, sender: str) -> faults.Held:
        """The sender's next messages arrive, and their answers wait for `release()`."""
        held = faults.Held()
        (self.mail if sender == MAIL else self.bots[sender]).will_answer(held, times=8)
        return held

    def arrived(self, people: Iterable[int]) -> Iterator[Seen]:
        for person in people:
            for name, bot in self.bots.items():
                yield from (Seen(name, f"p{person}", each.text, each.at) for each in bot.messages(person))
        yield from map(_seen, self.mail.messages())

    def tried(self) -> Iterator[Seen]:
        """Whatever was offered, accepted or not, except with a refused token."""
        for name, bot in self.bots.items():
            for call in bot.calls("sendMessage"):
                if call.status != 401:
                    yield Seen(name, f"p{call.chat_id}", call.params.get("text", ""), call.at)
        for each in self.mail.transactions:
            if each.raw is not None:
                yield _seen(Mail(number=0, at=each.at, sender="", recipients=tuple(each.recipients), raw=each.raw))


def _seen(mail: Mail) -> Seen:
    [address] = mail.recipients
    return Seen(MAIL, address.partition("@")[0], mail.text or "", mail.at)


@contextmanager
def open_receivers(rng: random.Random, *, rate: int, on_skip: Callable[[float], None]) -> Iterator[Receivers]:
    with (
        Mailbox(login=("tellwell", MAIL_PASSWORD)) as mail,
        Sandbox(limits=Limits(bot_per_second=rate), on_skip=on_skip, mailbox=mail) as telegram,
    ):
        yield Receivers(telegram, mail, rng)
