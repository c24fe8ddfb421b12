"""From the earlier rows of a record to a lesson. Later rows get the same features, and shape nothing."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from imhoff.estimators import PCASelector
from imhoff.settings import SensorSettings
from imhoff.training.dead_times import dead_times
from imhoff.training.learners.lesson import Lesson, spread_out
from imhoff.training.learners.papers import telling
from imhoff.training.limits import inputs_of
from imhoff.training.record import Record, Results
from imhoff.training.taps import Taps
from imhoff_edge.arrays import Floats, Ints
from imhoff_edge.durations import DAY, HOUR
from imhoff_edge.model.blocks import Scale
from imhoff_edge.model.dynamics import Dynamics
from imhoff_edge.model.manifest import Input
from imhoff_edge.path.checks import column
from imhoff_edge.path.clock import week_seconds, zone_of_times
from imhoff_edge.path.features import FeaturePath, blocks

MAX_ROWS = 24_000
MAX_INPUTS = 32
MEANS_KEPT = 20_000


@dataclass(frozen=True, eq=False)
class Course:
    known: Record  # As it stood at the cut, with the inputs that were kept.
    inputs: tuple[Input, ...]
    lesson: Lesson
    ends: Ints  # When each row of the lesson was sampled.
    means: Floats  # Step means from all through the known rows.
    later: Floats  # The features of the later results.


def course_of(record: Record, cut: int, later: Results, settings: SensorSettings, *, dense: bool) -> Course:
    """Learn from the first `cut` results."""
    size = settings.max_size or 1 << 30
    most = int(np.clip(np.sqrt(size / 20), 1, MAX_INPUTS))
    if settings.select or len(record.names) > most:
        glance = _course(record, cut, later[:0], size, dense=False).lesson
        if settings.select:
            selector = PCASelector(min(6, most)).fit(glance.x[:, : len(record.names)], glance.y)
            record = record.with_inputs(selector.get_support(indices=True))
        else:
            record = record.with_inputs(_telling_inputs(glance, most))
    course = _course(record, cut, later, size, dense=dense)
    if _spot_samples(course.known) and (found := dead_times(course.known, course.lesson, course.ends)):
        return _course(record, cut, later, size, found, dense=dense)
    return course


def _telling_inputs(lesson: Lesson, count: int) -> Ints:
    """Each input is stood for by its two features that go most closely with the target."""
    x, inputs = lesson.x - lesson.x.mean(axis=0), lesson.taps.inputs
    closeness = np.abs(lesson.y @ x) / (x.std(axis=0) + 1e-9)
    best = np.argsort(-closeness * (inputs == np.arange(lesson.zeros.size)[:, None]), axis=1)[:, :2].ravel()
    chosen = inputs[best[telling(lesson.columns(best), count)]]
    return np.unique(chosen[chosen >= 0]) if (chosen >= 0).any() else np.zeros(1, dtype=np.int64)


def _course(
    record: Record,
    cut: int,
    later: Results,
    size: int,
    found: Set[tuple[int, int]] = frozenset(),
    *,
    dense: bool,
) -> Course:
    known = record.first(cut)
    inputs = inputs_of(known)
    results = known.results[spread_out(cut, MAX_ROWS if len(inputs) <= MAX_INPUTS else MAX_ROWS // 8)]
    front = _standardising(known, inputs)
    steps = (known.times[-1] - known.times[0]) // record.step
    taps = Taps.of(front, max(steps, 1), lags=dense, daily=_shows_the_day(known), dead_times=found)
    (x, later_x), means = _features(record, inputs, taps.dynamics, results, later)
    sound = x[:, -1] < 0.5  # Else most inputs had failed, and the features are of stand-ins.
    sound |= sound.mean() < 0.5
    zeros = np.where(column(inputs, "low") >= 0, -front.offset * front.gain, np.nan)
    t = (results.end - results.end[0]) / record.lab_every
    lesson = Lesson(x[sound, :-1], results.values[sound], t[sound], taps, zeros, dense, size)
    return Course(
        known,
        inputs,
        lesson,
        results.end[sound],
        means[: 1 + len(known.times) // _stride(record)],
        later_x[:, :-1],
    )


def _standardising(known: Record, inputs: tuple[Input, ...]) -> Scale:
    """An input counts up to one training range beyond its training range."""
    low, high, median = (column(inputs, name) for name in ("low", "high", "median"))
    sample = known.readings[spread_out(len(known.times), MEANS_KEPT)]
    sample = np.clip(np.where(np.isfinite(sample), sample, median), low, high)
    mean, gain = (
        sample.mean(axis=0),
        1 / np.maximum(sample.std(axis=0), np.where(high > low, 0.02 * (high - low), 1)),
    )
    return Scale.of(
        range(len(inputs)), mean, gain, (2 * low - high - mean) * gain, (2 * high - low - mean) * gain
    )


def _spot_samples(known: Record) -> bool:
    """Each result stands for one step or so, and is no composite of many."""
    return bool(np.median(known.results.end - known.results.start) <= 2 * known.step)


def _shows_the_day(known: Record) -> bool:
    """Not from composites, nor from grabs that are all taken at about one hour."""
    results, zone = known.results, zone_of_times(known.zone)
    turns = np.exp(2j * np.pi * week_seconds(np.sort(results.end), zone) * 1000 / DAY)
    fine = known.step <= 3 * HOUR and np.median(results.end - results.start) <= 3 * HOUR
    return bool(fine and abs(turns.mean()) < 0.7 and known.times[-1] - known.times[0] >= 2 * DAY)


def _stride(record: Record) -> int:
    return 1 + len(record.times) // MEANS_KEPT


def _features(
    record: Record, inputs: tuple[Input, ...], dynamics: Dynamics, *groups: Results
) -> tuple[list[Floats], Floats]:
    """For each result the mean features of its rows, and last the share of inputs that had failed."""
    path = FeaturePath(inputs, record.step, record.phase, dynamics, zone_of_times(record.zone))
    first, last = np.concatenate([g.first for g in groups]), np.concatenate([g.last for g in groups])
    x, means, stride = np.zeros((len(first), dynamics.width(len(inputs)) + 1)), [], _stride(record)
    times, readings = record.times[: last.max() + 1], record.readings[: last.max() + 1]
    for rows in blocks(len(times)):
        features = path.feed(times[rows], readings[rows])
        means.append(features.means[-rows.start % stride :: stride])
        inside = np.flatnonzero((first < rows.stop) & (last >= rows.start))
        starts, stops = (
            np.maximum(first[inside] - rows.start, 0),
            np.minimum(last[inside] + 1, rows.stop) - rows.start,
        )
        values = np.column_stack([features.values, (features.checked.faults > 0).mean(axis=1)])
        x[inside] += values[starts]
        for row, start, stop in np.column_stack([inside, starts, stops])[stops - starts > 1]:
            x[row] += values[start + 1 : stop].sum(axis=0)
    x /= (last + 1 - first)[:, None]
    return np.split(x, np.cumsum([len(group) for group in groups])[:-1]), np.concatenate(means)
