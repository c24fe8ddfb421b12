"""One model at work on a gateway: its place among the readings, its saved state and its last estimate."""

import logging
import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from functools import partial

import numpy as np

from imhoff_edge.arrays import Floats, Ints
from imhoff_edge.gateway.lineup import Post
from imhoff_edge.gateway.status import Estimate
from imhoff_edge.model.manifest import Model
from imhoff_edge.path.lab import LabResult
from imhoff_edge.path.quality import Quality, Reason
from imhoff_edge.path.sensor import Sensor, default_stale_after
from imhoff_edge.settings.records import Settings
from imhoff_edge.store.history import Column

log = logging.getLogger(__name__)

Results = Mapping[str, Sequence[LabResult]]
"""By target."""

_HELD = struct.Struct("<4dq")
_BAD, _UNCERTAIN, _CLOCK = Quality.BAD.value, Quality.UNCERTAIN.value, Reason.CLOCK.value


class Runner:
    def __init__(self, model: Model, post: Post, settings: Settings, zone: tzinfo | None) -> None:
        stale_after = post.settings.stale_after or default_stale_after(model.step, settings.poll)
        self._fresh = partial(Sensor, model, post.settings.backend or "flat", zone, stale_after)
        self.model, self.sensor = model, self._fresh()
        self.columns: list[Column] = [("input", item.name) for item in model.inputs]
        self._places = [list(settings.inputs).index(item.name) for item in model.inputs]
        self._prefix = f"{post.settings.address}/{model.id}/"
        self._uses_clock = bool(model.dynamics.cycles.size)
        median, unstarted = model.target.median, Reason.INPUTS_LOST | Reason.WARMING_UP
        self.estimate = Estimate(model, median, median, median, 0.0, None, _BAD, unstarted.value)

    def feed(self, time: int, values: Sequence[float], reasons: int) -> Estimate:
        """`values` has every input of the gateway, and `reasons` are the gateway's own."""
        if (last := self.sensor.last_time) is not None and last >= time:
            self.sensor.step_clock(time - 1 - last)
        out = self.sensor.feed(np.array([time], np.int64), np.array([[values[i] for i in self._places]]))
        quality, faults = out.quality.item(), tuple(out.faults[0].tolist())
        if reasons & _CLOCK and self._uses_clock:
            quality = min(quality, _UNCERTAIN)
        reasons |= out.reasons.item()
        if quality == _BAD:
            self.estimate = self.estimate._replace(quality=quality, reasons=reasons, faults=faults)
        else:
            value, lower, upper = out.value.item(), out.lower.item(), out.upper.item()
            correction = value - out.raw.item()
            self.estimate = Estimate(
                self.model, value, lower, upper, correction, time, quality, reasons, faults
            )
        return self.estimate

    def set_results(self, results: Results, now: int) -> None:
        oldest = min(now, self.sensor.last_time or now) - self.sensor.memory
        self.sensor.set_results(r for r in results.get(self.model.target.name, ()) if r.end > oldest)

    def replay(self, history: Iterable[tuple[Ints, Floats]]) -> None:
        for times, values in history:
            self.sensor.feed(times, values)

    def hold(self, other: Estimate) -> None:
        """Take over the numbers that a PLC has been reading, in case this model's first estimate is bad."""
        self.estimate = other._replace(model=self.model)

    def step_clock(self, jump: int) -> None:
        self.sensor.step_clock(jump)
        if self.estimate.sound_at is not None:
            self.estimate = self.estimate._replace(sound_at=self.estimate.sound_at + jump)

    def snapshot(self) -> dict[str, bytes]:
        parts, last = self.sensor.snapshot(), self.estimate
        if last.sound_at is not None:
            parts["held"] = zlib.compress(
                _HELD.pack(last.value, last.lower, last.upper, last.correction, last.sound_at)
            )
        return {self._prefix + name: data for name, data in parts.items()}

    def restore(self, snapshot: Mapping[str, bytes]) -> None:
        """With no sound state of its own among these parts, it stays as it is."""
        parts = {
            k.removeprefix(self._prefix): data for k, data in snapshot.items() if k.startswith(self._prefix)
        }
        try:
            if held := parts.pop("held", None):
                value, lower, upper, correction, sound_at = _HELD.unpack(zlib.decompress(held))
                self.estimate = self.estimate._replace(
                    value=value, lower=lower, upper=upper, correction=correction, sound_at=sound_at
                )
            if parts:
                self.sensor.restore(parts)
        except (ValueError, zlib.error, struct.error):  # Another version may lay the state out otherwise.
            self.sensor = self._fresh()
            log.warning("The saved state of model %s is damaged. It is worked out again.", self.model.id)
