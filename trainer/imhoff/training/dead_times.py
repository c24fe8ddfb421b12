"""Dead times. Filters blur the past, so a sharp delay, as in a long pipe, is looked for step by step."""

import numpy as np

from imhoff.training.learners.evidence import EVIDENCE_ROWS, Evidence
from imhoff.training.learners.lesson import Lesson, spread_out
from imhoff.training.learners.link import Link
from imhoff.training.record import Record
from imhoff.training.taps import RECORD_SHARE
from imhoff_edge.arrays import Ints

LONGEST = 600  # Steps.
MOST = 8
SIGNIFICANT = 4.2  # Standard deviations.


def dead_times(known: Record, lesson: Lesson, ends: Ints) -> set[tuple[int, int]]:
    """The (input, steps) whose readings explain what the lesson's features leave, by a score test."""
    few = spread_out(len(lesson), EVIDENCE_ROWS)
    z = Link.of(lesson.y[few], "root").z
    evidence = Evidence(
        lesson.x[few] - lesson.x[few].mean(axis=0), z, lesson.t[few], lesson.taps, curved=False
    )
    precision = np.linalg.inv(evidence.covariance(evidence.best()))

    lags = np.arange(
        1, np.clip((known.times[-1] - known.times[0]) // known.step // RECORD_SHARE, 1, LONGEST) + 1
    )
    rows = known.times.searchsorted(ends[few, None] - lags * known.step).clip(max=len(known.times) - 1)
    u = np.ma.masked_invalid(known.readings[rows].reshape(len(few), -1))
    u = ((u - u.mean(axis=0)) / u.std(axis=0)).filled(0).clip(-3, 3)

    found, pu, pz = set(), precision @ u, precision @ z
    for _ in range(MOST):
        sizes = np.einsum("ij,ij->j", u, pu) + 1e-6 * len(z)
        scores = np.abs(pz @ u) / np.sqrt(sizes * max(z @ pz / len(z), 0.3))
        if scores[best := int(scores.argmax())] < SIGNIFICANT:
            break
        lag, which = divmod(best, len(known.names))
        found.add((which, int(lags[lag])))
        along = pu[:, best] / sizes[best]  # From here on, that column is taken out of everything.
        pu, pz = pu - np.outer(along, u[:, best] @ pu), pz - along * (u[:, best] @ pz)
    return found
