"""One table, saved in the ways that programs and people save it."""

import csv
import io
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

NAMES = {"DO": "mg/L", "Zulauf Süd": "m3/h", "Temp": "°C", "NH4-N": "mg/L"}
STAMPS = (
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M",
    "%d.%m.%Y %H:%M",
    "%d/%m/%y %H:%M:%S",
    "%m/%d/%Y %I:%M %p",
    "%d-%b-%y %H:%M:%S",
    "%B %d, %Y %H:%M",
    "%Y%m%d%H%M%S",
    "%d.%m.%Y|%H:%M:%S",
    "%m/%d/%Y|%I:%M:%S %p",
    "serial",
)
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    decimal: str = "."
    thousands: bool = False
    stamp: str = STAMPS[0]
    encoding: str = "utf-8"
    line_end: str = "\n"
    quoted: bool = False
    padded: bool = False
    title: bool = False
    unit_row: bool = False
    summary: bool = False
    empty_rows: bool = False
    backwards: bool = False
    layout: str = "wide"
    word: str = "Bad"


def table(rows, seed=0):
    """Simulated hourly readings, of which a few have failed."""
    random = np.random.default_rng(seed)
    hours = np.arange(rows)
    oxygen = 2 + np.sin(hours / 3.8) + random.normal(0, 0.1, rows)
    flow = 1200 + 500 * np.sin(hours / 9) + random.normal(0, 40, rows)
    readings = np.column_stack([oxygen, flow, random.normal(1, 2, rows), 5 - oxygen + flow / 900]).round(2)
    readings[random.random(readings.shape) < 0.03] = np.nan
    return [datetime(2024, 3, 12, 15, 30) + timedelta(hours=int(hour)) for hour in hours], readings


def saved(moments, readings, dialect):
    def number(value):
        text = f"{value:{',' * dialect.thousands}.2f}"
        swapped = text.translate(str.maketrans(".,", ",."))
        return dialect.word if np.isnan(value) else text if dialect.decimal == "." else swapped

    def stamp(moment):
        serial = f"{(moment - datetime(1899, 12, 30)) / timedelta(days=1):.8f}".replace(".", dialect.decimal)
        return [serial] if dialect.stamp == "serial" else f"{moment:{dialect.stamp}}".split("|")

    when = ["Date", "Time"] if "|" in dialect.stamp else ["Timestamp"]
    blank = [""] * len(when)
    lines = [(stamp(moment), [*map(number, row)]) for moment, row in zip(moments, readings, strict=True)]
    lines = lines[::-1] if dialect.backwards else lines
    if dialect.layout == "long":
        top = [[*when, "Tag", "Value", "Unit"]]
        body = [
            [*at, name, cell, NAMES[name]] for at, row in lines for name, cell in zip(NAMES, row, strict=True)
        ]
    else:
        top = [[*when, *(f"{name} ({unit})" for name, unit in NAMES.items())]]
        top = [[*when, *NAMES], [*blank, *NAMES.values()]] if dialect.unit_row else top
        body = [[*at, *row] for at, row in lines]
        body += [["Average", *blank[1:], *map(number, np.nanmean(readings, axis=0))]] * dialect.summary
    if dialect.layout == "transposed":
        top, body = [], list(zip(*top, *body, strict=True))
    if dialect.empty_rows:
        body = [*body[:3], [], [""] * len(body[0]), *body[3:], []]
    rows = [["Plant 2, hourly report"], ["Exported:", "2024-05-17"], []] * dialect.title + top + body
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if dialect.quoted else csv.QUOTE_MINIMAL
    writer = csv.writer(text, delimiter=dialect.separator, lineterminator=dialect.line_end, quoting=quoting)
    writer.writerows([f" {cell} " if dialect.padded else cell for cell in row] for row in rows)
    return text.getvalue().encode(dialect.encoding)
