"""A trained soft sensor: everything that the path of a sample needs, and what is known about it."""

from dataclasses import dataclass
from typing import Literal

from imhoff_edge.arrays import Floats
from imhoff_edge.model.blocks import Chain
from imhoff_edge.model.dynamics import Dynamics

Status = Literal["usable", "not proven", "not usable"]


@dataclass(frozen=True)
class Target:
    name: str
    unit: str
    median: float
    low: float  # A lab result outside low..high is implausible.
    high: float


@dataclass(frozen=True)
class Input:
    """A probe, with the limits learnt for it in training."""

    name: str
    unit: str
    median: float  # The stand-in for a lost reading.
    low: float  # The training range.
    high: float
    weight: float  # Its share of what the model knows. The weights sum to 1.


@dataclass(frozen=True)
class Verdict:
    """How the model did on rows that no choice was made on. The errors are RMSE, in the target's unit."""

    status: Status
    summary: str
    error: float
    last_lab_error: float
    constant_error: float


@dataclass(frozen=True)
class Provenance:
    estimator: str
    version: str
    seed: int
    first: int  # The span of the data that training saw.
    last: int
    results: int
    simulated: bool


@dataclass(frozen=True, eq=False)
class CheckVectors:
    """Successive steps from no state, and the network's uncorrected estimate for each."""

    means: Floats
    week_seconds: Floats
    estimates: Floats


@dataclass(frozen=True, eq=False)
class Model:
    target: Target
    inputs: tuple[Input, ...]
    step: int
    phase: int  # Steps end at phase + k * step on the plant's clock, without summer time.
    zone: str | None  # None when the training times named no zone.
    warm_up: int
    lab_every: int
    lab_delay: int
    dynamics: Dynamics
    network: Chain
    verdict: Verdict
    provenance: Provenance
    checks: CheckVectors
