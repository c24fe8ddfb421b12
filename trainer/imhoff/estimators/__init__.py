"""The papers' methods and their baselines, as scikit-learn estimators that compile to blocks.

A regressor that is imported here joins the catalogue, under its `catalogue_name`.
"""

from imhoff.estimators.adaboost import AdaBoostRTRegressor as AdaBoostRTRegressor
from imhoff.estimators.bp import BPRegressor as BPRegressor
from imhoff.estimators.fuzzy.regressors import IT2FNNRegressor as IT2FNNRegressor
from imhoff.estimators.fuzzy.regressors import LMFNNRegressor as LMFNNRegressor
from imhoff.estimators.preparation import PCASelector as PCASelector
from imhoff.estimators.preparation import inliers as inliers
from imhoff.estimators.rbf import RBFRegressor as RBFRegressor
from imhoff.estimators.regressor import Regressor as Regressor
from imhoff.estimators.rvfl import RVFLRegressor as RVFLRegressor
from imhoff.estimators.scn.regressor import SCNRegressor as SCNRegressor
from imhoff.estimators.wavelet.regressor import WaveletRegressor as WaveletRegressor
