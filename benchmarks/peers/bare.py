"""aiogram in a loop that stores nothing."""

import asyncio
import sys

from benchmarks.peers.sending import IN_FLIGHT, make_bot, send


async def main(count: int) -> None:
    chats = iter(range(1, count + 1))
    async with make_bot() as bot:

        async def keep_sending() -> None:
            for chat_id in chats:
                await send(bot, chat_id)

        await asyncio.gather(*(keep_sending() for _ in range(IN_FLIGHT)))
        print("done", flush=True)


asyncio.run(main(int(sys.argv[1])))
