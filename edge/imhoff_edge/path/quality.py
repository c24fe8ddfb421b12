"""How far an estimate can be trusted, and why."""

from enum import IntEnum, IntFlag


class Quality(IntEnum):
    """As OPC DA numbers them."""

    BAD = 0
    UNCERTAIN = 64
    GOOD = 192


class Reason(IntFlag):
    INPUT_MISSING = 1 << 0
    INPUT_IMPOSSIBLE = 1 << 1
    INPUT_FROZEN = 1 << 2
    FAR_OUTSIDE = 1 << 3
    UNFAMILIAR = 1 << 4
    WARMING_UP = 1 << 5
    DRIFT = 1 << 6
    UNPROVEN = 1 << 7
    INPUTS_LOST = 1 << 8
    STALLED = 1 << 9
    SIMULATED = 1 << 10
    EXTRAPOLATING = 1 << 11
    LAB_OVERDUE = 1 << 12
    STORE_FAULT = 1 << 13
    CLOCK = 1 << 14

    @property
    def words(self) -> str:
        return "; ".join(_WORDS[reason] for reason in self)


_WORDS = {
    Reason.INPUT_MISSING: "an input gives no valid reading",
    Reason.INPUT_IMPOSSIBLE: "an input gives an impossible value",
    Reason.INPUT_FROZEN: "an input is frozen",
    Reason.FAR_OUTSIDE: "an input is far outside its training range",
    Reason.UNFAMILIAR: "the inputs are in a combination never seen in training",
    Reason.WARMING_UP: "warming up",
    Reason.DRIFT: "the model has drifted from the lab",
    Reason.UNPROVEN: "the model was not shown to be usable",
    Reason.INPUTS_LOST: "the inputs that the model needs are gone",
    Reason.STALLED: "evaluation has stalled",
    Reason.SIMULATED: "the readings are simulated",
    Reason.EXTRAPOLATING: "an input is a little outside its training range",
    Reason.LAB_OVERDUE: "lab results are overdue",
    Reason.STORE_FAULT: "the store cannot be written",
    Reason.CLOCK: "the clock is in doubt",
}

INPUT_FAILED = Reason.INPUT_MISSING | Reason.INPUT_IMPOSSIBLE | Reason.INPUT_FROZEN
MAKES_BAD = Reason.INPUTS_LOST | Reason.STALLED
MAKES_UNCERTAIN = (
    INPUT_FAILED | Reason.FAR_OUTSIDE | Reason.UNFAMILIAR | Reason.WARMING_UP | Reason.DRIFT | Reason.UNPROVEN
)
