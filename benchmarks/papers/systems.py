"""Simulated systems with a known answer."""

import numpy as np

from imhoff_edge.arrays import Floats


def db1(x: Floats) -> Floats:
    """Wang and Li's function on [0, 1]: a hill and two spikes."""
    terms = (0.2, 10, 4), (0.5, 80, 40), (0.3, 80, 20)
    y: Floats = np.sum([height * np.exp(-((gain * x - shift) ** 2)) for height, gain, shift in terms], axis=0)
    return y


def stand_in(steps: int, seed: int) -> tuple[Floats, Floats]:
    """y(k+1) = y(k) / (1 + y(k)^2) + u(k)^3 + w(k), with Rayleigh noise w. The inputs are y(k) and u(k)."""
    rng = np.random.default_rng(seed)
    u, w, y = rng.random(steps), rng.rayleigh(0.2, steps), np.full(steps + 1, 0.1)
    for k in range(steps):
        y[k + 1] = y[k] / (1 + y[k] ** 2) + u[k] ** 3 + w[k]
    return np.column_stack([y[:-1], u]), y[1:]
