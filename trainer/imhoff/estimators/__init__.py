"""The papers' methods and their baselines, as scikit-learn estimators that compile to blocks."""

from imhoff.estimators.adaboost import AdaBoostRTRegressor
from imhoff.estimators.bp import BPRegressor
from imhoff.estimators.fuzzy.regressors import IT2FNNRegressor, LMFNNRegressor
from imhoff.estimators.preparation import PCASelector, inliers
from imhoff.estimators.rbf import RBFRegressor
from imhoff.estimators.regressor import Regressor
from imhoff.estimators.rvfl import RVFLRegressor
from imhoff.estimators.scn.regressor import SCNRegressor
from imhoff.estimators.wavelet.regressor import WaveletRegressor

__all__ = [
    "AdaBoostRTRegressor",
    "BPRegressor",
    "IT2FNNRegressor",
    "LMFNNRegressor",
    "PCASelector",
    "RBFRegressor",
    "RVFLRegressor",
    "Regressor",
    "SCNRegressor",
    "WaveletRegressor",
    "inliers",
]
