"""Cells that look like readings but are none, and words that are readings."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from imhoff.plant_files import vocabulary
from imhoff.plant_files.cells import Cells
from imhoff.plant_files.options import ReadOptions
from imhoff_edge.arrays import Floats

_NINES = (999.9, 999.99, 9999, 9999.9, 9999.99, 99_999, 99_999.9, 999_999, 9_999_999, 99_999_999)
SENTINELS = frozenset(
    (*_NINES, *(-nines for nines in _NINES), -99, -99.9, -99.99, -999, -999.25, -6999, -7999)
    + (32_767, -32_767, -32_768, 65_535, 2**31 - 1, -(2**31), 2**32 - 1)
)
HUGE = 1e20
OPC_GOOD, OPC_UNCERTAIN = 192, 64


def without_sentinels(cells: Cells, missing: Sequence[str]) -> Cells:
    """A number such as -9999 is a sentinel if no reading comes within a third of it. A flow can be 9999."""
    named = pl.Series([text.replace(",", ".") for text in missing], dtype=pl.String).cast(
        pl.Float64, strict=False
    )
    if named.count():
        cells = _without(cells, np.flatnonzero(np.isin(cells.values, named.drop_nulls().to_numpy())))
    for sign, extreme in ((1, np.fmax), (-1, np.fmin)):
        while (end := float(extreme.reduce(cells.values, initial=0))) in SENTINELS or abs(end) >= HUGE:
            far = sign * cells.values > min(abs(end) / 3, HUGE / 2)
            if abs(end) < HUGE and not np.isin(cells.values[far], list(SENTINELS)).all():
                break
            cells = _without(cells, np.flatnonzero(far))
    return cells


def _without(cells: Cells, rows: np.ndarray) -> Cells:
    return cells.rewritten(rows, _spelt(cells.values[rows]))


def _spelt(values: Floats) -> pl.Series:
    return pl.Series(values).cast(pl.String).str.strip_suffix(".0")


def with_switches(cells: Cells) -> Cells:
    """True and False, or On and Off, are 1 and 0 in a column without numbers. Among numbers they are faults."""
    if not len(cells.rows) or np.isfinite(cells.values).any():
        return cells
    words = cells.texts.str.to_lowercase()
    for off, on in vocabulary.SWITCHES:
        if (words == on).any() or (off == "false" and (words == off).any()):
            values = cells.values.copy()
            values[cells.rows] = words.replace_strict({off: 0.0, on: 1.0}, default=None).to_numpy()
            return Cells(values, cells.rows, cells.texts)
    return cells


def with_quality(cells: Cells, quality: pl.Series) -> Cells:
    """Reject the values that a historian marks as bad, in words or by OPC's numbers."""
    quality = quality.cast(pl.String).str.strip_chars().str.strip_suffix(".0")
    marks = quality.drop_nulls().unique().head(1000).to_list()
    opc = str(OPC_GOOD) in marks
    bad = [
        m for m in marks if vocabulary.BAD.within(m) or (opc and m.isdecimal() and int(m[:9]) < OPC_UNCERTAIN)
    ]
    rows = np.flatnonzero(quality.is_in(bad).fill_null(False).to_numpy() & np.isfinite(cells.values))
    return cells.rewritten(rows, "quality " + quality.gather(rows))


def with_limits(cells: Cells, signs: pl.Series, options: ReadOptions) -> Cells:
    """Some labs put the `<` of a detection limit in a column of its own."""
    signs = signs.cast(pl.String).str.strip_chars()
    plain = np.isfinite(cells.values)
    plain[cells.rows] = False
    rows = np.flatnonzero(signs.is_in(["<", ">"]).fill_null(False).to_numpy() & plain)
    limits, signs = cells.values[rows], signs.gather(rows)
    return cells.rewritten(
        rows, signs + _spelt(limits), limits * np.where(signs == "<", options.share_of_limit, 1)
    )
