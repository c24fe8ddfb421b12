"""Run the papers' experiments. Those on plant records need IMHOFF_DATA, a folder that holds accuracy/data."""

import argparse
import os
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.papers import han, zhao, zhou
from benchmarks.papers.protocol import Protocol

SIMULATED = {"db1": zhao.report_db1, "stand-in": zhou.report_stand_in}
ON_RECORDS = {"fuzzy": han.report, "scn": zhao.report, "wavelet": zhou.report}


def main(arguments: list[str] | None = None) -> None:
    experiments = SIMULATED | ON_RECORDS
    parser = argparse.ArgumentParser("python -m benchmarks.papers", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=experiments, default=list(experiments))
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=1, help="runs side by side")
    parser.add_argument("--figures", type=Path, default=Path("build/papers"), help="the folder for figures")
    options, folder = parser.parse_args(arguments), os.environ.get("IMHOFF_DATA")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    data = Path(folder, "accuracy", "data") if folder else None
    protocol = Protocol(data, options.figures, options.runs, options.jobs)
    print(f"Means ± standard deviations of {options.runs} runs. Figures are in {options.figures}.\n")
    with threadpool_limits(1):
        for name in options.only:
            if name in SIMULATED or data:
                experiments[name](protocol)
            else:
                print(f"Skipped {name}: IMHOFF_DATA is not set.\n")


if __name__ == "__main__":
    main()
