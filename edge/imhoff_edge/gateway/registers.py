"""The registers that a PLC sees, made from the latest status."""

import math
import struct
from typing import Protocol

from imhoff_edge.gateway.clock import steady
from imhoff_edge.gateway.status import Contact, SensorStatus, Status
from imhoff_edge.modbus.block import BLOCK_SIZE, ORDER_CHECK, Block, Namur, pack_block, scaled
from imhoff_edge.modbus.frames import ExcCodes
from imhoff_edge.modbus.words import Order, Words
from imhoff_edge.path.quality import MAKES_BAD, MAKES_UNCERTAIN, Quality, Reason

_STATES = (  # The first that applies counts.
    (MAKES_BAD.value, Namur.FAILURE),
    ((Reason.SIMULATED | Reason.WARMING_UP).value, Namur.CHECK_FUNCTION),
    ((MAKES_UNCERTAIN & ~Reason.DRIFT).value, Namur.OUT_OF_SPECIFICATION),
    (
        (Reason.DRIFT | Reason.LAB_OVERDUE | Reason.STORE_FAULT | Reason.CLOCK).value,
        Namur.MAINTENANCE_REQUIRED,
    ),
)
_OLDEST = 0xFFFF


class Window(Protocol):
    """Registers that a client may write. It is called from the servers' threads."""

    @property
    def span(self) -> range: ...

    def read(self) -> Words: ...

    def write(self, offset: int, words: Words) -> ExcCodes | None: ...


def block_of(sensor: SensorStatus, status: Status) -> Block:
    estimate, on_bad = sensor.served, sensor.settings.on_bad
    numbers = estimate.value, estimate.lower, estimate.upper
    if estimate.quality == Quality.BAD and on_bad != "hold":
        numbers = (substitute := math.nan if on_bad == "nan" else on_bad), substitute, substitute
    age = status.age(estimate)
    value, lower, upper = (scaled(number, sensor.settings.integer_scale) for number in numbers)
    return Block(
        *numbers,
        quality=estimate.quality,
        reasons=estimate.reasons,
        heartbeat=status.polls & 0xFFFF,
        age=_OLDEST if age is None else min(age, _OLDEST),
        order_check=ORDER_CHECK,
        scaled_estimate=value,
        scaled_lower=lower,
        scaled_upper=upper,
        namur=next((state for reasons, state in _STATES if estimate.reasons & reasons), Namur.NORMAL),
        model_id=int(estimate.model.id[:8], 16),
        correction=estimate.correction,
        failed_inputs=sum(map(bool, estimate.faults)),
    )


class Image:
    """The poll loop replaces `status` whole. Whoever reads finds out for itself whether that has stalled."""

    def __init__(self, status: Status, order: Order) -> None:
        self.status, self._order = status, order
        self.window: Window | None = None
        self.contact: Contact | None = None
        self._packed: tuple[Status | None, object, dict[int, bytes]] = None, None, {}

    def read(self, address: int, count: int) -> bytes | None:
        for start, data in self._runs().items():
            if 0 <= (first := 2 * (address - start)) <= len(data) - 2 * count:
                return data[first : first + 2 * count]
        if self.window and (offset := self._in_window(address, count)) is not None:
            return struct.pack(f">{count}H", *self.window.read()[offset : offset + count])
        return None

    def write(self, address: int, words: Words) -> ExcCodes | None:
        if not self.window:
            return ExcCodes.ILLEGAL_FUNCTION
        offset = self._in_window(address, len(words))
        return ExcCodes.ILLEGAL_ADDRESS if offset is None else self.window.write(offset, words)

    def contacted(self, client: str) -> None:
        self.contact = Contact(client, steady())

    def _in_window(self, address: int, count: int) -> int | None:
        span = self.window.span if self.window else range(0)
        return address - span.start if address in span and address + count <= span.stop else None

    def _runs(self) -> dict[int, bytes]:
        """Neighbouring blocks are joined, by the address of the first."""
        status, (packed, then, runs) = self.status, self._packed
        now = status.stalled, status.seconds_old
        if packed is not status or now != then:
            runs, start, end = {}, 0, -1
            for sensor in sorted(status.current().sensors, key=lambda sensor: sensor.settings.address):
                start = start if sensor.settings.address == end else sensor.settings.address
                words = pack_block(block_of(sensor, status), self._order)
                runs[start] = runs.get(start, b"") + struct.pack(f">{BLOCK_SIZE}H", *words)
                end = sensor.settings.address + BLOCK_SIZE
            self._packed = status, now, runs
        return runs
