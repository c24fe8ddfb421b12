"""The simulated plant's files, as its historian, its lab and its engineer would have written them."""

import gzip
from importlib.resources import files
from pathlib import Path

from imhoff_edge.files import replacing

SENSOR, GATEWAY, UNSEEN = "sensor.toml", "gateway.toml", "simulated-unseen.csv"
_ROWS_A_DAY, _UNSEEN_DAYS = 96, 14
_ROWS_A_GRAB = 28  # Seven hours, so that samples fall at every time of day.


def write_plant(folder: Path) -> None:
    """Training gets the probes and some grabs of the first weeks. The rest, with the truth, is unseen."""
    packed = files(__package__)
    header, *rows = gzip.decompress((packed / "simulated-plant.csv.gz").read_bytes()).decode().splitlines()
    cut = len(rows) - _UNSEEN_DAYS * _ROWS_A_DAY
    tables = {
        "simulated-probes.csv": [row.rpartition(",")[0] for row in (header, *rows[:cut])],
        "simulated-lab.csv": [
            f"{row.partition(',')[0]},{row.rpartition(',')[2]}" for row in (header, *rows[:cut:_ROWS_A_GRAB])
        ],
        UNSEEN: [header, *rows[cut:]],
        **{name: (packed / name).read_text("utf-8").splitlines() for name in (SENSOR, GATEWAY)},
    }
    for name, lines in tables.items():
        with replacing(folder / name) as draft:
            draft.write_text("\n".join(lines) + "\n", "utf-8")
