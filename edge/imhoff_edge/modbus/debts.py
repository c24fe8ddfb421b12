"""The replies that a unit may still send, so that a late one is never taken for another.

An RTU reply names no request, and neither does one that has passed a careless TCP converter. But a unit
answers in order. So a reply settles the oldest request that it could belong to, and all before that one.
It is known to answer the newest request only if no older one of the same function and length is owed.
"""

import time
from collections import deque
from collections.abc import Sequence

from imhoff_edge.modbus.frames import EXCEPTION, FUNCTIONS
from imhoff_edge.modbus.reads import Read

FORGOTTEN_AFTER = 60.0  # Seconds past its timeout, by when a reply is taken to be lost for good.


class Debts:
    def __init__(self) -> None:
        self._owed: deque[tuple[int, int, float]] = deque()

    def __len__(self) -> int:
        return len(self._owed)

    def add(self, read: Read, timeout: float) -> None:
        self._owed.append((FUNCTIONS[read.table], read.size, time.monotonic() + timeout + FORGOTTEN_AFTER))

    def settle(self, reply: bytes) -> bool:
        """Whether the reply could belong to any request. An exception has no length to tell it by."""
        for index, (function, size, _) in enumerate(self._owed):
            if reply[1] == function | EXCEPTION or (reply[1] == function and len(reply) == 3 + 2 * size):
                for _ in range(index + 1):
                    self._owed.popleft()
                return True
        return False

    def marker(self, read: Read, usual: Sequence[Read]) -> Read | None:
        """None if `read` is safe to send. Else a read to send first, whose reply proves the old ones gone.

        It starts where the longest of the `usual` reads does, and has a length that none of them has.
        """
        while self._owed and self._owed[0][2] < time.monotonic():
            self._owed.popleft()
        owed = [(function, size) for function, size, _ in self._owed]
        if (shape := (FUNCTIONS[read.table], read.size)) not in owed:
            return None
        table, start, end = max(usual, key=lambda usual: usual.size)
        taken = {size for _, size in owed[: owed.index(shape)]} | {usual.size for usual in usual}
        # Even lengths come first, since some devices refuse to send half of a float.
        sizes = sorted(set(range(1, 126)) - taken, key=lambda size: (size > end - start, size % 2, size))
        size = sizes[0] if sizes else 1
        start = min(start, 0x10000 - size)
        return Read(table, start, start + size)
