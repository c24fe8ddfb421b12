"""Where local models sit."""

import numpy as np

from imhoff_edge.arrays import Floats


def centres(x: Floats, count: int, rng: np.random.Generator) -> Floats:
    """A few rounds of k-means from random rows. With too few rows, or alike ones, centres repeat."""
    c = x[np.resize(rng.permutation(len(x)), count)]
    for _ in range(10):
        members = np.eye(count)[((c**2).sum(axis=1) - 2 * x @ c.T).argmin(axis=1)]
        sizes = members.sum(axis=0)[:, None]
        c = np.where(sizes > 0, members.T @ x / np.maximum(sizes, 1), c)
    return c
