"""The models that `imhoff train --model NAME` offers."""

from collections.abc import Callable, Mapping

from sklearn.base import clone

from imhoff.estimators.adaboost import AdaBoostRTRegressor
from imhoff.estimators.regressor import Regressor
from imhoff.estimators.scn.regressor import SCNRegressor

__all__ = ["CATALOGUE", "Regressor"]

_MODELS: dict[str, Regressor] = {
    "scn": SCNRegressor(penalty=None, max_nodes=30),
    "scn-l1": SCNRegressor(penalty="l1"),
    "scn-l2": SCNRegressor(penalty="l2"),
    "scn-pls": SCNRegressor(penalty="pls"),
    "adaboost-scn": AdaBoostRTRegressor(),
}


def _factory(model: Regressor) -> Callable[[int], Regressor]:
    return lambda seed: clone(model).set_params(random_state=seed)


CATALOGUE: Mapping[str, Callable[[int], Regressor]] = {name: _factory(m) for name, m in _MODELS.items()}
