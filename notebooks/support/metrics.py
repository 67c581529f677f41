"""Scores of probabilities against the truth, given as a class code for each item."""

import numpy as np
from sklearn import metrics

from crowdgp.analysis.evaluation import credit

N_BINS = 15


def auc(probas: np.ndarray, truth: np.ndarray) -> float:
    """The area under the ROC curve of each class against the rest, averaged over the classes."""
    classes = np.unique(truth)[int(probas.shape[1] == 2) :]
    return float(np.mean([metrics.roc_auc_score(truth == k, probas[:, k]) for k in classes]))


def log_loss(probas: np.ndarray, truth: np.ndarray) -> float:
    """Every method's zeros count as 1e-12, whatever its precision."""
    if (truth < 0).any():
        raise ValueError("truth holds -1, an unknown class. Score only the items that have one.")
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
