"""A gateway between its readings and its registers. Time and readings come from outside."""

import logging
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, tzinfo

from imhoff_edge.durations import SECOND
from imhoff_edge.gateway.clock import local_zone, steady, system_time
from imhoff_edge.gateway.keeper import Keeper
from imhoff_edge.gateway.lineup import Post
from imhoff_edge.gateway.registers import Image
from imhoff_edge.gateway.runner import Results, Runner
from imhoff_edge.gateway.station import Station, columns_of, recorded
from imhoff_edge.gateway.status import Status
from imhoff_edge.modbus.codec import Reading
from imhoff_edge.model.manifest import Model
from imhoff_edge.path.quality import Reason
from imhoff_edge.settings.records import Settings
from imhoff_edge.store.history import Column
from imhoff_edge.store.recorder import Recorder

log = logging.getLogger(__name__)

POLLS_KEPT = 200  # For a new model to catch up on.
_STORE_FAULT, _CLOCK = Reason.STORE_FAULT.value, Reason.CLOCK.value


class Gateway:
    """Any thread may use `settings`, `zone`, `status`, `now`, `image.contact` and `recorder.history`."""

    def __init__(
        self,
        settings: Settings,
        posts: Sequence[Post],
        zone_of: Callable[[Model], tzinfo | None],
        simulated: bool = False,
    ) -> None:
        self.settings, self._simulated = settings, simulated
        bases = [post.base for post in posts]
        self.zone = (zone_of(bases[0]) or UTC) if simulated else local_zone(settings, bases)
        self._standing = Reason.SIMULATED.value if simulated else 0
        columns: list[Column] = [("input", name) for name in settings.inputs]
        columns += [column for post in posts for column in columns_of(post)]
        self.recorder = Recorder(settings.state_dir, columns, settings.store.keep)
        self.keeper = Keeper(settings, self.recorder, zone_of)
        self.keeper.read_ledger()
        snapshot = self.recorder.load_snapshot()
        self._stations = {
            post: Station(post, self.keeper.first_crew(post, snapshot), explains=bool(settings.web))
            for post in posts
        }
        self._results: Results | None = None
        self._polls: deque[tuple[int, list[float]]] = deque(maxlen=POLLS_KEPT)
        self._failed: dict[str, int] = {}
        self._warmed_to = 0
        self._started = self._flushed = steady()
        sensors = tuple(station.status(self._standing) for station in self._stations.values())
        first = Status(None, 0, {}, sensors, self._store_fault, simulated, self._started, float("inf"))
        self.image = Image(first, settings.serve.order)

    @property
    def status(self) -> Status:
        return self.image.status.current()

    def now(self) -> int:
        """The time, carried on from the last poll. Simulated time stands still between ticks."""
        if (status := self.image.status).time is None:
            return system_time()
        since = 0 if self._simulated else round((steady() - status.made_at) * SECOND)
        return status.time + since + 1

    @property
    def saved_time(self) -> int | None:
        """Before the first poll: when the saved state was made."""
        return max(filter(None, (runner.sensor.last_time for runner in self._runners())), default=None)

    def warm(self, now: int) -> None:
        """Before the first poll, give a state to each model that found none saved."""
        self._warmed_to = now
        for runner in self._runners():
            self.keeper.warm(runner, now)

    def look(self) -> None:
        """Make new lab results and models ready for the next poll. One other thread may call it."""
        self.keeper.look(lambda: self.image.status.time or self._warmed_to)

    def poll(self, time: int, readings: Mapping[str, Reading], stalls_at: float, doubt: bool = False) -> None:
        """`doubt` is about the clock. With no other poll by `stalls_at`, the blocks turn bad."""
        self._take_what_is_ready(time)
        self._note_failures(time, readings)
        values = [readings[name].value for name in self.settings.inputs]
        fault = self._store_fault
        reasons = self._standing | _STORE_FAULT * bool(fault) | _CLOCK * doubt
        sensors = tuple([station.feed(time, values, reasons) for station in self._stations.values()])
        polls, now = self.image.status.polls + 1, steady()
        self.recorder.add(time, sum(map(recorded, sensors), tuple(values)))
        self.image.status = Status(
            time, polls, readings, sensors, fault, self._simulated, now, stalls_at, self._failed
        )
        self._polls.append((time, values))
        # Soon after a start it saves sooner, so that even a short life leaves something behind.
        due = min(self.settings.store.flush_every / SECOND, max(self._flushed - self._started, 1))
        if now - self._flushed >= due or self.recorder.full:
            self.flush()

    def step_clock(self, jump: int) -> None:
        for runner in self._runners():
            runner.step_clock(jump)
        self._polls.clear()
        self._failed = {name: since + jump for name, since in self._failed.items()}
        self._results = None
        self.flush()

    def flush(self) -> None:
        self._flushed = steady()
        self.recorder.flush({k: data for runner in self._runners() for k, data in runner.snapshot().items()})

    def close(self, save: bool = True) -> None:
        """After an error in mid-poll the state is not to be trusted, and should not be saved."""
        if save and self.image.status.polls:
            self.flush()
        self.recorder.close()

    @property
    def _store_fault(self) -> str:
        return self.recorder.fault or self.keeper.fault

    def _runners(self) -> list[Runner]:
        return [runner for station in self._stations.values() for runner in station.crew.runners]

    def _take_what_is_ready(self, time: int) -> None:
        while self.keeper.reliefs:
            post, crew = self.keeper.reliefs.popleft()
            self._stations[post].relieve(crew, self._polls)
            self._results = None
        if (results := self.keeper.results) is not self._results and results is not None:
            self._results = results
            for runner in self._runners():
                runner.set_results(results, time)

    def _note_failures(self, time: int, readings: Mapping[str, Reading]) -> None:
        failed = {name: reading.fault for name, reading in readings.items() if reading.fault}
        if failed.keys() != self._failed.keys():
            for name in failed.keys() - self._failed.keys():
                log.warning("The input %r has failed: %s", name, failed[name])
            for name in self._failed.keys() - failed.keys():
                log.info("The input %r is back.", name)
            self._failed = {name: self._failed.get(name, time) for name in failed}
