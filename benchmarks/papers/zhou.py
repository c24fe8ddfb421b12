"""Zhou and Zhao: the Pareto front of the wavelet network beside two networks trained by gradient descent."""

from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde, norm

from benchmarks.papers.protocol import Protocol, mean_and_sd, print_table, rmse, spread
from benchmarks.papers.systems import stand_in
from imhoff.estimators import WaveletRegressor
from imhoff.estimators.catalogue import CATALOGUE
from imhoff.estimators.wavelet.objectives import density_gap
from imhoff_edge.arrays import Floats

POINTS = {"best trend": 0.0, "middle": 0.5, "best density": 1.0}
Models = dict[str, WaveletRegressor]


@dataclass(frozen=True, eq=False)
class Case:
    """Two thirds of the rows train, and the last third tests."""

    title: str
    x: Floats
    y: Floats
    variance: float
    population: int

    @property
    def train(self) -> slice:
        return slice(2 * len(self.y) // 3)

    @property
    def test(self) -> slice:
        return slice(self.train.stop, None)

    def fit(self, name: str, seed: int, **settings: object) -> WaveletRegressor:
        model = CATALOGUE[name](seed).set_params(**settings)
        return cast(WaveletRegressor, model.fit(self.x[self.train], self.y[self.train]))

    def errors(self, model: WaveletRegressor, rows: slice) -> Floats:
        return self.y[rows] - model.predict(self.x[rows])

    def measures(self, model: WaveletRegressor, front: WaveletRegressor) -> list[float]:
        """J1 is in the units of the front's network, and against its target."""
        e = self.errors(model, self.train)[None] * front.outputs_.gain
        estimates, y = model.predict(self.x[self.test]), self.y[self.test]
        return [
            float(np.corrcoef(model.predict(self.x[self.train]), self.y[self.train])[0, 1]),
            float(density_gap(e, np.ones(e.size), front.target_variance_)[0]),
            float(rmse(model.predict(self.x[self.train]), self.y[self.train])),
            float(rmse(estimates, y)),
            float(np.corrcoef(np.diff(estimates), np.diff(y))[0, 1]),
        ]


def _run(case: Case, seed: int) -> list[Models]:
    """With the paper's target variance, and with one set from a least-squares fit."""
    wnn, contests = case.fit("wnn-paper", seed), []
    for v in case.variance, None:
        front = case.fit(
            "wavelet-paper", seed, target_variance=v, population=case.population, validation_fraction=0
        )
        models = {f"wavelet-paper, {name}": copy(front).select(place) for name, place in POINTS.items()}
        models |= {"wnn-paper": wnn, "gd-wnn-paper": case.fit("gd-wnn-paper", seed, target_variance=v)}
        contests.append(models)
    contests[-1] |= {name: case.fit(name, seed) for name in ("wavelet", "wnn", "gd-wnn")}
    return contests


def _print(case: Case, variance: str, runs: list[Models]) -> None:
    fronts = [run["wavelet-paper, middle"] for run in runs]
    rows = []
    for name in runs[0]:
        measures = np.transpose([case.measures(run[name], f) for run, f in zip(runs, fronts, strict=True)])
        ahead = [
            np.mean([member.rho > rho for member in front.front_])
            for front, rho in zip(fronts, measures[0], strict=True)
        ]
        rows.append([name, *map(mean_and_sd, measures), "" if "," in name else f"{np.mean(ahead):.0%}"])
    header = ["Model", "ρ", "J1", "Training RMSE", "Test RMSE", "Test ρ of changes", "Front with higher ρ"]
    print_table(f"Wavelet network: {case.title}, {variance}", header, rows)


def _draw(case: Case, models: Models) -> Figure:
    figure, front = Figure(figsize=(9, 3.4), layout="constrained"), models["wavelet-paper, middle"]
    trade, density = figure.subplots(1, 2)
    front.plot_front(trade)
    sd = front.target_variance_**0.5 * front.outputs_.unit[0]
    grid = np.linspace(-6 * sd, 6 * sd, 200)
    density.plot(grid, norm.pdf(grid, scale=sd), "k:", label="target")
    for name in "wavelet-paper, middle", "wnn-paper", "gd-wnn-paper":
        density.plot(grid, gaussian_kde(case.errors(models[name], case.test))(grid), label=name)
    density.set(xlabel="Test error", ylabel="Density")
    density.legend(fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return figure


def _report(protocol: Protocol, case: Case, name: str) -> None:
    as_printed, fitted = map(list, zip(*protocol.repeat(partial(_run, case)), strict=True))
    _print(case, f"v = {case.variance}", as_printed)
    _print(case, "v from least squares", fitted)
    protocol.save(_draw(case, fitted[0]), name)


def report_stand_in(protocol: Protocol) -> None:
    _report(protocol, Case("simulated stand-in system", *stand_in(1500, 0), 0.25, 60), "wavelet")


def report(protocol: Protocol) -> None:
    rows = spread(protocol.record("bsm2", ["influent_tss", "inflow", "mlss", "cod"]), 450)
    _report(
        protocol, Case("simulated BSM2 plant, COD in mg/L", rows[:, :3], rows[:, 3], 0.3, 100), "wavelet-cod"
    )
