"""`imhoff inspect`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from imhoff.commands.progress import progress_bar
from imhoff.commands.reading_options import add_reading_arguments, reading_options
from imhoff.settings import load_settings

EXAMPLE = "imhoff inspect historian/*.csv lab.xlsx --timezone Europe/Berlin"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="plant files, folders or globs, or one sensor.toml",
    )
    add("--json", action="store_true", help="print the facts as JSON")
    add_reading_arguments(parser)


def run(args: Namespace) -> None:
    from imhoff.plant_files import read_plant
    from imhoff.plant_files.description import describe
    from imhoff.plant_files.survey import survey

    files, options = args.files, reading_options(args)
    if len(files) == 1 and files[0].suffix.lower() == ".toml":
        settings = load_settings(files[0])
        files, options = settings.files, reading_options(args, settings.read)
    with progress_bar("Reading"):
        found = survey(read_plant(files, options))
    text = json.dumps(asdict(found), indent=1) if args.json else describe(found)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    print(text)
