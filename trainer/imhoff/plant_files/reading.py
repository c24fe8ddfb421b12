"""From paths and DataFrames to a plant."""

import glob
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from imhoff.plant_files.names import split_unit
from imhoff.plant_files.options import ReadOptions
from imhoff.plant_files.plant import Plant
from imhoff.plant_files.series import Series
from imhoff_edge.durations import DAY
from imhoff_edge.errors import InputError


def read_plant(sources: Any, options: ReadOptions = ReadOptions()) -> Plant:  # noqa: B008
    """Read paths, globs, folders and DataFrames, and join the series of one name."""
    tables = []
    for source in sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]:
        if isinstance(source, str | Path):
            for path in sorted(glob.glob(str(source))) or [str(source)]:  # noqa: PTH207
                if not Path(path).is_file():
                    raise InputError(f"{path}: no such file.")
                parquet = path.endswith(".parquet")
                tables.append(pl.read_parquet(path) if parquet else pl.read_csv(path, infer_schema=False))
        elif isinstance(source, pl.DataFrame):
            tables.append(source)
        else:
            source = source.reset_index() if source.index.dtype.kind == "M" else source
            tables.append(pl.DataFrame({str(name): source[name].to_numpy() for name in source}))
    pieces: dict[tuple[str, str], list[pl.DataFrame]] = {}
    for table in tables:
        stamps = (
            table.to_series(0).cast(pl.String).str.to_datetime(time_unit="ms")
            if len(table)
            else pl.Series([], dtype=pl.Int64)
        )
        for column in table.get_columns()[1:]:
            piece = pl.DataFrame({"t": stamps.to_physical(), "v": column.cast(pl.Float64, strict=False)})
            pieces.setdefault(split_unit(column.name), []).append(piece)
    series, dead = {}, {}
    for (name, unit), parts in pieces.items():
        rows = pl.concat(parts).group_by("t").mean().sort("t")
        times, values = rows["t"].to_numpy(), rows["v"].to_numpy()
        dated = not (times % DAY).any()
        found = Series(name, unit, times + DAY * dated, values, dated, np.flatnonzero(np.isnan(values)))
        if np.isfinite(values).any():
            series[name] = found
        else:
            dead[name] = found
    return Plant(series, None, (), dead, options.hold)
