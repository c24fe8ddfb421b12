"""`imhoff init`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from imhoff.commands.progress import progress_bar
from imhoff.commands.reading_options import (
    add_lab_arguments,
    add_reading_arguments,
    lab_options,
    reading_options,
)
from imhoff.settings import SensorSettings
from imhoff_edge.errors import InputError
from imhoff_edge.files import check_writable, replacing

EXAMPLE = "imhoff init historian/*.csv lab.xlsx --target NH4-N"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="plant files, folders or globs")
    add("--target", required=True, metavar="NAME", help="the series to estimate")
    add("-o", "--output", type=Path, default=Path("sensor.toml"), metavar="TOML", help="default: sensor.toml")
    add_lab_arguments(parser)
    add_reading_arguments(parser)


def run(args: Namespace) -> None:
    from imhoff.drafting import QUESTION, draft_settings

    check_writable(args.output)
    if args.output.is_file():
        raise InputError(f"{args.output} exists already. Delete it, or give another name with -o.")
    settings = SensorSettings(
        args.target, tuple(args.files), read=reading_options(args), lab=lab_options(args)
    )
    with progress_bar("Reading"):
        text = draft_settings(settings, args.output.parent)
    with replacing(args.output) as draft:
        draft.write_text(text, encoding="utf-8")
    count = text.count(f"\n# {QUESTION}")
    print(f"Wrote {args.output}. Open questions, marked {QUESTION} in it: {count}.")
    print(f"Next: imhoff train {args.output} -o sensor.imhoff")
