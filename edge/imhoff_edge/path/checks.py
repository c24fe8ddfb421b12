"""Missing, impossible and frozen readings, and what stands in for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imhoff_edge.arrays import Bools, Floats, Ints
from imhoff_edge.model.manifest import Input
from imhoff_edge.path.quality import Reason

NEVER = -1e18  # A time so long ago that no age reaches it, and that arithmetic leaves finite.


@dataclass(frozen=True, eq=False)
class Checked:
    values: Floats  # Finite: a failed reading is replaced.
    faults: Ints  # For each reading its Reason, or 0.
    ages: Floats  # The time since each input's last good reading.


def column(inputs: Sequence[Input], name: str) -> Floats:
    return np.array([getattr(item, name) for item in inputs], dtype=np.float64)


def latest(times: Ints, happened: Bools, before: Floats) -> Floats:
    """For each row and column, the time at which it last happened. `before` is moved on to the last row."""
    marks: Floats = np.where(happened, times, before)
    if len(marks) > 1:
        np.maximum.accumulate(marks, out=marks)
    before[:] = marks[-1]
    return marks


def carried(values: Floats, valid: Bools, before: Floats) -> Floats:
    """Each invalid value replaced by the last valid one. `before` is moved on to the last row."""
    if not valid.all():
        rows = np.maximum.accumulate(valid * np.arange(1, len(values) + 1)[:, None])
        values = np.take_along_axis(np.vstack([before, values]), rows, axis=0)
    before[:] = values[-1]
    return values


class Checks:
    """A failed input keeps its last good value for `hold`, then fades to its training median."""

    def __init__(self, inputs: Sequence[Input], hold: int) -> None:
        self._hold = hold
        self._median, self._memory = column(inputs, "median"), column(inputs, "memory")
        self._floor, self._ceiling = column(inputs, "floor"), column(inputs, "ceiling")
        self._rest_low, self._rest_high = column(inputs, "rest_low"), column(inputs, "rest_high")
        self._frozen_after, self._rests_for = column(inputs, "frozen_after"), column(inputs, "rests_for")
        self._seen, self._held = np.full(len(inputs), np.nan), self._median.copy()
        self._changed_at, self._good_at = np.full(len(inputs), NEVER), np.full(len(inputs), NEVER)
        self.state = (self._seen, self._held, self._changed_at, self._good_at)

    def feed(self, times: Ints, pauses: Ints, readings: Floats) -> Checked:
        """`times` and `pauses`, the time since the row before, are columns."""
        possible = (readings >= self._floor) & (readings <= self._ceiling)
        earlier = self._seen[None].copy()
        seen = carried(readings, possible, self._seen)
        changed = (seen != np.concatenate([earlier, seen[:-1]])) | (pauses > self._frozen_after)
        still_for = times - latest(times, changed, self._changed_at)
        resting = (seen <= self._rest_low) | (seen >= self._rest_high)
        good = possible & (still_for <= np.where(resting, self._rests_for, self._frozen_after))
        held = carried(readings, good, self._held)
        ages = times - latest(times, good, self._good_at)
        if good.all():
            return Checked(readings, np.zeros(readings.shape, dtype=np.int64), ages)
        faded = 1 - np.exp(-np.minimum(np.maximum(ages - self._hold, 0) / self._memory, 50))
        invalid = np.where(np.isnan(readings), Reason.INPUT_MISSING.value, Reason.INPUT_IMPOSSIBLE.value)
        faults = np.where(possible, Reason.INPUT_FROZEN.value, invalid) * ~good
        return Checked(held + faded * (self._median - held), faults.astype(np.int64), ages)

    def step_clock(self, jump: int) -> None:
        self._changed_at += jump
        self._good_at += jump
