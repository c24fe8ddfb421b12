"""The mean of each input over the step that ends at a reading."""

import numpy as np

from imhoff_edge.arrays import Floats, Ints

BUCKETS = 20
_BEHIND = np.arange(1 - BUCKETS, 1)


class TrailingMeans:
    """The trailing step is kept as sums over its twentieths, so memory does not depend on the poll rate.

    At the end of a step the mean covers exactly (t - step, t]. In between it covers up to one bucket less.
    """

    def __init__(self, n_inputs: int) -> None:
        self._sums = np.zeros((BUCKETS, n_inputs + 1))  # The last column counts readings.
        self.state = (self._sums,)

    def feed(self, buckets: Ints, values: Floats) -> Floats:
        """`buckets` counts from the bucket of the reading before this block, which is 0."""
        ids = np.concatenate([_BEHIND, buckets])
        rows = np.ones((len(ids), values.shape[1] + 1))
        rows[:BUCKETS], rows[BUCKETS:, :-1] = self._sums, values
        running = rows.cumsum(axis=0)
        outside = ids.searchsorted(buckets - BUCKETS, side="right") - 1
        sums = running[BUCKETS:] - running[outside] * (outside >= 0)[:, None]
        counts = sums[:, -1:]

        kept = slice(outside[-1] + 1, None)
        self._sums[:] = 0
        np.add.at(self._sums, ids[kept] - ids[-1] - 1, rows[kept])
        return np.where(counts == 1, values, sums[:, :-1] / counts)  # A lone reading keeps every bit.
