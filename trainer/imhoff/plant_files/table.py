"""A sheet, cut into a piece for each series."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from imhoff.plant_files import faults, long_tables, vocabulary
from imhoff.plant_files.body import Body, read_body
from imhoff.plant_files.cells import Cells, in_one_unit
from imhoff.plant_files.layout import CLOCK, WORD, Layout
from imhoff.plant_files.names import folded, split_unit
from imhoff.plant_files.options import ReadOptions
from imhoff.plant_files.piece import Piece
from imhoff.plant_files.series import NEVER
from imhoff.plant_files.stamps import Stamps
from imhoff.plant_files.timing import When, find_timing
from imhoff_edge.arrays import Ints
from imhoff_edge.errors import InputError

MAX_UNDATED_SHARE = 0.05


@dataclass
class Table:
    layout: Layout
    pieces: list[Piece] = field(default_factory=list)
    order: str = ""
    """Of day and month, where it mattered."""
    notes: list[str] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)


def read_table(layout: Layout, options: ReadOptions) -> Table:
    timing = find_timing(layout, options)
    keys, value = long_tables.given_columns(layout, options)
    whole = read_body(layout, {*timing.columns(), *keys}, options)
    table = Table(layout)
    table.decisions.append(f"data from row {layout.first + 1}")
    for when, columns in timing.tables:
        stamps = when.read(whole.texts, layout, options)
        body = whole
        if (stamps.wall == NEVER).any():
            rows = _dated_rows(table, whole, when, stamps, columns)
            body, stamps = whole[rows], stamps[rows]
        table.order = table.order or stamps.order
        ordered = replace(options, date_order=stamps.order or options.date_order)  # type: ignore[arg-type]
        reported, sampled_from = (
            other and other.read(body.texts, layout, ordered)
            for other in (timing.reported, timing.sampled_from)
        )
        none = Cells(np.zeros(0), np.zeros(0, np.int64), pl.Series(dtype=pl.String))
        frame = Piece("", "", layout.sheet.label, layout.sheet.title, stamps, none, reported, sampled_from)
        table.pieces += _pieces(
            table, body, frame, [c for c in columns if c not in keys], keys, value, options
        )
    when = timing.tables[0][0]
    if len(timing.tables) > 1:
        table.decisions.append(f"{len(timing.tables)} tables side by side")
    else:
        table.decisions.append(f"time in {_listed(layout, when.date + when.clock)}")
    table.decisions += [f"dates read as {table.order}"] * bool(table.order)
    table.pieces = _named_apart([_cleaned(piece, options) for piece in table.pieces], table)
    return table


def _dated_rows(table: Table, body: Body, when: When, stamps: Stamps, columns: Sequence[int]) -> Ints:
    """The rest are empty rows, remarks and summaries, unless many of them seem meant to have a time."""
    undated = np.flatnonzero(stamps.wall == NEVER)
    numbered = np.zeros(len(undated), bool)
    for column in body.numbers.keys() & columns:
        numbered |= np.isfinite(body.numbers[column].values[undated])
    if len(lost := undated[numbered]):
        parts = [body.texts[column].gather(lost).cast(pl.String) for column in when.date + when.clock]
        texts = (
            pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series().str.strip_chars()
        )
        meant = texts.str.contains(r"^$|[0-9][^0-9]+[0-9]+[^0-9]+[0-9]|^[0-9.,]+$")
        at = int(meant.arg_max() or 0)
        example = f"row {table.layout.first + lost[at] + 1} has {texts[at] or 'none'!r:.40}"
        dated = len(stamps.wall) - len(undated)
        if not dated or int(meant.sum()) > max(4, MAX_UNDATED_SHARE * dated):
            raise InputError(
                f"{table.layout.sheet.label} has {len(lost)} rows of numbers without a time that can be read: {example}."
            )
        count = "a row" if len(lost) == 1 else f"{len(lost)} rows"
        table.notes.append(
            f"{table.layout.sheet.label}: left out {count} of numbers without a time ({example})."
        )
    return np.flatnonzero(stamps.wall != NEVER)


def _pieces(
    table: Table,
    body: Body,
    frame: Piece,
    columns: list[int],
    keys: list[int],
    value: int | None,
    options: ReadOptions,
) -> Iterator[Piece]:
    layout = table.layout
    names, units = layout.header.names, layout.header.units
    words = {column: body.texts[column] for column in columns if _is_wordy(layout, body, column)}
    measured = [c for c in columns if c not in words and not _is_aside(layout, body, c) and c != value]
    generic = [
        c for c in columns if vocabulary.VALUE.within(names[c]) and not vocabulary.UNIT.within(names[c])
    ]
    if not keys:
        naming = {column: cells for column, cells in words.items() if long_tables.may_name(names[column])}
        one_value = value is not None or bool(generic) or len(measured) == 1
        if not naming and len(generic) == 1:  # Tags may be numbers.
            naming = {
                c: body.texts[c] for c in measured if c in body.texts and vocabulary.TAG.within(names[c])
            }
        if naming and value is None and any(vocabulary.TAG.within(names[column]) for column in naming):
            value = long_tables.value_column(layout, generic)
        keys = long_tables.naming_columns(layout, naming, frame.stamps.wall, one_value=one_value)
    if keys and value is None:
        value = long_tables.value_column(layout, generic)
    if not keys and value is None:
        for column in columns:
            if not _is_aside(layout, body, column):
                cells = _qualified(layout, body, column, options, alone=measured == [column])
                name = names[column] or f"column {column + 1}"
                if names[column] or np.isfinite(cells.values).any():
                    yield _own_rows(replace(frame, name=name, unit=units[column], cells=cells), frame)
        return
    chosen = [value] if value is not None else [column for column in measured if column not in keys]
    table.decisions.append(
        f"series named by {_listed(layout, keys or chosen)}, values in {_listed(layout, chosen)}"
    )
    unit = next((body.texts[c] for c in words if vocabulary.UNIT.within(names[c]) and len(chosen) == 1), None)
    by = [body.texts[column] for column in keys] or [
        pl.repeat(names[chosen[0]], len(frame.stamps.wall), eager=True)
    ]
    qualified = {
        column: _qualified(layout, body, column, options, alone=len(chosen) == 1) for column in chosen
    }
    for key, own_unit, rows in long_tables.groups(by, unit, frame.label):
        shared = replace(frame, cells=qualified[chosen[0]])[rows] if chosen else frame
        for column in chosen:
            alone = value is not None or (
                len(chosen) == 1 and any(vocabulary.TAG.within(names[c]) for c in keys)
            )
            name, in_name = split_unit(key) if alone else (f"{key} {names[column]}", "")
            yield replace(
                shared, name=name, unit=own_unit or in_name or units[column], cells=qualified[column][rows]
            )


def _is_wordy(layout: Layout, body: Body, column: int) -> bool:
    """Filled with words, and not those of a failed probe."""
    if column not in body.texts or layout.kinds[column] != WORD:
        return False
    cells = body.numbers[column]
    if np.isfinite(cells.values).sum() > 0.2 * len(cells.values):
        return False
    some = cells.texts.gather_every(1 + len(cells.texts) // 200).unique().to_list()
    known = {*vocabulary.BLANKS, *(word for pair in vocabulary.SWITCHES for word in pair)}
    labelling = vocabulary.UNIT.within(layout.header.names[column]) or len(cells.rows) > 0.9 * len(
        cells.values
    )
    return labelling and not all(folded(word) in known or vocabulary.BAD.within(word) for word in some)


def _is_aside(layout: Layout, body: Body, column: int) -> bool:
    """Remarks, marks of quality and row numbers are no readings, whatever they hold."""
    name, values = layout.header.names[column], body.numbers[column].values
    if (not name or vocabulary.COUNTER.equal(name)) and len(values) > 1:
        return bool((values % 1 == 0).all() and np.mean(np.diff(values) > 0) > 0.9)
    return (
        layout.kinds[column] == CLOCK
        or vocabulary.ASIDE.equal(name)
        or _quality_of(layout, column) is not None
    )


def _quality_of(layout: Layout, column: int) -> str | None:
    """The name of the column whose quality this one gives. Empty if it does not say."""
    names = layout.header.names
    if vocabulary.QUALITY.equal(names[column]):
        return ""
    if column and names[column].startswith(stem := names[column - 1].removesuffix("Value").rstrip(" ._")):
        return names[column - 1] if vocabulary.QUALITY.equal(names[column][len(stem) :]) else None
    return None


def _qualified(layout: Layout, body: Body, column: int, options: ReadOptions, *, alone: bool) -> Cells:
    names, cells = layout.header.names, body.numbers[column]
    near = range(len(names)) if alone else (column - 1, column + 1)
    for other in (other for other in near if other in body.texts and other in body.numbers):
        of = _quality_of(layout, other)
        if of == names[column] or (
            of == "" and (alone or (other > column and names.count(names[other]) > 1))
        ):
            cells = faults.with_quality(cells, body.texts[other])
        elif (
            other != column
            and (alone or other < column)
            and body.numbers[other].texts.head(100).is_in(["<", ">"]).any()
        ):
            cells = faults.with_limits(cells, body.texts[other], options)
    return cells


def _own_rows(piece: Piece, frame: Piece) -> Piece:
    """A gateway's history has rows of readings and, between them, rows of lab results."""
    if frame.reported is None or not (of_lab := frame.reported.wall != NEVER).any():
        return piece
    filled = ~piece.cells.blank()
    if (filled & of_lab).any():
        return piece[np.flatnonzero(filled)]
    return replace(piece, reported=None, sampled_from=None)[np.flatnonzero(~of_lab)]


def _cleaned(piece: Piece, options: ReadOptions) -> Piece:
    cells, unit = in_one_unit(piece.cells, piece.unit)
    return replace(
        piece, unit=unit, cells=faults.without_sentinels(faults.with_switches(cells), options.missing)
    )


def _named_apart(pieces: list[Piece], table: Table) -> list[Piece]:
    seen: Counter[tuple[str, str]] = Counter()
    for at, piece in enumerate(pieces):
        seen[piece.name, piece.unit] += 1
        if (count := seen[piece.name, piece.unit]) > 1:
            pieces[at] = replace(piece, name=f"{piece.name} #{count}")
            table.notes.append(
                f"{piece.label}: another column called {piece.name!r} is read as {pieces[at].name!r}."
            )
    return pieces


def _listed(layout: Layout, columns: Sequence[int]) -> str:
    return " and ".join(repr(layout.header.names[column] or f"column {column + 1}") for column in columns)
