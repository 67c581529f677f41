"""Ways to choose an expert's next items, and to label the rest from the answers so far.

Each takes features or None, the votes, and each item's known class code or -1. It returns a label
for each item, and a score by which the lowest items are asked about first.
"""

from importlib import import_module

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from crowdgp import Annotations, CrowdGP
from crowdgp.compute.softmax import held_fixed, softmax
from crowdgp.datasets import load_votes
from crowdgp.workers.confusions import normalised

Choice = tuple[np.ndarray, np.ndarray]


def judged_items(name: str, most: int, seed: int = 0) -> tuple[Annotations, np.ndarray]:
    """A random part of a public set's items that have a truth, and that truth as class codes."""
    data = load_votes(name)
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(data.truth >= 0))[:most]
    return data.y[rows], data.truth[rows]


def vote_margin(X: np.ndarray | None, y: Annotations, known: np.ndarray) -> Choice:
    shares = _untied(normalised(y.counts()))
    second, first = np.sort(shares, axis=1)[:, -2:].T
    return shares.argmax(axis=1), first - second


def dawid_skene(X: np.ndarray | None, y: Annotations, known: np.ndarray) -> Choice:
    """With the answers held fixed, and half a vote of smoothing in each row of a matrix."""
    n_classes, probas = len(y.classes), held_fixed(normalised(y.counts()), known)
    for _ in range(30):
        counts = (y.matrix.T @ probas).reshape(-1, n_classes, n_classes) + 0.5 / n_classes
        chances = (counts / counts.sum(axis=1, keepdims=True)).reshape(-1, n_classes)
        log_odds = y.matrix @ np.log(chances) + np.log(probas.mean(axis=0) + 1e-9)
        probas = held_fixed(softmax(log_odds), known)
    second, first = np.sort(_untied(log_odds), axis=1)[:, -2:].T  # probabilities round to 1
    return log_odds.argmax(axis=1), first - second


def crowdgp(X: np.ndarray | None, y: Annotations, known: np.ndarray) -> Choice:
    review = pd.Series(y.classes[known], y.tasks)[known >= 0]
    probas = _untied(CrowdGP(progress=False).fit(X, y, review=review).probas_.to_numpy())
    return probas.argmax(axis=1), probas.max(axis=1)


def activelab(X: np.ndarray | None, y: Annotations, known: np.ndarray) -> Choice:
    """cleanlab's, with the expert as one more annotator, and CROWDLAB's labels.

    It needs a classifier. That is a logistic regression, trained out of fold on the answers and
    elsewhere on the majority's labels. Without features it learns from the shares of the votes.
    """
    library = import_module("cleanlab.multiannotator")
    X = normalised(y.counts()) if X is None else X
    labels = np.where(known >= 0, known, vote_margin(None, y, known)[0])
    probas = np.full((len(y), len(y.classes)), 1e-6)
    for train, test in KFold(5).split(X):
        classifier = LogisticRegression(max_iter=300).fit(X[train], labels[train])
        probas[np.ix_(test, classifier.classes_)] += classifier.predict_proba(X[test])
    table = np.full((len(y), len(y.workers) + 1), np.nan)
    table[y.task_codes, y.worker_codes] = y.label_codes
    table[known >= 0, -1] = known[known >= 0]
    table, probas = table[:, ~np.isnan(table).all(axis=0)], normalised(probas)
    extras = ["detailed_quality", "annotator_stats"]
    found = library.get_label_quality_multiannotator(
        table, probas, verbose=False, **{f"return_{extra}": False for extra in extras}
    )
    scores = library.get_active_learning_scores(table, probas)[0]
    return found["label_quality"]["consensus_label"].to_numpy(int), scores


def _untied(scores: np.ndarray) -> np.ndarray:
    return scores + 1e-9 * np.random.default_rng(0).random(scores.shape)
