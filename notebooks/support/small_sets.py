"""Small classification problems, on which five simulated workers vote."""

import numpy as np
from sklearn import datasets

from crowdgp.compute.rows import Matrix
from crowdgp.datasets import Dataset, one_coin_confusions, simulate_votes

ACCURACIES = [0.9, 0.8, 0.7, 0.6, 0.55]
LOADERS = {
    "breast cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
    "wine": datasets.load_wine,
}


def with_votes(X: Matrix, truth: np.ndarray, seed: int, share: float = 0.6) -> Dataset:
    """A random `share` of the items get three votes each, and the rest are for testing."""
    rng = np.random.default_rng(seed)
    train, test = np.split(rng.permutation(len(truth)), [int(share * len(truth))])
    y = simulate_votes(truth[train], one_coin_confusions(ACCURACIES, truth.max() + 1), 3, rng)
    return Dataset(X[train], y, truth[train], X[test], truth[test])


def load_small(name: str, seed: int) -> Dataset:
    """One of scikit-learn's sets in its own units, or a generated one such as "30 classes"."""
    if name in LOADERS:
        return with_votes(*LOADERS[name](return_X_y=True), seed)
    n_classes = int(name.removesuffix(" classes"))
    shape = {"n_informative": 15, "n_clusters_per_class": 1, "class_sep": 2, "random_state": seed}
    X, truth = datasets.make_classification(4500, 30, n_classes=n_classes, **shape)
    return with_votes(X, truth, seed, share=1 / 3)
