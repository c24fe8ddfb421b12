"""sensor.toml: what to read, what to estimate, and how."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from imhoff.plant_files.options import LabOptions, ReadOptions
from imhoff_edge.durations import Duration
from imhoff_edge.records import read_toml

if TYPE_CHECKING:
    from imhoff.plant_files import Plant


@dataclass(frozen=True)
class SensorSettings:
    files: tuple[Path, ...]
    target: str
    inputs: tuple[str, ...] = ()
    """With none given, every other numeric series is a candidate."""
    exclude: tuple[str, ...] = ()
    model: str = "auto"
    select: Literal["pca"] | None = None
    solution: float | None = None
    """A place on a wavelet network's Pareto front, from 0, the best trend, to 1, the best error density."""
    seed: int = 0
    step: Duration | None = None
    max_size: int | None = None
    limit: float | None = None
    """The consent limit, at which the report counts hits and misses."""
    read: ReadOptions = field(default_factory=ReadOptions)
    lab: LabOptions = field(default_factory=LabOptions)

    def read_plant(self) -> "Plant":
        from imhoff.plant_files import read_plant

        return read_plant(self.files, self.read)


def load_settings(path: Path) -> SensorSettings:
    return read_toml(SensorSettings, path)
