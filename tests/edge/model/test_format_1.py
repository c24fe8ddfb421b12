"""Model files of format 1, which every later version must open and evaluate alike. They are never made again.

`trained` is the default model of a simulated plant. `every-block` has random numbers in each kind of block.
"""

from pathlib import Path

import numpy as np
import pytest

from imhoff_edge.durations import DAY, HOUR, MINUTE
from imhoff_edge.model.file import load_model
from imhoff_edge.path.checks import column
from imhoff_edge.path.lab import LabResult
from imhoff_edge.path.sensor import Sensor

FIXTURES = Path(__file__).parents[2] / "fixtures/models-format-1"
TIMES = 20_000 * DAY + 2 * MINUTE * np.arange(3000)


def estimates(model, backend):
    """Every hundredth estimate and its interval, on waves across each input's range, with one lab result."""
    low, high = column(model.inputs, "low"), column(model.inputs, "high")
    waves = 0.5 + 0.3 * np.sin(np.arange(len(TIMES))[:, None] / (40 + 17 * np.arange(len(low))))
    sensor, sampled = Sensor(model, backend), int(TIMES[1000])
    sensor.set_results([LabResult(sampled, sampled, sampled + 4 * HOUR, 3.0)])
    out = sensor.feed(TIMES, low + (high - low) * waves)
    return np.column_stack([out.raw, out.value, out.lower, out.upper])[::100]


@pytest.mark.parametrize("backend", ["flat", "onnx"])
@pytest.mark.parametrize("name", ["trained", "every-block"])
def test_a_stored_model_gives_the_estimates_that_it_gave(name, backend):
    expected = np.loadtxt(FIXTURES / f"{name}.txt")
    assert estimates(load_model(FIXTURES / f"{name}.imhoff"), backend) == pytest.approx(expected, rel=1e-7)
