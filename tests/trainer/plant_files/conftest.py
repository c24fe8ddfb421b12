import numpy as np
import pytest

from imhoff.plant_files import ReadOptions, format_times
from imhoff.plant_files.reading import read_plant


@pytest.fixture
def save(tmp_path):
    """Write text to a file. Lines may be parted by ` // `, which keeps a small table on one line."""

    def write(text, name="plant.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.replace(" // ", "\n").encode(encoding))
        return path

    return write


@pytest.fixture
def read(save):
    def run(*texts, **options):
        files = [save(text, f"{name}.csv") for name, text in zip("abcdef", texts, strict=False)]
        return read_plant(files, ReadOptions(**options))

    return run


def values(plant):
    return {name: one.values[np.isfinite(one.values)].tolist() for name, one in plant.series.items()}


def times(plant, name=None):
    one = plant.find(name) if name else next(iter(plant.series.values()))
    return format_times(one.times[np.isfinite(one.values)], plant.zone, one.dated).to_list()


def units(plant):
    return {name: one.unit for name, one in plant.series.items()}
