"""Tends all the processes until a signal comes, and then stops them."""

import signal
import time
from collections.abc import Callable, Mapping, Sequence

from cli.supervisor.child import Child
from cli.supervisor.ports import accepts
from cli.supervisor.signals import handling
from cli.supervisor.terminal import say_line

POLL_SECONDS = 0.05


def supervise(
    processes: Mapping[str, Sequence[str]],
    *,
    env: Mapping[str, str],
    ports: Sequence[tuple[str, int]] = (),
    on_ready: Callable[[], None] = lambda: None,
    on_tick: Callable[[], object] = lambda: None,
    grace: float = 35,
) -> int:
    """Run the processes, with `env` as their whole environment, until a signal comes or all have ended.

    Returns 1 if one had to be killed, or if all ended and one could not run; otherwise 0. An exception
    from a callback stops the processes as a signal would, and is then raised. Main thread only.
    """
    width = max(map(len, processes), default=0)
    children = [Child(name.ljust(width), argv, env, grace) for name, argv in processes.items()]
    signals: list[int] = []

    with handling(lambda number, _: signals.append(number), signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        try:
            announced, next_tick = False, time.monotonic() + 1
            while not signals:
                for child in children:
                    child.tend()
                if all(child.ended for child in children):
                    return int(any(child.gave_up for child in children))
                if not announced and all(map(accepts, ports)):
                    announced = True
                    on_ready()
                if time.monotonic() >= next_tick:
                    on_tick()
                    next_tick = time.monotonic() + 1
                time.sleep(POLL_SECONDS)
        finally:
            gentle = _stop(children, grace, impatient=lambda: signal.SIGINT in signals[1:])
    return 0 if gentle else 1


def _stop(children: Sequence[Child], grace: float, *, impatient: Callable[[], bool]) -> bool:
    """True if every process stopped by itself."""
    running = [child for child in children if child.is_running()]
    for child in running:
        child.terminate()
    if running:
        say_line(f"Stopping. Work in progress has {grace:g} s to finish; press Ctrl-C again to end it now.")
    deadline = time.monotonic() + grace
    while running and time.monotonic() < deadline and not impatient():
        time.sleep(POLL_SECONDS)
        running = [child for child in running if child.is_running()]
    for child in children:
        child.clear_away()
    for child in running:
        child.say("had not stopped, and was killed.")
    return not running
