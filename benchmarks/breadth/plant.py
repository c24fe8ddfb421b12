"""A simulated plant of any size. Nothing was tuned on it."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

ROWS_A_DAY = 288


def write_plant(folder: Path, days: int, probes: int) -> None:
    """probes.csv, lab.csv with a grab a day, and analyser.csv with the target at every row."""
    rng, n = np.random.default_rng(days), days * ROWS_A_DAY
    keeps = np.exp(-1 / np.geomspace(10, 1000, probes))
    u = np.column_stack([lfilter([np.sqrt(1 - k * k)], [1, -k], rng.normal(size=n)) for k in keeps])
    u += np.sin(2 * np.pi * np.arange(n)[:, None] / ROWS_A_DAY + rng.uniform(0, 6, probes)) / 2
    load = lfilter([0.03], [1, -0.97], np.roll(u[:, 1], 24) - u[:, 0] + 0.3 * u[:, 2] * u[:, 3])
    nh4 = np.exp(0.8 + 0.4 * load + 0.1 * u[:, -1]) + rng.normal(0, 0.05, n)
    times = pl.Series(
        "time", np.datetime64("2015-01-01", "ms") + np.timedelta64(5, "m") * np.arange(1, n + 1)
    )
    readings = {f"probe{i}": (10 + 3 * i) * (1 + 0.12 * u[:, i]) for i in range(probes)}
    target = pl.DataFrame({"time": times, "nh4": nh4})
    grabs = ROWS_A_DAY * np.arange(days) + rng.integers(ROWS_A_DAY - 1, size=days)
    tables = {"probes": pl.DataFrame({"time": times, **readings}), "analyser": target, "lab": target[grabs]}
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv", datetime_format="%F %T", float_precision=3)
