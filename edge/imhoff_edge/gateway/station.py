"""One sensor of a gateway: the model that it serves, and perhaps another in shadow."""

import logging
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from imhoff_edge.durations import SECOND
from imhoff_edge.gateway.lineup import Post
from imhoff_edge.gateway.runner import Runner
from imhoff_edge.gateway.status import Estimate, SensorStatus
from imhoff_edge.model.manifest import Model
from imhoff_edge.path.quality import Quality, Reason
from imhoff_edge.store.history import Column, Kind

log = logging.getLogger(__name__)

KINDS: tuple[Kind, ...] = ("estimate", "lower", "upper", "quality", "drift", "shadow", "shadow_id")
INFLUENCE_EVERY = 5 * SECOND
_DRIFT = Reason.DRIFT.value


class Crew(NamedTuple):
    served: Runner
    shadow: Runner | None

    @property
    def runners(self) -> list[Runner]:
        return [runner for runner in self if runner]


def columns_of(post: Post) -> list[Column]:
    """What `recorded` gives."""
    return [(kind, post.name) for kind in KINDS]


def recorded(sensor: SensorStatus) -> tuple[float, ...]:
    """A bad estimate is recorded as NaN, and not as the numbers that were held."""
    served, shadow = sensor.served, sensor.shadow
    numbers = (served.value, served.lower, served.upper) if served.quality else (math.nan,) * 3
    second = (shadow.value, short_id(shadow.model)) if shadow and shadow.quality else (math.nan,) * 2
    return *numbers, served.quality, bool(served.reasons & _DRIFT), *second


def short_id(model: Model) -> int:
    """Small enough for a mean of many copies to be exact."""
    return int(model.id[:6], 16)


class Station:
    def __init__(self, post: Post, crew: Crew, explains: bool) -> None:
        self.post, self.crew, self._explains = post, crew, explains
        self._influence: tuple[float, ...] = ()
        self._explained_at = -math.inf
        self._logged: int | None = None

    def status(self, reasons: int) -> SensorStatus:
        """Before the first poll."""
        estimate = self.crew.served.estimate
        estimate = estimate._replace(reasons=estimate.reasons | reasons)
        return SensorStatus(self.post.name, self.post.settings, estimate)

    def feed(self, time: int, values: Sequence[float], reasons: int) -> SensorStatus:
        served, shadow = self.crew
        estimate = served.feed(time, values, reasons)
        if estimate.quality != self._logged:
            self._log(estimate)
        if self._explains and abs(time - self._explained_at) >= INFLUENCE_EVERY:
            self._influence, self._explained_at = tuple(served.sensor.influence().tolist()), time
        second = shadow.feed(time, values, reasons) if shadow else None
        return SensorStatus(self.post.name, self.post.settings, estimate, second, self._influence)

    def relieve(self, crew: Crew, polls: Iterable[tuple[int, Sequence[float]]]) -> None:
        """`polls` are the latest, which the new crew may have missed while it was made ready."""
        for runner in crew.runners:
            for time, values in polls:
                if time > (runner.sensor.last_time or 0):
                    runner.feed(time, values, 0)
        if crew.served is not self.crew.served:
            crew.served.hold(self.crew.served.estimate)
            log.info("%r is served by model %s.", self.post.name, crew.served.model.id)
        if crew.shadow is not self.crew.shadow:
            log.info(
                "%r has in shadow: %s.", self.post.name, crew.shadow.model.id if crew.shadow else "no model"
            )
        self.crew, self._explained_at = crew, -math.inf

    def _log(self, estimate: Estimate) -> None:
        self._logged = estimate.quality
        quality = Quality(estimate.quality)
        if quality == Quality.GOOD:
            log.info("%r is good.", self.post.name)
        else:
            log.warning("%r is %s: %s.", self.post.name, quality.name.lower(), Reason(estimate.reasons).words)
