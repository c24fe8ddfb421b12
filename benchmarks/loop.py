"""How long 5-minute data take through the loop test, beside a bare pymodbus loop.

    python -m benchmarks.loop [--days 30]

The plant is the demo's simulated one, with its rows stamped 5 minutes apart and repeated as needed.
"""

import argparse
import asyncio
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import polars as pl
from pymodbus.client import ModbusTcpClient
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from imhoff.demo.plant import GATEWAY, SENSOR, UNSEEN, write_plant
from imhoff.replaying import read_recording
from imhoff_edge.durations import DAY, MINUTE
from imhoff_sim.loop import loop_test
from imhoff_sim.recording import Recording

STEP = 5 * MINUTE
REPLAYED = "replayed.csv"


def imhoff(folder: Path, *words: str) -> None:
    subprocess.run(
        [sys.executable, "-m", "imhoff", *words], cwd=folder, check=True, stdout=subprocess.DEVNULL
    )


def prepare(folder: Path, days: int) -> Recording:
    write_plant(folder)
    imhoff(folder, "train", SENSOR, "-o", "simulated-nh4.imhoff")
    unseen, rows = pl.read_csv(folder / UNSEEN), np.arange(days * DAY // STEP)
    stamps = pl.Series("time", 20_200 * DAY + STEP * rows).cast(pl.Datetime("ms")).dt.to_string("%F %T")
    unseen[rows % len(unseen)].with_columns(stamps).write_csv(folder / REPLAYED)
    return read_recording(folder / GATEWAY, [folder / REPLAYED])


def through_python(folder: Path, recording: Recording) -> None:
    if not (result := loop_test(folder / GATEWAY, recording)).passed:
        raise RuntimeError(result)


def serve_registers(parent: Connection) -> None:
    async def serve() -> None:
        device = SimDevice(0, [SimData(0, count=200, datatype=DataType.REGISTERS)])
        server = ModbusTcpServer(device, address=("127.0.0.1", 0))
        await server.serve_forever(background=True)
        listener = server.transport
        assert isinstance(listener, asyncio.Server)
        parent.send(listener.sockets[0].getsockname()[1])
        await asyncio.Event().wait()

    asyncio.run(serve())


def bare_loop(port: int, recording: Recording) -> None:
    """For each row: set three devices, poll them, serve the readings' sum, and read it. Nothing is judged."""
    table = np.column_stack(list(recording.readings.values())).astype(">f4")
    with ModbusTcpClient("127.0.0.1", port=port) as client:
        for row in table:
            client.write_registers(0, row.view(">u2").tolist())
            words = [
                word for at in (0, 6, 12) for word in client.read_holding_registers(at, count=6).registers
            ]
            total = np.array([np.array(words, ">u2").view(">f4").sum()], ">f4")
            client.write_registers(100, total.view(">u2").tolist())
            client.read_holding_registers(100, count=32)


def seconds(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    days = parser.parse_args().days
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=serve_registers, args=[theirs], daemon=True)
    server.start()
    port = ours.recv()
    with tempfile.TemporaryDirectory() as name:
        recording = prepare(folder := Path(name), days)
        ways: dict[str, Callable[[], None]] = {
            "`imhoff hil`, with start-up, checks and plot": lambda: imhoff(folder, "hil", GATEWAY, REPLAYED),
            "`loop_test`, with the gateway's start-up and checks": lambda: through_python(folder, recording),
            "bare pymodbus loop, with no model and no checks": lambda: bare_loop(port, recording),
        }
        rows = len(recording.times)
        print(f"| {days} days, {rows} rows, 9 inputs on 3 devices | Seconds | ms a row |\n|---|---:|---:|")
        for way, work in ways.items():
            taken = seconds(work)
            print(f"| {way} | {taken:.1f} | {1000 * taken / rows:.2f} |", flush=True)
    server.terminate()


if __name__ == "__main__":
    main()
