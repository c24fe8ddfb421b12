"""The accuracy tasks, and how each is split into what a plant knows and what it does not."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Task:
    name: str
    file: str
    target: str
    step: str
    analyser: bool  # Training sees the target at every row, not only the lab's samples.
    lab_every: str = "24h"
    lab_delay: str = "4h"
    lab_noise: float = 0.0  # Relative standard deviation.
    unused: tuple[str, ...] = ()


@dataclass(frozen=True)
class Split:
    task: Task
    probes: pd.DataFrame  # The whole period.
    cut: pd.Timestamp  # The first time of the test period.
    labels: pd.Series  # What training sees of the target.
    lab: pd.Series  # Every lab result, by sampling time.
    truth: pd.Series  # The target in the test period.

    def rmse(self, estimates: pd.Series) -> float:
        """A missing estimate counts as the training mean."""
        aligned = estimates.reindex(self.truth.index).fillna(self.labels.mean())
        return float(np.sqrt(((aligned - self.truth) ** 2).mean()))


_LATE = ("zn_e", "bod_e", "bod_p", "bod_d")  # Tests that take days themselves.
TASKS = (
    Task("avedore", "avedore.csv", "nh4", "10min", True),
    Task("avedore-lab", "avedore.csv", "nh4", "10min", False),
    Task("boulder", "boulder.csv", "nh4", "5min", True),
    Task("boulder-lab", "boulder.csv", "nh4", "5min", False),
    Task("manresa-bod", "manresa.csv", "bod_s", "24h", True, "24h", "120h", 0, ("cod_s", *_LATE)),
    Task("manresa-cod", "manresa.csv", "cod_s", "24h", True, "24h", "24h", 0, ("bod_s", *_LATE)),
    Task("bsm2-nh4", "bsm2.csv", "nh4", "15min", False, "24h", "4h", 0.05, ("cod", "bod5")),
    Task("bsm2-cod", "bsm2.csv", "cod", "15min", False, "24h", "24h", 0.05, ("nh4", "bod5")),
    Task("bsm2-bod5", "bsm2.csv", "bod5", "15min", False, "24h", "120h", 0.05, ("nh4", "cod")),
    Task("sru-so2", "sru.csv", "so2", "1min", True, "1h", "30min", 0, ("h2s",)),
    Task("sru-h2s", "sru.csv", "h2s", "1min", True, "1h", "30min", 0, ("so2",)),
    Task("debutanizer", "debutanizer.csv", "butane", "15min", True, "2h", "1h"),
)


def split(task: Task, folder: Path, shares: tuple[float, float, float], seed: int = 0) -> Split:
    """Train between the first two shares of the record and test up to the third.

    The lab takes one grab sample at a random row of each of its periods.
    """
    probes = pd.read_csv(folder / task.file, parse_dates=["time"], index_col="time")
    first, last = probes.index[[0, -1]]
    start, cut, end = ((first + share * (last - first)).ceil(task.step) for share in shares)
    probes = probes.drop(columns=list(task.unused))[start:end]
    target = probes.pop(task.target).dropna()
    rng = np.random.default_rng(seed)
    lab = target.groupby((target.index - start) // pd.Timedelta(task.lab_every)).sample(1, random_state=rng)
    lab = lab * (1 + rng.normal(0, task.lab_noise, len(lab)))
    labels = target if task.analyser else lab
    return Split(task, probes, cut, labels[labels.index < cut], lab, target[target.index >= cut])
