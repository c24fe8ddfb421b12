"""Zhao, Wang and Guo: 305 days to train and 60 to test, 17 inputs, two outputs, a sweep of sizes."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from benchmarks.papers.protocol import Protocol, mean_and_sd, print_table, rmse
from benchmarks.papers.systems import db1
from imhoff.estimators import BPRegressor, Regressor, SCNRegressor
from imhoff.estimators.catalogue import CATALOGUE
from imhoff_edge.arrays import Floats

INLET = ["q_e", "ph_e", "cod_e", "ss_e", "ssv_e", "sed_e", "cond_e"]
INPUTS = [*INLET, "ph_p", "ss_p", "sed_p", "cond_p", "ph_d", "cod_d", "ss_d", "sed_d", "cond_d", "ss_s"]
OUTPUTS = {"bod_s": "BOD5", "cod_s": "COD"}
TRAINING, DAYS = 305, 365
SIZES, ALL_SIZES = [10, 50, 130, 300], [*range(10, 211, 20), 240, 270, 300]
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


def _run(x: Floats, y: Floats, sizes: Sequence[int], seed: int) -> tuple[Floats, Floats]:
    def score(members: list[Regressor]) -> Floats:
        return _errors(np.mean([m.fit(x[:TRAINING], y[:TRAINING]).predict(x[TRAINING:]) for m in members], 0), y)

    sweep = [[score(_members(name, size, seed)) for size in sizes] for name in MODELS]
    return np.array(sweep), np.array([score([CATALOGUE[name](seed)]) for name in DEFAULTS])


def report(protocol: Protocol) -> None:
    rows = protocol.record("manresa", [*INPUTS, *OUTPUTS])[:DAYS]
    x, y, sizes = rows[:, : len(INPUTS)], rows[:, len(INPUTS) :], ALL_SIZES if protocol.all_sizes else SIZES
    runs = protocol.repeat(partial(_run, x, y, sizes))
    sweep = np.array([run[0] for run in runs])  # By run, model, size, measure and output.
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for q, (output, axes) in enumerate(zip(OUTPUTS.values(), figure.subplots(1, 2), strict=True)):
        errors = sweep[..., 0, q]
        print_table(
            f"SCN: Manresa, test RMSE of {output} in mg/L",
            ["Model", *(f"{size} nodes" for size in sizes)],
            [[name, *(mean_and_sd(e, 2) for e in errors[:, k].T)] for k, name in enumerate(MODELS)],
        )
        for k, name in enumerate(MODELS[: 2 * len(SINGLES)]):
            style = f"C{k % len(SINGLES)}{'o-' if name in SINGLES else '.--'}"
            axes.semilogy(sizes, errors[:, k].mean(axis=0), style, label=None if q else name)
        axes.set(xlabel="Nodes", ylabel=f"Test RMSE of {output} (mg/L)")
    figure.legend(loc="outside right center", frameon=False)
    protocol.save(figure, "scn")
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
