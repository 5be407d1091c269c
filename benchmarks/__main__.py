import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.features import batches, intake, listing, markdown, rich, steps, webhook
from benchmarks.interfaces import measure as interfaces
from benchmarks.plan import Plan, Samples
from benchmarks.rig import Rig, open_rig
from benchmarks.sending import bots, callers, chart, fairness, footprint, growth, throughput, timing
from benchmarks.tools import alertmanager, formats, gateway

MEASURES: dict[str, Callable[[Rig, Plan], Samples]] = {
    "peers": throughput.beside_peers,
    "paced": timing.paced,
    "idle": timing.idle,
    "overtaking": timing.overtaking,
    "publishing": intake.publishing,
    "importing": intake.importing,
    "interfaces": interfaces.table,
    "expanding": steps.expanding,
    "first": steps.first_message,
    "steps": steps.waiting,
    "schedules": steps.scheduled,
    "batches": batches.open_batches,
    "backlog": batches.backlog,
    "bots": timing.four_bots,
    "past": growth.with_a_past,
    "trouble": growth.with_trouble,
    "open": growth.open_transaction,
    "stored": growth.stored,
    "pruning": growth.pruning_at_full_pace,
    "turns": fairness.turns,
    "erasing": fairness.erasing,
    "tenfold": fairness.tenfold,
    "memory": throughput.memory,
    "paid": throughput.paid,
    "attachment": rich.attachment,
    "presses": rich.presses,
    "press_rate": bots.press_rate,
    "webhook": webhook.behind_a_backlog,
    "thousand": bots.thousand,
    "control": rich.control,
    "gateway": gateway.idle,
    "crowd": gateway.crowd,
    "formats": formats.cost,
    "up": footprint.up,
    "callers": callers.cost,
    "listing": listing.recipients,
    "alertmanager": alertmanager.during_an_outage,
    "storm": alertmanager.storm,
    "markdown": lambda _, plan: markdown.measure(plan.rounds, plan.scale),
}

parser = argparse.ArgumentParser(prog="./run bench", description="Measures the real worker beside its peers.")
parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--scale", type=float, default=1, help="shrink every size, for a quick look")
parser.add_argument("--chart", type=Path, help="draw the comparison with the peers into this file")
parser.add_argument("--release", type=Path, help="a checkout of the last release, with its .venv, to measure beside")
arguments = parser.parse_args()

with open_rig(arguments.release and arguments.release.resolve()) as rig:
    for name in arguments.only:
        print(f"{name}:", flush=True)
        samples = MEASURES[name](rig, Plan(arguments.rounds, arguments.scale))
        for label, values in samples.items():
            runs = f"  ({', '.join(f'{value:,.2f}' for value in values)})" if len(values) > 1 else ""
            print(f"{median(values):>12,.2f}  {label}{runs}", flush=True)
        if name == "peers" and arguments.chart:
            chart.draw(samples, arguments.chart)
