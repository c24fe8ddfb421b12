"""Reading every bus at once, each on a thread of its own, so that none can hold up another."""

import math
import threading
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from imhoff_edge.gateway.clock import steady
from imhoff_edge.modbus.bus import Bus
from imhoff_edge.modbus.codec import Reading

_UNREAD = Reading(math.nan, "its device has not answered yet")


class Poller:
    """A bus that is slower than the polls gives its latest readings, until they are a whole sweep old."""

    def __init__(self, buses: Sequence[Bus]) -> None:
        self._orders: dict[Bus, SimpleQueue[bool]] = {bus: SimpleQueue() for bus in buses}
        self._done: SimpleQueue[Bus] = SimpleQueue()
        self._busy: set[Bus] = set()
        self._awaited: set[Bus] = set()
        self._began = 0.0
        self._latest = {name: (_UNREAD, -math.inf) for bus in buses for name in bus.names}
        self.threads = [threading.Thread(target=self._run, args=[b], name="bus", daemon=True) for b in buses]
        for thread in self.threads:
            thread.start()

    def begin(self) -> None:
        """Start a sweep on each bus that has finished its last."""
        while self._busy and not self._done.empty():
            self._busy.discard(self._done.get())
        self._began, self._awaited = steady(), self._orders.keys() - self._busy
        self._busy |= self._awaited
        for bus in self._awaited:
            self._orders[bus].put(True)

    def wait(self, until: float) -> bool:
        """Whether the sweeps that `begin` started are over."""
        with suppress(Empty):
            while self._awaited:
                bus = self._done.get(timeout=max(until - steady(), 0))
                self._busy.discard(bus)
                self._awaited.discard(bus)
        return not self._awaited

    def readings(self) -> dict[str, Reading]:
        readings = {}
        for bus in self._orders:
            oldest = self._began - bus.longest_sweep
            for name in bus.names:
                reading, at = self._latest[name]
                readings[name] = reading if at >= oldest or reading.fault else _UNREAD
        return readings

    def close(self) -> None:
        for orders in self._orders.values():
            orders.put(False)

    def _run(self, bus: Bus) -> None:
        while self._orders[bus].get():
            asked = steady()
            for readings in bus.sweep():
                self._latest.update({name: (reading, asked) for name, reading in readings.items()})
                asked = steady()
            self._done.put(bus)
        bus.client.close()
