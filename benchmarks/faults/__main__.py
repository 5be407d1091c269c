import argparse
import sys

from benchmarks.faults.run import FEWEST_NOTIFICATIONS, fault_run

parser = argparse.ArgumentParser(prog="./run faults", description="The fault run.")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--notifications", type=int, default=10_000, help=f"{FEWEST_NOTIFICATIONS} or more")
parser.add_argument("--sabotaged", action="store_true", help="break the workers, to see the checks fail")
arguments = parser.parse_args()
if arguments.notifications < FEWEST_NOTIFICATIONS:
    parser.error(f"--notifications must be {FEWEST_NOTIFICATIONS} or more, to leave room for every disaster")

result = fault_run(**vars(arguments))
for name, figure in sorted(result.figures.items()):
    print(f"{figure:>8,}  {name}")
for name, found in result.violations.items():
    print(f"{'BROKEN' if found else 'holds':>8}  {name.replace('_', ' ')}", *(f"\n{'':10}{each}" for each in found[:5]))
sys.exit(any(result.violations.values()))
