"""One fit: from a record to a whole model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from imhoff.estimators.catalogue import CATALOGUE
from imhoff.settings import SensorSettings
from imhoff.training.limits import familiarity_of, inputs_of, target_of
from imhoff.training.record import Record
from imhoff_edge import __version__
from imhoff_edge.backends.flat import compile_chain
from imhoff_edge.model.dynamics import Dynamics
from imhoff_edge.model.manifest import Band, CheckVectors, Correction, Model, Provenance, Verdict
from imhoff_edge.path.bank import Bank
from imhoff_edge.path.clock import find_zone
from imhoff_edge.path.features import FeaturePath


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model


def fit(record: Record, settings: SensorSettings, progress: Callable[[float], None]) -> Fitted:
    inputs, d = inputs_of(record), len(record.names)
    none = np.zeros(0, dtype=np.int64)
    sources = np.tile(np.arange(d), 3)
    dynamics = Dynamics((), none, none, sources, np.repeat([0.3, 0.1, 0.03], d), np.array([86400.0]))
    zone = find_zone(record.zone) if record.zone else None
    features = FeaturePath(inputs, record.step, record.phase, dynamics, zone).feed(
        record.times, record.readings
    )
    results = record.results[:: 1 + len(record.results) // 3000]
    x, y = features.values[results.last], results.values
    estimator = CATALOGUE["scn-l2" if settings.model == "auto" else settings.model]
    cut = 2 * len(y) // 3
    sd = float(
        np.sqrt(np.mean((estimator(settings.seed).fit(x[:cut], y[:cut]).predict(x[cut:]) - y[cut:]) ** 2))
    )
    network = estimator(settings.seed).fit(x, y).to_blocks()
    progress(1)
    means, week = features.means[:16], record.step / 1000 * np.arange(16.0)
    checks = CheckVectors(means, week, compile_chain(network)(Bank(dynamics, d).advance(means, week))[:, 0])
    correction = Correction(
        np.array([sd, 0]),
        np.array([0, sd / np.abs(y).mean()]),
        np.full(2, 30.0 * record.lab_every),
        np.array([[0.01, 0.01], [0.3, 0.3], [4, 4]]),
        np.ones(3),
        np.full(3, 1 / 3),
        float(np.ptp(y)),
        1.5,
    )
    model = Model(
        target=target_of(record),
        inputs=inputs,
        step=record.step,
        phase=record.phase,
        zone=record.zone,
        warm_up=6 * record.step,
        lab_every=record.lab_every,
        lab_delay=record.lab_delay,
        dynamics=dynamics,
        network=network,
        familiarity=familiarity_of(inputs, features.means),
        band=Band(np.zeros(1), np.full(1, 1.645 * sd), np.full(1, 1.645 * sd)),
        correction=correction,
        verdict=Verdict("not proven", "Not yet tried on later rows.", sd, sd, float(y.std())),
        provenance=Provenance(
            settings.model,
            __version__,
            settings.seed,
            int(record.times[0]),
            int(record.times[-1]),
            len(record.results),
            False,
        ),
        checks=checks,
    )
    return Fitted(model)
