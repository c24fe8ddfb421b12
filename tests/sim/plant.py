"""A small plant for the rig: the example's gateway.toml, a model by formula, and made-up readings."""

from pathlib import Path

import numpy as np
import polars as pl

from imhoff.model_file import save_model
from imhoff_edge.durations import DAY, MINUTE, parse_duration
from imhoff_sim.recording import Recording
from imhoff_sim.scenario import Fault
from tests.models import lag_and_filter, small_model

EXAMPLES = Path(__file__).parents[2] / "examples"
START, STEP = 19_800 * DAY, 5 * MINUTE
INPUTS = ("do", "temperature", "flow")


def write_gateway(folder, *replacements, name="gateway.toml"):
    """`replacements` are pairs of old and new text. The model is nh4.imhoff."""
    text = (EXAMPLES / "gateway.toml").read_text().replace('timeout = "1s"\n', "")
    text = text.replace("\nunit = ", '\ntimeout = "20s"\nunit = ').partition("[web]")[0]
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    (folder / name).write_text(text)
    if not (folder / "nh4.imhoff").exists():
        save_model(small_model(INPUTS, dynamics=lag_and_filter(3)), folder / "nh4.imhoff")
    return folder / name


def recording_of(rows, **changes):
    chance, turn = np.random.default_rng(0), np.arange(rows) * STEP / DAY * 2 * np.pi
    readings = {name: 5 + 3 * np.sin(turn + i) + chance.normal(0, 0.2, rows) for i, name in enumerate(INPUTS)}
    truth = {"nh4": 10 + 4 * readings["do"] + 2 * readings["flow"] + 2 * readings["temperature"]}
    fields = {"times": START + STEP * np.arange(rows), "readings": readings, "truth": truth}
    return Recording(**fields | changes)


def write_csv(path, recording):
    time = pl.Series(recording.times).cast(pl.Datetime("ms")).dt.to_string("%F %T")
    pl.DataFrame({"time": time, **recording.readings, **recording.truth}).write_csv(path)
    return path


def fault(kind, at, lasts=None, **fields):
    """Lengths of time are given as text."""
    fields |= {"at": at, "lasts": lasts}
    timed = ("at", "lasts", "every", "flag_within", "recover_within")
    return Fault(kind=kind, **{k: parse_duration(v) if v and k in timed else v for k, v in fields.items()})
