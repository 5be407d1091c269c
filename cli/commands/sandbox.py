"""`tellwell sandbox`: the stand-in for Telegram by itself, with no database and no settings."""

import os
import signal

from cli import exits, output
from sandbox import Limits, Sandbox


def serve(port: int, *, flood_control: bool) -> None:
    stops = {signal.SIGINT, signal.SIGTERM}
    telegram = Sandbox(port, limits=Limits() if flood_control else None)
    # Blocked before the server's thread begins, so that it inherits the mask and only `sigwait` takes them.
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    try:
        telegram.start()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise exits.Stop(f"Cannot listen on port {port}: {reason}. Choose another with --port.") from None
    output.say(
        f"The sandbox stands in for Telegram until you press Ctrl-C, and then forgets everything.\n\n"
        f"  Address  {telegram.url}\n"
        f"  Token    {telegram.token}\n\n"
        f"Give these to a bot, and open the address in a browser to see its chats. For a first message:\n\n"
        f"  curl {telegram.url}/bot{telegram.token}/sendMessage -d chat_id=42 -d text=Hello"
    )
    signal.sigwait(stops)
    telegram.stop()
