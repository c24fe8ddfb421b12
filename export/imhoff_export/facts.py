"""What every export says about its model, for whoever has to wire it up."""

from imhoff_edge.durations import SECOND
from imhoff_edge.model.manifest import Model

FORMAT_VERSION = 1

Facts = dict[str, str | float]


def model_facts(model: Model) -> Facts:
    return {
        "format": FORMAT_VERSION,
        "target": model.target.name,
        "unit": model.target.unit,
        "low": model.target.low,
        "high": model.target.high,
        "step_seconds": model.step / SECOND,
        "phase_seconds": model.phase / SECOND,
        "warm_up_seconds": model.warm_up / SECOND,
        "zone": model.zone or "",
        "estimator": model.provenance.estimator,
        "verdict": model.verdict.status,
        "data": "simulated" if model.provenance.simulated else "measured",
    }


def input_facts(model: Model) -> list[Facts]:
    names = ("name", "unit", "median", "low", "high", "floor", "ceiling")
    return [{name: getattr(probe, name) for name in names} for probe in model.inputs]
