"""The gateway's time: the system's, but carried on by a clock that never steps."""

import logging
import sys
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo

from imhoff_edge.durations import DAY, MINUTE, SECOND
from imhoff_edge.model.manifest import Model
from imhoff_edge.path.clock import find_zone
from imhoff_edge.settings.records import Settings

log = logging.getLogger(__name__)

PATIENCE = 10 * MINUTE
EARLIEST = 19_723 * DAY  # 2024. A clock that says less has never been set.


def steady() -> float:
    """Seconds since the machine started. They go on through a suspension, and never step."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


def system_time() -> int:
    return round(time.time() * SECOND)


class Clock:
    """A step back, or a leap of over a day, is followed only once the system has kept to it for a while.

    `saved` is the time of the saved state. A Pi has no clock battery, so it wakes at or before that time,
    and its first step forward is no step at all: it is the length of the power cut.
    """

    def __init__(self, wall: int, uptime: int, saved: int | None = None) -> None:
        behind = saved is not None and wall <= saved
        self._last = max(wall - 1, saved or 0)
        self._offset = self._last + 1 - uptime
        self._waking = saved is not None and (behind or uptime < PATIENCE)
        self._started = self._agreed = uptime
        self.in_doubt = False

    def read(self, wall: int, uptime: int) -> tuple[int, int]:
        """The time, and by how much it has stepped since the last reading with no time passing."""
        own = uptime + self._offset
        lead, step = wall - own, 0
        waking = self._waking and uptime - self._started < PATIENCE
        follow = uptime - self._agreed > PATIENCE or (lead > 0 and (lead < DAY or waking or own < EARLIEST))
        if abs(lead) > 2 * SECOND and follow:
            log.warning("The system's clock has stepped by %+.0f s.", lead / SECOND)
            self._offset += lead
            own, step, self._waking = wall, 0 if waking and lead > 0 else lead, False
        if agreed := abs(wall - own) <= 2 * SECOND:
            self._agreed = uptime
        self.in_doubt = not agreed or own < EARLIEST
        self._last = max(own, self._last + step + 1)
        return self._last, step


class _SystemZone(tzinfo):
    def fromutc(self, moment: datetime) -> datetime:
        return moment.replace(tzinfo=UTC).astimezone()

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        return moment.replace(tzinfo=None).astimezone().utcoffset() if moment else None

    def tzname(self, moment: datetime | None) -> str | None:
        return moment.replace(tzinfo=None).astimezone().tzname() if moment else None

    def dst(self, moment: datetime | None) -> None:
        return None


def plant_zone(settings: Settings, model: Model) -> tzinfo:
    """The zone that the model records; else that of the settings; else the system's."""
    name = model.zone or settings.timezone
    return find_zone(name) if name else _SystemZone()


def local_zone(settings: Settings, models: Sequence[Model]) -> tzinfo:
    """The zone in which people give times. A historian's UTC or fixed offset says nothing about that."""
    places = (model.zone for model in models if model.zone and "/" in model.zone and "Etc/" not in model.zone)
    name = settings.timezone or next(places, None)
    return find_zone(name) if name else _SystemZone()
