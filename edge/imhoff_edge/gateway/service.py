"""A gateway in service: it polls by its own clock until it is told to stop."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from imhoff_edge.durations import SECOND, format_duration
from imhoff_edge.gateway.clock import Clock, plant_zone, steady, system_time
from imhoff_edge.gateway.core import Gateway
from imhoff_edge.gateway.lineup import find_posts
from imhoff_edge.gateway.poller import Poller
from imhoff_edge.gateway.process import Stop, notify
from imhoff_edge.gateway.servers import Servers, require_alive
from imhoff_edge.modbus.bus import find_buses
from imhoff_edge.settings.records import Settings
from imhoff_edge.store.folder import locked

log = logging.getLogger(__name__)

# In seconds:
GLANCE = 0.5  # Between looks at whether to stop.
LOOK_EVERY = 1.0  # At the state folder.
SHORTEST_STALL = 3.0
FIRST_WAIT = 2.0  # For devices that are slow to connect.
WAITING_SHARE = 0.8  # Of a poll. A bus that takes longer is not waited for.


def serve(settings: Settings, stop: Stop) -> None:
    posts = find_posts(settings)
    with suppress(OSError):  # The recorder says so, and keeps trying.
        settings.state_dir.mkdir(parents=True, exist_ok=True)
    with ExitStack() as opened:
        opened.enter_context(locked(settings.state_dir, f"Another gateway is using {settings.state_dir}."))
        gateway = Gateway(settings, posts, partial(plant_zone, settings))
        opened.push(lambda error, *_: gateway.close(save=not error))
        servers = Servers(gateway, opened)
        for sensor in gateway.status.sensors:
            log.info(
                "%r is at address %d, from model %s.",
                sensor.name,
                sensor.settings.address,
                sensor.served.model.id,
            )
        clock = Clock(*_clocks(), gateway.saved_time)
        gateway.warm(clock.read(*_clocks())[0])
        poller = Poller(find_buses(settings.devices, settings.inputs))
        opened.callback(poller.close)
        loop = _Loop(
            gateway, poller, clock, stop, [*servers.threads, *poller.threads, gateway.recorder.thread]
        )
        log.info("Polling every %s.", format_duration(settings.poll))
        loop.poll(steady(), FIRST_WAIT)
        loop.threads.append(opened.enter_context(_looking(gateway)))
        notify("READY=1")
        loop.run()
        notify("STOPPING=1")
    log.info("Stopped.")


class _Loop:
    def __init__(
        self, gateway: Gateway, poller: Poller, clock: Clock, stop: Stop, threads: list[threading.Thread]
    ) -> None:
        self._gateway, self._poller, self._clock, self._stop = gateway, poller, clock, stop
        self.threads = threads
        self._period = gateway.settings.poll / SECOND
        self._tended = steady()

    def run(self) -> None:
        due = steady() + self._period
        while self._goes_on(now := steady()):
            if now < due:
                time.sleep(min(due - now, GLANCE))
                continue
            self.poll(now)
            due = self._period + (due if now - due < self._period else now)  # No rush to catch up.

    def poll(self, began: float, least_wait: float = 0) -> None:
        self._poller.begin()
        now, until = began, began + max(WAITING_SHARE * self._period, least_wait)
        while now < until and not self._poller.wait(min(until, now + GLANCE)):
            if not self._goes_on(now := steady()):
                return
        moment, step = self._clock.read(*_clocks())
        if step:
            self._gateway.step_clock(step)
        stalls_at = began + least_wait + max(3 * self._period, SHORTEST_STALL)
        self._gateway.poll(moment, self._poller.readings(), stalls_at, self._clock.in_doubt)

    def _goes_on(self, now: float) -> bool:
        """Only this thread feeds the watchdog, so a poll that hangs has the gateway restarted."""
        if now - self._tended >= 1:
            self._tended = now
            require_alive(self.threads)
            notify("WATCHDOG=1")
        return not self._stop


def _clocks() -> tuple[int, int]:
    return system_time(), round(steady() * SECOND)


@contextmanager
def _looking(gateway: Gateway) -> Iterator[threading.Thread]:
    closing = threading.Event()

    def look() -> None:
        while not closing.wait(LOOK_EVERY):
            gateway.look()

    thread = threading.Thread(target=look, name="keeper", daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        closing.set()
