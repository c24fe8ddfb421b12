"""`imhoff-edge probe`."""

import argparse
from pathlib import Path

from imhoff_edge.errors import ImhoffError

EXAMPLE = "imhoff-edge probe gateway.toml"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("settings", type=Path, metavar="gateway.toml")
    parser.add_argument("--map", action="store_true", help="print only the register map, and open no device")


def run(args: argparse.Namespace) -> None:
    from imhoff_edge.commissioning.diagnosis import examine
    from imhoff_edge.commissioning.sheet import finding_lines, map_lines
    from imhoff_edge.gateway.lineup import find_posts, load_lineup
    from imhoff_edge.settings.loading import load_settings

    settings = load_settings(args.settings)
    sensors = [(post.settings, load_lineup(post, settings).served) for post in find_posts(settings)]
    trained = {item.name: item for _, model in reversed(sensors) for item in model.inputs}
    findings = [] if args.map else examine(settings, trained)
    for finding in findings:
        print(*finding_lines(finding), "", sep="\n")
    print(*map_lines(settings.serve, sensors), sep="\n", flush=True)
    if faulty := [repr(finding.name) for finding in findings if finding.trouble]:
        raise ImhoffError(f"These inputs need attention: {', '.join(faulty):.300}.")
