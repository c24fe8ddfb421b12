"""Timing one call: a command in a process of its own, or a function in this one."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

QUICK = 3.0  # Seconds. A call shorter than this is made three times, and the fastest counts.
# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    mebibytes: float = 0

    def __str__(self) -> str:
        time = f"{self.seconds:.2g} s" if self.seconds < 10 else f"{self.seconds:.0f} s"
        return f"{time}, {self.mebibytes:,.0f} MiB" if self.mebibytes else time


def _best(once: Callable[[], Cost]) -> Cost:
    first = once()
    return first if first.seconds > QUICK else min(first, once(), once())


def command(folder: Path, line: str) -> Cost:
    """`line` follows `python`. The memory is the peak resident size."""
    words = [sys.executable, "-c", _LAUNCHER, *line.split()]
    return _best(lambda: Cost(*map(float, subprocess.check_output(words, cwd=folder).split())))


def single(call: Callable[[], object]) -> Cost:
    """For a call whose repeats would come from a cache."""
    began = time.perf_counter()
    call()
    return Cost(time.perf_counter() - began)


def function(call: Callable[[], object]) -> Cost:
    return _best(lambda: single(call))
