"""python -m benchmarks.accuracy [--cut START CUT END] [--seed N] [TASK ...]"""

import argparse
import os
import sys
import warnings
from pathlib import Path

import numpy as np

from benchmarks.accuracy.ours import measure_ours
from benchmarks.accuracy.peers import measure_peers
from benchmarks.accuracy.tasks import TASKS, split

HEADER = "Task | RMSE | Best peer | / best | / static | No lab | Coverage | Answered | Verdict | Training"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--cut", nargs=3, type=float, default=(0, 0.7, 1), help="shares of each record")
    parser.add_argument(
        "--seed", type=int, default=0, help="for the times and the noise of the lab's samples"
    )
    args = parser.parse_args()
    if not (folder := os.environ.get("IMHOFF_DATA")):
        sys.exit("Set IMHOFF_DATA to the folder that holds accuracy/data. See docs/accuracy.md.")
    print(f"| {HEADER} |\n" + "|---" * 10 + "|")
    ratios, shares = [], []
    for task in (task for task in TASKS if task.name in args.tasks or not args.tasks):
        parts = split(task, Path(folder, "accuracy", "data"), args.cut, args.seed)
        with warnings.catch_warnings(action="ignore"):
            peers = measure_peers(parts)
        ours = measure_ours(parts)
        ratios.append([ours.rmse / peers.best, ours.rmse / peers.static, ours.no_lab / peers.no_lab])
        shares.append([ours.coverage, ours.answered])
        cells = [task.name, f"{ours.rmse:.3g}", peers.best_is, *(f"{ratio:.2f}" for ratio in ratios[-1])]
        cells += [f"{ours.coverage:.0%}", f"{ours.answered:.1%}", ours.verdict, f"{ours.seconds:.0f} s"]
        print(f"| {' | '.join(cells)} |", flush=True)
    means = " | ".join(f"**{mean:.3f}**" for mean in np.exp(np.log(ratios).mean(axis=0)))
    print("| **Mean** | | | {} | {:.0%} | {:.1%} | | |".format(means, *np.mean(shares, axis=0)))


main()
