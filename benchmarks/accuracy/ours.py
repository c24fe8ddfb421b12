"""The default model on a task, through the Python interface, with no option but the lab's timing."""

import time
from dataclasses import dataclass

import pandas as pd

from benchmarks.accuracy.tasks import Split
from imhoff.plant_files import LabOptions, read_plant
from imhoff.prediction import predict
from imhoff.settings import SensorSettings
from imhoff.training import train
from imhoff_edge.durations import parse_duration
from imhoff_edge.path.quality import Quality


@dataclass(frozen=True)
class Ours:
    rmse: float
    no_lab: float
    coverage: float
    answered: float
    seconds: float
    verdict: str


def measure_ours(parts: Split) -> Ours:
    task = parts.task
    lab = LabOptions(parse_duration(task.lab_every), parse_duration(task.lab_delay))
    started = time.perf_counter()
    history = read_plant([parts.probes[parts.probes.index < parts.cut], parts.labels.to_frame()])
    model = train(history, SensorSettings(task.target, lab=lab)).model
    seconds = time.perf_counter() - started

    def estimates(results: pd.Series | None) -> pd.DataFrame:
        known = None if results is None else read_plant(results.to_frame())
        out = predict(model, read_plant(parts.probes), known).estimates
        table = pd.DataFrame({"value": out.value, "lower": out.lower, "upper": out.upper}, parts.probes.index)
        return table[out.quality != Quality.BAD].reindex(parts.truth.index)

    full = estimates(parts.lab[parts.cut :])
    covered, answered = parts.truth.between(full["lower"], full["upper"]), full["value"].notna()
    errors = parts.rmse(full["value"]), parts.rmse(estimates(None)["value"])
    return Ours(*errors, covered.mean(), answered.mean(), seconds, model.verdict.status)
