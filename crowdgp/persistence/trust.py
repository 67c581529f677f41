"""Which types a file may hold, beyond those that skops trusts itself."""

import sys
from collections.abc import Iterable

from crowdgp.persistence.other_sklearn import LOSS_MODULES

TRUSTED = [
    "functools.partial",  # whose function must be trusted in its own right
    "numpy.dtype",
    "numpy.mean",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    "scipy.interpolate._bsplines.BSpline",
    "scipy.sparse._csr.csr_array",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils.validation.check_array",
    # Early versions of skops trust scikit-learn's other losses, and miss this one.
    *(f"{module}.CyHalfMultinomialLoss" for module in LOSS_MODULES),
]
# scikit-learn's estimators keep parts of its other classes, and functions that score or cluster.
# None of them touches a file or runs a program, which cannot be said of all its names.
UNTRUSTED_PACKAGES = ("callback", "datasets", "externals", "utils")
SCORING_PACKAGES = ("cluster", "feature_selection", "metrics")


def distrusted(held: Iterable[str], trusted: Iterable[type | str]) -> list[str]:
    """The full names among `held` that neither we nor the user vouch for."""
    trusted = [trusted] if isinstance(trusted, type | str) else trusted
    named = [one if isinstance(one, str) else f"{one.__module__}.{one.__name__}" for one in trusted]
    return [name for name in held if name not in TRUSTED + named and not _is_sklearn_part(name)]


def _is_sklearn_part(full_name: str) -> bool:
    """Defined in that module of scikit-learn, not merely imported. skops has imported them all."""
    module, _, name = full_name.rpartition(".")
    package = module.removeprefix("sklearn.").partition(".")[0]
    found = getattr(sys.modules.get(module), name, None) if module.startswith("sklearn.") else None
    is_class = isinstance(found, type) and package not in UNTRUSTED_PACKAGES
    return (is_class or package in SCORING_PACKAGES) and getattr(found, "__module__", "") == module
