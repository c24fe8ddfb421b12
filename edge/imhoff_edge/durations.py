"""Lengths of time. Everywhere in Imhoff a time or a duration is a whole number of milliseconds."""

import re
from typing import NewType

from imhoff_edge.errors import InputError

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
LONGEST = 36_500 * DAY

Duration = NewType("Duration", int)
"""Milliseconds. A settings field of this type is written as text, such as "15min"."""

_SPELLINGS = {
    DAY: ("d", "day", "days"),
    HOUR: ("h", "hr", "hrs", "hour", "hours"),
    MINUTE: ("min", "m", "mins", "minute", "minutes"),
    SECOND: ("s", "sec", "secs", "second", "seconds"),
    1: ("ms",),
    WEEK: ("w", "week", "weeks"),
}
_UNITS = {name: length for length, names in _SPELLINGS.items() for name in names}
_PART = r"(\d{1,12}(?:\.\d+)?)\s*([a-z]+)\s*"


def parse_duration(text: object) -> Duration:
    """Read `90s`, `1.5 h` or `1h 30min`."""
    words = str(text).strip().lower()
    if words == "0":
        return Duration(0)
    parts = re.findall(_PART, words)
    if not re.fullmatch(f"(?:{_PART})+", words) or any(unit not in _UNITS for _, unit in parts):
        raise InputError(f'{text!r} is not a length of time. Give a number and a unit, as in "30s" or "24h".')
    length = round(sum(float(number) * _UNITS[unit] for number, unit in parts))
    if length > LONGEST:
        raise InputError(f"{text!r} is longer than 100 years.")
    return Duration(length)


def format_duration(length: int) -> str:
    """Write a duration exactly, in the largest unit that divides it."""
    unit = next(unit for unit in _SPELLINGS if length % unit == 0 and (length or unit == SECOND))
    return f"{length // unit}{_SPELLINGS[unit][0]}"
