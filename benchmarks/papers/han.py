"""Han, Chen, Qiao and Zhang: 280 rows, on which training and testing take turns."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.dummy import DummyRegressor

from benchmarks.papers.protocol import Protocol, mean_and_sd, print_table, rmse, spread
from imhoff.estimators import PCASelector, Regressor, inliers
from imhoff.estimators.catalogue import CATALOGUE
from imhoff_edge.arrays import Floats

INPUTS = ["do6", "do7", "do8", "do9", "air6", "air7", "air8", "valve6", "valve7", "valve8"]
STAGES = (slice(0, 90), slice(90, 140)), (slice(140, 230), slice(230, 280))
PAPERS = ["it2fnn-paper", "rbf-paper", "lm-fnn-paper", "bp-paper"]  # In the paper's order of merit.
LITERAL, MEAN = "it2fnn-paper, literal order", "training mean"
EPOCHS = range(5, 201, 5)
MODELS = [*PAPERS, LITERAL, "it2fnn", "rbf", "lm-fnn", "bp", MEAN]


def _model(name: str, seed: int) -> Regressor | DummyRegressor:
    if name == MEAN:
        return DummyRegressor()
    model = CATALOGUE[PAPERS[0] if name == LITERAL else name](seed).set_params(warm_start=True)
    if name in (PAPERS[0], LITERAL):  # All models are given the same rows, already cleaned.
        model.set_params(outlier_limit=None, order="literal" if name == LITERAL else "epochs")
    return model


def _run(x: Floats, y: Floats, seed: int) -> tuple[Floats, Floats]:
    """Each model's training and test RMSE, averaged over the stages, and its estimates for the test rows."""
    errors, estimates = np.zeros((len(MODELS), 2)), np.full((len(MODELS), len(y)), np.nan)
    for k, name in enumerate(MODELS):
        model = _model(name, seed)
        for train, test in STAGES:
            kept = np.arange(len(y))[train][inliers(x[train], y[train])]
            estimates[k, test] = model.fit(x[kept], y[kept]).predict(x[test])
            errors[k] += rmse(model.predict(x[kept]), y[kept]), rmse(estimates[k, test], y[test])
    return errors / len(STAGES), estimates


def _learning(name: str, x: Floats, y: Floats) -> list[float]:
    """The training RMSE as descent goes on."""
    model, kept = _model(name, 0).set_params(max_iter=EPOCHS.step), inliers(x, y)
    return [float(rmse(model.fit(x[kept], y[kept]).predict(x[kept]), y[kept])) for _ in EPOCHS]


def report(protocol: Protocol) -> None:
    rows, first = spread(protocol.record("boulder", [*INPUTS, "nh4"]), 280), STAGES[0][0]
    selector = PCASelector(6).fit(rows[first, :-1], rows[first, -1])
    x, y = selector.transform(rows[:, :-1]), rows[:, -1]
    runs = protocol.repeat(partial(_run, x, y))
    train, test = np.transpose([errors for errors, _ in runs])
    print_table(
        f"Fuzzy network: Boulder, NH4-N in mg/L, from {', '.join(selector.get_feature_names_out(INPUTS))}",
        ["Model", "Training RMSE", "Test RMSE", "Runs in which it2fnn-paper is better"],
        [
            [name, mean_and_sd(train[k]), mean_and_sd(test[k]), str((test[0] < test[k]).sum()) if k else ""]
            for k, name in enumerate(MODELS)
        ],
    )
    figure = Figure(figsize=(9, 3), layout="constrained")
    axes, learning = figure.subplots(1, 2, width_ratios=[2, 1])
    axes.plot(y, color="0.6", linewidth=0.8, label="analyser")
    for name, estimates in zip(PAPERS, runs[0][1], strict=False):
        (line,) = axes.plot(estimates, linewidth=0.9, label=name)
        if name != "lm-fnn-paper":  # Its steps are not epochs.
            learning.plot(EPOCHS, _learning(name, x[first], y[first]), color=line.get_color())
    learning.set(xlabel="Epoch (first stage)", ylabel="Training RMSE (mg/L)")
    axes.set(xlabel="Row (estimates of the first run, on the test rows)", ylabel="NH4-N (mg/L)")
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    protocol.save(figure, "fuzzy")
