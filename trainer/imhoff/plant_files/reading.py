"""From paths and DataFrames to a plant."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from imhoff.plant_files.dates import AmbiguousOrderError
from imhoff.plant_files.joining import Joiner
from imhoff.plant_files.layout import Layout
from imhoff.plant_files.options import ReadOptions
from imhoff.plant_files.plant import Plant
from imhoff.plant_files.series import Series
from imhoff.plant_files.sources import layouts_of
from imhoff.plant_files.table import Table, read_table
from imhoff.plant_files.timeline import plant_zone
from imhoff_edge.errors import InputError


def read_plant(sources: Any, options: ReadOptions = ReadOptions()) -> Plant:  # noqa: B008
    """Read paths, globs, folders and DataFrames, and join the series of one name."""
    notes: list[str] = []
    tables = _tables(layouts_of(sources, options, notes), options)
    pieces = [piece for table in tables for piece in table.pieces]
    notes += [note for table in tables for note in table.notes]
    zone = plant_zone(pieces, options.timezone, notes)
    alive: dict[str, Series] = {}
    dead: dict[str, Series] = {}
    for series in Joiner(zone, options, notes).join(pieces):
        if series.name in alive or series.name in dead:
            raise InputError(f"Two different series would both be called {series.name!r}. Rename one.")
        (dead if np.isnan(np.fmax.reduce(series.values, initial=np.nan)) else alive)[series.name] = series
    decisions = tuple(
        f"{table.layout.sheet.label}: {', '.join(dict.fromkeys(table.decisions))}." for table in tables
    )
    return Plant(alive, zone, tuple(dict.fromkeys(notes)), dead, options.hold, decisions)


def _tables(layouts: Iterable[Layout], options: ReadOptions) -> list[Table]:
    """A file whose dates fit either order takes the order that other files with its header have shown."""
    outcomes: list[Table | tuple[Layout, AmbiguousOrderError]] = []
    for layout in layouts:
        try:
            outcomes.append(read_table(layout, options))
        except AmbiguousOrderError as error:
            outcomes.append((layout, error))
    ordered = [table for table in outcomes if isinstance(table, Table) and table.order]
    if options.date_order and ordered and all(table.order != options.date_order for table in ordered):
        raise InputError(
            f"{ordered[0].layout.sheet.label} has dates that fit the date order {ordered[0].order}, "
            f"and not {options.date_order} as given."
        )

    def settled(layout: Layout, error: AmbiguousOrderError) -> Table:
        orders = {table.order for table in ordered if table.layout.header.texts == layout.header.texts}
        if len(orders) != 1:
            raise error
        return read_table(layout, replace(options, date_order=orders.pop()))  # type: ignore[arg-type]

    return [outcome if isinstance(outcome, Table) else settled(*outcome) for outcome in outcomes]
