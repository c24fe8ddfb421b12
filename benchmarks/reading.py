"""Time and memory of reading a large export, beside a polars read that was configured by hand.

    python -m benchmarks.reading [--rows 5000000]

The file is simulated: a time and 12 probes, with one `Bad` near its end. Each read has a process of its own,
and its time leaves out the imports.
"""

import argparse
import multiprocessing
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from imhoff.plant_files import read_plant
from imhoff_edge.durations import SECOND

PROBES = [f"probe {number}" for number in range(1, 13)]
START = 1_600_000_000 * SECOND
CHUNK = 250_000
REPEATS = 3


@dataclass(frozen=True)
class Dialect:
    name: str
    separator: str
    decimal_comma: bool
    stamp: str


DIALECTS = (
    Dialect("ISO times, commas", ",", False, "%Y-%m-%d %H:%M:%S"),
    Dialect("German times, decimal commas", ";", True, "%d.%m.%Y %H:%M:%S"),
    Dialect("US times with AM and PM", ",", False, "%-m/%-d/%Y %-I:%M:%S %p"),
)
Reader = Callable[[Path, Dialect], float]


def write_export(path: Path, rows: int, dialect: Dialect) -> None:
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for first in range(0, rows, CHUNK):
            row = np.arange(first, min(first + CHUNK, rows))
            table = pl.DataFrame(random.gamma(4, 20, (len(row), len(PROBES))).round(3), PROBES)
            table.insert_column(0, pl.Series("time", START + 10 * SECOND * row).cast(pl.Datetime("ms")))
            table.with_columns(pl.when(pl.Series(row != rows - 10)).then(pl.col(PROBES[5]))).write_csv(
                file,
                include_header=not first,
                separator=dialect.separator,
                decimal_comma=dialect.decimal_comma,
                datetime_format=dialect.stamp,
                null_value="Bad",
            )


def by_hand(path: Path, dialect: Dialect) -> float:
    table = pl.read_csv(
        path,
        separator=dialect.separator,
        decimal_comma=dialect.decimal_comma,
        null_values="Bad",
        schema={"time": pl.String, **dict.fromkeys(PROBES, pl.Float64)},
    ).with_columns(pl.col("time").str.to_datetime(dialect.stamp, time_unit="ms", cache=False))
    return float(table[PROBES[5]].sum())


def by_imhoff(path: Path, dialect: Dialect) -> float:
    return float(np.nansum(read_plant(path).find(PROBES[5]).values))


def watched(reader: Reader, path: Path, dialect: Dialect) -> tuple[float, float, float]:
    """Seconds, the peak of resident memory in MB, and the sum of a probe."""
    process, done, resident = psutil.Process(), threading.Event(), [0]

    def watch() -> None:
        while not done.wait(0.005):
            resident.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    total = reader(path, dialect)
    seconds = time.perf_counter() - start
    done.set()
    return seconds, max(resident) / 1e6, total


def measure(path: Path, dialect: Dialect) -> list[tuple[float, float, float]]:
    """The fastest run of each reader. They take turns."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = [
            [pool.submit(watched, reader, path, dialect).result() for reader in (by_hand, by_imhoff)]
            for _ in range(REPEATS)
        ]
    return [min(own) for own in zip(*runs, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    most = parser.parse_args().rows
    print("| File | Rows | polars, s | Imhoff, s | Ratio | polars, MB | Imhoff, MB | Ratio |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export.csv")
        for dialect, rows in [(DIALECTS[0], most // 10), *((dialect, most) for dialect in DIALECTS)]:
            write_export(path, rows, dialect)
            (peer_s, peer_mb, expected), (own_s, own_mb, total) = measure(path, dialect)
            np.testing.assert_allclose(total, expected, rtol=1e-12)
            print(
                f"| {dialect.name} | {rows:,} | {peer_s:.2f} | {own_s:.2f} | {own_s / peer_s:.2f} "
                f"| {peer_mb:.0f} | {own_mb:.0f} | {own_mb / peer_mb:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
