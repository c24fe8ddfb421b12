"""The stochastic configuration network as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
from sklearn.utils._param_validation import StrOptions

from imhoff.estimators.regressor import COUNT, NON_NEGATIVE, POSITIVE, Constraints, Regressor, Seed
from imhoff.estimators.rows import Rows
from imhoff.estimators.scaling import Range
from imhoff.estimators.scn.readouts import Lasso, LeastSquares, PartialLeastSquares, Readout
from imhoff.estimators.scn.search import Search
from imhoff_edge.model.blocks import Activation, Chain, Dense

SCALES = (0.5, 1.0, 5.0, 10.0, 30.0, 50.0, 100.0, 150.0, 200.0, 250.0)


class SCNRegressor(Regressor):
    """One layer of sigmoid nodes, grown a node at a time from random candidates."""

    _parameter_constraints: ClassVar[Constraints] = {
        "max_nodes": [COUNT],
        "n_candidates": [COUNT],
        "tol": [NON_NEGATIVE],
        "penalty": [StrOptions({"l1", "l2", "pls"}), None],
        "alpha": [POSITIVE, None],
        "n_components": [COUNT, None],
        "scales": ["array-like", None],
        "scaling": [StrOptions({"standard", "unit"})],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        max_nodes: int = 100,
        n_candidates: int = 100,
        tol: float = 0.0,
        penalty: Literal["l1", "l2", "pls"] | None = "l2",
        *,
        alpha: float | None = None,
        n_components: int | None = None,
        scales: Sequence[float] | None = None,
        scaling: Literal["standard", "unit"] = "standard",
        random_state: Seed = None,
    ) -> None:
        self.max_nodes = max_nodes
        self.n_candidates = n_candidates
        self.tol = tol
        self.penalty = penalty
        self.alpha = alpha
        self.n_components = n_components
        self.scales = scales
        self.scaling = scaling
        self.random_state = random_state

    def _ranges(self) -> tuple[Range, Range]:
        return ((0, 1), (0, 1)) if self.scaling == "unit" else super()._ranges()

    def _learn(self, rows: Rows, rng: np.random.Generator) -> Chain:
        rows = rows.thinned(5000)
        d = rows.x.shape[1]
        scales = [3 * s / d**0.5 for s in SCALES] if self.scales is None else self.scales
        alpha = self.alpha or 1.0
        readout: Readout
        if self.penalty == "l1":
            readout = Lasso(rows, self.max_nodes, alpha)
        elif self.penalty == "pls":
            readout = PartialLeastSquares(rows, self.max_nodes, self.n_components or 10)
        else:
            readout = LeastSquares(rows, self.max_nodes, alpha if self.penalty else 0.0)
        search = Search(rows, self.n_candidates, scales, alpha if self.penalty == "l2" else 0.0)
        nodes = search.grow(readout, self.max_nodes, self.tol, rng)
        beta, intercept = readout.weights()
        used = beta.any(axis=1)
        if not used.any():
            return (Dense(np.zeros((d, len(intercept))), intercept),)
        hidden = np.array([node.weights for node in nodes])[used].T
        return Dense(hidden[:-1], hidden[-1]), Activation("sigmoid"), Dense(beta[used], intercept)
