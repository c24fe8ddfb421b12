"""A gateway between virtual instruments and a virtual PLC, moved one poll at a time.

with Rig("gateway.toml") as rig:
    rig.instruments.set({"do": 2.0, "flow": 400.0})
    assert rig.poll(time).quality != Quality.BAD
"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from imhoff_edge.bench import Result
from imhoff_edge.durations import SECOND
from imhoff_edge.errors import ImhoffError
from imhoff_edge.modbus.block import Block
from imhoff_edge.settings.links import Endpoint
from imhoff_edge.settings.loading import load_settings
from imhoff_sim.bench import LOOPBACK, Bench
from imhoff_sim.plc import Plc
from imhoff_sim.process import GatewayProcess


class Rig:
    """`settings_file` describes the plant: its instruments, and what its PLC expects.

    The gateway under test is started with those settings too, or with those of `gateway`. Given `listen`,
    none is started: `announce` is told the bench's address, and one is awaited there.
    """

    def __init__(
        self,
        settings_file: Path | str,
        *,
        gateway: Path | str | None = None,
        listen: Endpoint | None = None,
        announce: Callable[[Endpoint], None] = print,
        zone: str | None = None,
        timeout: int | None = None,
        stall_after: int = 600 * SECOND,
    ) -> None:
        self.settings = settings = load_settings(Path(settings_file))
        self.gateway: GatewayProcess | None = None
        with ExitStack() as opened:
            bench = Bench(settings, listen or LOOPBACK, zone=zone, timeout=timeout, stall_after=stall_after)
            self.bench, self.instruments = opened.enter_context(bench), bench.instruments
            if listen:
                announce(bench.address)
                self.ready = bench.wait_for_gateway()
            else:
                self.gateway = GatewayProcess(Path(gateway or settings_file), bench.address)
                opened.callback(self.gateway.close)
                self.ready = bench.wait_for_gateway(self.gateway.require_alive)
            if not self.ready.plc:
                raise ImhoffError("The gateway serves nothing on TCP, so the PLC cannot read it.")
            self.plc = Plc(Endpoint.parse(self.ready.plc), settings.serve.order)
            opened.callback(self.plc.close)
            self._opened = opened.pop_all()

    def poll(self, time: int, results: Iterable[Result] = ()) -> Block:
        """Move the gateway's clock on to `time`, in ms, and return the first sensor's block."""
        self.bench.tick(time, results)
        return self.plc.read(self.settings.sensors[0].address)

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
