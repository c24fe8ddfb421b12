"""Simulated plants whose laws are known."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from imhoff.plant_files import read_plant
from imhoff.prediction import predict
from imhoff.settings import SensorSettings
from imhoff.training import train


def wander(rng, n, memory):
    keep = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=n + 5 * memory))[-n:]


def tank(days, seed=0, per_day=24):
    """NH4 follows the flow of four hours ago, and low oxygen. The pH has nothing to do with it."""
    rng, n = np.random.default_rng(seed), days * per_day
    times = pd.date_range("2024-01-01", periods=n + 1, freq=pd.Timedelta(days=1) / per_day, name="time")[1:]
    do, flow, ph = (wander(rng, n, per_day // 6) for _ in range(3))
    probes = pd.DataFrame({"do": 2 + 0.4 * do, "flow": 900 + 100 * flow, "ph": 7 + 0.1 * ph}, times)
    nh4 = 5 + np.roll(flow, per_day // 6) + np.exp(-0.5 * do)
    return probes, pd.Series(nh4, times, name="nh4")


def grabs(truth, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    taken = truth.groupby(truth.index.floor("D")).sample(1, random_state=rng)
    return taken + rng.normal(0, noise, len(taken))


def fit(probes, results, **settings):
    return train(read_plant([probes, results.to_frame()]), SensorSettings(results.name, **settings))


def estimates(model, probes, lab=None):
    lab = None if lab is None else read_plant(lab.to_frame())
    return predict(model, read_plant(probes), lab).estimates


def rmse(a, b):
    return float(np.sqrt(np.mean((np.asarray(a) - np.asarray(b)) ** 2)))
