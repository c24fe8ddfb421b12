"""Zhao, Wang and Guo: 305 days to train and 60 to test, 17 inputs, two outputs, a sweep of sizes."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.papers.protocol import Protocol, mean_and_sd, print_table, rmse
from benchmarks.papers.systems import db1
from imhoff.estimators import BPRegressor, Regressor, SCNRegressor
from imhoff.estimators.catalogue import CATALOGUE
from imhoff_edge.arrays import Floats

INLET = ["q_e", "ph_e", "cod_e", "ss_e", "ssv_e", "sed_e", "cond_e"]
INPUTS = [*INLET, "ph_p", "ss_p", "sed_p", "cond_p", "ph_d", "cod_d", "ss_d", "sed_d", "cond_d", "ss_s"]
OUTPUTS = {"bod_s": "BOD5", "cod_s": "COD"}
TRAINING, DAYS = 305, 365
SIZES = [*range(10, 211, 20), 240, 270, 300]
SINGLES = ["scn", "scn-l1", "scn-l2", "scn-pls"]
CONTROL = "mean of ten scn-l2"
MODELS = [*SINGLES, *(f"boosted {name}" for name in (*SINGLES, "rvfl", "bp")), CONTROL]
DEFAULTS = ["scn", "scn-l2", "adaboost-scn", "adaboost-rvfl", "adaboost-bp"]


def _learner(name: str, size: int, seed: int) -> Regressor:
    if name == "bp":
        return BPRegressor(size, max_iter=50, scaling="range")
    # With the paper's tol, growth would stop after a few nodes, and size would mean nothing.
    settings = {"n_nodes": size} if name == "rvfl" else {"max_nodes": size, "tol": 0}
    learner: Regressor = CATALOGUE[f"{name}-paper"](seed).set_params(**settings)
    return learner


def _members(name: str, size: int, seed: int) -> list[Regressor]:
    """The models whose plain mean is the estimate."""
    if name == CONTROL:
        return [_learner("scn-l2", size, 10 * seed + k) for k in range(10)]
    learner = _learner(name.removeprefix("boosted "), size, seed)
    if name in SINGLES:
        return [learner]
    return [CATALOGUE["adaboost-scn-paper"](seed).set_params(estimator=learner, outputs="shared")]


def _errors(estimates: Floats, y: Floats) -> Floats:
    """RMSE and MAE of each output on the test rows."""
    return np.array([rmse(estimates, y[TRAINING:]), np.abs(estimates - y[TRAINING:]).mean(axis=0)])


def _estimates(members: list[Regressor], x: Floats, y: Floats) -> Floats:
    mean: Floats = np.mean([m.fit(x[:TRAINING], y[:TRAINING]).predict(x[TRAINING:]) for m in members], axis=0)
    return mean


def _run(x: Floats, y: Floats, seed: int) -> tuple[Floats, Floats]:
    sweep = [[_errors(_estimates(_members(name, n, seed), x, y), y) for n in SIZES] for name in MODELS]
    defaults = [_errors(_estimates([CATALOGUE[name](seed)], x, y), y) for name in DEFAULTS]
    return np.array(sweep), np.array(defaults)


def _draw_sweep(curves: Floats) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for q, (output, axes) in enumerate(zip(OUTPUTS.values(), figure.subplots(1, 2), strict=True)):
        for k, name in enumerate(MODELS[: 2 * len(SINGLES)]):
            style = f"C{k % len(SINGLES)}{'-' if name in SINGLES else '--'}"
            axes.semilogy(SIZES, curves[k, :, q], style, label=None if q else name)
        axes.set(xlabel="Nodes", ylabel=f"Test RMSE of {output} (mg/L)")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
        axes.minorticks_off()
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _draw_days(x: Floats, y: Floats) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = figure.subplots(1, 2)
    series = {name: _estimates(_members(name, 50, 0), x, y) for name in ("scn", "scn-l2", "boosted scn-l2")}
    for q, (output, axes) in enumerate(zip(OUTPUTS.values(), panels, strict=True)):
        axes.plot(y[TRAINING:, q], "k.", label=None if q else "lab")
        for name, estimates in series.items():
            axes.plot(estimates[:, q], linewidth=0.9, label=None if q else name)
        axes.set(xlabel="Test day (50 nodes, first run)", ylabel=f"{output} (mg/L)")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def report(protocol: Protocol) -> None:
    rows = protocol.record("manresa", [*INPUTS, *OUTPUTS])[:DAYS]
    x, y = rows[:, : len(INPUTS)], rows[:, len(INPUTS) :]
    runs = protocol.repeat(partial(_run, x, y))
    sweep = np.array([run[0] for run in runs])  # By run, model, size, measure and output.
    for q, output in enumerate(OUTPUTS.values()):
        print_table(
            f"SCN: Manresa, test RMSE of {output} in mg/L",
            ["Nodes", *MODELS],
            [[str(n), *(mean_and_sd(e, 2) for e in sweep[:, :, k, 0, q].T)] for k, n in enumerate(SIZES)],
        )
    curves = sweep[:, :, :, 0].mean(axis=0)
    of = dict(zip(MODELS, curves, strict=True))
    pairs = [*((f"boosted {name}", name) for name in SINGLES), ("boosted scn-l2", CONTROL)]
    print_table(
        f"SCN: Manresa, at how many of the {len(SIZES)} sizes boosting gives the lower RMSE",
        ["Model", "Against", *OUTPUTS.values()],
        [[one, other, *map(str, (of[one] < of[other]).sum(axis=0))] for one, other in pairs],
    )
    protocol.save(_draw_sweep(curves), "scn")
    protocol.save(_draw_days(x, y), "scn-days")
    summary = dict(zip(MODELS, sweep.mean(axis=0).min(axis=1), strict=True))
    defaults = np.mean([run[1] for run in runs], axis=0)
    summary |= {f"{name}, default settings": e for name, e in zip(DEFAULTS, defaults, strict=True)}
    summary["training mean"] = _errors(y[:TRAINING].mean(axis=0), y)
    print_table(
        "SCN: Manresa, each swept model at the size that is best on the test rows",
        ["Model", *(f"{output} {measure}" for measure in ("RMSE", "MAE") for output in OUTPUTS.values())],
        [[name, *(f"{e:.2f}" for e in errors.ravel())] for name, errors in summary.items()],
    )


def _db1_run(seed: int) -> list[float]:
    x, grid = np.random.default_rng(seed).random((1000, 1)), np.linspace(0, 1, 300)[:, None]
    models = [m for n in (25, 50) for m in (_learner("scn", n, seed), SCNRegressor(n, 200, 0, None))]
    fitted = [model.set_params(random_state=seed).fit(x, db1(x)) for model in models]
    return [float(rmse(model.predict(grid), db1(grid))[0]) for model in fitted]


def report_db1(protocol: Protocol) -> None:
    errors = np.transpose(protocol.repeat(_db1_run))
    print_table(
        "Plain SCN: test RMSE on the function DB1",
        ["Scales", "25 nodes", "50 nodes"],
        [[name, *(mean_and_sd(e, 4) for e in errors[k::2])] for k, name in enumerate(["paper's", "default"])],
    )
