"""Fit, try on later rows, judge, and fit again on everything."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from imhoff.plant_files import Plant
from imhoff.settings import SensorSettings
from imhoff.training.fitting import Fitted, fit
from imhoff.training.record import Record, Results, record_of
from imhoff.training.trial import Trial, run_trial
from imhoff.training.typos import suspected_typos
from imhoff.training.verdict import Judgement, judge
from imhoff_edge.model.manifest import Model

Progress = Callable[[str, float], None]
"""Told what is being done, and what share of the work is finished."""

FEW_RESULTS = 1000


@dataclass(frozen=True, eq=False)
class Trained:
    model: Model
    record: Record
    fitted: Fitted
    trial: Trial
    judgement: Judgement
    typos: Results
    notes: tuple[str, ...]


def train(
    plant: Plant, settings: SensorSettings, *, simulated: bool = False, progress: Progress | None = None
) -> Trained:
    """The verdict is on the whole procedure: each trial repeats every choice on earlier rows alone."""
    record = record_of(plant, settings)
    wild = suspected_typos(record.results.values)
    typos, record = record.results[wild], replace(record, results=record.results[~wild])
    count = len(record.results)
    cuts = (count * np.array([0.5, 0.67, 0.83, 1] if count < FEW_RESULTS else [0.7, 1])).astype(int).tolist()

    def stage(number: int, words: str) -> Callable[[float], None]:
        return lambda share: progress(words, (number + share) / len(cuts)) if progress else None

    trials = []
    for number, (start, stop) in enumerate(pairwise(cuts)):
        earlier = fit(record.first(start), settings, stage(number, "Trying on later weeks"))
        trials.append(run_trial(earlier.model, record, start, stop))
    trial = Trial.joined(trials)
    judgement = judge(trial, record)
    fitted = fit(record, settings, stage(len(trials), "Fitting on all rows"))
    provenance = replace(fitted.model.provenance, simulated=simulated)
    model = replace(fitted.model, verdict=judgement.verdict, provenance=provenance)
    return Trained(model, record, fitted, trial, judgement, typos, (*plant.notes, *record.notes))
