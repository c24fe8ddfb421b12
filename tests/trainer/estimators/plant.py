"""Small simulated data, and every model of the catalogue at a size that fits in an instant."""

import numpy as np
from sklearn.base import clone

from imhoff.estimators.catalogue import CATALOGUE
from imhoff.estimators.rows import Rows

DEFAULTS = [name for name in CATALOGUE if not name.endswith("-paper")]
SMALL = {"max_iter": 10, "generations": 5, "population": 12, "n_estimators": 3, "n_candidates": 20}


def plant(n=160, seed=0, noise=0.05):
    """Oxygen, flow and pH in engineering units, and a target that bends with them."""
    rng = np.random.default_rng(seed)
    x = rng.uniform([0.2, 8000, 6.8], [4, 30000, 7.6], (n, 3))
    return x, 2 + 6 / (1 + x[:, 0]) * x[:, 1] / 20000 + x[:, 2] + rng.normal(0, noise, n)


def scaled_rows(n=60, d=3, m=1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((n, d))
    y = 0.5 + 0.3 * np.sin(x @ rng.normal(0, 2, (d, m))) + rng.normal(0, 0.02, (n, m))
    return Rows(x, y, np.ones(n))


def small(name, seed=0):
    model = CATALOGUE[name](seed)
    limits = {key: SMALL[end] for key in model.get_params() if (end := key.split("__")[-1]) in SMALL}
    return clone(model).set_params(**limits)


def rmse(estimates, y):
    return np.sqrt(np.mean((estimates - y) ** 2))


def differences(function, point, step=1e-6):
    """The gradient by central differences."""
    moves = step * np.eye(point.size).reshape(-1, *point.shape)
    return np.reshape([function(point + h) - function(point - h) for h in moves], point.shape) / (2 * step)
