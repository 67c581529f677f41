"""Class shares that the user knows beforehand."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdgp.votes import locate, preview
from crowdgp.workers.confusions import normalised

MATCHING_STEPS = 50
ClassPrior: TypeAlias = Mapping[object, float] | pd.Series | Sequence[float] | None


def class_prior_array(prior: ClassPrior, classes: np.ndarray) -> np.ndarray:
    """A share for each class, NaN where the user gave none."""
    shares = np.full(len(classes), np.nan)
    if prior is None:
        return shares
    given = pd.Series(prior, dtype=float)
    if not isinstance(prior, Mapping | pd.Series):
        if len(given) != len(classes):
            raise ValueError(f"`class_prior=` needs a share for each of {preview(classes)}.")
        given.index = pd.Index(classes)
    at = locate(given.index, classes, "`class_prior=` names {unknown}, not among {known}.")
    shares[at] = given
    adds_up = given.sum() < 1 if len(given) < len(classes) else abs(given.sum() - 1) < 0.015
    if not (adds_up and (given > 0).all()):
        wanted = "positive shares that add up to 1, or to less if some classes are left out"
        raise ValueError(f"`class_prior=` needs {wanted}, not {given.to_dict()}.")
    return shares


def with_class_prior(shares: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The classes that the user said nothing of divide what is left."""
    free = np.isnan(prior)
    left = (1 - np.nansum(prior)) / (shares[free].sum() + 1e-12)
    return normalised(np.where(free, shares * left, prior))


def matched_to_prior(probas: np.ndarray, prior: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Scaled so that the weighted means are the given shares, by iterative proportional fitting."""
    if np.isnan(prior).all():
        return probas
    for _ in range(MATCHING_STEPS):
        shares = normalised(weights @ probas).clip(1e-12)
        probas = normalised(probas * with_class_prior(shares, prior) / shares)
    return probas
