"""The plant's clock. Times are UTC where a zone is known, and otherwise the wall clock read as if UTC."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from imhoff_edge.arrays import Floats, Ints
from imhoff_edge.durations import DAY, MINUTE, SECOND, WEEK
from imhoff_edge.errors import InputError

_FIRST_MONDAY = 4 * DAY
_CLOCKS_CHANGE_ON = 30 * MINUTE
_EPOCH = datetime.fromisoformat("1970-01-01T00:00Z")


def find_zone(name: str) -> tzinfo:
    """A zone by its IANA name, or a fixed offset such as `+01:00`."""
    try:
        if offset := re.fullmatch(r"([+-])(\d\d):?(\d\d)", name):
            length = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
            return timezone(-length if offset[1] == "-" else length)
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f'{name!r} is not a time zone. Give a name such as "Europe/Berlin".') from None


def zone_of_times(name: str | None, trained_in: str | None = None) -> tzinfo | None:
    """Times that name no zone are the wall clock already. Others are read in a model's own zone first."""
    return find_zone(trained_in or name) if name else None


def local(moment: int, zone: tzinfo) -> datetime:
    return (_EPOCH + timedelta(milliseconds=moment)).astimezone(zone)


@lru_cache(maxsize=8)
def utc_offset(time: int, zone: tzinfo) -> int:
    offset = local(time, zone).utcoffset() or timedelta()
    return round(offset.total_seconds()) * SECOND


def standard_offset(zone: tzinfo | None) -> int:
    """The offset without summer time. It is taken in a fixed year, so that steps never move."""
    january, july = 20_100 * DAY, 20_280 * DAY
    return min(utc_offset(january, zone), utc_offset(july, zone)) if zone else 0


def week_seconds(times: Ints, zone: tzinfo | None) -> Floats:
    """Local seconds since Monday 00:00, for sorted times."""
    if zone:
        times = times + _offsets(times, zone)
    return (times - _FIRST_MONDAY) % WEEK / SECOND


def _offsets(times: Ints, zone: tzinfo) -> Ints:
    """Ask the zone only at the ends of spans too short to hold two clock changes."""
    first, last = (int(time) - int(time) % _CLOCKS_CHANGE_ON for time in (times[0], times[-1]))
    if last - first < WEEK and (offset := utc_offset(first, zone)) == utc_offset(last, zone):
        return np.full(len(times), offset)
    half = len(times) // 2
    return np.concatenate([_offsets(times[:half], zone), _offsets(times[half:], zone)])
