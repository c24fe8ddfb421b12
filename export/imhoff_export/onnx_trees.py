"""A block of trees as one TreeEnsemble node."""

from typing import NamedTuple

import numpy as np
from onnx import numpy_helper

from imhoff_edge.model.blocks import Trees
from imhoff_export.onnx_builder import ML_DOMAIN, Graph

BRANCH_GT = 3


class _Split(NamedTuple):
    column: int
    threshold: float
    left: "_Split | float"
    right: "_Split | float"


def _pruned(columns: list[int], thresholds: list[float], leaves: list[float]) -> _Split:
    """One tree, without the splits that lead to the same thing either way, as its padding does."""
    level: list[_Split | float] = list(leaves)
    while len(level) > 1:
        pairs = enumerate(zip(level[::2], level[1::2], strict=True), start=len(level) // 2 - 1)
        level = [a if a == b else _Split(columns[k], thresholds[k], a, b) for k, (a, b) in pairs]
    root = level[0]
    return root if isinstance(root, _Split) else _Split(0, 0.0, root, root)  # A root cannot be a leaf.


def add_trees(graph: Graph, trees: Trees, x: str) -> str:
    nodes: list[tuple[int, float, int, int, int, int]] = []
    weights: list[float] = []

    def place(part: _Split | float) -> tuple[int, int]:
        """Return whether the part is a leaf, and its index among its kind."""
        if not isinstance(part, _Split):
            weights.append(part)
            return 1, len(weights) - 1
        nodes.append((part.column, part.threshold, *place(part.left), *place(part.right)))
        return 0, len(nodes) - 1

    rows = zip(trees.columns.tolist(), trees.thresholds.tolist(), trees.leaves.tolist(), strict=True)
    roots = [place(_pruned(*row))[1] for row in rows]
    columns, thresholds, left_is_leaf, left, right_is_leaf, right = zip(*nodes, strict=True)
    return graph.op(
        "TreeEnsemble",
        x,
        domain=ML_DOMAIN,
        n_targets=1,
        tree_roots=roots,
        nodes_modes=numpy_helper.from_array(np.full(len(nodes), BRANCH_GT, dtype=np.uint8)),
        nodes_featureids=columns,
        nodes_splits=numpy_helper.from_array(np.array(thresholds, dtype=np.float64)),
        nodes_falseleafs=left_is_leaf,
        nodes_falsenodeids=left,
        nodes_trueleafs=right_is_leaf,
        nodes_truenodeids=right,
        leaf_targetids=[0] * len(weights),
        leaf_weights=numpy_helper.from_array(np.array(weights, dtype=np.float64)),
    )
