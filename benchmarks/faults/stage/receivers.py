"""The other end of each sender: two bots' Telegram and a mail server, their misbehaviour and their own logs."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email import message_from_bytes
from itertools import cycle, islice, product

from sandbox import Limits, Mailbox, Request, Sandbox, Transaction, faults

FIRST_BOT, SECOND_BOT, MAIL = SENDERS = ("default", "club", "email")
BOTS = (FIRST_BOT, SECOND_BOT)
MAIL_PASSWORD = "password-of-the-mailbox"
# In every message, and in the errors that quote one.
SECRET_WORD = "Moonlight"
# Every sender is refused for this person in a way that is retried, so that all six attempts get used.
HOPELESS = 1
# These can always be reached. What they get shows that sending has resumed.
WITNESSES = range(20_000_000, 20_000_008)
CALLERS_CHATS = range(30_000_000, 30_000_016)
TOOLS_CHATS = range(31_000_000, 31_000_120)

_SENDING = ("sendMessage", "sendPhoto", "sendDocument", "sendVideo", "sendAnimation", "sendAudio", "sendVoice")
_RARER_METHODS = ("editMessageText", "sendPhoto", "editMessageText", "sendDocument", "sendVideo", "pinChatMessage")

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
    ("rcpt", faults.Error(550, "5.2.2 Mailbox full")),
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


def recipient_at(chat: int) -> str:
    return f"chat:{chat}" if chat in CALLERS_CHATS or chat in TOOLS_CHATS else f"p{chat}"


@dataclass(slots=True)
class Seen:
    """A message, or an edit of one, as its receiver logged it."""

    sender: str
    recipient: str
    text: str
    at: float
    message_id: int = 0
    is_edit: bool = False
    has_file: bool = False


class Receivers:
    def __init__(self, telegram: Sandbox, mail: Mailbox, rng: random.Random) -> None:
        self.telegram, self.mail = telegram, mail
        self.bots = {FIRST_BOT: telegram, SECOND_BOT: telegram.add_bot("7000000002:second-sandbox-token", "club_bot")}
        # In turns, so that even a short run meets every fault at every sender.
        self._bots_faults = {name: cycle(rng.sample(_OF_TELEGRAM, len(_OF_TELEGRAM))) for name in BOTS}
        self._rarer_faults = cycle(rng.sample(_OF_TELEGRAM, len(_OF_TELEGRAM)))
        self._rarer_methods = cycle([(bot, method) for method in _RARER_METHODS for bot in self.bots.values()])
        self._mail_faults = cycle(rng.sample(_OF_MAIL, len(_OF_MAIL)))
        self.mend()

    def mend(self) -> None:
        for bot in self.bots.values():
            bot.clear_faults()
            bot.will_answer(faults.Error(408, "Request Timeout"), chat_id=HOPELESS, times=None)
        self.mail.clear_faults()
        self.mail.will_answer(faults.Error(452, "4.2.2 Mailbox full"), address=mailbox_of(HOPELESS), times=None)

    def misbehave(self) -> None:
        """With answers in between, since faults in an unbroken run are an outage."""
        for name, bot in self.bots.items():
            for fault in islice(self._bots_faults[name], 2):
                bot.will_answer(fault, faults.Succeed(), faults.Succeed())
        bot, method = next(self._rarer_methods)
        bot.will_answer(next(self._rarer_faults), method=method)
        phase, fault = next(self._mail_faults)
        self.mail.will_answer(fault, faults.Succeed(), at=phase)

    def fail_every_send(self) -> None:
        """While getMe is answered."""
        self.mend()
        for bot, method in product(self.bots.values(), (*_SENDING, "editMessageText", "pinChatMessage")):
            bot.will_answer(faults.HtmlError(502), method=method, times=None)

    def hold_answers(self, sender: str) -> faults.Held:
        """The sender's next messages arrive, and their answers wait for `release()`."""
        held = faults.Held()
        (self.mail if sender == MAIL else self.bots[sender]).will_answer(held, times=8)
        return held

    def witnessed(self, sender: str) -> list[Seen]:
        if sender != MAIL:
            return [each for chat in WITNESSES for each in self.in_chat(sender, chat)]
        addresses = set(map(mailbox_of, WITNESSES))
        latest = [each for each in self.mail.messages() if each.recipients[0] in addresses][-8 * len(WITNESSES) :]
        return [_mail(each.recipients[0], each.raw, each.at) for each in latest]

    def in_chat(self, bot: str, chat: int) -> Iterator[Seen]:
        recipient = recipient_at(chat)
        for each in self.bots[bot].history(chat):
            # Pinning a message logs it again.
            if each.pinned and not each.edits:
                continue
            at = each.edited_at or each.at
            yield Seen(bot, recipient, each.text, at, each.message_id, each.edits > 0, each.file is not None)


class Logs:
    """The receivers' logs of a run that has ended, by recipient."""

    def __init__(self, receivers: Receivers) -> None:
        self._receivers = receivers
        self._requests: dict[str, defaultdict[int, list[Request]]] = {name: defaultdict(list) for name in BOTS}
        self._mails: defaultdict[str, list[Transaction]] = defaultdict(list)
        for name, bot in receivers.bots.items():
            for call in bot.requests:
                if call.method in _SENDING and call.chat_id and call.status != 401:
                    self._requests[name][call.chat_id].append(call)
        for each in receivers.mail.transactions:
            if each.raw is not None:
                self._mails[each.recipients[0]].append(each)
        self._accepted = defaultdict(list)
        for mail in receivers.mail.messages():
            self._accepted[mail.recipients[0]].append(mail)

    def arrived(self, chat: int) -> Iterator[Seen]:
        for name in BOTS:
            yield from self._receivers.in_chat(name, chat)
        yield from (_mail(each.recipients[0], each.raw, each.at) for each in self._accepted.get(mailbox_of(chat), ()))

    def tried(self, chat: int) -> Iterator[Seen]:
        """Every new message that was offered, accepted or not, except with a refused token."""
        recipient = recipient_at(chat)
        for name in BOTS:
            for call in self._requests[name].get(chat, ()):
                yield Seen(name, recipient, call.params.get("text") or call.params.get("caption", ""), call.at)
        yield from (
            _mail(each.recipients[0], each.raw or b"", each.at) for each in self._mails.get(mailbox_of(chat), ())
        )


def _mail(address: str, raw: bytes, at: float) -> Seen:
    # The modern policy, which the sandbox's own records use, is too slow for a large run.
    parts = list(message_from_bytes(raw).walk())
    body = next(part for part in parts if part.get_content_type() == "text/plain").get_payload(decode=True)
    assert isinstance(body, bytes)
    text = body.decode().replace("\r\n", "\n")
    return Seen(MAIL, address.partition("@")[0], text, at, has_file=any(part.get_filename() for part in parts))


@contextmanager
def open_receivers(rng: random.Random, *, rate: int, on_skip: Callable[[float], None]) -> Iterator[Receivers]:
    with (
        Mailbox(login=("tellwell", MAIL_PASSWORD)) as mail,
        Sandbox(limits=Limits(bot_per_second=rate), on_skip=on_skip, mailbox=mail) as telegram,
    ):
        yield Receivers(telegram, mail, rng)
