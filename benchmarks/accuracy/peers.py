"""What a plant would use instead. Each figure is the best of its group by test error, which flatters it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import RidgeCV
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from benchmarks.accuracy.tasks import Split

LAGS = (0, 1, 2, 4, 8, 16)
BIAS_GAINS = (0.1, 0.3, 0.7)


@dataclass(frozen=True)
class Peers:
    static: float  # On the current readings.
    no_lab: float  # Also with lagged readings.
    best: float  # Also with a filtered lab bias, and the last lab value.
    best_is: str


def measure_peers(parts: Split) -> Peers:
    now = parts.probes.asfreq(parts.task.step).ffill().bfill()
    static = _fitted(now, parts.labels)
    lagged = _fitted(pd.concat([now.shift(k).bfill() for k in LAGS], axis=1), parts.labels)
    no_lab = static | {f"{name} + lags": series for name, series in lagged.items()}
    biased = {
        f"{name} + bias": min((_with_bias(series, gain, parts) for gain in BIAS_GAINS), key=parts.rmse)
        for name, series in no_lab.items()
    }
    everything = no_lab | biased | {"last lab": _once_reported(parts.lab, parts, now.index)}
    errors = {name: parts.rmse(series) for name, series in everything.items()}
    best = min(errors, key=errors.__getitem__)
    return Peers(
        min(map(errors.__getitem__, static)), min(map(errors.__getitem__, no_lab)), errors[best], best
    )


def _fitted(features: pd.DataFrame, labels: pd.Series) -> dict[str, pd.Series]:
    scaler = StandardScaler().fit(features.loc[labels.index].to_numpy())
    x, x_all = (scaler.transform(rows.to_numpy()) for rows in (features.loc[labels.index], features))
    mean, sd = labels.mean(), labels.std()
    models = {
        "PLS": PLSRegression(5),
        "ridge": RidgeCV(np.logspace(-2, 4, 13)),
        "MLP": MLPRegressor(hidden_layer_sizes=(32,), early_stopping=True, max_iter=500, random_state=0),
        "LightGBM": LGBMRegressor(min_child_samples=5 if len(x) < 1000 else 20, n_jobs=1, verbose=-1),
    }
    scaled = {
        name: np.ravel(model.fit(x, (labels - mean) / sd).predict(x_all)) for name, model in models.items()
    }
    return {name: pd.Series(y * sd + mean, features.index).clip(lower=0) for name, y in scaled.items()}


def _once_reported(by_sampling_time: pd.Series, parts: Split, times: pd.Index) -> pd.Series:
    return by_sampling_time.shift(freq=parts.task.lab_delay).reindex(times, method="ffill")


def _with_bias(estimates: pd.Series, gain: float, parts: Split) -> pd.Series:
    """Add the filtered lab error, as control-system vendors' soft sensors do."""
    errors = (parts.lab[parts.cut :] - estimates).dropna()
    bias = pd.Series([0.0, *errors]).ewm(alpha=gain, adjust=False).mean()[1:].set_axis(errors.index)
    return (estimates + _once_reported(bias, parts, estimates.index).fillna(0)).clip(lower=0)
