"""The parts of a dataset that an experiment runs on."""

from dataclasses import replace

import numpy as np

from crowdgp.datasets import Dataset


def subsample(dataset: Dataset, n: int, random_state: int) -> Dataset:
    """At most n of the training items, and the whole test set."""
    rows = np.sort(np.random.default_rng(random_state).permutation(len(dataset.y))[:n])
    return replace(dataset, X=dataset.X[rows], y=dataset.y[rows], truth=dataset.truth[rows])


def binary_tasks(dataset: Dataset) -> list[Dataset]:
    """The dataset itself with two classes; otherwise each class against all the others."""
    if len(dataset.y.classes) == 2:
        return [dataset]
    tasks = []
    for code, label in enumerate(dataset.y.classes.tolist()):
        y = dataset.y.one_against_all(label)
        truth = (dataset.truth == code).astype(int)
        truth_test = (dataset.truth_test == code).astype(int)
        tasks.append(replace(dataset, y=y, truth=truth, truth_test=truth_test))
    return tasks
