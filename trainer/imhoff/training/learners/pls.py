"""Partial least squares on the present readings."""

import warnings

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from imhoff.training.learners.lesson import Lesson
from imhoff_edge.model.blocks import Chain, Dense, Scale

COMPONENTS = 5


def pls(lesson: Lesson, rng: np.random.Generator) -> Chain:
    columns = np.flatnonzero(lesson.taps.delays == 0)
    x, centre = lesson.x[:, columns], lesson.x[:, columns].mean(axis=0)
    slopes = np.zeros((len(columns), 1))
    if (rank := int(np.linalg.matrix_rank(x - centre, 1e-6))) and np.ptp(lesson.y):
        with warnings.catch_warnings(action="ignore"):  # That nothing is left to explain.
            slopes = np.nan_to_num(PLSRegression(min(COMPONENTS, rank)).fit(x, lesson.y).coef_.T)
    return Scale.of(columns), Dense(slopes, lesson.y.mean() - centre @ slopes)
