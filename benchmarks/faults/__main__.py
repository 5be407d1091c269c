import argparse
import logging
import resource
import signal
import sys
from pathlib import Path

from benchmarks.faults.run import FEWEST_NOTIFICATIONS, fault_run

parser = argparse.ArgumentParser(prog="./run faults", description="The fault run.")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--notifications", type=int, default=10_000, help=f"{FEWEST_NOTIFICATIONS} or more")
parser.add_argument("--sabotaged", action="store_true", help="break the service, to see the checks fail")
parser.add_argument("--output", type=Path, metavar="FILE", help="also write the result here, with every violation")
arguments = parser.parse_args()
if arguments.notifications < FEWEST_NOTIFICATIONS:
    parser.error(f"--notifications must be {FEWEST_NOTIFICATIONS} or more, to leave room for every disaster")
if arguments.output:
    try:
        arguments.output.touch()
    except OSError as error:
        parser.error(f"cannot write to {arguments.output}: {error.strerror}")

logging.basicConfig(format="%(asctime)s  %(message)s", datefmt="%H:%M:%S")
logging.getLogger("benchmarks").setLevel(logging.INFO)
# The database has a session of its own, and would outlive a run that did not clean up.
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))

result = fault_run(seed=arguments.seed, notifications=arguments.notifications, sabotaged=arguments.sabotaged)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
figures = result.figures | {"seed": arguments.seed, "megabytes of the harness at most": peak}


def report(examples: int | None) -> str:
    lines = [f"{figure:>9,}  {name}" for name, figure in sorted(figures.items())]
    for name, found in result.violations.items():
        lines.append(f"{'BROKEN' if found else 'holds':>9}  {name.replace('_', ' ')}")
        lines += [f"{'':11}{each}" for each in found[:examples]]
    return "\n".join(lines)


print(report(5))
if arguments.output:
    arguments.output.write_text(report(None) + "\n")
sys.exit(any(result.violations.values()))
