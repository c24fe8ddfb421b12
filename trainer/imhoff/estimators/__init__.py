"""The papers' methods and their baselines, as scikit-learn estimators that compile to blocks."""

from imhoff.estimators.adaboost import AdaBoostRTRegressor
from imhoff.estimators.regressor import Regressor
from imhoff.estimators.scn.regressor import SCNRegressor

__all__ = ["AdaBoostRTRegressor", "Regressor", "SCNRegressor"]
