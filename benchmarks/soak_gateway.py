"""A gateway on the bench whose state outlives it, for the soak to kill."""

import sys
from pathlib import Path

from imhoff_edge.gateway.follower import follow
from imhoff_edge.gateway.process import Stop
from imhoff_edge.settings.links import Endpoint
from imhoff_edge.settings.loading import load_settings

if __name__ == "__main__":
    settings, bench, state_dir = sys.argv[1:]
    follow(load_settings(Path(settings)), Endpoint.parse(bench), Stop(), Path(state_dir))
