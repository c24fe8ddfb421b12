"""Modbus frames. This is the gateway's one door to pymodbus.

A message is a unit id, a function code and its data. The gateway uses the framers and messages of pymodbus
but not its client and servers, which match late replies to the wrong request and serve without limits.
"""

from functools import lru_cache

from pymodbus import ExcCodes
from pymodbus.framer.base import FramerRTU, FramerSocket
from pymodbus.pdu.data_message import PDUreadHoldingRegisters, PDUreadInputRegisters

from imhoff_edge.settings.records import Table

__all__ = ["ExcCodes"]

FUNCTIONS: dict[Table, int] = {"holding": 3, "input": 4}
EXCEPTION = 0x80
MAX_FRAME = 260

_TCP, _RTU = FramerSocket(True, None), FramerRTU(True, None)


class FramingError(Exception):
    """The stream is not Modbus TCP, so nothing more on it can be understood."""


@lru_cache(maxsize=4096)
def read_request(unit: int, table: Table, address: int, count: int) -> bytes:
    kind = PDUreadHoldingRegisters if table == "holding" else PDUreadInputRegisters
    return kind(True, unit, address=address, count=count).to_bytes()


def tcp_frame(message: bytes, transaction: int) -> bytes:
    return _TCP.intern_encode(message, transaction)


def rtu_frame(message: bytes) -> bytes:
    return _RTU.intern_encode(message, 0)


def rtu_message(frame: bytes) -> bytes | None:
    """The message of a whole frame, if its CRC holds."""
    return frame[:-2] if len(frame) >= 4 and _RTU.check_CRC(frame[:-2], int.from_bytes(frame[-2:])) else None


def take_tcp(stream: bytearray) -> tuple[int, bytes] | None:
    """Remove the first frame, if it is whole, and return its transaction id and its message."""
    if len(stream) < 6:
        return None
    end = 6 + (stream[4] << 8 | stream[5])
    if stream[2] or stream[3] or not 8 <= end <= MAX_FRAME:
        raise FramingError
    if len(stream) < end:
        return None
    found = stream[0] << 8 | stream[1], bytes(stream[6:end])
    del stream[:end]
    return found


def take_tcp_reply(stream: bytearray) -> tuple[int, bytes] | None:
    """As `take_tcp`, but only from a stream that ends where a frame does.

    TCP frames have no checksum. One that was cut short takes the start of the next as its own end, and only
    what is left over shows that.
    """
    rest = stream.copy()
    while take_tcp(rest):
        pass
    return None if rest else take_tcp(stream)


def take_rtu_reply(stream: bytearray) -> tuple[int, bytes] | None:
    """As `take_tcp`, for the first sound reply to a read. Noise before it goes too. RTU has no ids: 0."""
    for start in range(len(stream) - 4):
        function = stream[start + 1]
        if function & ~EXCEPTION in (3, 4):
            end = start + 5 + (0 if function & EXCEPTION else stream[start + 2])
            if end <= len(stream) and (message := rtu_message(bytes(stream[start:end]))):
                del stream[:end]
                return 0, message
    del stream[:-MAX_FRAME]
    return None
