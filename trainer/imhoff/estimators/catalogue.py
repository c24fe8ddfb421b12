"""The models that `imhoff train --model NAME` offers. NAME-paper has the settings of its paper."""

from collections.abc import Callable, Mapping
from functools import partial
from inspect import getmembers, isabstract, isclass

from sklearn.base import clone

from imhoff import estimators as e
from imhoff.estimators.adaboost import member
from imhoff.estimators.regressor import Regressor
from imhoff.estimators.scn.regressor import SCALES

__all__ = ["CATALOGUE", "Regressor"]

# Descent at the papers' rates is slow, so their presets thin a long record to about the papers' own size.
_HAN = {"scaling": "range", "max_rows": 180}
_ZHOU = {"scaling": "range", "max_rows": 1000, "init": "random", "target_variance": 0.3, "max_iter": 1000}
_scn = partial(e.SCNRegressor, 50, 200, 0.1, alpha=0.2, n_components=10, scales=SCALES, scaling="range")
_rvfl = e.RVFLRegressor(50, alpha=1e-6, scale=1.0, scaling="range")
_boosted = partial(e.AdaBoostRTRegressor, threshold=0.1, error="relative")

_CLASSES = [
    kind for _, kind in getmembers(e, isclass) if issubclass(kind, Regressor) and not isabstract(kind)
]
_VARIANTS: dict[str, Regressor] = {
    "scn": e.SCNRegressor(penalty=None, max_nodes=None),
    "scn-l1": e.SCNRegressor(penalty="l1"),
    "scn-pls": e.SCNRegressor(penalty="pls"),
    "adaboost-scn-plain": e.AdaBoostRTRegressor(member(penalty=None, max_nodes=None)),
    "adaboost-scn-l1": e.AdaBoostRTRegressor(member(penalty="l1")),
    "adaboost-scn-pls": e.AdaBoostRTRegressor(member(penalty="pls")),
    "adaboost-rvfl": e.AdaBoostRTRegressor(e.RVFLRegressor(100)),
    "adaboost-bp": e.AdaBoostRTRegressor(e.BPRegressor(max_iter=50)),
    "wnn": e.WaveletRegressor(solver="lbfgs"),
    "gd-wnn": e.WaveletRegressor(solver="lbfgs", loss="density"),
}
_PRESETS: dict[str, Regressor] = {
    "it2fnn-paper": e.IT2FNNRegressor(10, "gd", max_iter=200, outlier_limit=3.0).set_params(**_HAN),
    "bp-paper": e.BPRegressor(10, "gd", max_iter=2500).set_params(**_HAN),
    "rbf-paper": e.RBFRegressor(20, "gd", max_iter=1500).set_params(**_HAN),
    "lm-fnn-paper": e.LMFNNRegressor(10, max_iter=150).set_params(**_HAN),
    "scn-paper": _scn(None),
    "scn-l1-paper": _scn("l1"),
    "scn-l2-paper": _scn("l2"),
    "scn-pls-paper": _scn("pls"),
    "rvfl-paper": _rvfl,
    "adaboost-scn-paper": _boosted(_scn("l2")),
    "adaboost-scn-plain-paper": _boosted(_scn(None)),
    "adaboost-scn-l1-paper": _boosted(_scn("l1")),
    "adaboost-scn-pls-paper": _boosted(_scn("pls")),
    "adaboost-rvfl-paper": _boosted(_rvfl),
    "adaboost-bp-paper": _boosted(e.BPRegressor(max_iter=50, scaling="range")),
    "wavelet-paper": e.WaveletRegressor(population=100, generations=300).set_params(**_ZHOU),
    "wnn-paper": e.WaveletRegressor(solver="gd").set_params(**_ZHOU),
    "gd-wnn-paper": e.WaveletRegressor(solver="gd", loss="density").set_params(**_ZHOU),
}
_MODELS = {kind.catalogue_name: kind() for kind in _CLASSES} | _VARIANTS | _PRESETS


def _factory(model: Regressor) -> Callable[[int], Regressor]:
    return lambda seed: clone(model).set_params(random_state=seed)


CATALOGUE: Mapping[str, Callable[[int], Regressor]] = {
    name: _factory(_MODELS[name]) for name in sorted(_MODELS)
}
