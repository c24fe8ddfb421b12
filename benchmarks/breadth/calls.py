"""Timing one call: a command in a process of its own, or a function in this one."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

QUICK = 3.0  # Seconds. A call shorter than this is made three times, and the fastest counts.


class Cost(NamedTuple):
    seconds: float
    mebibytes: float = 0

    def __str__(self) -> str:
        time = f"{self.seconds:.{2 if self.seconds < 1 else 1 if self.seconds < 20 else 0}f} s"
        return f"{time}, {self.mebibytes:,.0f} MiB" if self.mebibytes else time


def _best(once: Callable[[], Cost]) -> Cost:
    first = once()
    return first if first.seconds > QUICK else min(first, once(), once())


def command(folder: Path, line: str) -> Cost:
    """`line` follows `python`. The memory is the peak resident size."""

    def once() -> Cost:
        began = time.perf_counter()
        child = subprocess.Popen([sys.executable, *line.split()], cwd=folder, stdout=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            sys.exit(f"{line} failed")
        return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024)

    return _best(once)


def function(call: Callable[[], object]) -> Cost:
    def once() -> Cost:
        began = time.perf_counter()
        call()
        return Cost(time.perf_counter() - began)

    return _best(once)
