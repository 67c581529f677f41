"""Measures of labels and probabilities, and of how far workers agree."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from crowdgp.votes.annotations import Annotations
from crowdgp.votes.ids import positions
from crowdgp.workers.confusions import vote_shares

N_BINS = 10


def accuracy(probas: np.ndarray, truth: np.ndarray) -> float:
    """A tie between k classes that include the truth scores 1/k, so class order does not matter."""
    return float(credit(probas, truth).mean())


def log_loss(probas: np.ndarray, truth: np.ndarray) -> float:
    return float(-np.log(probas[np.arange(len(truth)), truth].clip(1e-12)).mean())


def reliability(probas: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each bin of top-label confidence that has items: mean confidence, accuracy and size."""
    confidence = probas.max(axis=1)
    bins = np.minimum((confidence * N_BINS).astype(int), N_BINS - 1)
    sizes, claimed, right = (
        np.bincount(bins, part) for part in (None, confidence, credit(probas, truth))
    )
    used = sizes > 0
    return claimed[used] / sizes[used], right[used] / sizes[used], sizes[used]


def calibration_error(probas: np.ndarray, truth: np.ndarray) -> float:
    """Top-label expected calibration error."""
    claimed, right, sizes = reliability(probas, truth)
    return float(np.average(np.abs(claimed - right), weights=sizes))


def auc(probas: np.ndarray, truth: np.ndarray) -> float:
    """The area under the ROC curve of each class against the rest, averaged over the classes."""
    areas = []
    for k in np.unique(truth)[int(probas.shape[1] == 2) :]:
        ranks, n_positive = stats.rankdata(probas[:, k]), (truth == k).sum()
        areas.append((ranks[truth == k].mean() - (n_positive + 1) / 2) / (len(truth) - n_positive))
    return float(np.mean(areas))


def agreement(y: Annotations) -> tuple[float, float]:
    """The share of pairs of votes on an item that agree, and Krippendorff's α for nominal labels.

    Both are NaN where no item has two workers.
    """
    counts, own_pairs = y.counts(), y.matrix.power(2).sum(axis=1)
    voices = counts.sum(axis=1)
    paired = voices > 1.5
    if not paired.any():
        return np.nan, np.nan
    matches = (counts[paired] ** 2).sum(axis=1) - own_pairs[paired]
    totals, n = counts[paired].sum(axis=0), voices[paired].sum()
    observed = (matches / (voices[paired] - 1)).sum() / n
    chance = (totals @ totals - n) / (n * (n - 1))
    return float(observed), float(
        (observed - chance) / (1 - chance)
    ) if chance < 1 - 1e-9 else np.nan


def cross_validate_on_gold(
    fitted: Any, X: Any, y: Annotations, gold: pd.Series, n_folds: int = 5
) -> dict[str, float]:
    """The accuracy of the model and of majority vote on known answers that the fit did not see."""
    gold = gold.dropna()
    rows, truth = positions(gold.index, y.tasks), positions(gold, fitted.classes_)
    probas = fitted.probas_.to_numpy()[rows]
    if has_fit_parameter(fitted, "gold"):
        folds = np.random.default_rng(0).permutation(len(gold)) % n_folds
        every_class = replace(y, classes=fitted.classes_)  # known answers may have added some
        for fold in np.unique(folds):
            refitted = clone(fitted).fit(X, every_class, gold=gold[folds != fold])
            probas[folds == fold] = refitted.probas_.to_numpy()[rows[folds == fold]]
    majority = accuracy(vote_shares(y)[rows], positions(gold, y.classes))
    return {"items": len(gold), "model": accuracy(probas, truth), "majority": majority}


def credit(probas: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A truth of -1 is a class that has no column."""
    leading = probas >= probas.max(axis=1, keepdims=True) - 1e-12
    return leading[np.arange(len(truth)), truth] * (truth >= 0) / leading.sum(axis=1)
