"""Which types a file may hold, beyond those that skops trusts itself."""

import sys
from collections.abc import Iterable

from crowdgp.persistence.other_sklearn import LOSS_MODULES

TRUSTED = [
    "numpy.dtype",
    "scipy.sparse._csr.csr_array",
    # Early versions of skops trust scikit-learn's other losses, and miss this one.
    *(f"{module}.CyHalfMultinomialLoss" for module in LOSS_MODULES),
]
# scikit-learn's estimators keep parts that are defined here. None of them touches a file or runs
# a program, which cannot be said of every name in scikit-learn.
TRUSTED_MODULES = {
    "sklearn._loss.link",
    "sklearn._loss.loss",
    "sklearn.calibration",
    "sklearn.compose._column_transformer",
    "sklearn.ensemble._hist_gradient_boosting.binning",
    "sklearn.ensemble._hist_gradient_boosting.predictor",
    "sklearn.feature_selection._mutual_info",
    "sklearn.feature_selection._univariate_selection",
    "sklearn.gaussian_process._gpc",
    "sklearn.gaussian_process.kernels",
    "sklearn.metrics._classification",
    "sklearn.metrics._dist_metrics",
    "sklearn.metrics._ranking",
    "sklearn.metrics._scorer",
    "sklearn.model_selection._classification_threshold",
    "sklearn.model_selection._split",
    "sklearn.neighbors._ball_tree",
    "sklearn.neighbors._kd_tree",
    "sklearn.neural_network._stochastic_optimizers",
    "sklearn.tree._tree",
    "sklearn.utils._bunch",
}


def distrusted(held: Iterable[str], trusted: Iterable[type | str]) -> list[str]:
    """The full names among `held` that neither we nor the user vouch for."""
    trusted = [trusted] if isinstance(trusted, type | str) else trusted
    named = [one if isinstance(one, str) else f"{one.__module__}.{one.__name__}" for one in trusted]
    return [name for name in held if name not in TRUSTED + named and not _is_sklearn_part(name)]


def _is_sklearn_part(full_name: str) -> bool:
    """Defined in a trusted module, not merely imported there. skops has imported them all."""
    module, _, name = full_name.rpartition(".")
    found = getattr(sys.modules.get(module), name, None) if module in TRUSTED_MODULES else None
    return getattr(found, "__module__", None) == module
