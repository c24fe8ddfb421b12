"""What other processes leave in the state folder: lab results and installed models.

All that may wait for a disk or take long is done here, so that the poll loop only takes what is ready.
"""

import logging
from collections import deque
from collections.abc import Callable, Mapping
from datetime import tzinfo

from imhoff_edge.durations import WEEK
from imhoff_edge.gateway.lineup import Lineup, Post, load_lineup
from imhoff_edge.gateway.runner import Results, Runner
from imhoff_edge.gateway.station import Crew
from imhoff_edge.model.manifest import Model
from imhoff_edge.path.lab import LabResult
from imhoff_edge.settings.records import Settings
from imhoff_edge.store.database import StoreError
from imhoff_edge.store.ledger import Ledger
from imhoff_edge.store.recorder import Recorder
from imhoff_edge.store.shelf import Shelf

log = logging.getLogger(__name__)


class Keeper:
    """`results` is None while the ledger has never been read, so that nothing seems withdrawn."""

    def __init__(
        self, settings: Settings, recorder: Recorder, zone_of: Callable[[Model], tzinfo | None]
    ) -> None:
        self._settings, self._recorder, self._zone_of = settings, recorder, zone_of
        self._ledger, self._shelf = Ledger(settings.state_dir), Shelf(settings.state_dir)
        self._stamp = self._shelf.stamp()
        self._crews: dict[Post, Crew] = {}
        self._faults: dict[Post | None, str] = {}
        self.results: Results | None = None
        self.reliefs: deque[tuple[Post, Crew]] = deque()
        self.fault = ""

    def first_crew(self, post: Post, snapshot: Mapping[str, bytes]) -> Crew:
        lineup = load_lineup(post, self._settings)
        self._note(post, lineup.fault)
        self._crews[post] = crew = self._crew(post, lineup, {})
        for runner in crew.runners:
            runner.restore(snapshot)
        return crew

    def warm(self, runner: Runner, now: int) -> None:
        """Work out a model's filters and lab correction from the stored readings and results."""
        if runner.sensor.last_time is None:
            runner.set_results(self.results or {}, now)
            runner.replay(self._recorder.history(runner.columns, now - runner.sensor.memory, now))

    def read_ledger(self) -> None:
        try:
            if self._ledger.refresh() or self.results is None:
                results: dict[str, list[LabResult]] = {}
                for entry in self._ledger.entries():
                    if not entry.withdrawn:
                        results.setdefault(entry.target, []).append(entry.result)
                self.results = results
            self._note(None, "")
        except StoreError as error:
            self._note(None, str(error))

    def look(self, now: Callable[[], int]) -> None:
        """`now` gives the time of the latest poll."""
        self._remember(now(), [runner for crew in self._crews.values() for runner in crew.runners])
        if self._stamp == (stamp := self._shelf.stamp()):
            return
        self._stamp = stamp
        for post, old in self._crews.items():
            lineup = load_lineup(post, self._settings)
            self._note(post, lineup.fault)
            running = {runner.model.id: runner for runner in old.runners}
            if lineup.latest and (crew := self._crew(post, lineup, running)) != old:
                self._remember(now(), [r for each in (crew, *self._crews.values()) for r in each.runners])
                for runner in set(crew.runners) - set(old.runners):
                    self.warm(runner, until := now())
                    runner.replay(self._recorder.history(runner.columns, until + 1, now()))
                self._crews[post] = crew
                self.reliefs.append((post, crew))

    def _remember(self, now: int, runners: list[Runner]) -> None:
        """Hold only the results that can still matter, so that memory does not grow with the years."""
        oldest = now - max(runner.sensor.memory for runner in runners)
        if not self._ledger.since <= oldest <= self._ledger.since + 2 * WEEK:
            self._ledger = Ledger(self._settings.state_dir, since=oldest - WEEK)
        self.read_ledger()

    def _crew(self, post: Post, lineup: Lineup, running: dict[str, Runner]) -> Crew:
        def runner(model: Model) -> Runner:
            return running.pop(model.id, None) or Runner(model, post, self._settings, self._zone_of(model))

        return Crew(runner(lineup.served), runner(lineup.shadow) if lineup.shadow else None)

    def _note(self, about: Post | None, fault: str) -> None:
        if fault != self._faults.get(about, ""):
            if fault:
                log.error("The gateway goes on without this: %s", fault)
            self._faults[about] = fault
            self.fault = next(filter(None, self._faults.values()), "")
