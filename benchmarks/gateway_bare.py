"""The least that does a gateway's job: numpy and pymodbus, with no checks and no store.

python -m benchmarks.gateway_bare DEVICE_PORT OWN_PORT
"""

import asyncio
import sys
import time

import numpy as np
from pymodbus.client import AsyncModbusTcpClient
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

PERIOD = 0.1


async def main(device_port: int, own_port: int) -> None:
    block, weights = [0] * 32, np.linspace(-1, 1, 8)

    async def copy_block(function: int, start: int, at: int, count: int, words: list[int], _: object) -> None:
        words[:32] = block

    device = SimDevice(0, [SimData(0, count=32, datatype=DataType.REGISTERS)], action=copy_block)
    await ModbusTcpServer(device, address=("127.0.0.1", own_port)).serve_forever(background=True)
    client = AsyncModbusTcpClient("127.0.0.1", port=device_port)
    await client.connect()
    while True:
        reply = await client.read_holding_registers(0, count=16)
        readings = np.array(reply.registers, ">u2").view(">f4")
        block[:2] = np.array([readings @ weights], ">f4").view(">u2").tolist()
        block[8] = block[8] % 0xFFFF + 1
        await asyncio.sleep(PERIOD - time.monotonic() % PERIOD)


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
