"""One conversation's prompts that wait: for the person's tap, or for the turn before them."""

import secrets
from datetime import timedelta
from functools import partial

from bridge.chat import wording
from bridge.chat.chat_writer import Replies
from bridge.chat.sent_messages import Place
from bridge.context import Context
from db.bridge import held
from db.bridge.commands import Command
from db.bridge.failures import Failure
from db.bridge.held import HeldPrompt
from domain.bridge.waiting import Hold, stays_queued
from domain.delivery import Result
from domain.messages.message import Message
from domain.states import Outcome


class HeldPrompts:
    def __init__(self, context: Context, replies: Replies) -> None:
        self._db, self._replies, self._line = context.db, replies, replies.line
        self._standing = context.standing

    async def hold(self, command: Command, reason: Hold) -> None:
        key = secrets.token_hex(8)
        if prompt := await self._db(lambda conn: held.hold(conn, self._line.conversation, command.id, key, reason)):
            self._replies.then(partial(self._offer, prompt))

    async def restore(self, prompt: HeldPrompt, turn_unseen_for: timedelta | None) -> None:
        if prompt.queued_for is None:
            self._replies.then(partial(self._offer, prompt))
        elif not stays_queued(queued_for=prompt.queued_for, turn_unseen_for=turn_unseen_for):
            again = await self._db(lambda conn: held.ask_again(conn, prompt))
            self._show(prompt, wording.held_note(wording.UNQUEUED, prompt))
            self._replies.then(partial(self._offer, again))

    async def press(self, command: Command, *, is_busy: bool) -> str | None:
        """Gives what to tell the person, if the prompt's own message does not say it."""
        key, _, choice = command.argument.removeprefix(wording.HELD).partition(":")
        prompt = await self._db(lambda conn: held.find(conn, self._line.conversation, key)) if key.isalnum() else None
        if prompt is None or choice not in ("run", "drop"):
            return wording.DEAD_BUTTON
        if command.pressed_in is not None:
            await self._line.found(_place(prompt), command.pressed_in)
        if choice == "drop":
            await self._db(lambda conn: held.drop(conn, key))
            self._show(prompt, wording.held_note(wording.DISCARDED, prompt))
        elif prompt.queued_for is None:
            await self._db(lambda conn: held.queue(conn, key))
            if is_busy:
                self._show(prompt, wording.queued(prompt))
        return None

    async def release_next(self) -> Command | None:
        released = await self._db(lambda conn: held.release_next(conn, self._line.conversation))
        if released is None:
            return None
        prompt, command = released
        self._show(prompt, wording.held_note(wording.RELEASED, prompt))
        return command

    async def count_queued(self) -> int:
        prompts = await self._db(lambda conn: held.waiting_in(conn, self._line.conversation))
        return sum(prompt.queued_for is not None for prompt in prompts)

    async def offer_unconfirmed(self) -> None:
        """For /status: offers again the prompts whose offer may not have arrived, which is never done unasked."""
        for prompt in await self._db(lambda conn: held.waiting_in(conn, self._line.conversation)):
            if prompt.queued_for is None and prompt.offered and not self._standing.newest(_place(prompt)):
                await self._offer(prompt)

    async def _offer(self, prompt: HeldPrompt) -> None:
        async def note(result: Result) -> None:
            await self._db(lambda conn: held.note_offer(conn, prompt.key))
            if result.outcome is not Outcome.SENT:
                await self._line.record(Failure("reply", result))

        await self._line.deliver(wording.offer(prompt, self._line.prefix), _place(prompt), then=note)

    def _show(self, prompt: HeldPrompt, message: Message) -> None:
        async def edit() -> None:
            await self._line.reply(message, self._standing.newest(place) or place)
            await self._line.retire_older_copies(place)
            if not message.buttons:
                await self._standing.forget(prompt.key)

        place = _place(prompt)
        self._replies.then(edit)


def _place(prompt: HeldPrompt) -> Place:
    return Place(prompt.key, has_button=True)
