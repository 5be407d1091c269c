import argparse
import logging
import resource
import signal
import sys
from pathlib import Path

from benchmarks.faults.checks import share
from benchmarks.faults.run import FEWEST_NOTIFICATIONS, fault_run

parser = argparse.ArgumentParser(prog="./run faults", description="The fault run.")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--notifications", type=int, default=10_000, help=f"{FEWEST_NOTIFICATIONS} or more")
parser.add_argument("--sabotaged", action="store_true", help="break the service, to see the checks fail")
parser.add_argument("--output", type=Path, metavar="FILE", help="also write the result here, with every violation")
parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the result, the logs and the evidence here")
arguments = parser.parse_args()
if arguments.notifications < FEWEST_NOTIFICATIONS:
    parser.error(f"--notifications must be {FEWEST_NOTIFICATIONS} or more, to leave room for every disaster")
outputs = [each for each in (arguments.output, arguments.keep and arguments.keep / "result.txt") if each]
try:
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    for output in outputs:
        output.touch()
except OSError as error:
    parser.error(f"cannot write to {error.filename}: {error.strerror}")

handlers: list[logging.Handler] = [logging.StreamHandler()]
if arguments.keep:
    handlers.append(logging.FileHandler(arguments.keep / "run.log"))
logging.basicConfig(format="%(asctime)s  %(message)s", datefmt="%H:%M:%S", handlers=handlers)
logging.getLogger("benchmarks").setLevel(logging.INFO)
# The database has a session of its own, and would outlive a run that did not clean up.
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))

result = fault_run(
    seed=arguments.seed, notifications=arguments.notifications, sabotaged=arguments.sabotaged, keep=arguments.keep
)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
figures = result.figures | {"seed": arguments.seed, "megabytes of the harness at most": peak}


def report(examples: int | None) -> str:
    lines = [f"{figure:>9,}  {name}" for name, figure in sorted(figures.items())]
    enough = "holds" if result.has_enough_features else "BROKEN"
    lines.append(f"{enough:>9}  at least {share.LEAST_PERCENT} {share.PERCENT}")
    for name, found in result.violations.items():
        count = f" ({len(found):,} times)" if found else ""
        lines.append(f"{'BROKEN' if found else 'holds':>9}  {name.replace('_', ' ')}{count}")
        lines += [" " * 11 + each.replace("\n", "\n" + " " * 15) for each in found[:examples]]
    return "\n".join(lines)


print(report(10))
for output in outputs:
    output.write_text(report(None) + "\n")
sys.exit(not result.passed)
