"""The intermediate form. Every estimator compiles to these blocks, and every back end implements them.

A block maps a row of numbers to a row of numbers. A chain applies its blocks in turn. `width(n)` checks a
block against rows of `n` numbers, and returns the length of the rows that it gives.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from imhoff_edge.arrays import Floats, Ints
from imhoff_edge.errors import require

Function = Literal["sigmoid", "tanh", "relu", "morlet", "exp", "log", "square"]
MORLET_FREQUENCY = 1.75
MAX_TREE_DEPTH = 16


def require_numbers(shape: tuple[int, ...], *arrays: Floats) -> None:
    for array in arrays:
        require(array.shape == shape, f"an array of shape {array.shape} stands where {shape} is needed")
        require(np.isfinite(array).all(), "a coefficient is not finite")


def require_indices(array: Ints, count: int | Ints) -> None:
    require(array.dtype.kind == "i" and ((array >= 0) & (array < count)).all(), "an index is out of range")


@dataclass(frozen=True, eq=False)
class Scale:
    """y_j = clip((x[columns_j] - offset_j) * gain_j, low_j, high_j). The bounds may be infinite."""

    columns: Ints
    offset: Floats
    gain: Floats
    low: Floats
    high: Floats
    kind: Literal["scale"] = "scale"

    @classmethod
    def of(
        cls,
        columns: Ints | list[int] | range,
        offset: Floats | float = 0.0,
        gain: Floats | float = 1.0,
        low: Floats | float = -np.inf,
        high: Floats | float = np.inf,
    ) -> Scale:
        """Build the block, repeating a single number for every column."""
        offset, gain, low, high = (np.zeros(len(columns)) + part for part in (offset, gain, low, high))
        return cls(np.array(columns, dtype=np.int64), offset, gain, low, high)

    def width(self, n: int) -> int:
        shape = (self.columns.size,)
        require_indices(self.columns, n)
        require_numbers(shape, self.offset, self.gain)
        require(self.columns.shape == self.low.shape == self.high.shape == shape, "bounds do not match")
        require((self.low <= self.high).all(), "a lower bound is above its upper bound")
        return shape[0]


@dataclass(frozen=True, eq=False)
class Dense:
    """y = x @ weights + bias."""

    weights: Floats
    bias: Floats
    kind: Literal["dense"] = "dense"

    def width(self, n: int) -> int:
        require_numbers((self.bias.size,), self.bias)
        require_numbers((n, self.bias.size), self.weights)
        return self.bias.size


@dataclass(frozen=True, eq=False)
class Activation:
    """y_j = function(x_j), where morlet(t) = cos(1.75 t) exp(-t^2 / 2)."""

    function: Function
    kind: Literal["activation"] = "activation"

    def width(self, n: int) -> int:
        return n


@dataclass(frozen=True, eq=False)
class Rules:
    """An interval type-2 fuzzy rule base with one output. Arrays have a row j per rule, a column i per input.

    u_ji = max(|x_i - c_ji| - delta_ji, 0) / s_ji      l_ji = (|x_i - c_ji| + delta_ji) / s_ji
    pU = softmax_j(-sum_i u_ji^2 / 2)                  pL = softmax_j(-sum_i l_ji^2 / 2)
    z_j = a_j.x + b_j                                  y = q pU.z + (1 - q) pL.z
    """

    c: Floats
    delta: Floats
    s: Floats
    a: Floats
    b: Floats
    q: float
    kind: Literal["rules"] = "rules"

    def width(self, n: int) -> int:
        require_numbers((self.b.size,), self.b)
        require_numbers((self.b.size, n), self.c, self.delta, self.s, self.a)
        require(self.b.size and (self.s > 0).all() and 0 <= self.q <= 1, "a fuzzy rule is out of range")
        return 1


@dataclass(frozen=True, eq=False)
class Trees:
    """The sum of complete binary trees of one depth. Arrays have a row per tree.

    A walk starts at node 0. From node k it goes to 2k + 1 if x[columns_k] <= thresholds_k, else to 2k + 2.
    A tree has 2^depth - 1 such nodes, and the nodes after them are its 2^depth `leaves`.
    """

    columns: Ints
    thresholds: Floats
    leaves: Floats
    kind: Literal["trees"] = "trees"

    @property
    def depth(self) -> int:
        return int(self.leaves.shape[-1]).bit_length() - 1

    def width(self, n: int) -> int:
        require(self.leaves.ndim == 2 and self.leaves.size, "a block of trees is empty")
        require(1 <= self.depth <= MAX_TREE_DEPTH, "a tree is too shallow or too deep")
        count, leaves = len(self.leaves), 1 << self.depth
        require_numbers((count, leaves), self.leaves)
        require_numbers((count, leaves - 1), self.thresholds)
        require(self.columns.shape == self.thresholds.shape, "a tree's columns do not match its thresholds")
        require_indices(self.columns, n)
        return 1


@dataclass(frozen=True, eq=False)
class Sum:
    """y = sum_k weights_k branches_k(x). The branches are chains that give rows of one length."""

    weights: Floats
    branches: tuple[tuple[Block, ...], ...]
    kind: Literal["sum"] = "sum"

    def width(self, n: int) -> int:
        require_numbers((len(self.branches),), self.weights)
        widths = {chain_width(branch, n) for branch in self.branches}
        require(len(widths) == 1, "the branches of a sum differ in width")
        return widths.pop()


Block = Scale | Dense | Activation | Rules | Trees | Sum
Chain = tuple[Block, ...]


def chain_width(chain: Chain, n: int) -> int:
    for block in chain:
        n = block.width(n)
        require(n, "a block has no output")
    return n


def chain_size(chain: Chain) -> int:
    """The number of coefficients."""
    own = sum(part.size for block in chain for part in vars(block).values() if isinstance(part, np.ndarray))
    return own + sum(chain_size(b) for block in chain if isinstance(block, Sum) for b in block.branches)
