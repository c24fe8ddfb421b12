"""Answering a PLC's request, whatever it came over."""

import struct
from typing import Protocol

from imhoff_edge.modbus.frames import EXCEPTION, ExcCodes
from imhoff_edge.modbus.words import Words


class Registers(Protocol):
    """What a server serves. It is called from the servers' threads."""

    def read(self, address: int, count: int) -> bytes | None:
        """The registers as one snapshot, or None unless all of them exist."""

    def write(self, address: int, words: Words) -> ExcCodes | None:
        """None once the words are accepted."""

    def contacted(self, client: str) -> None: ...


def answer(registers: Registers, request: bytes) -> bytes:
    function = request[1]
    if function not in (3, 4, 6, 16):
        return _refusal(request, ExcCodes.ILLEGAL_FUNCTION)
    if len(request) != request_length(request):
        return _refusal(request, ExcCodes.ILLEGAL_VALUE)
    address, count = struct.unpack_from(">HH", request, 2)
    if function in (3, 4):
        if not 1 <= count <= 125:
            return _refusal(request, ExcCodes.ILLEGAL_VALUE)
        data = registers.read(address, count)
        return (
            request[:2] + bytes([2 * count]) + data if data else _refusal(request, ExcCodes.ILLEGAL_ADDRESS)
        )
    if function == 16 and not 0 < 2 * count == request[6]:
        return _refusal(request, ExcCodes.ILLEGAL_VALUE)
    code = registers.write(
        address, struct.unpack_from(f">{count}H", request, 7) if function == 16 else (count,)
    )
    return _refusal(request, code) if code else request[:6]


def request_length(start: bytes) -> int | None:
    """How long a message that starts so must be, for the functions that read and write data."""
    if start[1] in (15, 16):
        return 7 + (start[6] if len(start) > 6 else 0)
    return 6 if 1 <= start[1] <= 6 else None


def _refusal(request: bytes, code: ExcCodes) -> bytes:
    return bytes([request[0], request[1] | EXCEPTION, code])
